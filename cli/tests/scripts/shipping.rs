//! `build`, `aot` and `--timings`.

use std::fs;

use tempfile::TempDir;

use super::{Ran, assert_fails, dsvm, run, script};

const SOURCE: &str = "import \"part.ds\";\nint main() { print(part(2)); return 3; }";

fn project() -> TempDir {
    let (directory, _) = script(SOURCE);
    fs::write(directory.path().join("part.ds"), "int part(int n) { return n * 21; }").unwrap();
    directory
}

fn within(directory: &TempDir, line: &str) -> Ran {
    run(dsvm(&line.split(' ').collect::<Vec<_>>()).current_dir(directory))
}

fn succeeds(directory: &TempDir, line: &str) {
    let ran = within(directory, line);
    assert_eq!((ran.code, &*ran.err), (Some(0), ""), "{line}");
}

fn names(directory: &TempDir) -> Vec<String> {
    let entries = directory.path().read_dir().unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().display().to_string()).collect();
    names.sort();
    names
}

#[test]
fn a_bytecode_file_runs_with_no_source_beside_it() {
    let (project, elsewhere) = (project(), TempDir::new().unwrap());
    succeeds(&project, "build script.ds -o script.dsb");
    let file = fs::read(project.path().join("script.dsb")).unwrap();
    fs::write(elsewhere.path().join("A.DSB"), &file).unwrap();
    for (line, is_compiled) in
        [("run A.DSB --timings", true), ("run A.DSB --timings --trust", false)]
    {
        let ran = within(&elsewhere, line);
        assert_eq!(
            (ran.code, &*ran.out, ran.err.contains("parse")),
            (Some(3), "42\n", is_compiled)
        );
    }
    succeeds(&elsewhere, "check A.DSB");

    fs::write(elsewhere.path().join("cut.dsb"), &file[..100]).unwrap();
    assert_fails(&within(&elsewhere, "run cut.dsb"), 65, "cannot load cut.dsb: it is truncated");
}

#[test]
fn a_failed_build_leaves_the_old_output_and_nothing_else() {
    let project = project();
    for old in ["a.dsb", "a.so"] {
        fs::write(project.path().join(old), "old").unwrap();
    }
    let mut with_no_compiler = dsvm(&["aot", "script.ds", "-o", "a.so"]);
    with_no_compiler.current_dir(&project);
    assert_fails(&run(with_no_compiler.env("CC", "no-such-cc")), 70, "C compiler `no-such-cc`");
    assert_fails(&run(with_no_compiler.env("CC", "cc -ffast-math")), 70, "IEEE arithmetic");
    assert_fails(&within(&project, "build script.ds -o nowhere/a.dsb"), 70, "nowhere/a.dsb");
    assert_fails(&within(&project, "build script.ds -o part.ds"), 2, "must end in .dsb");
    assert_fails(&within(&project, "aot script.ds -o a.out"), 2, "must end in .c or .so");

    fs::write(project.path().join("part.ds"), "int part(").unwrap();
    assert_fails(&within(&project, "build script.ds -o a.dsb"), 65, "part.ds:1");
    assert_eq!(names(&project), ["a.dsb", "a.so", "part.ds", "script.ds"]);
    for old in ["a.dsb", "a.so"] {
        assert_eq!(fs::read(project.path().join(old)).unwrap(), b"old");
    }
}

#[test]
fn a_script_that_is_also_c_is_not_overwritten() {
    let project = project();
    fs::write(project.path().join("a.c"), SOURCE).unwrap();
    assert_fails(&within(&project, "aot a.c -o ./a.c"), 2, "would replace the script");
}

#[test]
fn building_takes_a_hosts_bindings() {
    let (directory, _) = script("int main() { return boost(1); }");
    fs::write(directory.path().join("host.dsi"), "int boost(int);").unwrap();
    assert_fails(&within(&directory, "aot script.ds -o a.c"), 65, "cannot find `boost`");
    succeeds(&directory, "aot script.ds --host host.dsi -o a.c");
    succeeds(&directory, "build script.ds --host host.dsi -o a.dsb");
    assert_fails(&within(&directory, "run a.dsb"), 65, "a host that has `int boost(int);`");
}

#[test]
fn a_library_serves_the_functions_that_have_not_changed() {
    let project = project();
    succeeds(&project, "aot script.ds -o a.so");
    let line = "run script.ds --jit=off --aot a.so --log-tiers";
    let ran = within(&project, line);
    assert_eq!((ran.code, &*ran.out), (Some(3), "42\n"));
    let linked: Vec<_> = ran.err.lines().map(|line| line.split_once(" (").unwrap()).collect();
    assert_eq!([linked[0].0, linked[1].0], ["aot: linked part", "aot: linked main"]);
    assert!(u128::from_str_radix(linked[0].1.trim_end_matches(')'), 16).is_ok());

    fs::write(project.path().join("script.ds"), SOURCE.replace('2', "1")).unwrap();
    let edited = within(&project, line);
    assert_eq!(edited.out, "21\n");
    assert_eq!(edited.err.lines().next(), ran.err.lines().next());
    assert!(edited.err.contains("interpreter: starts main"), "{}", edited.err);

    assert_fails(&within(&project, "run script.ds --aot part.ds"), 65, "cannot load part.ds");
    assert_fails(&within(&project, "run script.ds --aot none.so"), 65, "cannot load none.so");
}

#[test]
fn timings_come_as_a_table_or_as_json() {
    let project = project();
    let table = within(&project, "run --timings script.ds --jit=off").err;
    assert!(table.contains("\nverify ") && table.contains("\nrun "), "{table}");
    let last: Vec<_> = table.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(last, ["interpreter", "1", "0", "0", "main"]);

    let json =
        |line| serde_json::from_str::<serde_json::Value>(&within(&project, line).err).unwrap();
    let ran = json("run script.ds --jit=eager --timings=json");
    assert!(ran["milliseconds"]["jit_allocate"].as_f64().unwrap() > 0.0);
    assert_eq!([&ran["functions"][0]["name"], &ran["functions"][0]["tier"]], ["part", "jit"]);
    let built = json("aot script.ds -o a.so --timings=json");
    assert!(built["milliseconds"]["c_compiler"].as_f64().unwrap() > 0.0);
}

#[test]
fn the_manuals_commands_work() {
    let directory = TempDir::new().unwrap();
    let examples = directory.path().join("examples");
    fs::create_dir(&examples).unwrap();
    fs::write(examples.join("ranking.ds"), include_str!("../../../examples/ranking.ds")).unwrap();
    for page in
        [include_str!("../../../docs/deployment.md"), include_str!("../../../docs/debugging.md")]
    {
        let commands: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("dsvm ")).collect();
        assert!(commands.len() > 1);
        for line in commands {
            let ran = within(&directory, line);
            assert_eq!(ran.code, Some(0), "{line}: {}", ran.err);
        }
    }
}
