//! Telling debuggers and profilers what machine code is.

#[cfg(feature = "gdb")]
pub mod gdb;
#[cfg(feature = "backend")]
mod notes;
mod perf;

use dsvm_compiler::bytecode::Module;
use dsvm_compiler::source::SourceMap;

#[cfg(feature = "backend")]
pub use self::notes::Notes;
pub use self::perf::PerfMap;
use crate::MachineCode;

/// The program that some machine code was compiled from.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Origin<'a> {
    pub module: &'a Module,
    pub sources: &'a SourceMap,
    /// See [`Options::is_for_debugging`](crate::Options::is_for_debugging).
    pub is_for_debugging: bool,
}

/// Machine code, and the address at which it is mapped.
pub type Placed<'a> = (&'a MachineCode, usize);
