//! The stages, in order.

use dsvm_compiler::bytecode::Verified;
use dsvm_compiler::timings::{Phase, Timings};

use crate::abi::Linkage;
use crate::{Error, Options, Unit, build, debug, ir, opt, roots, x64};

/// Position-independent machine code for one [`Unit`].
#[derive(Debug)]
pub struct MachineCode {
    pub(crate) unit: Unit,
    pub(crate) bytes: Vec<u8>,
    pub(crate) from_window: usize,
    pub(crate) from_code: usize,
    /// The parts of `bytes` that are not instructions.
    #[cfg_attr(not(any(test, feature = "disassemble")), expect(dead_code))]
    pub(crate) data: Vec<std::ops::Range<usize>>,
    #[cfg_attr(not(feature = "gdb"), expect(dead_code))]
    pub(crate) notes: debug::Notes,
}

impl MachineCode {
    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }
}

/// Compiles one unit, and adds to `timings`.
pub fn compile(
    linkage: Linkage<'_>,
    unit: Unit,
    timings: &mut Timings,
) -> Result<MachineCode, Error> {
    let mut function = optimized(linkage.module, unit, linkage.options, timings)?;
    timings.time(Phase::JitLower, || roots::insert(&mut function, linkage))?;
    x64::generate(&function, linkage, unit, timings)
}

/// The optimised SSA form of one unit, as text.
pub fn dump_ir(linkage: Linkage<'_>, unit: Unit) -> Result<String, Error> {
    Ok(optimized(linkage.module, unit, linkage.options, &mut Timings::default())?.to_string())
}

pub(crate) fn optimized(
    module: &Verified,
    unit: Unit,
    options: Options,
    timings: &mut Timings,
) -> Result<ir::Function, Error> {
    let mut function = timings.time(Phase::JitBuild, || build::build(module, unit, options))?;
    timings.time(Phase::JitOptimize, || opt::optimize(&mut function, options));
    Ok(function)
}
