//! Comparisons of vectors, and choices by their outcome.

use dsvm_compiler::scalar::{BinaryOp, Class, Cond};

use super::arithmetic::binary_opcode;
use super::{Lowering, Shape};
use crate::ir::{self, Value};
use crate::x64::encode::{self, Opcode, vector};
use crate::x64::inst::{Inst, Reg, Source};
use crate::x64::registers::MASK;

impl Lowering<'_> {
    pub fn compare_floats(&mut self, shape: Shape, predicate: u8, lhs: Reg, rhs: Source) -> Reg {
        self.compare_lanes(
            encode::FLOAT_MASK.packed(shape.width == 8),
            shape,
            lhs,
            rhs,
            Some(predicate),
        )
    }

    /// AVX-512 gives its outcome in a mask register, which nothing else uses.
    fn compare_lanes(
        &mut self,
        opcode: Opcode,
        shape: Shape,
        lhs: Reg,
        rhs: Source,
        imm: Option<u8>,
    ) -> Reg {
        let opcode = opcode.vex().sized(shape.size());
        if !shape.is_longest() {
            return self.vex(opcode, Class::F64, Some(lhs), rhs, imm);
        }
        self.push(Inst::Vex { opcode, dst: Reg::Real(MASK), lhs: Some(lhs), rhs, imm });
        self.packed(vector::FROM_MASK.of(shape.width), shape, None, Source::Reg(Reg::Real(MASK)))
    }

    /// Lanes of `shape` that are all ones where `test` has the outcome that is given with them.
    pub(super) fn mask(&mut self, shape: Shape, test: ir::Test) -> (Reg, bool) {
        if matches!(test.cond, Cond::Eq | Cond::Ne)
            && self.function.bits(test.rhs) == Some(0)
            && self.is_condition(test.lhs)
        {
            return (self.condition_mask(shape, test.lhs), test.cond == Cond::Ne);
        }
        let compared = self.shape(shape.lanes, test.class);
        let (mask, outcome) = match test.cond {
            cond if test.class.is_float() => {
                let (lhs, rhs) =
                    (self.vector_reg(compared, test.lhs), self.vector_source(compared, test.rhs));
                (self.compare_floats(compared, predicate(cond), lhs, rhs), true)
            }
            Cond::Eq | Cond::Gt | Cond::GtU => (self.integer_mask(compared, test), true),
            Cond::Lt | Cond::LtU => (self.integer_mask(compared, test.swap()), true),
            Cond::Ne | Cond::Le | Cond::LeU => (self.integer_mask(compared, test.negate()), false),
            Cond::Ge | Cond::GeU => (self.integer_mask(compared, test.swap().negate()), false),
        };
        let resized = match (compared.width, shape.width) {
            (4, 8) => self.packed(vector::SIGN_EXTEND, shape, None, Source::Reg(mask)),
            (8, 4) => self.low_halves(compared, mask),
            _ => mask,
        };
        (resized, outcome)
    }

    /// Whether `value` is comparisons joined by `&` and `|`, all of which have been left to their user.
    fn is_condition(&self, value: Value) -> bool {
        self.is_pending(value)
            && match self.function[value] {
                ir::Inst::Binary(BinaryOp::And | BinaryOp::Or, _, lhs, rhs) => {
                    self.is_condition(lhs) && self.is_condition(rhs)
                }
                ref other => matches!(other, ir::Inst::Compare(_)),
            }
    }

    /// The masks of such a condition are joined as they are, and never become ones and zeros.
    fn condition_mask(&mut self, shape: Shape, value: Value) -> Reg {
        match self.function[value] {
            ir::Inst::Binary(op, class, lhs, rhs) => {
                let [lhs, rhs] = [lhs, rhs].map(|part| self.condition_mask(shape, part));
                self.packed_registers(binary_opcode(op, class, shape.width), shape, lhs, rhs)
            }
            ir::Inst::Compare(test) => match self.mask(shape, test) {
                (mask, true) => mask,
                (opposite, false) => self.packed_with(vector::XOR, shape, opposite, u64::MAX),
            },
            _ => unreachable!("`is_condition` has seen what it is"),
        }
    }

    /// For `==` and `>`, which are all that AVX2 has, and those signed.
    fn integer_mask(&mut self, shape: Shape, test: ir::Test) -> Reg {
        let [lhs, rhs] = [test.lhs, test.rhs].map(|value| {
            let reg = self.vector_reg(shape, value);
            if test.cond.is_unsigned_or_unordered() {
                self.packed_with(vector::XOR, shape, reg, shape.sign_bit())
            } else {
                reg
            }
        });
        let opcode = if test.cond == Cond::Eq { vector::EQUAL } else { vector::GREATER };
        self.compare_lanes(opcode.of(shape.width), shape, lhs, Source::Reg(rhs), None)
    }

    /// Between two constants, flipping the bits in which they differ is cheaper than a blend.
    pub(super) fn choose(&mut self, shape: Shape, mask: Reg, values: [Value; 2]) -> Reg {
        let [Some(then), Some(otherwise)] = values.map(|value| self.function.bits(value)) else {
            let values = values.map(|value| self.vector_reg(shape, value));
            return self.blend(shape, mask, values);
        };
        let flips = self.packed_with(vector::AND, shape, mask, then ^ otherwise);
        if otherwise == 0 { flips } else { self.packed_with(vector::XOR, shape, flips, otherwise) }
    }

    pub fn blend(&mut self, shape: Shape, mask: Reg, [then, otherwise]: [Reg; 2]) -> Reg {
        if shape.is_longest() {
            let differences = self.packed_registers(vector::XOR, shape, then, otherwise);
            let flips = self.packed_registers(vector::AND, shape, mask, differences);
            return self.packed_registers(vector::XOR, shape, flips, otherwise);
        }
        let dst = self.temporary(Class::F64);
        let opcode = if shape.width < 4 { vector::BLEND_BYTES } else { vector::BLEND };
        self.push(Inst::Blend { opcode: opcode.sized(shape.size()), dst, mask, then, otherwise });
        dst
    }
}

/// The immediate with which AVX compares floats by `cond`.
pub fn predicate(cond: Cond) -> u8 {
    match cond {
        Cond::Eq => 0x00,
        Cond::Lt => 0x01,
        Cond::Le => 0x02,
        Cond::Ne => 0x04,
        Cond::GeU => 0x05,
        Cond::GtU => 0x06,
        Cond::LtU => 0x09,
        Cond::LeU => 0x0a,
        Cond::Ge => 0x0d,
        Cond::Gt => 0x0e,
    }
}
