//! Indices of the form `slope * counter + base + constant`.
//!
//! An index is computed with wrapping, and this form exactly. They agree modulo the index's width,
//! so wherever the exact value is a valid index, it is the index.

use dsvm_compiler::scalar::BinaryOp::{self, Add, Mul, Shl, Sub};
use dsvm_compiler::scalar::{Class, UnaryOp};

use super::prologue::Prologue;
use crate::ir::{Block, Function, Inst, Value};

const DEEPEST: usize = 6;

/// An index as a tree whose leaves are the counter and invariants.
pub enum IndexTree {
    Counter,
    Invariant(Value),
    Binary(BinaryOp, Box<[IndexTree; 2]>),
}

impl IndexTree {
    pub fn of(
        function: &Function,
        index: Value,
        counter: Value,
        is_invariant: &dyn Fn(Value) -> bool,
    ) -> Option<IndexTree> {
        IndexTree::within(DEEPEST, function, index, counter, is_invariant)
    }

    fn within(
        depth: usize,
        function: &Function,
        index: Value,
        counter: Value,
        is_invariant: &dyn Fn(Value) -> bool,
    ) -> Option<IndexTree> {
        let part = |value| {
            IndexTree::within(depth.checked_sub(1)?, function, value, counter, is_invariant)
        };
        match function[index] {
            _ if index == counter => Some(IndexTree::Counter),
            _ if is_invariant(index) => Some(IndexTree::Invariant(index)),
            // The counter fits 32 bits, so it is the same at either width.
            Inst::Unary(UnaryOp::SignExtend | UnaryOp::Truncate, inner) | Inst::Widen(inner, _) => {
                (inner == counter).then_some(IndexTree::Counter)
            }
            Inst::Binary(op @ (Add | Sub | Mul | Shl), _, lhs, rhs) => {
                let is_linear = match op {
                    Mul => is_invariant(lhs) || is_invariant(rhs),
                    Shl => is_invariant(rhs),
                    _ => true,
                };
                is_linear.then_some(())?;
                let parts = [part(lhs)?, part(rhs)?];
                Some(IndexTree::Binary(op, Box::new(parts)))
            }
            _ => None,
        }
    }

    /// The slope and the base, computed at the end of `block` with the wrapping of `class`.
    fn parts(&self, function: &mut Function, block: Block, class: Class) -> [Value; 2] {
        let [zero, one] = [0, 1].map(|bits| function.constant(class, bits));
        let (op, [lhs, rhs]) = match self {
            IndexTree::Counter => return [one, zero],
            IndexTree::Invariant(value) => return [zero, *value],
            IndexTree::Binary(op, parts) => (*op, &**parts),
        };
        let (left, right) = (lhs.parts(function, block, class), rhs.parts(function, block, class));
        let operands = match (op, rhs) {
            (Add | Sub, _) => [0, 1].map(|at| (left[at], right[at])),
            (_, IndexTree::Invariant(factor)) => left.map(|part| (part, *factor)),
            _ => right.map(|part| (part, left[1])),
        };
        operands.map(|(lhs, rhs)| function.append_binary(block, op, lhs, rhs))
    }
}

/// The slope and the base are `I64` values that fit 32 bits.
pub struct Affine {
    slope: Value,
    base: Value,
    constant: i64,
}

impl Affine {
    /// A constant at the top of an index stays apart, so that neighbours share a base.
    pub fn new(prologue: &mut Prologue<'_>, tree: &IndexTree, class: Class) -> Affine {
        let (tree, constant) = match tree {
            IndexTree::Binary(Add, parts) => match &**parts {
                [rest, IndexTree::Invariant(last)] => {
                    match prologue.function.bits(*last).map(|it| i32::try_from(it as i64)) {
                        Some(Ok(constant)) => (rest, constant.into()),
                        _ => (tree, 0),
                    }
                }
                _ => (tree, 0),
            },
            _ => (tree, 0),
        };
        let [slope, base] = tree.parts(prologue.function, prologue.block, class);
        Affine { slope: prologue.small(slope), base: prologue.small(base), constant }
    }

    /// The exact index where the counter is the `I64` value `counter`.
    pub fn at(&self, function: &mut Function, block: Block, counter: Value) -> Value {
        let product = function.append_binary(block, Mul, counter, self.slope);
        let sum = function.append_binary(block, Add, product, self.base);
        function.append_with(block, Add, sum, self.constant)
    }
}
