//! The commands for formulas, as their users run them.

mod collections;
mod documented;
mod evaluating;
mod files;
mod inspecting;
mod logs;
mod models;
#[cfg(target_os = "linux")]
mod process;
mod quoting;
mod ranking;
mod saving;
mod scoring;
mod served;
mod tables;
mod tuning;
mod types;

use std::fs::{self, File};
use std::process::Command;

use tempfile::TempDir;

/// A folder with `f.dsf` and `items`, in which commands run with `items` as their standard input.
struct Folder(TempDir);

struct Ran {
    code: Option<i32>,
    bytes: Vec<u8>,
    out: String,
    err: String,
}

impl Folder {
    fn new(formulas: &str, items: impl AsRef<[u8]>) -> Folder {
        Folder(tempfile::tempdir().unwrap()).with("f.dsf", formulas).with("items", items)
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Folder {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dsvm"));
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command.stdin(File::open(self.0.path().join("items")).unwrap());
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let (out, err) = (text(&output.stdout), text(&output.stderr));
        Ran { code: output.status.code(), bytes: output.stdout, out, err }
    }
}

fn score(formulas: &str, items: impl AsRef<[u8]>, options: &str) -> Ran {
    Folder::new(formulas, items).run(&format!("score f.dsf {options}"))
}

impl Ran {
    /// The output of a run that had nothing to complain of.
    #[track_caller]
    fn clean(&self) -> &str {
        assert_eq!((self.code, &*self.err), (Some(0), ""));
        &self.out
    }

    #[track_caller]
    fn json(&self) -> serde_json::Value {
        serde_json::from_str(self.clean()).unwrap()
    }

    /// The last cell of each row, without the header.
    #[track_caller]
    fn scores(&self) -> Vec<&str> {
        last_cells(self.clean())
    }

    /// The same, for a run whose only complaint is of missing scores.
    #[track_caller]
    fn scores_with_gaps(&self) -> Vec<&str> {
        assert_eq!(self.err.lines().count(), 1, "{}", self.err);
        self.scores_with_warning("` is missing in ")
    }

    #[track_caller]
    fn scores_with_warning(&self, warning: &str) -> Vec<&str> {
        assert_eq!(self.code, Some(0), "{}", self.err);
        assert!(self.err.starts_with("warning") && self.err.contains(warning), "{}", self.err);
        last_cells(&self.out)
    }

    #[track_caller]
    fn fails(&self, code: i32, message: &str) {
        assert_eq!(self.code, Some(code), "{}", self.err);
        assert!(self.err.starts_with("error") && self.err.contains(message), "{}", self.err);
    }
}

fn last_cells(table: &str) -> Vec<&str> {
    table.lines().skip(1).map(|row| row.rsplit(',').next().unwrap()).collect()
}
