//! Generated C, and the way from there to a shared library.

use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::Command;

use dsvm_compiler::timings::{Phase, Timings};

use super::saving;
use crate::Diagnostics;

const FLAGS: [&str; 7] =
    ["-std=c11", "-O2", "-ffp-contract=off", "-fno-math-errno", "-fPIC", "-shared", "-pipe"];

/// A script as one C file, which needs no header of dsvm's. It defines an [`AotCode`](crate::AotCode).
#[derive(Clone, Debug)]
pub struct CSource {
    pub(super) text: String,
    pub(super) warnings: Diagnostics,
    pub(super) timings: Timings,
}

impl CSource {
    /// The C.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// A warning for each function that is left to the interpreter and the JIT.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// How long each stage has taken, from the script's source on.
    pub fn timings(&self) -> Timings {
        self.timings
    }

    /// Writes the C. A reader sees the old file or the new, and never a part.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        saving::replace(path.as_ref(), |file| file.write_all(self.text.as_bytes()))
    }

    /// Builds a shared library for [`Engine::load_aot`](crate::Engine::load_aot), with the
    /// compiler that the variable `CC` names, or else `cc`. If it fails, `path` is as it was.
    pub fn build_library(&mut self, path: impl AsRef<Path>) -> io::Result<()> {
        let build = || saving::replace(path.as_ref(), |file| compile(&self.text, file.path()));
        self.timings.time(Phase::CCompiler, build)
    }
}

fn compile(text: &str, library: &Path) -> io::Result<()> {
    let mut source = tempfile::tempfile()?;
    source.write_all(text.as_bytes())?;
    source.rewind()?;

    let setting = std::env::var("CC").unwrap_or_default();
    let mut words = setting.split_whitespace();
    let compiler = words.next().unwrap_or("cc");
    let mut command = Command::new(compiler);
    command.args(FLAGS).args(words).args(["-x", "c", "-", "-o"]).arg(library).stdin(source);
    let output = command.output().map_err(|error| {
        io::Error::new(error.kind(), format!("cannot run the C compiler `{compiler}`: {error}"))
    })?;
    if output.status.success() {
        return Ok(());
    }
    let complaints = String::from_utf8_lossy(&output.stderr);
    Err(io::Error::other(format!(
        "`{compiler}` failed ({})\n{}",
        output.status,
        complaints.trim_end()
    )))
}
