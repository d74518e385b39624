//! Integers and addresses that move by fixed steps with the two counters of a nest.

use dsvm_compiler::scalar::BinaryOp::{Add, Mul, Shl, Sub};
use dsvm_compiler::scalar::UnaryOp;

use super::body::Body;
use crate::ir::{Address, Function, Inst, Value};

/// The most instructions that make one.
const LARGEST: usize = 32;

/// A larger step does not count as known, so that none can have wrapped.
const LONGEST_STEP: u64 = 1 << 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Outer,
    Inner,
}

pub enum Linear {
    Counter(Level),
    Constant(i64),
    Fixed(Value),
    Sum(Box<[Linear; 2]>),
    /// Its second factor is the same throughout.
    Product(Box<[Linear; 2]>),
    /// An `I32` as an `I64`. That is linear only where it does not wrap, which must be tested.
    Extended(Box<Linear>),
    Truncated(Box<Linear>),
}

/// `root + bytes`.
pub struct LinearAddress {
    pub root: Value,
    pub bytes: Linear,
}

fn sum(lhs: Linear, rhs: Linear) -> Linear {
    Linear::Sum(Box::new([lhs, rhs]))
}

fn times(linear: Linear, factor: i64) -> Linear {
    Linear::Product(Box::new([linear, Linear::Constant(factor)]))
}

impl Linear {
    pub fn of(function: &Function, body: &Body<'_>, value: Value) -> Option<Linear> {
        Linear::within(&mut { LARGEST }, function, body, value)
    }

    fn within(
        budget: &mut usize,
        function: &Function,
        body: &Body<'_>,
        value: Value,
    ) -> Option<Linear> {
        *budget = budget.checked_sub(1)?;
        let mut part = |value| Linear::within(budget, function, body, value);
        Some(match function[value] {
            Inst::Const(_, bits) => Linear::Constant(bits as i64),
            _ if value == body.outer_counter => Linear::Counter(Level::Outer),
            _ if value == body.inner_counter.param => Linear::Counter(Level::Inner),
            _ if body.is_fixed(function, value) => Linear::Fixed(value),
            Inst::Widen(narrow, _)
            | Inst::Unary(UnaryOp::SignExtend | UnaryOp::ZeroExtend, narrow) => {
                Linear::Extended(Box::new(part(narrow)?))
            }
            Inst::Unary(UnaryOp::Truncate, wide) => Linear::Truncated(Box::new(part(wide)?)),
            Inst::Binary(Add, _, lhs, rhs) => sum(part(lhs)?, part(rhs)?),
            Inst::Binary(Sub, _, lhs, rhs) => sum(part(lhs)?, times(part(rhs)?, -1)),
            Inst::Binary(Shl, _, lhs, rhs) => {
                times(part(lhs)?, 1 << function.bits(rhs).filter(|&it| it < 31)?)
            }
            Inst::Binary(Mul, _, lhs, rhs) => match [part(lhs)?, part(rhs)?] {
                [moving, fixed] | [fixed, moving] if fixed.is_fixed() => {
                    Linear::Product(Box::new([moving, fixed]))
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    pub fn is_fixed(&self) -> bool {
        [Level::Outer, Level::Inner].iter().all(|&level| self.step(level) == Some(0))
    }

    /// Whether it only adds the outer counter, constants and values that `is_known`.
    pub fn is_plain_sum(&self, is_known: &impl Fn(Value) -> bool) -> bool {
        match self {
            Linear::Counter(Level::Outer) | Linear::Constant(_) => true,
            Linear::Fixed(value) => is_known(*value),
            Linear::Sum(terms) => terms.iter().all(|term| term.is_plain_sum(is_known)),
            _ => false,
        }
    }

    /// By how much it moves in an iteration of one loop, if that is a constant.
    pub fn step(&self, level: Level) -> Option<i64> {
        let step = match self {
            Linear::Counter(own) => (*own == level).into(),
            Linear::Constant(_) | Linear::Fixed(_) => 0,
            Linear::Sum(terms) => terms[0].step(level)? + terms[1].step(level)?,
            Linear::Product(factors) => match (factors[0].step(level)?, &factors[1]) {
                (0, _) => 0,
                (step, &Linear::Constant(factor)) => step.checked_mul(factor)?,
                _ => return None,
            },
            Linear::Extended(inner) | Linear::Truncated(inner) => inner.step(level)?,
        };
        (step.unsigned_abs() < LONGEST_STEP).then_some(step)
    }
}

impl LinearAddress {
    pub fn of(function: &Function, body: &Body<'_>, mut at: Address) -> Option<LinearAddress> {
        let (mut bytes, mut budget) = (Linear::Constant(0), LARGEST);
        loop {
            budget = budget.checked_sub(1)?;
            bytes = sum(bytes, Linear::Constant(at.offset.into()));
            if let Some(index) = at.index {
                bytes = sum(
                    bytes,
                    times(Linear::within(&mut budget, function, body, index)?, 1 << at.shift),
                );
            }
            match function[at.base] {
                _ if body.is_fixed(function, at.base) => {
                    return Some(LinearAddress { root: at.base, bytes });
                }
                Inst::Offset(inner) => at = inner,
                _ => return None,
            }
        }
    }
}
