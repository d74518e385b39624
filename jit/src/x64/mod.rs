//! SSA form to x86-64.

mod allocate;
#[cfg(any(test, feature = "disassemble"))]
mod disassemble;
mod emit;
mod encode;
mod inst;
mod lower;
mod registers;

use crate::abi::Linkage;
use crate::{Error, MachineCode, Unit, ir};

pub fn generate(
    function: &ir::Function,
    linkage: Linkage<'_>,
    unit: Unit,
) -> Result<MachineCode, Error> {
    let mut code = lower::lower(function, linkage);
    let allocation = allocate::allocate(&mut code)?;
    emit::emit(&code, &allocation, linkage, unit)
}
