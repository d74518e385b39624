//! dsvm and its peers.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Outcome;

/// The programs of this set use strings and collections, so they are not C.
const NOT_C: &str = "heap";

pub enum Contender {
    Dsvm { binary: PathBuf, only_interprets: bool },
    Gcc,
    LuaJit { only_interprets: bool },
}

/// Builds dsvm, which comes first, and prints the version of each contender or that it is missing.
pub fn installed(only_interprets: bool) -> Outcome<Vec<Contender>> {
    let cargo = std::env::var("CARGO").unwrap_or_else(|_| "cargo".to_owned());
    succeed(Command::new(cargo).args(["build", "--quiet", "--release", "--package", "dsvm-cli"]))?;
    let binary = std::env::current_exe()?.with_file_name("../release/dsvm");

    let mut contenders = vec![Contender::Dsvm { binary, only_interprets }];
    contenders.extend((!only_interprets).then_some(Contender::Gcc));
    contenders.push(Contender::LuaJit { only_interprets });
    contenders.retain(|contender| {
        let version = contender.version();
        println!(
            "{}",
            version.clone().unwrap_or_else(|| format!("{} is not installed", contender.name()))
        );
        version.is_some()
    });
    Ok(contenders)
}

fn succeed(command: &mut Command) -> Outcome<()> {
    if command.status()?.success() { Ok(()) } else { Err(format!("{command:?} failed").into()) }
}

impl Contender {
    pub fn name(&self) -> &'static str {
        match self {
            Contender::Dsvm { only_interprets: false, .. } => "dsvm",
            Contender::Dsvm { only_interprets: true, .. } => "dsvm --jit=off",
            Contender::Gcc => "gcc -O2",
            Contender::LuaJit { only_interprets: false } => "LuaJIT",
            Contender::LuaJit { only_interprets: true } => "luajit -joff",
        }
    }

    fn version(&self) -> Option<String> {
        let (program, flag) = match self {
            Contender::Dsvm { binary, .. } => (binary.as_path(), "--version"),
            Contender::Gcc => (Path::new("gcc"), "--version"),
            Contender::LuaJit { .. } => (Path::new("luajit"), "-v"),
        };
        let text = String::from_utf8(Command::new(program).arg(flag).output().ok()?.stdout).ok()?;
        Some(text.lines().next()?.split(" -- ").next()?.to_owned())
    }

    /// The command that runs `source`, unless this contender has no form of it.
    pub fn prepare(&self, source: &Path, scratch: &Path) -> Outcome<Option<Command>> {
        let twin = source.with_extension("lua");
        let mut command;
        match *self {
            Contender::Dsvm { ref binary, only_interprets } => {
                command = Command::new(binary);
                command.arg("run").args(only_interprets.then_some("--jit=off")).arg(source);
            }
            Contender::Gcc if source.parent().is_some_and(|set| set.ends_with(NOT_C)) => {
                return Ok(None);
            }
            Contender::Gcc => {
                let binary = scratch.join("program");
                let headers =
                    ["math.h", "stdbool.h", "stdint.h", "stdio.h"].map(|name| ["-include", name]);
                let mut gcc = Command::new("gcc");
                gcc.args(["-O2", "-fwrapv", "-ffp-contract=off"]).args(headers.as_flattened());
                succeed(gcc.args(["-x", "c"]).arg(source).arg("-o").arg(&binary).arg("-lm"))?;
                command = Command::new(binary);
            }
            Contender::LuaJit { .. } if !twin.exists() => return Ok(None),
            Contender::LuaJit { only_interprets } => {
                command = Command::new("luajit");
                command.args(only_interprets.then_some("-joff")).arg(twin);
            }
        }
        Ok(Some(command))
    }
}
