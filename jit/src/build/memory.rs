//! Addresses with their checks, and copies.

use dsvm_compiler::bytecode::{Fields, Length, MemKind, Reg, Region};
use dsvm_compiler::scalar::{BinaryOp, Class, Cond, UnaryOp};
use dsvm_compiler::service::LENGTH_OFFSET;

use super::Builder;
use crate::abi::TrapKind;
use crate::ir::{Address, Inst, Part, Value};

/// An object of up to this many fields is always copied field by field.
const FEW_FIELDS: usize = 4;

impl<'a> Builder<'a> {
    pub fn field(&mut self, base: Reg, offset: u32) -> Address {
        let base = self.held(base);
        if !matches!(self.function[base], Inst::Region(..) | Inst::Offset(_)) {
            self.guard_not_zero(base, TrapKind::NullPointer, &[]);
        }
        Address::new(base, offset)
    }

    pub fn scalar_element(
        &mut self,
        base: Reg,
        index: Reg,
        length: Length,
        kind: MemKind,
    ) -> Address {
        Address { part: Part::Element, ..self.element(base, index, length, kind.size()) }
    }

    pub fn element(&mut self, base: Reg, index: Reg, length: Length, stride: u32) -> Address {
        let mut index = self.held(index);
        let class = self.function.class(index);
        let length = match length {
            Length::Fixed(count) => self.function.constant(class, count.into()),
            Length::Span => {
                self.note_header(self.held(base), self.held(base.plus(1)));
                self.read(base.plus(1), class)
            }
        };
        // Unsigned, a negative index is a large one.
        self.guard(Cond::LtU, [index, length], TrapKind::Index, &[index, length]);
        if class == Class::I32 {
            index = self.add(Inst::Widen(index));
        }
        let last = self.function.bits(length).map(|count| count.saturating_sub(1));
        self.scaled(self.held(base), index, stride, last)
    }

    /// If both halves of a span were loaded side by side, they came from a list or a string.
    fn note_header(&mut self, address: Value, length: Value) {
        if let (&Inst::Load(_, first), &Inst::Load(_, second)) =
            (&self.function[address], &self.function[length])
            && first.moved(LENGTH_OFFSET.into()) == Some(second)
        {
            for half in [address, length] {
                if let Inst::Load(_, at) = &mut self.function[half] {
                    at.part = Part::Header;
                }
            }
        }
    }

    /// `base + index * stride`, for an index that is at most `last`.
    fn scaled(&mut self, base: Value, mut index: Value, stride: u32, last: Option<u64>) -> Address {
        let mut shift = stride.trailing_zeros() as u8;
        if !stride.is_power_of_two() || shift > Address::MAX_SHIFT {
            let block = self.current_block();
            (index, shift) =
                (self.function.append_with(block, BinaryOp::Mul, index, stride.into()), 0);
        }
        let reach = last.and_then(|last| u32::try_from(last).ok()?.checked_mul(stride));
        let reach = reach.unwrap_or(Address::UNBOUNDED);
        Address { index: Some(index), shift, reach, ..Address::new(base, 0) }
    }

    pub fn store(&mut self, kind: MemKind, at: Address, src: Reg) {
        let value = self.read(src, kind.class());
        self.add(Inst::Store(kind, at, value));
    }

    pub fn slice(&mut self, dst: Reg, span: Reg, range: Reg, stride: u32) {
        let bounds = [range, range.plus(1), span.plus(1)].map(|reg| self.read(reg, Class::I64));
        let [start, end, length] = bounds;
        self.guard(Cond::LeU, [end, length], TrapKind::Slice, &bounds);
        self.guard(Cond::LeU, [start, end], TrapKind::Slice, &bounds);
        let first = self.scaled(self.held(span), start, stride, self.function.bits(length));
        let count = self.add(Inst::Binary(BinaryOp::Sub, Class::I64, end, start));
        self.define(dst, Inst::Offset(first));
        self.define(dst.plus(1), Inst::Unary(UnaryOp::Truncate, count));
    }

    /// The fields of the object at hand, if it is best moved by them. Those of a local may then
    /// live in registers, and never be stored.
    fn fields(&self, addresses: &[Value]) -> Option<&'a Fields> {
        let is_local = |&at: &Value| matches!(self.function[at], Inst::Region(Region::Frame, _));
        let fields = self.source.fields_at(self.pc);
        fields.filter(|fields| fields.len() <= FEW_FIELDS || addresses.iter().any(is_local))
    }

    pub fn copy(&mut self, to: Value, from: Value, size: u32) {
        let Some(fields) = self.fields(&[to, from]) else {
            self.add(Inst::Copy { to, from, size });
            return;
        };
        for &(offset, kind) in fields {
            let value = self.add(Inst::Load(kind, Address::new(from, offset)));
            self.add(Inst::Store(kind, Address::new(to, offset), value));
        }
    }

    pub fn clear(&mut self, to: Value, size: u32) {
        let Some(fields) = self.fields(&[to]) else {
            self.add(Inst::Zero { to, size });
            return;
        };
        for &(offset, kind) in fields {
            let zero = self.function.constant(kind.class(), 0);
            self.add(Inst::Store(kind, Address::new(to, offset), zero));
        }
    }
}
