//! Builds the library, and C or C++ programs against it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

pub const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Where the libraries and the command are. `cargo test` builds only those that Rust can link to.
/// Naming the workspace and a test gives the features that it has built everything else with.
pub static LIBRARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    run(cargo
        .current_dir(REPOSITORY)
        .args(["build", "--workspace", "--lib", "--bins", "--test", "header"])
        .args(["--features", "dsvm-capi/follow", "--target-dir"])
        .arg(target));
    target.join("debug")
});

#[derive(Clone, Copy)]
pub enum Linking {
    Static,
    Shared,
}

/// Runs `command`, which must succeed, and returns its output.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}: {}\n{out}{err}", output.status);
    out.into_owned()
}

/// A program in a directory of its own, in which it also runs.
pub struct Executable(TempDir);

impl Executable {
    /// `source` is a `.c` or a `.cpp` file of the repository.
    pub fn build(source: &str, linking: Linking) -> Executable {
        let compiler = if source.ends_with(".c") { "cc" } else { "g++" };
        Executable::build_with(&[compiler, "-Wextra", "-Wpedantic"], source, linking)
    }

    /// A C++ program that stops at the first finding of ASan or UBSan.
    pub fn build_sanitized(source: &str) -> Executable {
        let compiler = [
            "g++",
            "-Wextra",
            "-Wpedantic",
            "-fsanitize=address,undefined",
            "-fno-sanitize-recover=all",
        ];
        Executable::build_with(&compiler, source, Linking::Shared)
    }

    /// Builds `source` with any compiler, and further arguments for it.
    pub fn build_with(compiler: &[&str], source: &str, linking: Linking) -> Executable {
        let executable = Executable(TempDir::new().unwrap());
        let standard = if source.ends_with(".c") { "-std=c11" } else { "-std=c++17" };
        let mut command = Command::new(compiler[0]);
        command.current_dir(REPOSITORY).args([standard, "-g", "-Icapi/include", source]);
        command.args(&compiler[1..]).args(["-Wall", "-Werror", "-pthread"]);
        match linking {
            Linking::Static => {
                command.arg("-lm").arg(LIBRARIES.join("libdsvm.a")).args(["-ldl", "-lm"])
            }
            Linking::Shared => command.arg(LIBRARIES.join("libdsvm.so")).arg("-lm"),
        };
        run(command.arg("-o").arg(executable.path()));
        executable
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("program")
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(self.path());
        command.current_dir(&self.0);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> String {
        run(self.command().args(arguments))
    }

    pub fn run_under_valgrind(&self, arguments: &[&str]) -> String {
        run(valgrind().arg(self.path()).args(arguments).current_dir(&self.0))
    }
}

pub fn valgrind() -> Command {
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["-q", "--error-exitcode=1", "--leak-check=full", "--fair-sched=yes"]);
    valgrind
}
