//! dsvm and its peers.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Outcome;

const PROGRAM: &str = "program";
const LIBRARY: &str = "program.so";

pub enum Contender {
    /// `jit` is a value of the command's `--jit`.
    Dsvm {
        binary: PathBuf,
        jit: &'static str,
    },
    /// The command, with a library from `dsvm aot` and no JIT.
    AheadOfTime {
        binary: PathBuf,
    },
    Gcc,
    LuaJit {
        only_interprets: bool,
    },
}

/// What there is to run. In each of its lists, dsvm comes first.
pub struct Installed {
    dsvm: PathBuf,
    has_gcc: bool,
    has_luajit: bool,
}

impl Installed {
    /// Builds dsvm, and prints the version of each contender or that it is missing.
    pub fn find() -> Outcome<Installed> {
        let cargo = std::env::var("CARGO").unwrap_or_else(|_| "cargo".to_owned());
        succeed(Command::new(cargo).args(["build", "--quiet", "--release", "-p", "dsvm-cli"]))?;
        let dsvm = std::env::current_exe()?.with_file_name("../release/dsvm");
        print_version(&dsvm, "--version");
        let (has_gcc, has_luajit) =
            (print_version("gcc", "--version"), print_version("luajit", "-v"));
        Ok(Installed { dsvm, has_gcc, has_luajit })
    }

    pub fn dsvm(&self, jit: &'static str) -> Contender {
        Contender::Dsvm { binary: self.dsvm.clone(), jit }
    }

    fn luajit(&self, only_interprets: bool) -> Option<Contender> {
        self.has_luajit.then_some(Contender::LuaJit { only_interprets })
    }

    pub fn compilers(&self) -> Vec<Contender> {
        let gcc = self.has_gcc.then_some(Contender::Gcc);
        [Some(self.dsvm("auto")), gcc, self.luajit(false)].into_iter().flatten().collect()
    }

    /// Both need gcc.
    pub fn ahead_of_time(&self) -> Option<[Contender; 2]> {
        self.has_gcc.then(|| [Contender::AheadOfTime { binary: self.dsvm.clone() }, Contender::Gcc])
    }

    pub fn jits(&self) -> Vec<Contender> {
        [self.dsvm("auto")].into_iter().chain(self.luajit(false)).collect()
    }

    pub fn interpreters(&self) -> Vec<Contender> {
        [self.dsvm("off")].into_iter().chain(self.luajit(true)).collect()
    }
}

/// Says whether `program` is installed.
fn print_version(program: impl AsRef<OsStr>, flag: &str) -> bool {
    let Ok(output) = Command::new(&program).arg(flag).output() else {
        println!("- {} is not installed", program.as_ref().display());
        return false;
    };
    let text = String::from_utf8_lossy(&output.stdout);
    let first_line = text.lines().next().unwrap_or_default();
    println!("- {}", first_line.split_once(" -- ").map_or(first_line, |(version, _)| version));
    true
}

pub fn succeed(command: &mut Command) -> Outcome<()> {
    if command.status()?.success() { Ok(()) } else { Err(format!("{command:?} failed").into()) }
}

impl Contender {
    pub fn name(&self) -> String {
        match self {
            Contender::Dsvm { jit: "auto", .. } => "dsvm".to_owned(),
            Contender::Dsvm { jit, .. } => format!("`dsvm --jit={jit}`"),
            Contender::AheadOfTime { .. } => "`dsvm aot`".to_owned(),
            Contender::Gcc => "gcc".to_owned(),
            Contender::LuaJit { only_interprets: false } => "LuaJIT".to_owned(),
            Contender::LuaJit { only_interprets: true } => "`luajit -joff`".to_owned(),
        }
    }

    /// The command that compiles `source` into `scratch`, for one that compiles before it runs.
    pub fn build(&self, source: &Path, scratch: &Path) -> Option<Command> {
        let mut command;
        match self {
            Contender::AheadOfTime { binary } => {
                command = Command::new(binary);
                command
                    .env("CC", "gcc")
                    .arg("aot")
                    .arg(source)
                    .arg("-o")
                    .arg(scratch.join(LIBRARY));
            }
            Contender::Gcc => {
                let headers =
                    ["math.h", "stdbool.h", "stdint.h", "stdio.h"].map(|name| ["-include", name]);
                command = Command::new("gcc");
                command.args(["-O2", "-fwrapv", "-ffp-contract=off"]).args(headers.as_flattened());
                command
                    .args(["-x", "c"])
                    .arg(source)
                    .arg("-o")
                    .arg(scratch.join(PROGRAM))
                    .arg("-lm");
            }
            Contender::Dsvm { .. } | Contender::LuaJit { .. } => return None,
        }
        Some(command)
    }

    /// The command that runs the script `source`, unless it has no twin in Lua and needs one.
    pub fn prepare(&self, source: &Path, scratch: &Path) -> Outcome<Option<Command>> {
        self.build(source, scratch).as_mut().map(succeed).transpose()?;
        let twin = source.with_extension("lua");
        let mut command;
        match *self {
            Contender::Dsvm { ref binary, jit } => {
                command = Command::new(binary);
                command.arg("run").arg(format!("--jit={jit}")).arg(source);
            }
            Contender::AheadOfTime { ref binary } => {
                command = Command::new(binary);
                command.args(["run", "--jit=off", "--aot"]).arg(scratch.join(LIBRARY)).arg(source);
            }
            Contender::Gcc => command = Command::new(scratch.join(PROGRAM)),
            Contender::LuaJit { .. } if !twin.exists() => return Ok(None),
            Contender::LuaJit { only_interprets } => {
                command = Command::new("luajit");
                command.args(only_interprets.then_some("-joff")).arg(twin);
            }
        }
        Ok(Some(command))
    }
}
