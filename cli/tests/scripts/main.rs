//! The `dsvm` binary's commands for scripts, as its users run them.

mod debugging;
mod editors;
mod manners;
mod running;
mod shipping;
mod tools;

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

fn folder(files: &[(&str, &str)]) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    directory
}

fn repository() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// The first block of the manual's `page` that is marked `language` and contains `words`.
fn documented(page: &str, language: &str, words: &str) -> String {
    let page = std::fs::read_to_string(repository().join("docs").join(page)).unwrap();
    let blocks = page.split("```").filter_map(|it| it.strip_prefix(language)?.strip_prefix('\n'));
    blocks.into_iter().find(|it| it.contains(words)).unwrap().to_owned()
}
