//! The loads and stores of a simple loop, as each moves on by a fixed stride.

use dsvm_compiler::scalar::BinaryOp::{Add, Mul, Sub};
use dsvm_compiler::scalar::{Class, Cond};

use super::Counter;
use super::copying::Iteration;
use super::prologue::{Extremes, Prologue};
use crate::ir::{Address, Function, Inst, Loop, Nest, Proof, Value};
use crate::opt::memory::Place;

const LONGEST_STRIDE: i64 = 1 << 16;

pub struct Access {
    pub value: Value,
    pub at: Address,
    pub place: Place,
    pub is_store: bool,
    /// In bytes. It is zero, or else at least the size.
    pub stride: i64,
}

impl Access {
    /// All of a loop's accesses, if it counts up by one and has no branch, check or call.
    pub fn all(
        function: &Function,
        nest: &Nest,
        of: &Loop,
        counter: &Counter,
    ) -> Option<Vec<Access>> {
        let (body, &Counter { param, start, step, .. }) = (&function[of.header], counter);
        (!body.is_cold && function.bits(step) == Some(1)).then_some(())?;
        let (mut accesses, first) =
            (Vec::new(), Iteration::new(nest, of, [param, start], Proof::ALWAYS));
        for &value in &body.insts {
            let (kind, at) = match function[value] {
                Inst::Load(kind, at) | Inst::Store(kind, at, _) => (kind, at),
                Inst::Anchor | Inst::Recheck(..) | Inst::Poll(_) => continue,
                ref inst if inst.is_pure() => continue,
                _ => return None,
            };
            let (place, is_store) =
                (Place::of_scalar(function, kind, at), function[value].class().is_none());
            let stride = place.offset.factor_of(param);
            if !place.inputs().all(|input| input == param || nest.is_invariant(of, input))
                || !first.can_copy_address(function, at)
                || !(stride == 0 || (place.size..=LONGEST_STRIDE).contains(&stride))
            {
                return None;
            }
            accesses.push(Access { value, at, place, is_store, stride });
        }
        Some(accesses)
    }

    /// Whether it skips bytes.
    pub fn is_scattered(&self) -> bool {
        self.stride > self.place.size
    }
}

/// How many bytes the second of `pair` lies after the first, in the `first` iteration.
pub fn distance(
    prologue: &mut Prologue<'_>,
    first: &mut Iteration<'_>,
    pair: [&Access; 2],
) -> Value {
    let (function, block) = (&mut *prologue.function, prologue.block);
    let [from, to] = pair.map(|access| {
        let at = first.address(function, block, access.at);
        let pointer = function.append(block, Inst::Offset(at));
        function.append(block, Inst::Reinterpret(Class::I64, pointer))
    });
    function.append_binary(block, Sub, to, from)
}

/// Requires that all that each touches is apart: not `-second_bytes < distance < first_bytes`.
pub fn require_apart(
    prologue: &mut Prologue<'_>,
    pair: [&Access; 2],
    distance: Value,
    ends: Extremes,
) {
    let (function, block) = (&mut *prologue.function, prologue.block);
    let further_iterations = function.append_binary(block, Sub, ends.last, ends.first);
    let [first_bytes, second_bytes] = pair.map(|access| {
        let further = function.append_with(block, Mul, further_iterations, access.stride);
        function.append_with(block, Add, further, access.place.size)
    });
    let [position, width] = [distance, first_bytes].map(|value| {
        let sum = function.append_binary(block, Add, value, second_bytes);
        function.append_with(block, Sub, sum, 1)
    });
    prologue.require_that(position, Cond::GeU, width);
}
