//! What each register holds at this point of the translation, and so where to read an operand.
//!
//! A temporary is *owed* its content until something needs that in the register itself. A copy is
//! only ever owed from a register that owes nothing, and is paid before that one changes.

use dsvm_compiler::bytecode::{Function, Operand, Reg};
use dsvm_compiler::scalar::Class;

use super::Translator;
use super::liveness::{Temporaries, first_temporary};
use crate::interpreter::threaded::operations::inputs::{Constant, Global, Last, Local, Slot};
use crate::interpreter::threaded::operations::values::Move;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// Whatever this register holds.
    In(Reg),
    Constant(u64),
    Global(u32),
    Local(u32),
}

/// Evaluates `$body` with `$name`, a value of `$enum`, replaced by what its variant holds.
macro_rules! unpack {
    ($name:ident: $enum:ident { $($variant:ident),* } => $body:expr) => {
        match $name { $($enum::$variant($name) => $body,)* }
    };
}
pub(super) use unpack;

/// An input that is not known before it runs.
#[derive(Clone, Copy)]
pub enum Variable {
    Slot(Slot),
    Last(Last),
}

/// An input for a number.
#[derive(Clone, Copy)]
pub enum Number {
    Slot(Slot),
    Last(Last),
    Constant(Constant),
}

/// An input for an address.
#[derive(Clone, Copy)]
pub enum Pointer {
    Slot(Slot),
    Last(Last),
    Global(Global),
    Local(Local),
}

pub struct Contents {
    first_temporary: Reg,
    owed: Temporaries,
    /// The content of each that is owed.
    debts: [Content; Temporaries::CAPACITY],
    /// The register of which each of the cursor's last results is a copy.
    last: [Option<Reg>; 3],
}

fn sort_of(class: Class) -> usize {
    match class {
        Class::I32 | Class::I64 | Class::Ptr => 0,
        Class::F64 => 1,
        Class::F32 => 2,
    }
}

impl Contents {
    pub fn new(function: &Function) -> Contents {
        Contents {
            first_temporary: first_temporary(function),
            owed: Temporaries::NONE,
            debts: [Content::Constant(0); Temporaries::CAPACITY],
            last: [None; 3],
        }
    }

    pub fn range(&self, first: Reg, count: usize) -> Temporaries {
        Temporaries::range(self.first_temporary, first, count)
    }

    pub fn of(&self, reg: Reg) -> Content {
        match (self.owed & self.range(reg, 1)).is_empty() {
            true => Content::In(reg),
            false => self.debts[reg.index() - self.first_temporary.index()],
        }
    }

    /// Drops the debts to every other temporary.
    pub fn keep_only(&mut self, live: Temporaries) {
        self.owed = self.owed & live;
    }

    pub fn is_last(&self, reg: Reg, class: Class) -> bool {
        self.last[sort_of(class)] == Some(reg)
    }

    pub fn set_last(&mut self, reg: Reg, class: Class) {
        self.last[sort_of(class)] = Some(reg);
    }

    pub fn forget_last(&mut self) {
        self.last = [None; 3];
    }
}

impl Translator<'_> {
    /// Gives `dst` its content, now or when that is needed.
    pub(super) fn assign(&mut self, dst: Reg, content: Content) {
        if content == self.contents.of(dst) {
            return;
        }
        self.overwrite(dst);
        let contents = &mut self.contents;
        let temporary = contents.range(dst, 1);
        if temporary.is_empty() {
            self.write(dst, content);
        } else {
            contents.owed = contents.owed | temporary;
            contents.debts[dst.index() - contents.first_temporary.index()] = content;
        }
    }

    fn write(&mut self, dst: Reg, content: Content) {
        let dst = Slot::of(dst);
        match content {
            Content::In(src) if self.contents.is_last(src, Class::I64) => {
                self.code.push(Move { dst, src: Last })
            }
            Content::In(src) => self.code.push(Move { dst, src: Slot::of(src) }),
            Content::Constant(bits) => self.code.push(Move { dst, src: Constant(bits) }),
            Content::Global(offset) => self.code.push(Move { dst, src: Global(offset) }),
            Content::Local(offset) => self.code.push(Move { dst, src: Local(offset) }),
        }
    }

    /// Writes whatever is owed to `temporaries`. That disturbs no operand that has been chosen.
    pub(super) fn pay(&mut self, temporaries: Temporaries) {
        for reg in (self.contents.owed & temporaries).registers(self.contents.first_temporary) {
            self.write(reg, self.contents.of(reg));
        }
        self.contents.owed = self.contents.owed - temporaries;
    }

    /// Pays each copy that is still wanted from a register that `changes`.
    pub(super) fn pay_copies(&mut self, among: Temporaries, changes: impl Fn(Reg) -> bool) {
        for reg in (self.contents.owed & among).registers(self.contents.first_temporary) {
            if matches!(self.contents.of(reg), Content::In(src) if changes(src)) {
                self.pay(self.contents.range(reg, 1));
            }
        }
    }

    /// Prepares for the next operation, whose operands have been chosen, to write `dst`.
    pub(super) fn overwrite(&mut self, dst: Reg) -> Slot {
        self.contents.owed = self.contents.owed - self.contents.range(dst, 1);
        self.pay_copies(self.live, |src| src == dst);
        self.contents.last = self.contents.last.map(|last| last.filter(|&reg| reg != dst));
        Slot::of(dst)
    }

    /// The same, for an operation that also makes it the last result.
    pub(super) fn destination(&mut self, dst: Reg, class: Class) -> Slot {
        let slot = self.overwrite(dst);
        self.contents.set_last(dst, class);
        slot
    }

    /// A register that really holds the value of `reg`.
    fn holder(&mut self, reg: Reg) -> Reg {
        if let Content::In(holder) = self.contents.of(reg) {
            return holder;
        }
        self.pay(self.contents.range(reg, 1));
        reg
    }

    pub(super) fn slot(&mut self, reg: Reg) -> Slot {
        Slot::of(self.holder(reg))
    }

    /// The first of two slots that hold the values of `first` and the register after it.
    pub(super) fn pair(&mut self, first: Reg) -> Slot {
        match (self.contents.of(first), self.contents.of(first.plus(1))) {
            (Content::In(one), Content::In(other)) if other == one.plus(1) => Slot::of(one),
            _ => {
                self.pay(self.contents.range(first, 2));
                Slot::of(first)
            }
        }
    }

    pub(super) fn variable(&mut self, reg: Reg, class: Class) -> Variable {
        match self.holder(reg) {
            holder if self.contents.is_last(holder, class) => Variable::Last(Last),
            holder => Variable::Slot(Slot::of(holder)),
        }
    }

    pub(super) fn number(&mut self, operand: Operand, class: Class) -> Number {
        let reg = match operand {
            Operand::Imm(value) => return Number::Constant(Constant(value as u64)),
            Operand::Reg(reg) => reg,
        };
        if let Content::Constant(bits) = self.contents.of(reg) {
            return Number::Constant(Constant(bits));
        }
        match self.variable(reg, class) {
            Variable::Slot(slot) => Number::Slot(slot),
            Variable::Last(last) => Number::Last(last),
        }
    }

    pub(super) fn pointer(&mut self, reg: Reg) -> Pointer {
        match self.contents.of(reg) {
            Content::Global(offset) => Pointer::Global(Global(offset)),
            Content::Local(offset) => Pointer::Local(Local(offset)),
            Content::In(_) | Content::Constant(_) => match self.variable(reg, Class::Ptr) {
                Variable::Slot(slot) => Pointer::Slot(slot),
                Variable::Last(last) => Pointer::Last(last),
            },
        }
    }

    /// Inputs for two operands, in one of the few forms that have handlers.
    pub(super) fn operands(&mut self, lhs: Reg, rhs: Operand, class: Class) -> Operands {
        let (left, right) = (self.number(Operand::Reg(lhs), class), self.number(rhs, class));
        let (first, second, are_swapped) = match (left, right) {
            (Number::Last(last), Number::Last(_)) => {
                (Variable::Last(last), Plain::Slot(self.slot(lhs)), false)
            }
            (Number::Slot(lhs), Number::Last(rhs)) => (Variable::Last(rhs), Plain::Slot(lhs), true),
            (Number::Constant(lhs), Number::Last(rhs)) => {
                (Variable::Last(rhs), Plain::Constant(lhs), true)
            }
            (Number::Constant(lhs), Number::Slot(rhs)) => {
                (Variable::Slot(rhs), Plain::Constant(lhs), true)
            }
            (_, Number::Slot(rhs)) => (self.variable(lhs, class), Plain::Slot(rhs), false),
            (_, Number::Constant(rhs)) => (self.variable(lhs, class), Plain::Constant(rhs), false),
        };
        Operands { first, second, are_swapped }
    }
}

/// An input that is not a last result.
#[derive(Clone, Copy)]
pub enum Plain {
    Slot(Slot),
    Constant(Constant),
}

#[derive(Clone, Copy)]
pub struct Operands {
    pub first: Variable,
    pub second: Plain,
    /// Whether `first` is the right-hand side.
    pub are_swapped: bool,
}
