//! SSA form to x86-64.

mod allocate;
#[cfg(any(test, feature = "disassemble"))]
mod disassemble;
mod effort;
mod emit;
mod encode;
mod inst;
mod lower;
mod registers;
mod target;

use dsvm_compiler::timings::{Phase, Timings};

pub use self::target::target;
use crate::abi::Linkage;
use crate::{Error, MachineCode, Unit, ir};

pub fn generate(
    function: &ir::Function,
    linkage: Linkage<'_>,
    unit: Unit,
    timings: &mut Timings,
) -> Result<MachineCode, Error> {
    effort::check(function)?;
    let mut code = timings.time(Phase::JitLower, || lower::lower(function, linkage));
    let allocation = timings.time(Phase::JitAllocate, || allocate::allocate(&mut code))?;
    timings.time(Phase::JitEmit, || emit::emit(&code, &allocation, linkage, unit))
}
