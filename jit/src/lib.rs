//! The JIT: verified bytecode to x86-64 in executable pages. It knows no syntax.
//!
//! This crate is a part of `dsvm`, and its interface may change with any release. Hosts depend on
//! the `dsvm` crate.
//!
//! | Stage | Module | Gives |
//! |---|---|---|
//! | Build | `build` | SSA form (`ir`) |
//! | Optimise | `opt` | better SSA form |
//! | Lower | `x64::lower` | x86-64 instructions on virtual registers |
//! | Allocate | `x64::allocate` | real registers, from regalloc2 |
//! | Emit | `x64::emit` | [`MachineCode`] |
//! | Map | `memory` | a [`CodeBlock`] |
//! | Describe | `debug` | what GDB and perf read |

pub mod abi;
mod build;
mod debug;
mod ir;
mod memory;
mod native;
mod opt;
#[cfg(unix)]
mod pages;
mod x64;

use dsvm_compiler::bytecode::{FunctionId, Pc, Verified};
use dsvm_compiler::timings::{Phase, Timings};

pub use debug::{Origin, PerfMap};
pub use memory::{CodeBlock, Entries};
pub use native::{
    MOST_C_ARGUMENTS, RegisterArguments, SUPPORTED, call, call_c, enter, preserved_registers,
};

use crate::abi::Linkage;

/// What to compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    /// The function.
    pub function: FunctionId,
    /// The header of the loop at which a running call is to go on. Without one, the whole
    /// function is compiled, to be called.
    pub entry_loop: Option<Pc>,
}

/// The instructions that machine code may use. Results are the same with either.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cpu {
    /// What every x86-64 processor has.
    Sse2,
    /// AVX2 and BMI2.
    Avx2,
}

impl Cpu {
    /// The most that this machine has.
    #[inline]
    pub fn detect() -> Cpu {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
            return Cpu::Avx2;
        }
        Cpu::Sse2
    }
}

/// How to compile.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// It must not be more than [`Cpu::detect`] gives, if the code is to be run.
    pub cpu: Cpu,
    /// Whether small functions are inlined.
    pub inlines: bool,
    /// Whether code is made to be stepped through: it is not optimised, nothing is inlined, and
    /// every variable has a copy in the frame.
    pub is_for_debugging: bool,
    /// In functions whose names start with this, the host promises that what a loop writes through
    /// one span it reaches through no other. Vector code then need not test for that.
    pub disjoint_prefix: Option<&'static str>,
}

impl Default for Options {
    #[inline]
    fn default() -> Options {
        Options {
            cpu: Cpu::detect(),
            inlines: true,
            is_for_debugging: false,
            disjoint_prefix: None,
        }
    }
}

/// Position-independent machine code for one [`Unit`].
#[derive(Debug)]
pub struct MachineCode {
    unit: Unit,
    bytes: Vec<u8>,
    from_window: usize,
    from_code: usize,
    /// The parts of `bytes` that are not instructions.
    #[cfg_attr(not(any(test, feature = "disassemble")), expect(dead_code))]
    data: Vec<std::ops::Range<usize>>,
    #[cfg_attr(not(feature = "gdb"), expect(dead_code))]
    notes: debug::Notes,
}

impl MachineCode {
    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }
}

/// Why there is no machine code. The interpreter can always run the function instead.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it all")]
pub enum Error {
    #[error("the JIT needs x86-64 and a Unix system")]
    Unsupported,
    #[error("the function is too large to compile")]
    TooLarge,
    #[error("cannot map executable memory: {0}")]
    Map(std::io::Error),
    #[error("internal error: {0}")]
    Internal(String),
}

/// Compiles one unit, and adds to `timings`.
pub fn compile(
    linkage: Linkage<'_>,
    unit: Unit,
    timings: &mut Timings,
) -> Result<MachineCode, Error> {
    let function = optimized(linkage.module, unit, linkage.options, timings)?;
    x64::generate(&function, linkage, unit, timings)
}

/// The optimised SSA form of one unit, as text.
pub fn dump_ir(linkage: Linkage<'_>, unit: Unit) -> Result<String, Error> {
    Ok(optimized(linkage.module, unit, linkage.options, &mut Timings::default())?.to_string())
}

fn optimized(
    module: &Verified,
    unit: Unit,
    options: Options,
    timings: &mut Timings,
) -> Result<ir::Function, Error> {
    let mut function = timings.time(Phase::JitBuild, || build::build(module, unit, options))?;
    timings.time(Phase::JitOptimize, || opt::optimize(&mut function, options));
    Ok(function)
}
