//! The `dsvm` binary's commands for scripts, as its users run them.

mod debugging;
mod manners;
mod running;
mod shipping;

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

struct Ran {
    code: Option<i32>,
    out: String,
    err: String,
}

fn dsvm(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dsvm"));
    command.args(arguments);
    command
}

fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
}

fn script(source: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("script.ds");
    std::fs::write(&path, source).unwrap();
    (directory, path)
}

fn with_script(arguments: &[&str], source: impl AsRef<[u8]>) -> Ran {
    let (_directory, path) = script(source);
    run(dsvm(arguments).arg(path))
}

fn assert_fails(ran: &Ran, code: i32, message: &str) {
    assert_eq!(ran.code, Some(code), "{}", ran.err);
    assert!(ran.err.starts_with("error") && ran.err.contains(message), "{}", ran.err);
}
