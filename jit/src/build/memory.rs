//! Addresses with their checks, and copies.

use dsvm_compiler::abi::TrapKind;
use dsvm_compiler::bytecode::{AliasClass, Field, Fields, Length, MemKind, Reg, Region};
use dsvm_compiler::scalar::{BinaryOp, Class, Cond, UnaryOp};

use super::Builder;
use crate::ir::{Address, Inst, Proof, Value};

/// An object of up to this many fields is always copied field by field.
const FEW_FIELDS: usize = 4;

impl<'a> Builder<'a> {
    pub fn field(&mut self, base: Reg, offset: u32) -> Address {
        let base = self.held(base);
        let proof = match self.is_checked(base) {
            true => Proof::ALWAYS,
            false => self.guard_not_zero(base, TrapKind::NullPointer, &[]),
        };
        Address::new(base, offset, proof)
    }

    /// Whether `pointer` is valid wherever it is defined.
    fn is_checked(&self, pointer: Value) -> bool {
        matches!(self.function[pointer], Inst::Region(..) | Inst::Offset(_))
    }

    /// The proof for a pointer that the bytecode uses without a check, having made one earlier.
    fn earlier_check(&mut self, pointer: Value) -> Proof {
        match self.is_checked(pointer) {
            true => Proof::ALWAYS,
            false => self.function.append_anchor(self.current_block()),
        }
    }

    pub fn scalar_element(
        &mut self,
        base: Reg,
        index: Reg,
        length: Length,
        kind: MemKind,
    ) -> Address {
        Address { alias: AliasClass::Scalar, ..self.element(base, index, length, kind.size()) }
    }

    pub fn element(&mut self, base: Reg, index: Reg, length: Length, stride: u32) -> Address {
        let mut index = self.held(index);
        let class = self.function.class(index);
        let (length, of_base) = match length {
            Length::Fixed(count) => {
                (self.function.constant(class, count.into()), self.earlier_check(self.held(base)))
            }
            Length::Span => (self.read(base.plus(1), class), Proof::ALWAYS),
        };
        // Unsigned, a negative index is a large one.
        let in_range = self.guard(Cond::LtU, [index, length], TrapKind::Index, &[index, length]);
        if class == Class::I32 {
            index = self.add(Inst::Widen(index, in_range));
        }
        let last = self.function.bits(length).map(|count| count.saturating_sub(1));
        let proof = self.function.append_both(self.current_block(), of_base, in_range);
        self.scaled(Address::new(self.held(base), 0, proof), index, stride, last)
    }

    /// `start + index * stride`, for an index that is at most `last`.
    pub fn scaled(
        &mut self,
        start: Address,
        mut index: Value,
        stride: u32,
        last: Option<u64>,
    ) -> Address {
        let mut shift = stride.trailing_zeros() as u8;
        if !stride.is_power_of_two() || shift > self.function.target.max_index_shift {
            let block = self.current_block();
            (index, shift) =
                (self.function.append_with(block, BinaryOp::Mul, index, stride.into()), 0);
        }
        let reach = last.and_then(|last| u32::try_from(last).ok()?.checked_mul(stride));
        let reach = reach.unwrap_or(Address::UNBOUNDED);
        Address { index: Some(index), shift, reach, ..start }
    }

    pub fn store(&mut self, kind: MemKind, at: Address, src: Reg) {
        let value = self.read(src, kind.class());
        self.add(Inst::Store(kind, at, value));
    }

    pub fn slice(&mut self, dst: Reg, span: Reg, range: Reg, stride: u32) {
        let bounds = [range, range.plus(1), span.plus(1)].map(|reg| self.read(reg, Class::I64));
        let [start, end, length] = bounds;
        let ends_inside = self.guard(Cond::LeU, [end, length], TrapKind::Slice, &bounds);
        let is_ordered = self.guard(Cond::LeU, [start, end], TrapKind::Slice, &bounds);
        let proof = self.function.append_both(self.current_block(), ends_inside, is_ordered);
        let whole = Address::new(self.held(span), 0, proof);
        let first = self.scaled(whole, start, stride, self.function.bits(length));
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
        let [to, from] = [to, from].map(|it| Address::new(it, 0, self.earlier_check(it)));
        for &Field { offset, kind, alias } in fields {
            let [to, from] = [to, from].map(|it| Address { offset: offset as i32, alias, ..it });
            let value = self.add(Inst::Load(kind, from));
            self.add(Inst::Store(kind, to, value));
        }
    }

    pub fn clear(&mut self, to: Value, size: u32) {
        let Some(fields) = self.fields(&[to]) else {
            self.add(Inst::Zero { to, size });
            return;
        };
        let proof = self.earlier_check(to);
        for &Field { offset, kind, alias } in fields {
            let zero = self.function.constant(kind.class(), 0);
            self.add(Inst::Store(kind, Address { alias, ..Address::new(to, offset, proof) }, zero));
        }
    }
}
