//! The bytecode: its words, its meaning, its verifier and its listing.
//!
//! [`Op`] is the one table of opcodes and [`Word`] the bit layout. Everything outside this
//! module works on [`Instr`], which says what an instruction does and not how it is packed, so
//! opcodes can change without touching the emitter or either tier.

mod calls;
mod decode;
mod disassemble;
mod encode;
mod instr;
mod liveness;
mod module;
mod opcode;
mod verify;
mod word;

pub use calls::CallGraph;
pub use decode::{DecodeError, Instructions, decode};
pub use disassemble::disassemble;
pub use encode::{encode, set_target};
pub use instr::{AliasClass, Failure, Instr, Length, MemKind, Operand, Pc, Reg, Region};
pub use liveness::LiveAtCalls;
pub use module::{
    Field, Fields, Function, FunctionId, Import, ImportId, Inlining, Module, Signature,
};
pub use opcode::{Form, Op};
pub use verify::{Loop, Verified, VerifyError, loops, verify};
pub use word::{Selector, Word};

/// Names this release's bytecode, and its agreement with the runtime. Stored bytecode and generated
/// C are used only under the same name. Raise the last number with any change to either.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+6");
