//! What a build without the feature `backend` has in place of the compiler.

use dsvm_compiler::bytecode::Pc;
use dsvm_compiler::timings::Timings;

use crate::abi::Linkage;
use crate::{Entries, Error, Origin, PerfMap, Unit};

/// There is none.
#[derive(Debug)]
pub enum MachineCode {}

impl MachineCode {
    /// Its size in bytes.
    pub fn size(&self) -> usize {
        match *self {}
    }

    /// The loops that do not run in vectors.
    pub fn scalar_loops(&self) -> &[Pc] {
        match *self {}
    }

    /// There is no such code.
    pub fn ignores_float_mode(&self) -> bool {
        match *self {}
    }
}

/// There is none.
#[derive(Debug)]
pub enum CodeBlock {}

impl CodeBlock {
    /// Fails.
    pub fn map(
        _: &[&MachineCode],
        _: Origin<'_>,
        _: Option<&PerfMap>,
    ) -> Result<(CodeBlock, Vec<Entries>), Error> {
        Err(Error::Unsupported)
    }
}

/// Fails.
pub fn compile(_: Linkage<'_>, _: Unit, _: &mut Timings) -> Result<MachineCode, Error> {
    Err(Error::Unsupported)
}

/// Fails.
pub fn dump_ir(_: Linkage<'_>, _: Unit) -> Result<String, Error> {
    Err(Error::Unsupported)
}
