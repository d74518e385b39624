//! Replaces division by a constant with multiplication and shifts.
//!
//! The method is that of Granlund and Montgomery, "Division by Invariant Integers using
//! Multiplication": multiply by 2^k / d rounded up, and keep the top of the product.

use dsvm_compiler::scalar::BinaryOp::{self, Add, And, Div, DivU, Mul, Rem, RemU, Shr, ShrU, Sub};
use dsvm_compiler::scalar::{Class, UnaryOp};

use crate::ir::{Block, Function, Inst, Value};

pub fn run(function: &mut Function) {
    for at in 0..function.order.len() {
        let block = function.order[at];
        for value in std::mem::take(&mut function[block].insts) {
            if let Inst::Divide(op, class, [dividend, divisor], _) = function[value]
                && let Some(divisor) = function.bits(divisor).filter(|&bits| bits != 0)
            {
                function[value] = Expander { function, block, class }.expand(op, dividend, divisor);
            }
            function[block].insts.push(value);
        }
    }
}

struct Expander<'a> {
    function: &'a mut Function,
    block: Block,
    class: Class,
}

impl Expander<'_> {
    fn add(&mut self, inst: Inst) -> Value {
        self.function.append(self.block, inst)
    }

    fn binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        self.add(Inst::Binary(op, self.function.class(lhs), lhs, rhs))
    }

    fn with(&mut self, op: BinaryOp, lhs: Value, constant: impl Into<u64>) -> Value {
        let rhs = self.function.constant(self.function.class(lhs), constant.into());
        self.binary(op, lhs, rhs)
    }

    /// The instruction that takes the division's place. Value numbering removes an added zero.
    fn expand(&mut self, op: BinaryOp, dividend: Value, divisor: u64) -> Inst {
        let class = self.class;
        let unsigned = divisor & (u64::MAX >> (64 - class.bits()));
        let quotient = match op {
            RemU if unsigned.is_power_of_two() => {
                return Inst::Binary(
                    And,
                    class,
                    dividend,
                    self.function.constant(class, unsigned - 1),
                );
            }
            DivU | RemU => self.unsigned(dividend, unsigned),
            _ => {
                let quotient = self.signed(dividend, (divisor as i64).unsigned_abs());
                match (divisor as i64) < 0 {
                    true => self.add(Inst::Unary(UnaryOp::negate(class), quotient)),
                    false => quotient,
                }
            }
        };
        match op {
            Div | DivU => Inst::Binary(Add, class, quotient, self.function.constant(class, 0)),
            _ => {
                debug_assert!(matches!(op, Rem | RemU));
                Inst::Binary(Sub, class, dividend, self.with(Mul, quotient, divisor))
            }
        }
    }

    fn multiply_high(&mut self, signed: bool, lhs: Value, multiplier: u64) -> Value {
        let rhs = self.function.constant(Class::I64, multiplier);
        self.add(Inst::MulHigh { signed, lhs, rhs })
    }

    fn unsigned(&mut self, dividend: Value, divisor: u64) -> Value {
        if divisor.is_power_of_two() {
            return self.with(ShrU, dividend, divisor.ilog2());
        }
        if self.class == Class::I32 {
            // With 64 bits of multiplier, the error is too small to show for 32 bits of dividend.
            let wide = self.add(Inst::Unary(UnaryOp::ZeroExtend, dividend));
            let quotient = self.multiply_high(false, wide, u64::MAX / divisor + 1);
            return self.add(Inst::Unary(UnaryOp::Truncate, quotient));
        }
        // The multiplier needs 65 bits: its top one is the dividend, added back in halves.
        let log = divisor.ilog2() + 1;
        let multiplier = (((1_u128 << log) - u128::from(divisor)) << 64) / u128::from(divisor) + 1;
        let high = self.multiply_high(false, dividend, multiplier as u64);
        let gap = self.binary(Sub, dividend, high);
        let half_gap = self.with(ShrU, gap, 1_u32);
        let sum = self.binary(Add, half_gap, high);
        self.with(ShrU, sum, log - 1)
    }

    /// `dividend / divisor`, rounded towards zero, for a positive `divisor`.
    fn signed(&mut self, dividend: Value, divisor: u64) -> Value {
        let (bits, log) = (self.class.bits(), divisor.ilog2());
        if divisor == 1 {
            return dividend;
        }
        if divisor.is_power_of_two() {
            // Adding `divisor - 1` to a negative dividend makes the shift round up.
            let sign = if log == 1 { dividend } else { self.with(Shr, dividend, bits - 1) };
            let bias = self.with(ShrU, sign, bits - log);
            let biased = self.binary(Add, dividend, bias);
            return self.with(Shr, biased, log);
        }
        let multiplier = ((1_u128 << (bits + log)) / u128::from(divisor) + 1) as u64;
        let rounded_down = if self.class == Class::I32 {
            let wide = self.add(Inst::Unary(UnaryOp::SignExtend, dividend));
            let product = self.with(Mul, wide, multiplier);
            let top = self.with(Shr, product, bits + log);
            self.add(Inst::Unary(UnaryOp::Truncate, top))
        } else {
            // The multiplier's top bit reads as -2^64, which adding the dividend makes good.
            let high = self.multiply_high(true, dividend, multiplier);
            let top = self.binary(Add, high, dividend);
            self.with(Shr, top, log)
        };
        let sign = self.with(Shr, dividend, bits - 1);
        self.binary(Sub, rounded_down, sign)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn eval(function: &Function, inst: &Inst, argument: u64) -> u64 {
        let of = |value: Value| eval(function, &function[value], argument);
        match *inst {
            Inst::Param(_) => argument,
            Inst::Const(_, bits) => bits,
            Inst::Unary(op, operand) => op.eval(of(operand)),
            Inst::Binary(op, class, lhs, rhs) => op.eval(class, of(lhs), of(rhs)).unwrap(),
            Inst::MulHigh { signed: true, lhs, rhs } => {
                ((i128::from(of(lhs) as i64) * i128::from(of(rhs) as i64)) >> 64) as u64
            }
            Inst::MulHigh { lhs, rhs, .. } => {
                ((u128::from(of(lhs)) * u128::from(of(rhs))) >> 64) as u64
            }
            _ => panic!("unexpected {inst:?}"),
        }
    }

    #[test]
    fn every_expansion_agrees_with_division() {
        let mut random = fastrand::Rng::with_seed(2);
        let near = |value: u64| [value.wrapping_sub(1), value, value.wrapping_add(1)];
        let powers = (0..64).flat_map(|log| near(1 << log));
        let edges: Vec<u64> = powers.chain(3..40).flat_map(|it| [it, it.wrapping_neg()]).collect();
        let others: Vec<u64> = (0..200).map(|_| random.u64(..) >> random.u32(..64)).collect();
        for (class, op) in [Class::I32, Class::I64]
            .into_iter()
            .flat_map(|it| [Div, DivU, Rem, RemU].map(|op| (it, op)))
        {
            for divisor in
                edges.iter().chain(&others).map(|&it| class.normalize(it)).filter(|&it| it != 0)
            {
                let mut function = crate::opt::testing::empty_function();
                let block = Block::ENTRY;
                let param = function.append_param(block, class);
                let inst =
                    Expander { function: &mut function, block, class }.expand(op, param, divisor);
                let multiples = [u64::MAX, u64::MAX >> 1, u64::MAX >> 32, u64::MAX >> 33]
                    .map(|top| top / divisor * divisor);
                for dividend in edges.iter().copied().chain(multiples.into_iter().flat_map(near)) {
                    let dividend = class.normalize(dividend);
                    let expected = op.eval(class, dividend, divisor);
                    assert_eq!(
                        Some(eval(&function, &inst, dividend)),
                        expected,
                        "{dividend} {op}.{class} {divisor}"
                    );
                }
            }
        }
    }
}
