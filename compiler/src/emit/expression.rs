//! Expressions.
//!
//! Two rules keep evaluation left to right though variables are read in place. A destination is
//! written only as the last thing that an expression does. And a variable that is an operand is
//! copied if a later operand may assign to a variable.

use super::Emitter;
use super::place::Location;
use crate::bytecode::{Instr, Operand, Reg, Region};
use crate::check::tree::{Expr, ExprKind, Place, Root, Step};
use crate::check::types::Type;
use crate::scalar::{BinaryOp, Class, UnaryOp};
use crate::symbols::Home;

/// A 32-bit integer already lies in its register as the 64-bit one would.
fn is_free(step: &Step) -> bool {
    matches!(step, Step::Unary(UnaryOp::SignExtend))
}

impl Emitter<'_> {
    pub fn width(&self, expr: &Expr) -> usize {
        self.types.classes(expr.ty).len()
    }

    /// The variable that holds the value of `expr` with no code run, if there is one.
    fn in_place(&self, expr: &Expr) -> Option<Reg> {
        match &expr.kind {
            ExprKind::Read(place) => match self.frame.home(place.as_local()?) {
                Home::Registers(reg) | Home::Indirect(reg) => Some(reg),
                Home::Memory(_) => None,
            },
            ExprKind::Current => Some(self.current),
            ExprKind::Length(span) => self.in_place(span).map(|span| span.plus(1)),
            ExprKind::Chain(first, steps) if steps.iter().all(is_free) => self.in_place(first),
            _ => None,
        }
    }

    /// Evaluates `expr` into whichever register suits: a variable, or a new temporary.
    pub fn evaluate(&mut self, expr: &Expr) -> Reg {
        self.in_place(expr).unwrap_or_else(|| {
            let dst = self.frame.temporaries(self.width(expr));
            self.evaluate_into(expr, dst);
            dst
        })
    }

    /// Evaluates an operand that must keep its value even if what follows `assigns`.
    pub fn evaluate_before(&mut self, expr: &Expr, assigns: bool) -> Reg {
        let reg = self.evaluate(expr);
        let kept = self.keep(reg, self.width(expr), assigns);
        self.follow_operand(kept, expr);
        kept
    }

    pub fn keep(&mut self, reg: Reg, width: usize, assigns: bool) -> Reg {
        if !assigns || !self.frame.is_variable(reg) {
            return reg;
        }
        let copy = self.frame.temporaries(width);
        self.copy_registers(copy, reg, width);
        copy
    }

    /// Evaluates `expr` for what it does, and not for its value.
    pub fn effect(&mut self, expr: &Expr) {
        self.with_temporaries(|this| match &expr.kind {
            ExprKind::Constant(_) => {}
            ExprKind::Assign(place, value) => drop(this.assign(place, value)),
            ExprKind::Update { place, value, .. } => drop(this.update(place, value, false)),
            ExprKind::Sequence(parts) => parts.iter().for_each(|part| this.effect(part)),
            ExprKind::Let(local, parts) => {
                this.with_local(*local, &parts[0], |this| this.effect(&parts[1]))
            }
            ExprKind::Conditional { arms, otherwise } => {
                this.conditional(arms, otherwise, Self::effect)
            }
            _ => drop(this.evaluate(expr)),
        });
    }

    /// Evaluates `expr` into `dst` and, for a span, the register after it. The value of an array
    /// or a struct is its address.
    pub fn evaluate_into(&mut self, expr: &Expr, dst: Reg) {
        let top = self.frame.top();
        let width = self.width(expr);
        self.code.set_span(expr.span);
        match &expr.kind {
            ExprKind::Constant(bits) => {
                self.push(Instr::Const { dst, class: self.types.class(expr.ty), bits: *bits });
            }
            ExprKind::Text { offset, length } => {
                self.push(Instr::Address { dst, region: Region::Data, offset: *offset });
                self.push(Instr::Const {
                    dst: dst.plus(1),
                    class: Class::I32,
                    bits: (*length).into(),
                });
            }
            ExprKind::Read(place) => {
                let location = self.locate(place);
                self.load(location, place.ty, dst);
            }
            ExprKind::AddressOf(place) | ExprKind::SpanOf(place) => {
                let unborrowed = self.spent.len();
                let location = self.locate(place);
                self.spent.truncate(unborrowed);
                self.address_into(location, dst);
                if let (Type::Array(_, length), 2) = (self.types.get(place.ty), width) {
                    self.push(Instr::Const {
                        dst: dst.plus(1),
                        class: Class::I32,
                        bits: length.into(),
                    });
                }
            }
            ExprKind::HostSpan { place, length, too_long } => {
                self.host_span_into(place, *length, too_long, dst)
            }
            ExprKind::Length(span) => {
                let span = self.evaluate(span);
                self.copy_registers(dst, span.plus(1), 1);
            }
            ExprKind::Slice(parts) => self.slice_into(parts, expr, dst),
            ExprKind::Chain(first, steps) => self.steps_into(first, steps, dst),
            ExprKind::Not(inner) => {
                let lhs = self.evaluate(inner);
                self.binary(BinaryOp::Xor, Class::I32, dst, lhs, Operand::Imm(1));
            }
            ExprKind::Logical { .. } => self.condition_into(expr, dst),
            ExprKind::Conditional { .. } if self.is_small_aggregate(expr.ty) => {
                self.temporary_copy_into(expr, dst)
            }
            ExprKind::Conditional { arms, otherwise } => {
                self.conditional(arms, otherwise, |this, arm| this.evaluate_into(arm, dst));
            }
            ExprKind::Sequence(parts) => match parts.split_last() {
                Some((last, others)) if width > 0 => {
                    others.iter().for_each(|part| self.effect(part));
                    self.evaluate_into(last, dst);
                }
                _ => self.effect(expr),
            },
            ExprKind::Assign(place, value) => {
                let src = self.assign(place, value);
                self.copy_registers(dst, src, width);
            }
            ExprKind::Update { place, value, yields_old } => {
                let src = self.update(place, value, *yields_old);
                self.copy_registers(dst, src, width);
            }
            ExprKind::Let(local, parts) => {
                self.with_local(*local, &parts[0], |this| this.evaluate_into(&parts[1], dst))
            }
            ExprKind::Current => self.copy_registers(dst, self.current, width),
            ExprKind::Call(..) | ExprKind::Aggregate { .. } if self.types.is_aggregate(expr.ty) => {
                self.temporary_copy_into(expr, dst);
            }
            ExprKind::Call(target, arguments) => self.call_into(*target, arguments, expr, dst),
            ExprKind::Aggregate { .. } => unreachable!("a list of parts has an aggregate's type"),
            ExprKind::With(first, effects) => {
                let held = self.evaluate_before(first, true);
                for effect in effects {
                    self.current = held;
                    self.effect(effect);
                }
                self.copy_registers(dst, held, width);
            }
            ExprKind::New(allocate, value) => {
                let object = self.call_import(*allocate, &[], 1);
                if let Some(value) = value {
                    self.initialize(Location::at(object), value, true);
                }
                self.copy_registers(dst, object, 1);
            }
            ExprKind::Spill(value) => self.temporary_copy_into(value, dst),
            ExprKind::Fail(failure, message) => {
                let message = self.evaluate(message);
                self.code.set_span(expr.span);
                self.push(Instr::Fail { failure: *failure, message });
            }
        }
        self.frame.release_from(top);
    }

    fn slice_into(&mut self, [span, start, end]: &[Expr; 3], whole: &Expr, dst: Reg) {
        let span = self.evaluate_before(span, start.assigns || end.assigns);
        let range = self.frame.temporaries(1);
        self.evaluate_into(start, range);
        let range_end = self.frame.temporaries(1);
        self.evaluate_into(end, range_end);
        let stride =
            self.types.span_element(whole.ty).map_or(1, |element| self.types.size(element.ty));
        self.code.set_span(whole.span);
        self.push(Instr::Slice { dst, span, range, stride });
    }

    /// Evaluates `first` and puts it through `steps`, into whichever register suits.
    pub fn evaluate_steps(&mut self, first: &Expr, steps: &[Step]) -> Reg {
        if steps.iter().all(is_free) {
            return self.evaluate(first);
        }
        let dst = self.frame.temporaries(1);
        self.with_temporaries(|this| this.steps_into(first, steps, dst));
        dst
    }

    fn steps_into(&mut self, first: &Expr, steps: &[Step], dst: Reg) {
        let mut steps = steps.iter().filter(|step| !is_free(step)).peekable();
        if steps.peek().is_none() {
            return self.evaluate_into(first, dst);
        }
        let scratch = if self.frame.is_variable(dst) { self.frame.temporaries(1) } else { dst };
        // `3 * n` is `n * 3`, which takes an immediate.
        let swapped = match (first.bits(), steps.peek()) {
            (Some(_), Some(Step::Binary(op, class, rhs, _)))
                if op.is_commutative() && class.is_integer() =>
            {
                Some(rhs)
            }
            _ => None,
        };
        let start = swapped.unwrap_or(first);
        let mut value = self.in_place(start).unwrap_or_else(|| {
            self.evaluate_into(start, scratch);
            scratch
        });
        let mut first_operand = swapped.map(|_| first);
        while let Some(step) = steps.next() {
            let operand = first_operand.take().or(step.operand());
            if operand.is_some_and(|operand| operand.assigns) {
                self.copy_registers(scratch, value, 1);
                value = scratch;
            }
            let result = if steps.peek().is_some() { scratch } else { dst };
            self.with_temporaries(|this| this.step(step, operand, value, result));
            value = result;
        }
    }

    fn step(&mut self, step: &Step, operand: Option<&Expr>, lhs: Reg, dst: Reg) {
        match (step, operand) {
            (Step::Unary(op), _) => self.push(Instr::Unary { op: *op, dst, src: lhs }),
            (Step::Binary(op, class, _, span), Some(rhs)) => {
                let rhs = self.right_operand(rhs, *class);
                self.code.set_span(*span);
                self.binary(*op, *class, dst, lhs, rhs);
            }
            (Step::Compare(cond, class, _), Some(rhs)) => {
                let rhs = self.evaluate(rhs);
                self.push(Instr::Compare { cond: *cond, class: *class, dst, lhs, rhs });
            }
            (Step::Math(function, _), second) => {
                let second = second.map_or(lhs, |second| self.evaluate(second));
                self.push(Instr::Math { function: *function, dst, first: lhs, second });
            }
            (Step::Binary(..) | Step::Compare(..), None) => unreachable!("these have an operand"),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, class: Class, dst: Reg, lhs: Reg, rhs: Operand) {
        let (op, rhs) = match (op, rhs) {
            (BinaryOp::Sub, Operand::Imm(imm)) if imm != i32::MIN => {
                (BinaryOp::Add, Operand::Imm(-imm))
            }
            _ => (op, rhs),
        };
        self.push(Instr::Binary { op, class, dst, lhs, rhs });
    }

    /// Evaluates `expr` as an immediate if it can be one.
    pub fn right_operand(&mut self, expr: &Expr, class: Class) -> Operand {
        match expr.bits() {
            Some(bits) => self.constant_operand(class, bits),
            None => Operand::Reg(self.evaluate(expr)),
        }
    }

    pub fn constant_operand(&mut self, class: Class, bits: u64) -> Operand {
        match i32::try_from(bits as i64) {
            Ok(imm) if !class.is_float() => Operand::Imm(imm),
            _ => {
                let dst = self.frame.temporaries(1);
                self.push(Instr::Const { dst, class, bits });
                Operand::Reg(dst)
            }
        }
    }

    /// Returns where the assigned value is.
    fn assign(&mut self, place: &Place, value: &Expr) -> Reg {
        let operands = self.place_operands(place, value.assigns);
        if let Location::Registers(reg) = operands.root {
            self.evaluate_into(value, reg);
            return reg;
        }
        let src = self.evaluate(value);
        let location = self.resolve(place, &operands);
        self.store(location, place.ty, src);
        src
    }

    /// Returns where the old or the new value is.
    fn update(&mut self, place: &Place, value: &Expr, yields_old: bool) -> Reg {
        let operands = self.place_operands(place, value.assigns);
        let location = self.resolve(place, &operands);
        if let Location::Registers(reg) = location {
            let old = self.keep(reg, 1, yields_old);
            self.current = reg;
            self.evaluate_into(value, reg);
            return old;
        }
        let location = self.with_base_register(location);
        let old = self.frame.temporaries(self.width(value));
        self.load(location, place.ty, old);
        self.current = old;
        let new = self.evaluate(value);
        // The value's code may have grown the collection, and so moved the element.
        let can_move = match &place.root {
            Root::Pointer(borrow) | Root::Span(borrow) => self.movable_holders(borrow.ty).is_some(),
            root => matches!(root, Root::List(_) | Root::Entry { .. }),
        };
        let location =
            if can_move && !value.is_simple() { self.resolve(place, &operands) } else { location };
        self.store(location, place.ty, new);
        if yields_old { old } else { new }
    }
}
