//! Keeps the manuals to code that is compiled and run.

use std::fs;

fn read(path: &str) -> String {
    fs::read_to_string(format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn unindented(code: &str) -> String {
    code.lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

fn assert_quotes(manual: &str, sources: &[&str]) {
    let sources: Vec<_> = sources.iter().map(|path| unindented(&read(path))).collect();
    let text = read(manual);
    let blocks: Vec<_> =
        text.split("```cpp\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    assert!(!blocks.is_empty(), "{manual} shows no code");
    for block in blocks {
        let is_quoted = sources.iter().any(|source| source.contains(&unindented(block)));
        assert!(is_quoted, "{manual} shows code that no test runs:\n{block}");
    }
}

#[test]
fn the_c_manual_quotes_tested_code() {
    assert_quotes(
        "docs/c.md",
        &["examples/c/minimal.c", "capi/tests/c/api.c", "capi/tests/c/containers.c"],
    );
}

#[test]
fn the_formulas_manual_quotes_tested_code() {
    let sources =
        ["examples/c/formulas.c", "examples/cpp/formulas.cpp", "capi/tests/cpp/ranking.cpp"];
    assert_quotes("docs/formulas-from-c.md", &sources);
}

#[test]
fn the_cpp_manual_quotes_tested_code() {
    let sources = [
        "examples/cpp/ranking_service.cpp",
        "examples/cpp/entities/world.hpp",
        "capi/tests/cpp/crossing.cpp",
        "capi/tests/cpp/no_exceptions.cpp",
    ];
    assert_quotes("docs/cpp.md", &sources);
}

#[test]
fn the_manual_on_following_quotes_tested_code() {
    assert_quotes("docs/following.md", &["examples/c/following.c", "examples/cpp/following.cpp"]);
}
