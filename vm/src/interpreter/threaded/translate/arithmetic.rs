//! Choosing the operation for arithmetic and comparisons.

use dsvm_compiler::abi::TrapKind;
use dsvm_compiler::bytecode::{Operand, Reg};
use dsvm_compiler::scalar::{BinaryOp, Class, Cond, MathFn, UnaryOp};

use super::Translator;
use super::operands::{Operands, Plain, Variable, unpack};
use super::writer::Writer;
use crate::interpreter::threaded::operations::division::{
    PowerOfTwo, Quotient, Reciprocal, Remainder,
};
use crate::interpreter::threaded::operations::failure::Check;
use crate::interpreter::threaded::operations::inputs::Slot;
use crate::interpreter::threaded::operations::known::{Known, specialize};
use crate::interpreter::threaded::operations::values::{Binary, Math, Set, Unary};

/// Evaluates `$body` with `$test`, a [`Comparison`], replaced by the `Compare` that it describes.
macro_rules! with_comparison {
    ($test:ident => $body:expr) => {{
        use $crate::interpreter::threaded::operations::known::specialize;
        use $crate::interpreter::threaded::operations::values::Compare;
        use $crate::interpreter::threaded::translate::arithmetic::Comparison;
        use $crate::interpreter::threaded::translate::operands::{Plain, Variable, unpack};

        let Comparison { cond, class, lhs, rhs } = $test;
        unpack!(lhs: Variable { Slot, Last } =>
        unpack!(rhs: Plain { Slot, Constant } =>
        specialize!(class: Class { I64 | I32 | Ptr, F32, F64 } =>
        specialize!(cond: Cond { Eq, Ne, Lt, Le, Gt, Ge, LtU, LeU, GtU, GeU } => {
            let $test = Compare { _cond: (cond, class), lhs, rhs };
            $body
        }))))
    }};
}
pub(super) use with_comparison;

pub struct Comparison {
    pub cond: Cond,
    pub class: Class,
    pub lhs: Variable,
    pub rhs: Plain,
}

impl Translator<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, dst: Reg, src: Reg) {
        let src = self.variable(src, op.input());
        let dst = self.destination(dst, op.output());
        unpack!(src: Variable { Slot, Last } =>
        specialize!(op: UnaryOp {
            NegI32, NegI64, NegF32, NegF64, AbsI32, AbsI64, AbsF32, AbsF64, SqrtF32, SqrtF64,
            WrapI8, WrapU8, WrapI16, WrapU16, Truncate, SignExtend, ZeroExtend, I64ToF32, I64ToF64,
            U64ToF32, U64ToF64, F32ToF64, F64ToF32, F64ToI32, F64ToI64, F64ToU64
        } => self.code.push(Set { dst, value: Unary { _op: op, src } })))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, class: Class, dst: Reg, lhs: Reg, rhs: Operand) {
        use BinaryOp::*;
        let (op, class, rhs) = match (op, rhs) {
            (Div | Rem, Operand::Imm(divisor @ 2..)) => {
                return self.divide(op, dst, lhs, divisor as u32);
            }
            (DivU, Operand::Imm(divisor @ 1..)) if divisor.count_ones() == 1 => {
                (ShrU, class, Operand::Imm(divisor.ilog2() as i32))
            }
            (RemU, Operand::Imm(divisor @ 1..)) if divisor.count_ones() == 1 => {
                (And, Class::I64, Operand::Imm(divisor - 1))
            }
            // These give the same bits at either width.
            (And | Or | Xor, _) => (op, Class::I64, rhs),
            _ => (op, class, rhs),
        };
        let check = self.check(match op {
            DivU | RemU => TrapKind::UnsignedDivisionByZero,
            _ => TrapKind::DivisionByZero,
        });
        let operands = self.operands(lhs, rhs, class);
        let dst = self.destination(dst, class);
        specialize!(class: Class { I32, I64 | Ptr, F32, F64 } =>
        specialize!(op: BinaryOp {
            Add, Sub, Mul, Div, DivU, Rem, RemU, And, Or, Xor, Shl, Shr, ShrU, Min, MinU, Max, MaxU
        } => push_binary(&mut self.code, (op, class), dst, &operands, check)))
    }

    fn divide(&mut self, op: BinaryOp, dst: Reg, lhs: Reg, divisor: u32) {
        let lhs = self.variable(lhs, Class::I64);
        let dst = self.destination(dst, Class::I64);
        let code = &mut self.code;
        unpack!(lhs: Variable { Slot, Last } => match (op, PowerOfTwo::new(divisor)) {
            (BinaryOp::Div, Some(power)) => code.push(Set { dst, value: Quotient(lhs, power) }),
            (BinaryOp::Div, None) => {
                code.push(Set { dst, value: Quotient(lhs, Reciprocal::new(divisor)) })
            }
            (_, Some(power)) => code.push(Set { dst, value: Remainder(lhs, power) }),
            (_, None) => code.push(Set { dst, value: Remainder(lhs, Reciprocal::new(divisor)) }),
        })
    }

    pub(super) fn math(&mut self, function: MathFn, dst: Reg, first: Reg, second: Reg) {
        let (first, second) = (self.variable(first, Class::F64), self.slot(second));
        let slot = self.overwrite(dst);
        self.contents.forget_last();
        self.contents.set_last(dst, Class::F64);
        unpack!(first: Variable { Slot, Last } => {
            self.code.push(Set { dst: slot, value: Math { code: function.code(), first, second } })
        })
    }

    pub(super) fn comparison(
        &mut self,
        cond: Cond,
        class: Class,
        lhs: Reg,
        rhs: Operand,
    ) -> Comparison {
        let Operands { first, second, are_swapped } = self.operands(lhs, rhs, class);
        let cond = if are_swapped { cond.swap() } else { cond };
        Comparison { cond, class, lhs: first, rhs: second }
    }

    pub(super) fn compare(&mut self, cond: Cond, class: Class, dst: Reg, lhs: Reg, rhs: Reg) {
        let value = self.comparison(cond, class, lhs, Operand::Reg(rhs));
        let dst = self.destination(dst, Class::I32);
        with_comparison!(value => self.code.push(Set { dst, value }))
    }
}

/// The constant conditions keep handlers that could never run from being compiled.
fn push_binary<O: Known<BinaryOp>, C: Known<Class>>(
    code: &mut Writer,
    op: (O, C),
    dst: Slot,
    &Operands { first, second, are_swapped }: &Operands,
    check: Check,
) {
    if const { !O::VALUE.applies_to(C::VALUE) } {
        unreachable!("the verifier checked that the operation applies to its class");
    }
    unpack!(first: Variable { Slot, Last } =>
    unpack!(second: Plain { Slot, Constant } => {
        if const { !O::VALUE.is_commutative() } && are_swapped {
            code.push(Set { dst, value: Binary { _op: op, lhs: second, rhs: first, check } })
        } else {
            code.push(Set { dst, value: Binary { _op: op, lhs: first, rhs: second, check } })
        }
    }))
}
