//! An offset in bytes as a linear form: a constant, plus values times constant factors.
//!
//! The program computes an index with wrapping arithmetic, and the form is exact arithmetic on its
//! terms, each extended with its sign. So the two are only congruent, and [`Modulus`] says how.

use dsvm_compiler::scalar::{BinaryOp, Class, UnaryOp};
use smallvec::SmallVec;

use crate::ir::{Function, Inst, Value};

/// Larger factors and addends are left inside their terms, so that the sums here cannot overflow.
const LARGEST: u64 = 1 << 24;

/// How many instructions deep an index is followed.
const DEEPEST: usize = 6;

/// By what the form may differ from the real offset. Either is a multiple of 2^32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Modulus {
    /// By 2^32 times a term's factor, for each 32-bit sum that was taken apart and had wrapped.
    #[default]
    OfIndex,
    /// Also by 2^64, as a term is so wide that its product may wrap.
    OfAddress,
}

#[derive(Clone, Debug, Default)]
pub struct LinearForm {
    /// Each value with its factor, in the order of the values.
    pub terms: SmallVec<[(Value, i64); 2]>,
    pub constant: i64,
    pub modulus: Modulus,
}

impl LinearForm {
    /// Adds `index * factor`, for an `I64` index.
    pub fn add(&mut self, function: &Function, index: Value, factor: i64) {
        self.add_within(DEEPEST, function, index, factor);
    }

    fn add_within(&mut self, depth: usize, function: &Function, value: Value, factor: i64) {
        let small = |(inner, constant): (Value, i64)| {
            (constant.unsigned_abs() < LARGEST && depth > 0).then_some((inner, constant))
        };
        let scaled = match function.split(BinaryOp::Shl, value) {
            Some((inner, count @ 0..24)) => Some((inner, 1 << count)),
            _ => function.split(BinaryOp::Mul, value),
        };
        let scaled = scaled.and_then(small).and_then(|(inner, by)| small((inner, by * factor)));
        match (&function[value], function.split(BinaryOp::Add, value).and_then(small), scaled) {
            (&Inst::Widen(narrow, _), ..) => {
                let (inner, by) =
                    function.split(BinaryOp::Add, narrow).and_then(small).unwrap_or((narrow, 0));
                self.constant += by * factor;
                self.add_term(inner, factor);
            }
            (&Inst::Unary(UnaryOp::SignExtend, narrow), ..) => self.add_term(narrow, factor),
            (_, Some((inner, by)), _) => {
                self.constant += by * factor;
                self.add_within(depth - 1, function, inner, factor);
            }
            (_, _, Some((inner, factor))) => self.add_within(depth - 1, function, inner, factor),
            (&Inst::Binary(BinaryOp::Add, Class::I64, lhs, rhs), ..) if depth > 0 => {
                self.add_within(depth / 2, function, lhs, factor);
                self.add_within(depth / 2, function, rhs, factor);
            }
            _ => {
                self.modulus = Modulus::OfAddress;
                self.add_term(value, factor);
            }
        }
    }

    fn add_term(&mut self, value: Value, factor: i64) {
        match self.terms.binary_search_by_key(&value, |term| term.0) {
            // The sum of two factors no longer shows what each could wrap by.
            Ok(at) => {
                (self.terms[at].1, self.modulus) = (self.terms[at].1 + factor, Modulus::OfAddress)
            }
            Err(at) => self.terms.insert(at, (value, factor)),
        }
    }

    /// How much greater than `other` it is, if that is a constant. That is right modulo 2^32, so a
    /// small distance is real or the two are far apart, but a large one could really be none.
    pub fn distance_from(&self, other: &LinearForm) -> Option<i64> {
        let distance = i32::try_from(self.constant - other.constant).ok()?;
        (self.terms == other.terms).then_some(distance.into())
    }

    /// By how much it grows when `value` grows by one.
    pub fn factor_of(&self, value: Value) -> i64 {
        self.terms.iter().find(|term| term.0 == value).map_or(0, |term| term.1)
    }

    /// A number modulo which both offsets equal their constants, whatever their terms are.
    pub fn common_stride(&self, other: &LinearForm) -> Option<i64> {
        let terms = self.terms.iter().chain(&other.terms);
        let factors = terms.map(|term| term.1.abs()).filter(|&factor| factor != 0);
        let least = factors.clone().min()?;
        factors.clone().all(|factor| factor % least == 0).then_some(())?;
        Some(match self.modulus.max(other.modulus) {
            Modulus::OfIndex => least,
            Modulus::OfAddress => 1 << least.trailing_zeros(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Block;
    use crate::opt::memory::{Aliasing, Place, place::Root};
    use crate::opt::testing::empty_function;

    #[test]
    fn at_eight_bits_no_two_places_that_can_overlap_are_said_to_be_apart() {
        let mut function = empty_function();
        let [base, i, j] = [Class::Ptr, Class::I64, Class::I64]
            .map(|class| function.append_param(Block::ENTRY, class));
        let aliasing = Aliasing::new(&function);
        // Each place with the bytes that it can touch, of an address space of 256.
        let places = |index: Value| {
            let mut places = Vec::new();
            for (factor, constant) in (0..=12).flat_map(|it| (0..12).map(move |at| (it, at))) {
                for size in [1, 2, 4] {
                    for (modulus, count) in [(Modulus::OfIndex, 4), (Modulus::OfAddress, 256)] {
                        let mut touched = [0_u64; 4];
                        let starts = (0..count).map(|index| constant + factor * index);
                        for byte in starts.flat_map(|start| start..start + size) {
                            touched[byte as usize % 256 / 64] |= 1 << (byte % 64);
                        }
                        let terms = [(index, factor)].into_iter().collect();
                        let place = Place {
                            root: Root::Pointer(base),
                            offset: LinearForm { terms, constant, modulus },
                            size,
                            extent: if count == 4 {
                                constant..constant + 3 * factor + size
                            } else {
                                0..256
                            },
                            kind: None,
                            alias: dsvm_compiler::bytecode::AliasClass::Any,
                        };
                        places.push((place, touched));
                    }
                }
            }
            places
        };
        let (firsts, seconds, mut apart) = (places(i), places(j), 0);
        for (first, one) in &firsts {
            for (second, other) in &seconds {
                if !aliasing.may_ever_overlap(&function, first, second) {
                    let meet = one.iter().zip(other).any(|(one, other)| one & other != 0);
                    assert!(!meet, "{first:?} meets {second:?}");
                    apart += 1;
                }
            }
        }
        assert!(apart > 10_000, "{apart}");
    }
}
