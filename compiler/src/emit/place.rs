//! Finding, reading and writing places.
//!
//! A place is found in two steps: first the expressions in it are evaluated, then it is checked
//! and its address is formed. An assignment evaluates its value between the two.

use std::mem::offset_of;

use smallvec::SmallVec;

use super::Emitter;
use crate::bytecode::{
    AliasClass, Failure, ImportId, Instr, Length, MemKind, Operand, Reg, Region,
};
use crate::check::tree::{Expr, LocalId, Place, Projection, Root};
use crate::check::types::{Type, TypeId};
use crate::scalar::{BinaryOp, Class, Cond, UnaryOp};
use crate::service::{LENGTH_OFFSET, ListHeader};
use crate::symbols::Home;

/// A place whose last check and last step are left to the instruction that uses it.
#[derive(Clone, Copy)]
pub enum Location {
    Registers(Reg),
    Region(Region, u32),
    Offset { base: Reg, offset: u32, may_be_null: bool, alias: AliasClass },
    Indexed { base: Reg, index: Reg, length: Length, stride: u32 },
}

impl Location {
    /// Where `address`, which is not null, points.
    pub fn at(address: Reg) -> Location {
        Location::Offset { base: address, offset: 0, may_be_null: false, alias: AliasClass::Scalar }
    }

    /// The same location, known to lie in a header.
    fn in_header(mut self) -> Location {
        if let Location::Offset { alias, .. } = &mut self {
            *alias = AliasClass::Header;
        }
        self
    }
}

/// The values of the expressions in a place.
pub struct PlaceOperands {
    pub root: Location,
    /// For an entry of a map, the address of the key.
    key: Option<Reg>,
    /// One for each index. A constant that is inside its array needs none.
    indices: SmallVec<[Index; 4]>,
}

#[derive(Clone, Copy)]
enum Index {
    Constant(u32),
    In(Reg),
}

impl Emitter<'_> {
    pub fn local_location(&self, local: LocalId) -> Location {
        match self.frame.home(local) {
            Home::Registers(reg) => Location::Registers(reg),
            Home::Memory(offset) => Location::Region(Region::Frame, offset),
            Home::Indirect(address) => Location::at(address),
        }
    }

    pub fn locate(&mut self, place: &Place) -> Location {
        let operands = self.place_operands(place, false);
        self.resolve(place, &operands)
    }

    /// Evaluates the expressions in `place`, to be used after something that perhaps `assigns`.
    pub fn place_operands(&mut self, place: &Place, assigns: bool) -> PlaceOperands {
        let assigns = assigns || place.indices().any(|index| index.assigns);
        let mut key = None;
        let root = match &place.root {
            Root::List(list) | Root::Append { list, .. } => {
                Location::at(self.evaluate_before(list, assigns))
            }
            Root::Entry { map, key: address, .. } => {
                let map = self.evaluate_before(map, assigns || address.assigns);
                key = Some(self.evaluate(address));
                Location::at(map)
            }
            Root::Local(local) => self.local_location(*local),
            Root::Global(offset) => Location::Region(Region::Globals, *offset),
            Root::Pointer(pointer) => Location::Offset {
                base: self.evaluate_before(pointer, assigns),
                offset: 0,
                may_be_null: true,
                alias: match self.types.get(pointer.ty) {
                    Type::List(_) | Type::Map(..) => AliasClass::Header,
                    _ => AliasClass::Scalar,
                },
            },
            Root::Span(value) | Root::Temporary(value) => {
                Location::at(self.evaluate_before(value, assigns))
            }
        };
        let mut indices = SmallVec::new();
        for projection in &place.path {
            let Projection::Index { index, length, .. } = projection else { continue };
            indices.push(match index.bits().zip(*length) {
                Some((constant, length)) if constant < length.into() => {
                    Index::Constant(constant as u32)
                }
                _ => Index::In(self.evaluate_before(index, assigns)),
            });
        }
        PlaceOperands { root, key, indices }
    }

    pub fn resolve(&mut self, place: &Place, operands: &PlaceOperands) -> Location {
        self.code.set_span(place.span);
        let mut location = self.resolve_root(place, operands);
        let mut indices = operands.indices.iter();
        for projection in &place.path {
            location = match *projection {
                Projection::Field(offset) => self.offset(location, offset),
                Projection::Index { length, stride, span, .. } => match indices.next() {
                    Some(&Index::Constant(index)) => self.offset(location, index * stride),
                    Some(&Index::In(index)) => {
                        let base = self.address(location);
                        self.code.set_span(span);
                        Location::Indexed {
                            base,
                            index,
                            length: length.map_or(Length::Span, Length::Fixed),
                            stride,
                        }
                    }
                    None => unreachable!("every index has an operand"),
                },
            };
        }
        location
    }

    /// Finds where a collection keeps its elements now.
    fn resolve_root(&mut self, place: &Place, operands: &PlaceOperands) -> Location {
        let Location::Offset { base: handle, .. } = operands.root else { return operands.root };
        match (&place.root, operands.key) {
            (Root::List(_), _) => {
                let elements = self.frame.temporaries(2);
                self.load(operands.root, TypeId::STRING_VIEW, elements);
                Location::at(elements)
            }
            (Root::Append { grow, .. }, _) => self.append(handle, *grow, place.ty),
            (Root::Entry { lookup, .. }, Some(key)) => {
                let value = self.call_import(*lookup, &[handle, key], 1);
                self.follow_after_import(*lookup, place.ty);
                Location::at(value)
            }
            _ => operands.root,
        }
    }

    /// Reads a span from a host's struct, whose length may lie before or after its address.
    pub fn host_span_into(
        &mut self,
        place: &Place,
        (distance, ty): (i32, TypeId),
        too_long: &Expr,
        dst: Reg,
    ) {
        let Location::Offset { base, offset, .. } = self.locate(place) else {
            unreachable!("a struct with a span is only ever reached through a borrow")
        };
        let (length, fits) = (self.frame.temporaries(1), self.code.new_label());
        // The host may also offer the length as a field.
        let (kind, alias) = (self.types.mem_kind(ty), AliasClass::Any);
        self.push(Instr::Load {
            kind,
            alias,
            dst: length,
            base,
            offset: offset.wrapping_add_signed(distance),
        });
        self.compare_and_jump(Cond::LeU, Class::I64, length, Operand::Imm(i32::MAX), fits);
        let message = self.evaluate(too_long);
        self.push(Instr::Fail { failure: Failure::Throw, message });
        self.code.bind(fits);
        self.push(Instr::Load { kind: MemKind::Ptr, alias, dst, base, offset });
        self.push(Instr::Unary { op: UnaryOp::Truncate, dst: dst.plus(1), src: length });
    }

    /// Makes `list` one longer, and gives its last element.
    fn append(&mut self, list: Reg, grow: ImportId, element: TypeId) -> Location {
        let [index, data, length] = [(); 3].map(|()| self.frame.temporaries(1));
        let alias = AliasClass::Header;
        let load = |kind, dst, offset| Instr::Load { kind, alias, dst, base: list, offset };
        let has_room = self.code.new_label();
        self.push(load(MemKind::I32, index, LENGTH_OFFSET));
        self.push(load(MemKind::I32, length, offset_of!(ListHeader, capacity) as u32));
        self.compare_and_jump(Cond::Lt, Class::I32, index, Operand::Reg(length), has_room);
        self.call_import(grow, &[list], 0);
        self.follow_after_import(grow, element);
        self.code.bind(has_room);
        self.push(load(MemKind::Ptr, data, 0));
        self.binary(BinaryOp::Add, Class::I32, length, index, Operand::Imm(1));
        self.push(Instr::Store {
            kind: MemKind::I32,
            alias,
            src: length,
            base: list,
            offset: LENGTH_OFFSET,
        });
        Location::Indexed {
            base: data,
            index,
            length: Length::Span,
            stride: self.types.size(element),
        }
    }

    /// The address and the length of a value of two registers that lies in memory.
    fn halves(&mut self, location: Location, ty: TypeId) -> Option<[(Location, TypeId); 2]> {
        if self.types.classes(ty).len() != 2 || matches!(location, Location::Registers(_)) {
            return None;
        }
        let first = self.offset(location, 0);
        let first = self.with_base_register(first).in_header();
        Some([(first, TypeId::NULL), (self.offset(first, LENGTH_OFFSET), TypeId::INT)])
    }

    /// The location `bytes` further on.
    pub fn offset(&mut self, location: Location, bytes: u32) -> Location {
        match location {
            Location::Region(region, offset) => Location::Region(region, offset + bytes),
            Location::Offset { base, offset, may_be_null, alias } => {
                Location::Offset { base, offset: offset + bytes, may_be_null, alias }
            }
            _ => {
                let start = Location::at(self.address(location));
                self.offset(start, bytes)
            }
        }
    }

    /// The same location in a form that loads and stores take.
    pub fn with_base_register(&mut self, location: Location) -> Location {
        match location {
            Location::Region(..) => Location::at(self.address(location)),
            _ => location,
        }
    }

    /// The address of `location`, checked, in whichever register suits.
    pub fn address(&mut self, location: Location) -> Reg {
        if let Location::Offset { base, offset: 0, may_be_null: false, .. } = location {
            return base;
        }
        let dst = self.frame.temporaries(1);
        self.address_into(location, dst);
        dst
    }

    pub fn address_into(&mut self, location: Location, dst: Reg) {
        match location {
            Location::Registers(_) => {
                unreachable!("a local whose address is taken lives in memory")
            }
            Location::Region(region, offset) => self.push(Instr::Address { dst, region, offset }),
            Location::Offset { base, offset: 0, may_be_null: false, .. } => {
                self.copy_registers(dst, base, 1)
            }
            Location::Offset { base, offset, .. } => self.push(Instr::Field { dst, base, offset }),
            Location::Indexed { base, index, length, stride } => {
                self.push(Instr::Element { dst, base, index, length, stride });
            }
        }
    }

    pub fn load(&mut self, location: Location, ty: TypeId, dst: Reg) {
        if self.types.is_aggregate(ty) {
            return self.address_into(location, dst);
        }
        if let Some(halves) = self.halves(location, ty) {
            return (0..)
                .zip(halves)
                .for_each(|(at, (half, ty))| self.load(half, ty, dst.plus(at)));
        }
        let kind = self.types.mem_kind(ty);
        match self.with_base_register(location) {
            Location::Registers(src) => self.copy_registers(dst, src, self.types.classes(ty).len()),
            Location::Offset { base, offset, alias, .. } => {
                self.push(Instr::Load { kind, alias, dst, base, offset })
            }
            Location::Indexed { base, index, length, .. } => {
                self.push(Instr::LoadAt { kind, dst, base, index, length });
            }
            Location::Region(..) => unreachable!("it has a base register now"),
        }
    }

    pub fn store(&mut self, location: Location, ty: TypeId, src: Reg) {
        if self.types.is_aggregate(ty) {
            let to = self.address(location);
            return self.copy(to, src, ty);
        }
        if let Some(halves) = self.halves(location, ty) {
            return (0..)
                .zip(halves)
                .for_each(|(at, (half, ty))| self.store(half, ty, src.plus(at)));
        }
        let kind = self.types.mem_kind(ty);
        match self.with_base_register(location) {
            Location::Registers(dst) => self.copy_registers(dst, src, self.types.classes(ty).len()),
            Location::Offset { base, offset, alias, .. } => {
                self.push(Instr::Store { kind, alias, src, base, offset })
            }
            Location::Indexed { base, index, length, .. } => {
                self.push(Instr::StoreAt { kind, src, base, index, length });
            }
            Location::Region(..) => unreachable!("it has a base register now"),
        }
    }
}
