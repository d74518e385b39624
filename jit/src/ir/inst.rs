//! The instructions of the SSA form.

use dsvm_compiler::abi::TrapKind;
use dsvm_compiler::bytecode::{AliasClass, FunctionId, ImportId, MemKind, Pc, Region};
use dsvm_compiler::scalar::{BinaryOp, Class, Cond, MathFn, UnaryOp};
use smallvec::SmallVec;

use super::{Block, Proof, Value, Values};

/// Operands have exactly the class that an instruction names: widening is explicit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Inst {
    Const(Class, u64),
    /// The address of a region, plus an offset.
    Region(Region, u32),
    Param(Class),

    Unary(UnaryOp, Value),
    /// An `I32` that is proved not to be negative, as an `I64`. Either extension gives the same.
    Widen(Value, Proof),
    /// The same bits as another class of that size.
    Reinterpret(Class, Value),
    /// A signed `I32` as a float of this class.
    Convert(Class, Value),
    /// Any operation that cannot trap.
    Binary(BinaryOp, Class, Value, Value),
    /// An integer division or remainder, whose divisor is proved not to be zero.
    Divide(BinaryOp, Class, [Value; 2], Proof),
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
    /// An address inside an object, or at its end.
    Offset(Address),
    /// A vector with this value in every lane.
    Splat(Class, Value),
    /// The vector 0, 1, 2 and so on.
    LaneNumbers(Class),
    /// The lanes of a vector, combined by an operation for which their order does not matter.
    Reduce(BinaryOp, Class, Value),
    /// One lane of a vector of floats.
    Lane(Class, Value, u8),
    /// A vector of this class whose lanes add up to the sum of the terms that two vectors of narrow lanes make.
    PartialSums(Terms, Class, [Value; 2]),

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

    /// Traps unless the test holds, and is the [`Proof`] that it does.
    Guard(Test, Box<Trap>),
    /// The proof that a branch's test went this way. It stands in [`BlockData::edge`](super::BlockData::edge).
    Edge,
    /// The proof of all that holds at this point. It never moves.
    Anchor,
    /// The conjunction of two proofs.
    Both(Proof, Proof),
    /// [`Proof::ALWAYS`].
    Always,
    /// In audit mode, a proof that has each of its users assert the test.
    Condition(Test),
    /// In audit mode, asserts that a load would give this value.
    Recheck(MemKind, Address, Value),

    /// Fails if the instance has been asked to stop.
    Poll(Site),
    Call(Box<Call>),
    /// A result of the call that stands just before. Every result is listed, in order.
    Result(Class),

    /// What is left of an instruction that a pass has taken out.
    Removed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Terms {
    /// The absolute differences of unsigned bytes.
    Distances,
    /// The products of signed 16-bit integers.
    Products,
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
    /// The most that `index << shift` can be, or [`Address::UNBOUNDED`].
    pub reach: u32,
    pub alias: AliasClass,
    /// Why it lies in its object, and why `reach` and `alias` are true of it.
    pub proof: Proof,
}

impl Address {
    pub const UNBOUNDED: u32 = u32::MAX;

    pub fn new(base: Value, offset: u32, proof: Proof) -> Address {
        let (offset, alias) = (offset as i32, AliasClass::Any);
        Address { base, index: None, shift: 0, offset, reach: 0, alias, proof }
    }

    /// The start of an object that is known to be there.
    pub fn of(object: Value) -> Address {
        Address::new(object, 0, Proof::ALWAYS)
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

/// Calls `$visit` on a reference to each operand that is data, of the same mutability as `$inst`.
macro_rules! visit_data {
    ($inst:expr, $visit:ident, $($mutable:tt)?) => {
        match $inst {
            Inst::Const(..) | Inst::Region(..) | Inst::Param(_) | Inst::Poll(_) | Inst::Result(_) | Inst::Removed => {}
            Inst::LaneNumbers(_) | Inst::Edge | Inst::Anchor | Inst::Both(..) | Inst::Always => {}
            Inst::Unary(_, value)
            | Inst::Widen(value, _)
            | Inst::Reinterpret(_, value)
            | Inst::Convert(_, value)
            | Inst::Splat(_, value)
            | Inst::Reduce(_, _, value)
            | Inst::Lane(_, value, _)
            | Inst::Zero { to: value, .. } => $visit(value),
            Inst::Select(Test { lhs, rhs, .. }, _, [then, otherwise]) => {
                [lhs, rhs, then, otherwise].into_iter().for_each(&mut $visit);
            }
            Inst::Binary(_, _, lhs, rhs)
            | Inst::Divide(_, _, [lhs, rhs], _)
            | Inst::PartialSums(_, _, [lhs, rhs])
            | Inst::MulHigh { lhs, rhs, .. }
            | Inst::Math(_, lhs, rhs)
            | Inst::Compare(Test { lhs, rhs, .. })
            | Inst::Condition(Test { lhs, rhs, .. })
            | Inst::Copy { to: lhs, from: rhs, .. } => {
                $visit(lhs);
                $visit(rhs);
            }
            Inst::Offset(Address { base, index, .. })
            | Inst::Load(_, Address { base, index, .. })
            | Inst::Gather(_, Address { base, index, .. }, _) => {
                std::iter::once(base).chain(index).for_each(&mut $visit);
            }
            Inst::Store(_, Address { base, index, .. }, value)
            | Inst::Recheck(_, Address { base, index, .. }, value) => {
                [base, value].into_iter().chain(index).for_each(&mut $visit);
            }
            Inst::Guard(Test { lhs, rhs, .. }, trap) => {
                [lhs, rhs].into_iter().chain(&$($mutable)? trap.values).for_each(&mut $visit);
            }
            Inst::Call(call) => (&$($mutable)? call.arguments).into_iter().for_each(&mut $visit),
        }
    };
}

/// The same for each operand that is a proof.
macro_rules! visit_proofs {
    ($inst:expr, $visit:ident) => {
        match $inst {
            Inst::Widen(_, proof)
            | Inst::Divide(.., proof)
            | Inst::Offset(Address { proof, .. })
            | Inst::Load(_, Address { proof, .. })
            | Inst::Gather(_, Address { proof, .. }, _)
            | Inst::Store(_, Address { proof, .. }, _)
            | Inst::Recheck(_, Address { proof, .. }, _) => $visit(proof),
            Inst::Both(first, second) => {
                $visit(first);
                $visit(second);
            }
            _ => {}
        }
    };
}

impl Inst {
    /// The class of its value, if it gives one.
    #[inline]
    pub fn class(&self) -> Option<Class> {
        Some(match *self {
            Inst::Const(class, _) | Inst::Param(class) | Inst::Result(class) => class,
            Inst::Binary(_, class, ..) | Inst::Divide(_, class, ..) => class,
            Inst::Select(_, class, _) => class,
            Inst::Reinterpret(class, _) | Inst::Convert(class, _) => class,
            Inst::Splat(class, _) | Inst::LaneNumbers(class) | Inst::Reduce(_, class, _) => class,
            Inst::Lane(class, ..) | Inst::PartialSums(_, class, _) => class,
            Inst::Region(..) | Inst::Offset(_) => Class::Ptr,
            Inst::Unary(op, _) => op.output(),
            Inst::MulHigh { .. } | Inst::Widen(..) => Class::I64,
            Inst::Math(..) => Class::F64,
            Inst::Compare(_) => Class::I32,
            Inst::Load(kind, _) | Inst::Gather(kind, ..) => kind.class(),
            Inst::Store(..) | Inst::Copy { .. } | Inst::Zero { .. } => return None,
            Inst::Guard(..) | Inst::Poll(_) | Inst::Call(_) | Inst::Removed => return None,
            Inst::Edge | Inst::Anchor | Inst::Both(..) | Inst::Always => return None,
            Inst::Condition(_) | Inst::Recheck(..) => return None,
        })
    }

    /// Whether it stands in no block.
    #[inline]
    pub fn is_floating(&self) -> bool {
        matches!(self, Inst::Const(..) | Inst::Region(..) | Inst::Always)
    }

    /// Whether it is a proof and nothing more, and so becomes no machine code.
    #[inline]
    pub fn is_only_proof(&self) -> bool {
        use Inst::*;
        matches!(self, Edge | Anchor | Both(..) | Always | Condition(_))
    }

    /// Whether it depends only on its operands and does nothing else, so that it may stand wherever
    /// those are defined.
    #[inline]
    pub fn is_pure(&self) -> bool {
        use Inst::*;
        matches!(self, Unary(..) | Binary(..) | MulHigh { .. } | Math(..) | Compare(_) | Offset(_))
            || matches!(self, Widen(..) | Reinterpret(..) | Convert(..) | Select(..) | Divide(..))
            || matches!(self, Both(..) | Condition(_))
    }

    /// Whether it is a division, a root or a call of a maths function, which take many cycles.
    pub fn is_slow(&self) -> bool {
        matches!(self, Inst::Binary(BinaryOp::Div, ..) | Inst::Divide(..) | Inst::Math(..))
            || matches!(self, Inst::Unary(UnaryOp::SqrtF32 | UnaryOp::SqrtF64, _))
    }

    /// Whether it must stay even if nothing uses its value.
    #[inline]
    pub fn has_effect(&self) -> bool {
        (self.class().is_none() && !self.is_only_proof()) || matches!(self, Inst::Result(_))
    }

    /// Visits the operands that are not proofs.
    #[inline]
    pub fn for_each_input(&self, mut visit: impl FnMut(Value)) {
        let mut visit = |value: &Value| visit(*value);
        visit_data!(self, visit,);
    }

    #[inline]
    pub fn map_inputs(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut visit = |value: &mut Value| *value = map(*value);
        visit_data!(self, visit, mut);
    }

    /// Visits the operands that are proofs, apart from [`Proof::ALWAYS`].
    #[inline]
    pub fn for_each_proof(&self, mut visit: impl FnMut(Proof)) {
        let mut visit = |&proof: &Proof| {
            if proof != Proof::ALWAYS {
                visit(proof);
            }
        };
        visit_proofs!(self, visit);
    }

    #[inline]
    pub fn map_proofs(&mut self, mut map: impl FnMut(Proof) -> Proof) {
        let mut visit = |proof: &mut Proof| {
            if *proof != Proof::ALWAYS {
                *proof = map(*proof);
            }
        };
        visit_proofs!(self, visit);
    }

    /// Visits the inputs, and then the proofs.
    #[inline]
    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        self.for_each_input(&mut visit);
        self.for_each_proof(|proof| visit(proof.0));
    }

    #[inline]
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        self.map_inputs(&mut map);
        self.map_proofs(|proof| Proof(map(proof.0)));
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
