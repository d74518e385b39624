//! Instructions by meaning.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, FromRepr};

use super::{FunctionId, ImportId, Module};
use crate::scalar::{BinaryOp, Class, Cond, MathFn, UnaryOp};

/// A register of the current frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Reg(pub u32);

impl Reg {
    /// The register `count` places on. A span keeps its length at `plus(1)`.
    pub const fn plus(self, count: usize) -> Reg {
        Reg(self.0 + count as u32)
    }

    /// The position in the frame.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "r{}", self.0)
    }
}

/// A position in a function's code, in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Pc(pub u32);

impl Pc {
    /// The index of the word.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// The right-hand side of an integer operation or comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// The value in a register.
    Reg(Reg),
    /// A constant, sign-extended to the class of the operation.
    Imm(i32),
}

/// Memory that exists before a function's first instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, FromRepr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum Region {
    /// The instance's global variables.
    Globals,
    /// This call's arrays, structs and variables whose address is taken.
    Frame,
    /// The program's read-only text.
    Data,
}

/// How a value lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, FromRepr, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum MemKind {
    I8,
    U8,
    I16,
    U16,
    I32,
    I64,
    F32,
    F64,
    Ptr,
}

impl MemKind {
    /// How many bits of a field it takes. A load or a store keeps its [`AliasClass`] above them.
    pub const BITS: u32 = 4;

    /// The size in bytes.
    pub const fn size(self) -> u32 {
        match self {
            MemKind::I8 | MemKind::U8 => 1,
            MemKind::I16 | MemKind::U16 => 2,
            MemKind::I32 | MemKind::F32 => 4,
            MemKind::I64 | MemKind::F64 | MemKind::Ptr => 8,
        }
    }

    /// The class of the value in a register.
    pub const fn class(self) -> Class {
        match self {
            MemKind::I8 | MemKind::U8 | MemKind::I16 | MemKind::U16 | MemKind::I32 => Class::I32,
            MemKind::I64 => Class::I64,
            MemKind::F32 => Class::F32,
            MemKind::F64 => Class::F64,
            MemKind::Ptr => Class::Ptr,
        }
    }

    /// The kind that holds all of a value of `class`.
    pub const fn of(class: Class) -> MemKind {
        match class {
            Class::I32 => MemKind::I32,
            Class::I64 => MemKind::I64,
            Class::F32 => MemKind::F32,
            Class::F64 => MemKind::F64,
            Class::Ptr => MemKind::Ptr,
        }
    }
}

/// What the checker knows of the memory that an access touches. Two accesses of different classes never
/// overlap, unless one is [`AliasClass::Any`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, FromRepr, Serialize, Deserialize)]
#[repr(u8)]
pub enum AliasClass {
    /// Nothing is known.
    Any,
    /// A part of a string's, a list's or a map's header, to which no script can point.
    Header,
    /// A number or a reference that is a variable, a field or an element.
    Scalar,
}

impl AliasClass {
    /// Whether accesses of the two classes may touch the same bytes.
    pub fn may_alias(self, other: AliasClass) -> bool {
        self == other || [self, other].contains(&AliasClass::Any)
    }
}

/// What an index is checked against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// The length of an array. Never zero.
    Fixed(u32),
    /// The register after the base: the base is a span.
    Span,
}

/// Why a script gives up of its own accord.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, FromRepr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum Failure {
    /// An `assert` did not hold.
    Assertion,
    /// A `throw`.
    Throw,
    /// A value is not one that a host's field can hold.
    Invalid,
}

/// One instruction. Each reads all of its operands before it writes, and writes nothing if it traps.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant's line says what its fields are")]
pub enum Instr {
    /// `dst = src`
    Move { dst: Reg, src: Reg },
    /// `dst = bits`
    Const { dst: Reg, class: Class, bits: u64 },
    /// `dst = region + offset`
    Address { dst: Reg, region: Region, offset: u32 },
    /// `dst = op(src)`
    Unary { op: UnaryOp, dst: Reg, src: Reg },
    /// `dst = lhs op rhs`; an integer division by zero traps.
    Binary { op: BinaryOp, class: Class, dst: Reg, lhs: Reg, rhs: Operand },
    /// `dst = function(first, second)`
    Math { function: MathFn, dst: Reg, first: Reg, second: Reg },
    /// `dst = lhs cond rhs ? 1 : 0`
    Compare { cond: Cond, class: Class, dst: Reg, lhs: Reg, rhs: Reg },

    /// Goes to `target`.
    Jump { target: Pc },
    /// Goes to `target` if `lhs cond rhs`.
    Branch { cond: Cond, class: Class, lhs: Reg, rhs: Operand, target: Pc },
    /// Goes to `targets[index]`, or on to the next instruction if there is none.
    Switch { index: Reg, targets: Vec<Pc> },

    /// `dst = *(base + offset)`; a null `base` traps.
    Load { kind: MemKind, alias: AliasClass, dst: Reg, base: Reg, offset: u32 },
    /// `*(base + offset) = src`; a null `base` traps.
    Store { kind: MemKind, alias: AliasClass, src: Reg, base: Reg, offset: u32 },
    /// `dst = base + offset`; a null `base` traps.
    Field { dst: Reg, base: Reg, offset: u32 },
    /// `dst = base[index]`, an [`AliasClass::Scalar`]; an index out of range traps.
    LoadAt { kind: MemKind, dst: Reg, base: Reg, index: Reg, length: Length },
    /// `base[index] = src`, an [`AliasClass::Scalar`]; an index out of range traps.
    StoreAt { kind: MemKind, src: Reg, base: Reg, index: Reg, length: Length },
    /// `dst = base + index * stride`; an index out of range traps.
    Element { dst: Reg, base: Reg, index: Reg, length: Length, stride: u32 },
    /// `dst` = a part of `span`. Its start is in `range` and its end in the next register; a bad range traps.
    Slice { dst: Reg, span: Reg, range: Reg, stride: u32 },
    /// Copies `size` bytes between two objects that are the same or do not overlap.
    Copy { to: Reg, from: Reg, size: u32 },
    /// Clears `size` bytes.
    Zero { to: Reg, size: u32 },

    /// Calls a script function. Arguments and results start at `window`.
    Call { function: FunctionId, window: Reg },
    /// Calls a function outside the script. Arguments and results start at `window`.
    CallHost { import: ImportId, window: Reg },
    /// Returns `count` values, the first of them in `src`.
    Return { src: Reg, count: u8 },
    /// Raises an error with the text of the span `message`.
    Fail { failure: Failure, message: Reg },
    /// Fails if the instance has been asked to stop. Loops and calls of imports do this themselves.
    Poll,
}

impl Instr {
    /// Where it may jump to.
    pub fn targets(&self) -> &[Pc] {
        match self {
            Instr::Jump { target } | Instr::Branch { target, .. } => std::slice::from_ref(target),
            Instr::Switch { targets, .. } => targets,
            _ => &[],
        }
    }

    /// The registers that it writes, a call's window aside.
    pub fn destinations(&self) -> impl Iterator<Item = Reg> + use<> {
        use Instr::*;
        let (first, count) = match *self {
            Move { dst, .. } | Const { dst, .. } | Address { dst, .. } | Unary { dst, .. } => {
                (dst, 1)
            }
            Binary { dst, .. } | Math { dst, .. } | Compare { dst, .. } | Load { dst, .. } => {
                (dst, 1)
            }
            Field { dst, .. } | LoadAt { dst, .. } | Element { dst, .. } => (dst, 1),
            Slice { dst, .. } => (dst, 2),
            Jump { .. } | Branch { .. } | Switch { .. } | Return { .. } | Fail { .. } => {
                (Reg(0), 0)
            }
            Store { .. } | StoreAt { .. } | Copy { .. } | Zero { .. } => (Reg(0), 0),
            Call { .. } | CallHost { .. } | Poll => (Reg(0), 0),
        };
        (0..count).map(move |at| first.plus(at))
    }

    /// Calls `visit` with the first register and the length of each run of registers that it reads.
    #[inline]
    pub fn for_each_source(&self, module: &Module, mut visit: impl FnMut(Reg, usize)) {
        use Instr::*;
        let elements = |length| if length == Length::Span { 2 } else { 1 };
        let mut runs = |runs: &[(Reg, usize)]| runs.iter().for_each(|run| visit(run.0, run.1));
        match *self {
            Const { .. } | Address { .. } | Jump { .. } | Poll => {}
            Move { src, .. } | Unary { src, .. } => runs(&[(src, 1)]),
            Binary { lhs, rhs, .. } | Branch { lhs, rhs, .. } => match rhs {
                Operand::Reg(rhs) => runs(&[(lhs, 1), (rhs, 1)]),
                Operand::Imm(_) => runs(&[(lhs, 1)]),
            },
            Math { first, second, .. } => runs(&[(first, 1), (second, 1)]),
            Compare { lhs, rhs, .. } => runs(&[(lhs, 1), (rhs, 1)]),
            Switch { index, .. } => runs(&[(index, 1)]),
            Load { base, .. } | Field { base, .. } => runs(&[(base, 1)]),
            Store { src, base, .. } => runs(&[(src, 1), (base, 1)]),
            LoadAt { base, index, length, .. } | Element { base, index, length, .. } => {
                runs(&[(base, elements(length)), (index, 1)])
            }
            StoreAt { src, base, index, length, .. } => {
                runs(&[(src, 1), (base, elements(length)), (index, 1)])
            }
            Slice { span, range, .. } => runs(&[(span, 2), (range, 2)]),
            Copy { to, from, .. } => runs(&[(to, 1), (from, 1)]),
            Zero { to, .. } => runs(&[(to, 1)]),
            Call { function, window } => {
                runs(&[(window, module.function(function).signature.params.len())])
            }
            CallHost { import, window } => {
                runs(&[(window, module.imports[import.index()].signature().params.len())])
            }
            Return { src, count } => runs(&[(src, count.into())]),
            Fail { message, .. } => runs(&[(message, 2)]),
        }
    }

    /// Whether it can fail in a way that a handler can catch.
    pub fn can_fail(&self) -> bool {
        use Instr::*;
        match *self {
            Binary { op, class, rhs, .. } => {
                op.traps_on_zero(class) && matches!(rhs, Operand::Reg(_) | Operand::Imm(0))
            }
            Load { .. }
            | Store { .. }
            | Field { .. }
            | LoadAt { .. }
            | StoreAt { .. }
            | Element { .. } => true,
            Slice { .. } | Call { .. } | CallHost { .. } | Fail { .. } => true,
            Move { .. }
            | Const { .. }
            | Address { .. }
            | Unary { .. }
            | Math { .. }
            | Compare { .. } => false,
            Jump { .. }
            | Branch { .. }
            | Switch { .. }
            | Copy { .. }
            | Zero { .. }
            | Return { .. }
            | Poll => false,
        }
    }

    /// Whether the next instruction can run straight after this one.
    pub fn falls_through(&self) -> bool {
        !matches!(self, Instr::Jump { .. } | Instr::Return { .. } | Instr::Fail { .. })
    }
}
