//! Bytecode files to programs.

use dsvm_compiler::Compilation;
use dsvm_compiler::stored::{Contents, Refusal};
use dsvm_compiler::timings::{Phase, Timings};

use crate::program::Linked;
use crate::{Diagnostics, Engine, Program};

/// Why a bytecode file was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// It is truncated, damaged, or not a bytecode file at all.
    #[error("{0}")]
    Unreadable(String),
    /// Something of the host's that it uses is missing, or has changed.
    #[error("{0}")]
    BindingsDiffer(String),
    /// Its source does not compile.
    #[error(transparent)]
    Compile(#[from] Diagnostics),
}

impl From<Refusal> for LoadError {
    fn from(refusal: Refusal) -> LoadError {
        match refusal {
            Refusal::BindingsDiffer { .. } => LoadError::BindingsDiffer(refusal.to_string()),
            _ => LoadError::Unreadable(refusal.to_string()),
        }
    }
}

impl Engine {
    /// Loads the bytes of a `.dsb` file, wherever they come from. Only the type checker can prove
    /// that a script is harmless, so this compiles the source that the file holds.
    pub fn load(&self, file: &[u8]) -> Result<Program, LoadError> {
        self.open(file, |contents| Ok(contents.compile(&self.registry.interface)))
    }

    /// The same, but faster: it takes the file's bytecode, if this release knows that version.
    ///
    /// # Safety
    /// dsvm must have written the file. Its checksum finds damage, but anyone can forge one, and
    /// forged bytecode can reach all of the host's memory.
    pub unsafe fn load_trusted(&self, file: &[u8]) -> Result<Program, LoadError> {
        self.open(file, |contents| contents.take_bytecode(&self.registry.interface))
    }

    fn open(
        &self,
        file: &[u8],
        take: impl FnOnce(Contents<'_>) -> Result<Compilation, Refusal>,
    ) -> Result<Program, LoadError> {
        let mut timings = Timings::default();
        let contents =
            timings.time(Phase::Read, || Contents::open(file, &self.registry.interface))?;
        let mut compilation = take(contents)?;
        compilation.timings += timings;
        Ok(Program::new(Linked::new(self, compilation.try_into()?)))
    }
}
