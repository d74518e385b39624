//! The C++ API for scripts, with its examples and its benchmark.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::native::{Executable, LIBRARIES, Linking, REPOSITORY, run, valgrind};
use crate::passes_in_both_modes;

const CROSSING: &str = "capi/tests/cpp/crossing.cpp";
const PATROL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/cpp/entities/patrol.ds");
const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/cpp/rules/rules.ds");

/// Each example's program, its arguments and its output.
const EXAMPLES: [(&str, &[&str], &str); 3] = [
    ("ranking_service", &[], "20 reloads, 20 refused, 0 calls saw a mixed or bad version\n"),
    ("ahead_of_time", &[RULES], "price = 15\n"),
    (
        "entities",
        &[PATROL],
        "Stats{arrivals: 11427, deaths: 0}\n\
         Stats{arrivals: 24297, since_reload: 12870, deaths: 42}\n\
         guard 9999 fell\n",
    ),
];

fn build_with_cmake(project: &str, flags: &str) -> TempDir {
    let build = TempDir::new().unwrap();
    let mut configure = Command::new("cmake");
    configure.current_dir(REPOSITORY).args(["-S", project, "-B"]).arg(build.path());
    configure.args(["C", "CXX"].map(|language| format!("-DCMAKE_{language}_FLAGS={flags}")));
    run(configure.arg(format!("-DDSVM_LIBRARY_DIR={}", LIBRARIES.display())));
    run(Command::new("cmake").arg("--build").arg(build.path()));
    build
}

#[test]
#[ignore = "needs g++"]
fn the_api_works() {
    passes_in_both_modes("capi/tests/cpp/api.cpp", Linking::Shared);
}

#[test]
#[ignore = "needs g++, clang and valgrind"]
fn standard_types_cross_and_nothing_dangles() {
    let sanitized = Executable::build_sanitized(CROSSING);
    // Under ASan, calls take their longest way.
    let optimized =
        Executable::build_with(&["clang++", "-O2", "-gdwarf-4"], CROSSING, Linking::Shared);
    for mode in ["off", "eager"] {
        assert_eq!(sanitized.run(&[mode]), "passed\n");
        assert_eq!(optimized.run_under_valgrind(&[mode]), "passed\n");
    }
}

#[test]
#[ignore = "needs g++ and clang"]
fn the_api_works_without_exceptions_or_rtti() {
    for compiler in ["g++", "clang++"] {
        let compiler = [compiler, "-Wextra", "-fno-exceptions", "-fno-rtti"];
        let test =
            Executable::build_with(&compiler, "capi/tests/cpp/no_exceptions.cpp", Linking::Shared);
        for mode in ["off", "eager"] {
            assert_eq!(test.run(&[mode]), "passed\n");
        }
    }
}

#[test]
#[ignore = "needs g++"]
fn a_type_that_cannot_cross_is_refused_with_advice() {
    let directory = TempDir::new().unwrap();
    let source = directory.path().join("a.cpp");
    let cases = [
        ("std::map<int, int>", "name a struct or an enum with DSVM_TYPE"),
        ("std::vector<int> &", "only as a field of a struct"),
        ("std::vector<bool>", "use uint8_t"),
        ("std::function<void()>", "a std::function that returns a dsvm::Result"),
    ];
    for (parameter, advice) in cases {
        let text = format!(
            "#include <map>\n#include \"dsvm.hpp\"
            auto added = dsvm::Engine().add_function(\"f\", []({parameter}) {{}});"
        );
        fs::write(&source, text).unwrap();
        let mut compile = Command::new("g++");
        compile.args(["-std=c++17", "-fsyntax-only", "-fno-exceptions", "-Icapi/include"]);
        let errors = compile.arg(&source).current_dir(REPOSITORY).output().unwrap().stderr;
        let errors = String::from_utf8_lossy(&errors);
        let first = errors.lines().find(|line| line.contains("error:"));
        assert!(first.is_some_and(|line| line.contains(advice)), "{errors}");
    }
}

#[test]
#[ignore = "needs cmake, g++ and valgrind"]
fn the_examples_are_clean_under_valgrind() {
    let build = build_with_cmake("examples/cpp", "-O1 -g");
    for (name, arguments, output) in EXAMPLES {
        assert_eq!(run(valgrind().arg(build.path().join(name)).args(arguments)), output);
    }
}

#[test]
#[ignore = "needs cmake and g++"]
fn the_examples_are_clean_under_the_sanitizers() {
    let build =
        build_with_cmake("examples/cpp", "-fsanitize=address,undefined -fno-sanitize-recover=all");
    for (name, arguments, output) in EXAMPLES {
        assert_eq!(run(Command::new(build.path().join(name)).args(arguments)), output);
    }
}

/// It fails if any way to make a call gives another result than native code.
#[test]
#[ignore = "needs cmake, g++ and LuaJIT's library"]
fn the_benchmarks_contenders_agree() {
    let build = build_with_cmake("benches/native", "");
    assert!(run(Command::new(build.path().join("calls")).arg("60")).contains("one call for all"));
}
