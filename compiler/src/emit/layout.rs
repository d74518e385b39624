//! Copying and clearing whole objects, with a note of their fields for the JIT.

use super::Emitter;
use super::place::Location;
use crate::bytecode::{AliasClass, Field, Fields, Instr, MemKind, Reg};
use crate::check::types::{Type, TypeId, Types};
use crate::service::LENGTH_OFFSET;

/// An object of more scalars than this is better moved as bytes.
const MOST_FIELDS: usize = 16;

/// Nothing can stop one instruction, so a larger object is moved in pieces of about this size.
const LARGEST_PIECE: u32 = 8 << 20;

impl Emitter<'_> {
    pub fn copy(&mut self, to: Reg, from: Reg, ty: TypeId) {
        self.in_pieces([to, from], ty, |[to, from], size| Instr::Copy { to, from, size });
    }

    pub fn clear(&mut self, to: Reg, ty: TypeId) {
        self.in_pieces([to], ty, |[to], size| Instr::Zero { to, size });
    }

    /// Emits an `instr` for each piece of the `objects` at those addresses.
    fn in_pieces<const N: usize>(
        &mut self,
        objects: [Reg; N],
        ty: TypeId,
        instr: fn([Reg; N], u32) -> Instr,
    ) {
        self.code.note_fields(fields(self.types, ty));
        let (mut offset, size) = (0, self.types.size(ty));
        while offset < size {
            let end = match offset + LARGEST_PIECE {
                end if end < size => start_of_scalar(self.types, ty, end),
                _ => size,
            };
            self.with_temporaries(|this| {
                let at = |base| {
                    let piece = this.offset(Location::at(base), offset);
                    this.address(piece)
                };
                let pieces = objects.map(at);
                this.push(instr(pieces, end - offset));
            });
            offset = end;
        }
    }
}

/// Where the number, handle or string that holds the byte at `offset` starts. A stop between two
/// pieces must not leave a string with the address of one value and the length of another.
fn start_of_scalar(types: &Types, ty: TypeId, offset: u32) -> u32 {
    let part = match (types.get(ty), types.as_struct(ty)) {
        (Type::Array(element, _), _) => Some((offset - offset % types.size(element), element)),
        (_, Some(definition)) if types.layout(ty).is_some_and(|it| it.has_pointers) => {
            let field = definition.fields.iter().rfind(|field| field.offset <= offset);
            field.map(|field| (field.offset, field.ty.ty))
        }
        (_, Some(_)) => return offset,
        _ => return 0,
    };
    match part {
        Some((start, ty)) if offset - start < types.size(ty) => {
            start + start_of_scalar(types, ty, offset - start)
        }
        _ => offset,
    }
}

/// The scalars of `ty`, if they are few and all known.
fn fields(types: &Types, ty: TypeId) -> Option<Fields> {
    let (mut fields, mut pending) = (Fields::new(), vec![(0, ty)]);
    // Counting steps, and not only fields, bounds the work for deep or empty structs.
    for _ in 0..4 * MOST_FIELDS {
        let Some((offset, ty)) = pending.pop() else { return Some(fields) };
        match (types.get(ty), types.as_struct(ty)) {
            _ if types.layout(ty)?.is_hosts_own => return None,
            (_, Some(definition)) if definition.fields.len() > MOST_FIELDS => return None,
            (_, Some(definition)) => {
                let members = definition.fields.iter().rev();
                pending.extend(members.map(|field| (offset + field.offset, field.ty.ty)));
            }
            (Type::Array(_, count), _) if count as usize > MOST_FIELDS => return None,
            (Type::Array(element, count), _) => {
                let stride = types.size(element);
                pending.extend((0..count).rev().map(|at| (offset + at * stride, element)));
            }
            _ if types.classes(ty).len() == 2 => {
                let halves = [(offset, MemKind::Ptr), (offset + LENGTH_OFFSET, MemKind::I32)];
                let alias = AliasClass::Header;
                fields.extend(halves.map(|(offset, kind)| Field { offset, kind, alias }));
            }
            _ => fields.push(Field { offset, kind: types.mem_kind(ty), alias: AliasClass::Scalar }),
        }
        if fields.len() > MOST_FIELDS {
            return None;
        }
    }
    None
}
