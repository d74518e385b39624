//! Builds and runs the C tests and examples, and those of formulas.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod cpp;
mod following;
mod installing;
mod native;

use std::process::Command;

use native::{Executable, LIBRARIES, Linking, REPOSITORY, run};

const MINIMAL: &str = "examples/c/minimal.c";
const CONTAINERS: &str = "capi/tests/c/containers.c";
const RANKED: &str = "rank = 1.125\n";

fn passes_in_both_modes(source: &str, linking: Linking) {
    let test = Executable::build(source, linking);
    for mode in ["off", "eager"] {
        assert_eq!(test.run(&[mode]), "passed\n");
    }
}

#[test]
fn the_c_example_runs_with_either_library() {
    for linking in [Linking::Static, Linking::Shared] {
        assert_eq!(Executable::build(MINIMAL, linking).run(&[]), RANKED);
    }
}

#[test]
fn the_c_api_works_in_the_static_library() {
    passes_in_both_modes("capi/tests/c/api.c", Linking::Static);
}

#[test]
fn the_c_api_works_in_the_shared_library() {
    passes_in_both_modes("capi/tests/c/api.c", Linking::Shared);
}

#[test]
fn c_lends_its_own_containers() {
    passes_in_both_modes(CONTAINERS, Linking::Shared);
}

#[test]
fn c_loads_bytecode_files_and_libraries() {
    let directory = tempfile::tempdir().unwrap();
    let [file, library] = [("build", "rules.dsb"), ("aot", "rules.so")].map(|(command, name)| {
        let (mut dsvm, output) =
            (Command::new(LIBRARIES.join("dsvm")), directory.path().join(name));
        dsvm.current_dir(format!("{REPOSITORY}/examples/cpp/rules"));
        run(dsvm.args([command, "rules.ds", "--host", "host.dsi", "-o"]).arg(&output));
        output.display().to_string()
    });
    let test = Executable::build("capi/tests/c/shipping.c", Linking::Shared);
    assert_eq!(test.run(&[&file, &library]), "passed\n");
}

#[test]
#[ignore = "needs valgrind"]
fn c_is_clean_under_valgrind() {
    assert_eq!(Executable::build(MINIMAL, Linking::Shared).run_under_valgrind(&[]), RANKED);
    let containers = Executable::build(CONTAINERS, Linking::Shared);
    assert_eq!(containers.run_under_valgrind(&["eager"]), "passed\n");
}

mod in_the_hosts_process {
    use std::sync::LazyLock;

    use super::*;

    static HOST: LazyLock<Executable> =
        LazyLock::new(|| Executable::build("capi/tests/c/process.c", Linking::Static));

    macro_rules! cases {
        ($($test:ident: $case:literal,)*) => {$(
            #[test]
            fn $test() {
                for mode in ["off", "eager"] {
                    assert_eq!(HOST.run(&[mode, $case]), "passed\n");
                }
            }
        )*};
    }

    cases! {
        no_floating_point_mode_changes_a_result_or_is_changed: "float_modes",
        the_host_keeps_its_own_maths: "maths",
        a_callback_has_its_stack_on_a_small_thread: "small_thread",
        no_c_function_starts_after_a_stop: "stopping",
        our_threads_inherit_no_core_no_priority_and_no_signal: "threads",
        a_thousand_instances_fit_a_limit_on_addresses: "limited_addresses",
        locking_memory_fills_only_what_is_used: "locked_memory",
        a_c_function_gets_arguments_on_the_stack: "arguments",
    }

    #[test]
    #[ignore = "needs g++"]
    fn exceptions_are_clean_under_address_sanitizer() {
        let compiler = ["g++", "-O1", "-fsanitize=address"];
        let host =
            Executable::build_with(&compiler, "capi/tests/cpp/sanitized.cpp", Linking::Shared);
        for mode in ["off", "eager"] {
            assert_eq!(host.run(&[mode]), "passed\n");
        }
    }

    #[test]
    #[ignore = "needs clang and its sanitizers"]
    fn generated_c_shows_its_roots_wherever_its_frames_lie() {
        let directory = tempfile::tempdir().unwrap();
        let (script, c) =
            (format!("{REPOSITORY}/capi/tests/c/roots.ds"), directory.path().join("roots.c"));
        run(Command::new(LIBRARIES.join("dsvm")).args(["aot", &script, "-o"]).arg(&c));
        let flags: [&[&str]; 2] = [
            &["-fsanitize=safe-stack"],
            &["-fsanitize=address", "-fsanitize-address-use-after-return=always"],
        ];
        for flags in flags {
            let compiler = [&["clang", "-O2", c.to_str().unwrap()], flags].concat();
            assert_eq!(
                Executable::build_with(&compiler, "capi/tests/c/linked.c", Linking::Shared)
                    .run(&[&script]),
                "an argument of 3 and then of 4 customer number 0 customer number 1 variable number 2\n"
            );
        }
    }
}

mod formulas {
    use super::*;

    const C_EXAMPLE: &str = "examples/c/formulas.c";
    const CPP_EXAMPLE: &str = "examples/cpp/formulas.cpp";
    const SCORING: &str = "capi/tests/c/formulas.c";
    const MISUSE: &str = "capi/tests/c/formulas_misuse.c";
    const EXPERIMENTS: &str = "capi/tests/c/experiments.c";
    const CPP_API: &str = "capi/tests/cpp/formulas.cpp";
    const RANKING: &str = "capi/tests/cpp/ranking.cpp";

    /// The two examples do the same: one on columns, and one on structs.
    const SCORED: &str = "\
feed.dsf: 0.5 0.25 0
bolder: 0.75 0.375 0
alert: reckless: `score` is inf for item 0, and finite in the base
feed.dsf: 0.5 0.25 0
";

    fn is_clean_under_valgrind(example: &str, tests: &[&str]) {
        assert_eq!(Executable::build(example, Linking::Shared).run_under_valgrind(&[]), SCORED);
        for source in tests {
            let test = Executable::build(source, Linking::Shared);
            for mode in ["off", "eager"] {
                assert_eq!(test.run_under_valgrind(&[mode]), "passed\n");
            }
        }
    }

    #[test]
    fn the_c_example_runs() {
        assert_eq!(Executable::build(C_EXAMPLE, Linking::Static).run(&[]), SCORED);
    }

    #[test]
    fn c_scores_columns_and_structs() {
        passes_in_both_modes(SCORING, Linking::Shared);
    }

    #[test]
    fn misuse_from_c_is_refused() {
        passes_in_both_modes(MISUSE, Linking::Shared);
    }

    #[test]
    fn experiments_from_c_fall_back() {
        passes_in_both_modes(EXPERIMENTS, Linking::Shared);
    }

    #[test]
    #[cfg(target_env = "gnu")]
    fn a_warm_scorer_allocates_nothing() {
        passes_in_both_modes("capi/tests/c/formulas_allocation.c", Linking::Shared);
    }

    #[test]
    #[ignore = "needs g++"]
    fn the_cpp_example_runs_under_the_sanitizers() {
        assert_eq!(Executable::build_sanitized(CPP_EXAMPLE).run(&[]), SCORED);
    }

    #[test]
    #[ignore = "needs g++"]
    fn the_cpp_api_works() {
        passes_in_both_modes(CPP_API, Linking::Shared);
        passes_in_both_modes(RANKING, Linking::Shared);
    }

    #[test]
    #[ignore = "needs valgrind"]
    fn c_is_clean_under_valgrind() {
        is_clean_under_valgrind(C_EXAMPLE, &[SCORING, MISUSE, EXPERIMENTS]);
    }

    #[test]
    #[ignore = "needs g++ and valgrind"]
    fn cpp_is_clean_under_valgrind() {
        is_clean_under_valgrind(CPP_EXAMPLE, &[CPP_API, RANKING]);
    }
}
