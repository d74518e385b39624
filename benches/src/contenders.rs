//! dsvm and its peers.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Outcome;

const PROGRAM: &str = "program";
const LIBRARY: &str = "program.so";
/// With these, C means what a script does. A script has no `errno` to set.
const SAME_BITS: [&str; 3] = ["-fwrapv", "-ffp-contract=off", "-fno-math-errno"];
/// The extension of a script's twin that does the same work without its abstractions.
pub const BY_HAND: &str = "by_hand.ds";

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
    /// The command, with the script's [`BY_HAND`] twin.
    ByHand {
        binary: PathBuf,
    },
    Gcc,
    /// This C compiler at `-O3 -march=native`.
    Tuned(&'static str),
    Gxx,
    LuaJit {
        only_interprets: bool,
    },
}

/// What there is to run. In each of its lists, dsvm comes first.
pub struct Installed {
    dsvm: PathBuf,
    has_gcc: bool,
    has_clang: bool,
    has_gxx: bool,
    has_luajit: bool,
}

impl Installed {
    /// Builds dsvm, and prints the version of each contender or that it is missing.
    pub fn find() -> Outcome<Installed> {
        let cargo = std::env::var("CARGO").unwrap_or_else(|_| "cargo".to_owned());
        succeed(Command::new(cargo).args(["build", "--quiet", "--release", "-p", "dsvm-cli"]))?;
        let dsvm = std::env::current_exe()?.with_file_name("../release/dsvm");
        print_version(&dsvm, "--version");
        let has_gcc = print_version("gcc", "--version");
        let has_clang = print_version("clang", "--version");
        let has_gxx = print_version("g++", "--version");
        let has_luajit = print_version("luajit", "-v");
        Ok(Installed { dsvm, has_gcc, has_clang, has_gxx, has_luajit })
    }

    pub fn dsvm(&self, jit: &'static str) -> Contender {
        Contender::Dsvm { binary: self.dsvm.clone(), jit }
    }

    fn luajit(&self, only_interprets: bool) -> Option<Contender> {
        self.has_luajit.then_some(Contender::LuaJit { only_interprets })
    }

    pub fn compilers(&self) -> Vec<Contender> {
        let all = [
            Some(self.dsvm("auto")),
            self.has_gcc.then_some(Contender::Gcc),
            self.has_gcc.then_some(Contender::Tuned("gcc")),
            self.has_clang.then_some(Contender::Tuned("clang")),
            self.luajit(false),
        ];
        all.into_iter().flatten().collect()
    }

    pub fn objects(&self) -> Vec<Contender> {
        let gxx = self.has_gxx.then_some(Contender::Gxx);
        [Some(self.dsvm("auto")), gxx, self.luajit(false)].into_iter().flatten().collect()
    }

    pub fn abstraction(&self) -> Vec<Contender> {
        let by_hand = Contender::ByHand { binary: self.dsvm.clone() };
        let gxx = self.has_gxx.then_some(Contender::Gxx);
        [self.dsvm("auto"), by_hand].into_iter().chain(gxx).collect()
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

fn build_as_c(compiler: &str, options: &[&str], source: &Path, output: &Path) -> Command {
    let headers = ["math.h", "stdbool.h", "stdint.h", "stdio.h"].map(|name| ["-include", name]);
    let mut command = Command::new(compiler);
    command.args(options).args(SAME_BITS).args(headers.as_flattened());
    command.args(["-x", "c"]).arg(source).arg("-o").arg(output).arg("-lm");
    command
}

impl Contender {
    pub fn name(&self) -> String {
        match self {
            Contender::Dsvm { jit: "auto", .. } => "dsvm".to_owned(),
            Contender::Dsvm { jit, .. } => format!("`dsvm --jit={jit}`"),
            Contender::AheadOfTime { .. } => "`dsvm aot`".to_owned(),
            Contender::ByHand { .. } => "by hand".to_owned(),
            Contender::Gcc => "gcc".to_owned(),
            Contender::Tuned(compiler) => format!("tuned {compiler}"),
            Contender::Gxx => "g++".to_owned(),
            Contender::LuaJit { only_interprets: false } => "LuaJIT".to_owned(),
            Contender::LuaJit { only_interprets: true } => "`luajit -joff`".to_owned(),
        }
    }

    /// This contender's form of `script`, which may not exist.
    fn source_for(&self, script: &Path) -> PathBuf {
        script.with_extension(match self {
            Contender::Dsvm { .. } | Contender::AheadOfTime { .. } => return script.to_owned(),
            Contender::Gcc | Contender::Tuned(_) => return script.to_owned(),
            Contender::ByHand { .. } => BY_HAND,
            Contender::Gxx => "cpp",
            Contender::LuaJit { .. } => "lua",
        })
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
            Contender::Gcc => command = build_as_c("gcc", &["-O2"], source, &scratch.join(PROGRAM)),
            Contender::Tuned(compiler) => {
                command = build_as_c(
                    compiler,
                    &["-O3", "-march=native"],
                    source,
                    &scratch.join(compiler),
                );
            }
            Contender::Gxx => {
                command = Command::new("g++");
                command.args(["-std=c++20", "-O2"]).args(SAME_BITS);
                command.arg(source).arg("-o").arg(scratch.join(PROGRAM));
            }
            Contender::Dsvm { .. } | Contender::ByHand { .. } | Contender::LuaJit { .. } => {
                return None;
            }
        }
        Some(command)
    }

    /// The command that runs `script`, unless this contender needs a twin of it and there is none.
    pub fn prepare(&self, script: &Path, scratch: &Path) -> Outcome<Option<Command>> {
        let source = &self.source_for(script);
        if !source.exists() {
            return Ok(None);
        }
        self.build(source, scratch).as_mut().map(succeed).transpose()?;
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
            Contender::ByHand { ref binary } => {
                command = Command::new(binary);
                command.arg("run").arg(source);
            }
            Contender::Gcc | Contender::Gxx => command = Command::new(scratch.join(PROGRAM)),
            Contender::Tuned(compiler) => command = Command::new(scratch.join(compiler)),
            Contender::LuaJit { only_interprets } => {
                command = Command::new("luajit");
                command.args(only_interprets.then_some("-joff")).arg(source);
            }
        }
        Ok(Some(command))
    }
}
