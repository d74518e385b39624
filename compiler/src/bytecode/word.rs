//! The bit layout of an instruction word.
//!
//! ```text
//!  31      24 23       15 14        6 5      0
//! +----------+-----------+-----------+--------+
//! |   C: 8   |   B: 9    |   A: 9    | op: 6  |
//! +----------+-----------+-----------+--------+
//! ```

use super::Op;
use crate::scalar::Class;

const OP_BITS: u32 = 6;
const A_BITS: u32 = 9;
const B_BITS: u32 = 9;
const C_BITS: u32 = 8;

const A_SHIFT: u32 = OP_BITS;
const B_SHIFT: u32 = A_SHIFT + A_BITS;
const C_SHIFT: u32 = B_SHIFT + B_BITS;

const _: () = assert!(C_SHIFT + C_BITS == u32::BITS);
const _: () = assert!(Op::COUNT <= 1 << OP_BITS, "the opcode field is full");

/// The first word of an instruction, or the [`Op::Wide`] prefix before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(pub u32);

impl Word {
    /// A prefix that adds nothing to any field.
    pub const NO_PREFIX: Word = Word(Op::Wide as u32);

    /// Packs an instruction as `(prefix, word)`. The prefix holds the bits that do not fit.
    pub const fn pack(op: Op, [a, b, c]: [u32; 3]) -> (Word, Word) {
        let prefix = Word::low_bits(Op::Wide, a >> A_BITS, b >> B_BITS, c >> C_BITS);
        // A and B have a bit to spare in the prefix, and C is one short.
        let top_of_c = c >> (2 * C_BITS) << (B_SHIFT - 1);
        (Word(prefix.0 | top_of_c), Word::low_bits(op, a, b, c))
    }

    const fn low_bits(op: Op, a: u32, b: u32, c: u32) -> Word {
        let a = a & ((1 << A_BITS) - 1);
        let b = b & ((1 << B_BITS) - 1);
        Word(op as u32 | a << A_SHIFT | b << B_SHIFT | c << C_SHIFT)
    }

    /// The opcode's number.
    #[inline(always)]
    pub const fn opcode(self) -> u8 {
        (self.0 & ((1 << OP_BITS) - 1)) as u8
    }

    /// Field A, extended by `prefix`.
    #[inline(always)]
    pub const fn a(self, prefix: Word) -> u32 {
        self.field(A_SHIFT, A_BITS) | prefix.field(A_SHIFT, A_BITS - 1) << A_BITS
    }

    /// Field B, extended by `prefix`.
    #[inline(always)]
    pub const fn b(self, prefix: Word) -> u32 {
        self.field(B_SHIFT, B_BITS) | prefix.field(B_SHIFT, B_BITS) << B_BITS
    }

    /// Field C, extended by `prefix`.
    #[inline(always)]
    pub const fn c(self, prefix: Word) -> u32 {
        let high = prefix.field(C_SHIFT, C_BITS) | prefix.field(B_SHIFT - 1, 1) << C_BITS;
        self.field(C_SHIFT, C_BITS) | high << C_BITS
    }

    #[inline(always)]
    const fn field(self, shift: u32, bits: u32) -> u32 {
        (self.0 >> shift) & ((1 << bits) - 1)
    }
}

/// An operation or a comparison together with its class, in eight bits: `operation:5 | class:3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Selector(pub u32);

impl Selector {
    const CLASS_BITS: u32 = 3;

    /// Packs the number of an operation with its class.
    pub const fn new(operation: u8, class: Class) -> Selector {
        Selector((operation as u32) << Selector::CLASS_BITS | class as u32)
    }

    /// The number of the operation.
    #[inline(always)]
    pub const fn operation(self) -> u8 {
        (self.0 >> Selector::CLASS_BITS) as u8
    }

    /// The class, unless the bits name none.
    #[inline(always)]
    pub const fn class(self) -> Option<Class> {
        Class::from_repr((self.0 & ((1 << Selector::CLASS_BITS) - 1)) as u8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_holds_every_register() {
        let last = crate::limits::REGISTERS as u32 - 1;
        for fields in [[511, 511, 255], [last, 0, 0], [0, last, 0], [0, 0, last], [512, 513, 256]] {
            let (prefix, word) = Word::pack(Op::Add32, fields);
            assert_eq!([word.a(prefix), word.b(prefix), word.c(prefix)], fields);
            assert_eq!(prefix == Word::NO_PREFIX, fields == [511, 511, 255]);
        }
    }
}
