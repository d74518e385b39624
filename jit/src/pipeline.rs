//! The stages, in order.

use dsvm_compiler::abi::HostEntry;
use dsvm_compiler::bytecode::{Pc, Verified};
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
    pub(crate) scalar_loops: Vec<Pc>,
    pub(crate) ignores_float_mode: bool,
}

impl MachineCode {
    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// The back edges of the function's innermost loops that do not run in vectors, if the processor
    /// has those.
    pub fn scalar_loops(&self) -> &[Pc] {
        &self.scalar_loops
    }

    /// Whether it has no floats and no calls, and so does the same in every floating-point mode.
    pub fn ignores_float_mode(&self) -> bool {
        self.ignores_float_mode
    }
}

/// Compiles one unit, and adds to `timings`.
pub fn compile(
    linkage: Linkage<'_>,
    unit: Unit,
    timings: &mut Timings,
) -> Result<MachineCode, Error> {
    let mut function = optimized(linkage.module, linkage.imports, unit, linkage.options, timings)?;
    timings.time(Phase::JitLower, || roots::insert(&mut function, linkage))?;
    let code = x64::generate(&function, linkage, unit, timings)?;
    let own_loops = function.scalar_loops.iter().filter(|site| site.caller.is_none());
    let ignores_float_mode = !function.has_had_floats_or_calls();
    Ok(MachineCode {
        scalar_loops: own_loops.map(|site| site.pc).collect(),
        ignores_float_mode,
        ..code
    })
}

/// The optimised SSA form of one unit, as text.
pub fn dump_ir(linkage: Linkage<'_>, unit: Unit) -> Result<String, Error> {
    Ok(optimized(linkage.module, linkage.imports, unit, linkage.options, &mut Timings::default())?
        .to_string())
}

pub(crate) fn optimized(
    module: &Verified,
    imports: &[HostEntry],
    unit: Unit,
    options: Options,
    timings: &mut Timings,
) -> Result<ir::Function, Error> {
    let passes = if options.is_for_debugging { opt::none } else { opt::full };
    optimized_by(passes, module, imports, unit, options, timings)
}

type Passes = fn(&mut ir::Function) -> Result<(), opt::Malformed>;

/// If `passes` leave the function malformed, it is built again and gets only the basic ones.
fn optimized_by(
    passes: Passes,
    module: &Verified,
    imports: &[HostEntry],
    unit: Unit,
    options: Options,
    timings: &mut Timings,
) -> Result<ir::Function, Error> {
    let target = x64::target(options.cpu);
    let mut problem = String::new();
    for passes in [passes, opt::basic] {
        let mut function = timings
            .time(Phase::JitBuild, || build::build(module, imports, unit, options, target))?;
        match timings.time(Phase::JitOptimize, || passes(&mut function)) {
            Ok(()) => return Ok(function),
            Err(opt::Malformed(what)) => problem = what,
        }
    }
    Err(Error::Internal(problem))
}

#[cfg(test)]
mod tests {
    use dsvm_compiler::bytecode::FunctionId;
    use dsvm_compiler::host::Interface;

    use super::*;
    use crate::ir::{Block, Inst};

    #[test]
    fn a_load_ahead_of_its_check_is_refused_and_the_basic_passes_serve() {
        let source = "int f(int *p) { return *p; }";
        let module = dsvm_compiler::compile("a.ds", source, &Interface::default(), None).module;
        let hoists_blindly: Passes = |function| {
            let mut insts = function[Block::ENTRY].insts.clone();
            insts.sort_by_key(|&value| !matches!(function[value], Inst::Load(..)));
            function[Block::ENTRY].insts = insts;
            let problem = ir::check(function).unwrap_err();
            assert!(problem.contains("where it is not defined"), "{problem}");
            Err(opt::Malformed(problem))
        };
        let unit = Unit { function: FunctionId(0), entry_loop: None };
        let (options, timings) = (Options::default(), &mut Timings::default());
        let function = optimized_by(hoists_blindly, &module.unwrap(), &[], unit, options, timings);
        let listing = function.unwrap().to_string();
        assert!(listing.find("guard").unwrap() < listing.find("load").unwrap(), "{listing}");
    }
}
