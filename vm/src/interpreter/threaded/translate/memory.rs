//! Choosing the operation for an access to memory.

use dsvm_compiler::abi::TrapKind;
use dsvm_compiler::bytecode::{Length, MemKind, Operand, Reg};
use dsvm_compiler::scalar::Class;

use super::Translator;
use super::operands::{Content, Number, Pointer, Variable, unpack};
use crate::interpreter::threaded::operations::blocks::{CopyLarge, CopySmall, MOST_UNITS, Zero};
use crate::interpreter::threaded::operations::failure::Check;
use crate::interpreter::threaded::operations::inputs::{Global, Local, Slot};
use crate::interpreter::threaded::operations::known::{I32, I64, specialize};
use crate::interpreter::threaded::operations::places::{
    AddressOf, Array, Element, Field, Load, Slice, Span, Store,
};
use crate::interpreter::threaded::operations::values::Set;

/// Describes a `Place`.
#[derive(Clone, Copy)]
pub enum Location {
    Global(u32),
    Local(u32),
    Field { base: Variable, offset: u32, check: Check },
    InArray { start: Pointer, length: u32, index: Variable, check: Check },
    InSpan { span: Slot, index: Variable, check: Check },
}

/// Evaluates `$body` with `$place`, a [`Location`], replaced by the `Place` that it describes.
macro_rules! with_place {
    ($place:ident => $body:expr) => {
        match $place {
            Location::Global(offset) => {
                let $place = Global(offset);
                $body
            }
            Location::Local(offset) => {
                let $place = Local(offset);
                $body
            }
            Location::Field { base, offset, check } => unpack!(base: Variable { Slot, Last } => {
                let $place = Field { base, offset, check };
                $body
            }),
            Location::InArray { start, length, index, check } => {
                unpack!(start: Pointer { Slot, Last, Global, Local } =>
                unpack!(index: Variable { Slot, Last } => {
                    let $place = Element { of: Array { start, length }, index, check };
                    $body
                }))
            }
            Location::InSpan { span, index, check } => unpack!(index: Variable { Slot, Last } => {
                let $place = Element { of: Span(span), index, check };
                $body
            }),
        }
    };
}

impl Translator<'_> {
    pub(super) fn field(&mut self, base: Reg, offset: u32) -> Location {
        match self.contents.of(base) {
            Content::Global(start) => Location::Global(start + offset),
            Content::Local(start) => Location::Local(start + offset),
            Content::In(_) | Content::Constant(_) => {
                let base = self.variable(base, Class::Ptr);
                Location::Field { base, offset, check: self.check(TrapKind::NullPointer) }
            }
        }
    }

    pub(super) fn element(&mut self, base: Reg, index: Reg, length: Length) -> Location {
        let (index, check) = (self.variable(index, Class::I64), self.check(TrapKind::Index));
        match length {
            Length::Fixed(length) => {
                Location::InArray { start: self.pointer(base), length, index, check }
            }
            Length::Span => Location::InSpan { span: self.pair(base), index, check },
        }
    }

    pub(super) fn load(&mut self, kind: MemKind, dst: Reg, place: Location) {
        let dst = self.destination(dst, kind.class());
        with_place!(place =>
        specialize!(kind: MemKind { I8, U8, I16, U16, I32, I64 | Ptr, F32, F64 } => {
            self.code.push(Set { dst, value: Load { _kind: kind, place } })
        }))
    }

    pub(super) fn store(&mut self, kind: MemKind, src: Reg, place: Location) {
        let src = self.number(Operand::Reg(src), kind.class());
        with_place!(place =>
        unpack!(src: Number { Slot, Last, Constant } =>
        specialize!(kind: MemKind { U8 | I8, U16 | I16, I32, I64 | Ptr, F32, F64 } => {
            self.code.push(Store { _kind: kind, place, src })
        })))
    }

    pub(super) fn address_of(&mut self, dst: Reg, place: Location, size: u32) {
        match place {
            Location::Global(offset) => self.assign(dst, Content::Global(offset)),
            Location::Local(offset) => self.assign(dst, Content::Local(offset)),
            _ => {
                let dst = self.destination(dst, Class::Ptr);
                with_place!(place => self.code.push(Set { dst, value: AddressOf { place, size } }))
            }
        }
    }

    pub(super) fn slice(&mut self, dst: Reg, span: Reg, range: Reg, stride: u32) {
        let (span, range) = (self.pair(span), self.pair(range));
        let [dst, _] = [dst, dst.plus(1)].map(|half| self.overwrite(half));
        self.code.push(Slice { dst, span, range, stride, pc: self.pc });
    }

    pub(super) fn copy(&mut self, to: Reg, from: Reg, size: u32) {
        let suits = |unit: &MemKind| {
            size.is_multiple_of(unit.size()) && (1..=MOST_UNITS).contains(&(size / unit.size()))
        };
        let Some(unit) = [MemKind::I64, MemKind::I32].into_iter().find(suits) else {
            let (to, from) = (self.slot(to), self.slot(from));
            self.contents.forget_last();
            return self.code.push(CopyLarge { to, from, size });
        };
        let (to, from) = (self.pointer(to), self.pointer(from));
        unpack!(to: Pointer { Slot, Last, Global, Local } =>
        unpack!(from: Pointer { Slot, Last, Global, Local } => match unit {
            MemKind::I64 => self.code.push(CopySmall { _unit: I64, to, from, size }),
            _ => self.code.push(CopySmall { _unit: I32, to, from, size }),
        }))
    }

    pub(super) fn zero(&mut self, to: Reg, size: u32) {
        let to = self.pointer(to);
        self.contents.forget_last();
        unpack!(to: Pointer { Slot, Last, Global, Local } => self.code.push(Zero { to, size }))
    }
}
