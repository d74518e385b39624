//! The JIT: verified bytecode to x86-64 in executable pages. It knows no syntax.
//!
//! This crate is a part of `dsvm`, and its interface may change with any release. Hosts depend on
//! the `dsvm` crate.
//!
//! | Stage | Module | Gives |
//! |---|---|---|
//! | Build | `build` | SSA form (`ir`) |
//! | Optimise | `opt` | better SSA form |
//! | Root | `roots` | SSA form that shows the collector its addresses |
//! | Lower | `x64::lower` | x86-64 instructions on virtual registers |
//! | Allocate | `x64::allocate` | real registers, from regalloc2 |
//! | Emit | `x64::emit` | [`MachineCode`] |
//! | Map | `memory` | a [`CodeBlock`] |
//! | Describe | `debug` | what GDB and perf read |

#![cfg_attr(not(feature = "backend"), allow(dead_code, reason = "only the backend uses it"))]

pub mod abi;
mod c_call;
mod debug;
mod native;

#[cfg(not(feature = "backend"))]
mod absent;
#[cfg(feature = "backend")]
mod build;
#[cfg(feature = "backend")]
mod ir;
#[cfg(feature = "backend")]
mod memory;
#[cfg(feature = "backend")]
mod opt;
#[cfg(all(feature = "backend", unix))]
mod pages;
#[cfg(feature = "backend")]
mod pipeline;
#[cfg(feature = "backend")]
mod roots;
#[cfg(feature = "backend")]
mod target;
#[cfg(feature = "backend")]
mod x64;

use dsvm_compiler::bytecode::{FunctionId, Pc};

pub use abi::Entries;
#[cfg(not(feature = "backend"))]
pub use absent::{CodeBlock, MachineCode, compile, dump_ir};
pub use c_call::{MOST_C_ARGUMENTS, call_c};
pub use debug::{Origin, PerfMap};
pub use native::{IS_SYSTEM_V, RegisterArguments, call, enter};
#[cfg(feature = "backend")]
pub use {
    memory::CodeBlock,
    pipeline::{MachineCode, compile, dump_ir},
};

/// Whether this build can make machine code, and run it.
pub const SUPPORTED: bool = cfg!(feature = "backend") && IS_SYSTEM_V;

/// What to compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    /// The function.
    pub function: FunctionId,
    /// The header of the loop at which a running call is to go on. Without one, the whole
    /// function is compiled, to be called.
    pub entry_loop: Option<Pc>,
}

/// The instructions that machine code may use. Results are the same with each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cpu {
    /// What every x86-64 processor has.
    Sse2,
    /// AVX2 and BMI2.
    Avx2,
    /// Those, and the F, BW and DQ parts of AVX-512.
    Avx512,
}

impl Cpu {
    /// The most that this machine has.
    #[inline]
    pub fn detect() -> Cpu {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
            // VBMI2 is not used. It rules out the first processors with AVX-512, whose clocks drop for wide vectors.
            let has_avx512 = is_x86_feature_detected!("avx512vbmi2")
                && is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512dq");
            return if has_avx512 { Cpu::Avx512 } else { Cpu::Avx2 };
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
    /// Whether the code asserts, as it runs, what the optimiser has assumed. This is for tests.
    pub audits: bool,
}

impl Default for Options {
    #[inline]
    fn default() -> Options {
        Options { cpu: Cpu::detect(), inlines: true, is_for_debugging: false, audits: false }
    }
}

/// Why there is no machine code. The interpreter can always run the function instead.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it all")]
pub enum Error {
    #[error("the JIT needs x86-64, a Unix system and the feature `jit`")]
    Unsupported,
    #[error("the function is too large to compile")]
    TooLarge,
    #[error("cannot map executable memory: {0}")]
    Map(std::io::Error),
    #[error("internal error: {0}")]
    Internal(String),
}
