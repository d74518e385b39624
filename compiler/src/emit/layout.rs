//! Copying and clearing whole objects, with a note of their fields for the JIT.

use super::Emitter;
use crate::bytecode::{Fields, Instr, MemKind, Reg};
use crate::check::types::{Type, TypeId, Types};
use crate::service::LENGTH_OFFSET;

/// An object of more scalars than this is better moved as bytes.
const MOST_FIELDS: usize = 16;

impl Emitter<'_> {
    pub fn copy(&mut self, to: Reg, from: Reg, ty: TypeId) {
        self.code.note_fields(fields(self.types, ty));
        self.push(Instr::Copy { to, from, size: self.types.size(ty) });
    }

    pub fn clear(&mut self, to: Reg, ty: TypeId) {
        self.code.note_fields(fields(self.types, ty));
        self.push(Instr::Zero { to, size: self.types.size(ty) });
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
                fields.extend([(offset, MemKind::Ptr), (offset + LENGTH_OFFSET, MemKind::I32)]);
            }
            _ => fields.push((offset, types.mem_kind(ty))),
        }
        if fields.len() > MOST_FIELDS {
            return None;
        }
    }
    None
}
