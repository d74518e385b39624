//! The instructions of the SSA form.

use dsvm_compiler::bytecode::{FunctionId, ImportId, MemKind, Pc, Region};
use dsvm_compiler::scalar::{BinaryOp, Class, Cond, MathFn, UnaryOp};
use smallvec::SmallVec;

use super::{Block, Value, Values};
use crate::abi::TrapKind;

/// Operands have exactly the class that an instruction names: widening is explicit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Inst {
    Const(Class, u64),
    /// The address of a region, plus an offset.
    Region(Region, u32),
    Param(Class),

    Unary(UnaryOp, Value),
    /// An `I32` as an `I64`, to be used only where it is not negative.
    Widen(Value),
    /// The same bits as another class of that size.
    Reinterpret(Class, Value),
    /// A signed `I32` as a float of this class.
    Convert(Class, Value),
    /// A guard has ruled out division by zero.
    Binary(BinaryOp, Class, Value, Value),
    /// The upper 64 bits of a 128-bit product.
    MulHigh {
        signed: bool,
        lhs: Value,
        rhs: Value,
    },
    Math(MathFn, Value, Value),
    /// 1 or 0.
    Compare(Test),
    /// The first value if the test holds, otherwise the second.
    Select(Test, Class, [Value; 2]),
    /// An address that, wherever it is used, is inside an object, and so never null.
    Offset(Address),
    /// A vector with this value in every lane.
    Splat(Class, Value),
    /// The vector 0, 1, 2 and so on.
    LaneNumbers(Class),
    /// The lanes of a vector, combined by an operation for which their order does not matter.
    Reduce(BinaryOp, Class, Value),

    Load(MemKind, Address),
    /// A vector whose lanes lie this many bytes apart.
    Gather(MemKind, Address, u32),
    Store(MemKind, Address, Value),
    Copy {
        to: Value,
        from: Value,
        size: u32,
    },
    Zero {
        to: Value,
        size: u32,
    },

    /// Traps unless the test holds.
    Guard(Test, Box<Trap>),
    /// Fails if the instance has been asked to stop.
    Poll(Site),
    Call(Box<Call>),
    /// A result of the call that stands just before. Every result is listed, in order.
    Result(Class),

    /// What is left of an instruction that a pass has taken out.
    Removed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    pub cond: Cond,
    pub class: Class,
    pub lhs: Value,
    pub rhs: Value,
}

impl Test {
    pub fn negate(self) -> Test {
        Test { cond: self.cond.negate(self.class), ..self }
    }

    pub fn swap(self) -> Test {
        Test { cond: self.cond.swap(), lhs: self.rhs, rhs: self.lhs, ..self }
    }
}

/// `base + (index << shift) + offset`, where `index` is an `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Value,
    pub index: Option<Value>,
    pub shift: u8,
    pub offset: i32,
    /// The most that `index << shift` is when the address is used, or [`Address::UNBOUNDED`].
    pub reach: u32,
    pub part: Part,
}

/// What is known of the memory at an address. A header never overlaps an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Unknown,
    /// The address or the length of a list or a string.
    Header,
    /// One scalar of an array, a span or a list of scalars.
    Element,
}

impl Address {
    /// The largest shift that the machine's addressing modes have.
    pub const MAX_SHIFT: u8 = 3;

    pub const UNBOUNDED: u32 = u32::MAX;

    pub fn new(base: Value, offset: u32) -> Address {
        let offset = offset as i32;
        Address { base, index: None, shift: 0, offset, reach: 0, part: Part::Unknown }
    }

    /// `bytes` further on, unless the offset would come so near 2^31 that a region's own could not
    /// be added to it.
    pub fn moved(self, bytes: i64) -> Option<Address> {
        let offset = bytes.checked_add(self.offset.into())?;
        (offset.unsigned_abs() < 1 << 29).then_some(Address { offset: offset as i32, ..self })
    }
}

/// The instruction that a stack trace names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub function: FunctionId,
    pub pc: Pc,
    /// The call through which its function was inlined.
    pub caller: Option<InlinedCall>,
}

/// A position in [`Function::inlined_calls`](super::Function::inlined_calls).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InlinedCall(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Trap {
    pub kind: TrapKind,
    pub site: Site,
    /// What the kind says to report.
    pub values: Values,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub callee: Callee,
    pub arguments: Values,
    pub site: Site,
    /// If it fails, control goes on all the same: the instructions after it look at the status.
    pub is_caught: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Script(FunctionId),
    Import(ImportId),
    /// Begins a failure.
    Raise(TrapKind),
}

#[derive(Clone, Debug)]
pub enum Terminator {
    Jump(Block, Values),
    /// To the first block if the test holds, otherwise to the second.
    Branch(Test, [Block; 2]),
    /// To `targets[table[index]]`, or to the last target if the `I64` index is out of range.
    Switch {
        index: Value,
        table: Vec<u32>,
        targets: Vec<Block>,
    },
    Return(Values),
    Trap(Box<Trap>),
}

impl Default for Terminator {
    fn default() -> Terminator {
        Terminator::Return(SmallVec::new())
    }
}

/// Calls `$visit` on a reference to each operand, of the same mutability as `$inst`.
macro_rules! visit_operands {
    ($inst:expr, $visit:ident, $($mutable:tt)?) => {
        match $inst {
            Inst::Const(..) | Inst::Region(..) | Inst::Param(_) | Inst::Poll(_) | Inst::Result(_) | Inst::Removed => {}
            Inst::LaneNumbers(_) => {}
            Inst::Unary(_, value)
            | Inst::Widen(value)
            | Inst::Reinterpret(_, value)
            | Inst::Convert(_, value)
            | Inst::Splat(_, value)
            | Inst::Reduce(_, _, value)
            | Inst::Zero { to: value, .. } => $visit(value),
            Inst::Select(Test { lhs, rhs, .. }, _, [then, otherwise]) => {
                [lhs, rhs, then, otherwise].into_iter().for_each($visit);
            }
            Inst::Binary(_, _, lhs, rhs)
            | Inst::MulHigh { lhs, rhs, .. }
            | Inst::Math(_, lhs, rhs)
            | Inst::Compare(Test { lhs, rhs, .. })
            | Inst::Copy { to: lhs, from: rhs, .. } => {
                $visit(lhs);
                $visit(rhs);
            }
            Inst::Offset(Address { base, index, .. })
            | Inst::Load(_, Address { base, index, .. })
            | Inst::Gather(_, Address { base, index, .. }, _) => {
                std::iter::once(base).chain(index).for_each($visit);
            }
            Inst::Store(_, Address { base, index, .. }, value) => {
                [base, value].into_iter().chain(index).for_each($visit);
            }
            Inst::Guard(Test { lhs, rhs, .. }, trap) => {
                [lhs, rhs].into_iter().chain(&$($mutable)? trap.values).for_each($visit);
            }
            Inst::Call(call) => (&$($mutable)? call.arguments).into_iter().for_each($visit),
        }
    };
}

impl Inst {
    /// The class of its value, if it gives one.
    pub fn class(&self) -> Option<Class> {
        Some(match *self {
            Inst::Const(class, _) | Inst::Param(class) | Inst::Result(class) => class,
            Inst::Binary(_, class, ..) | Inst::Select(_, class, _) => class,
            Inst::Reinterpret(class, _) | Inst::Convert(class, _) => class,
            Inst::Splat(class, _) | Inst::LaneNumbers(class) | Inst::Reduce(_, class, _) => class,
            Inst::Region(..) | Inst::Offset(_) => Class::Ptr,
            Inst::Unary(op, _) => op.output(),
            Inst::MulHigh { .. } | Inst::Widen(_) => Class::I64,
            Inst::Math(..) => Class::F64,
            Inst::Compare(_) => Class::I32,
            Inst::Load(kind, _) | Inst::Gather(kind, ..) => kind.class(),
            Inst::Store(..) | Inst::Copy { .. } | Inst::Zero { .. } => return None,
            Inst::Guard(..) | Inst::Poll(_) | Inst::Call(_) | Inst::Removed => return None,
        })
    }

    /// Whether it stands in no block.
    pub fn is_floating(&self) -> bool {
        matches!(self, Inst::Const(..) | Inst::Region(..))
    }

    /// Whether its value depends only on its operands, and it does nothing else.
    pub fn is_pure(&self) -> bool {
        use Inst::*;
        matches!(self, Unary(..) | Binary(..) | MulHigh { .. } | Math(..) | Compare(_) | Offset(_))
            || matches!(self, Widen(_) | Reinterpret(..) | Convert(..) | Select(..))
    }

    /// Whether it must stay even if nothing uses its value.
    pub fn has_effect(&self) -> bool {
        self.class().is_none() || matches!(self, Inst::Result(_))
    }

    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        let mut visit = |value: &Value| visit(*value);
        visit_operands!(self, visit,);
    }

    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut visit = |value: &mut Value| *value = map(*value);
        visit_operands!(self, visit, mut);
    }
}

impl Terminator {
    pub fn successors(&self) -> &[Block] {
        match self {
            Terminator::Jump(target, _) => std::slice::from_ref(target),
            Terminator::Branch(_, targets) => targets,
            Terminator::Switch { targets, .. } => targets,
            Terminator::Return(_) | Terminator::Trap(_) => &[],
        }
    }

    pub fn successors_mut(&mut self) -> &mut [Block] {
        match self {
            Terminator::Jump(target, _) => std::slice::from_mut(target),
            Terminator::Branch(_, targets) => targets,
            Terminator::Switch { targets, .. } => targets,
            Terminator::Return(_) | Terminator::Trap(_) => &mut [],
        }
    }

    pub fn for_each_operand(&self, visit: impl FnMut(Value)) {
        match self {
            Terminator::Jump(_, values) | Terminator::Return(values) => {
                values.iter().copied().for_each(visit)
            }
            Terminator::Branch(test, _) => [test.lhs, test.rhs].into_iter().for_each(visit),
            Terminator::Switch { index, .. } => [*index].into_iter().for_each(visit),
            Terminator::Trap(trap) => trap.values.iter().copied().for_each(visit),
        }
    }

    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        let visit = |value: &mut Value| *value = map(*value);
        match self {
            Terminator::Jump(_, values) | Terminator::Return(values) => {
                values.iter_mut().for_each(visit)
            }
            Terminator::Branch(test, _) => {
                [&mut test.lhs, &mut test.rhs].into_iter().for_each(visit)
            }
            Terminator::Switch { index, .. } => [index].into_iter().for_each(visit),
            Terminator::Trap(trap) => trap.values.iter_mut().for_each(visit),
        }
    }
}
