//! A script's types, as the C types that have the same layout.

use dsvm_compiler::bytecode::Module;
use dsvm_compiler::service::LENGTH_OFFSET;
use dsvm_compiler::symbols::{TypeIndex, TypeKind, TypeOutline};
use foldhash::HashMap;
use gimli::write::{AttributeValue, UnitEntryId};
use gimli::{DwAt, DwAte};

use super::{Dwarf, named};

pub struct Types<'a> {
    module: &'a Module,
    entries: HashMap<TypeIndex, UnitEntryId>,
    /// Those whose entries are still empty. Types may lead to each other without end.
    pending: Vec<TypeIndex>,
}

fn of_type(entry: UnitEntryId) -> (DwAt, AttributeValue) {
    (gimli::DW_AT_type, AttributeValue::UnitRef(entry))
}

fn number(name: DwAt, value: u32) -> (DwAt, AttributeValue) {
    (name, AttributeValue::Udata(value.into()))
}

fn scalar(name: &str, size: u32, encoding: DwAte) -> [(DwAt, AttributeValue); 3] {
    let encoding = (gimli::DW_AT_encoding, AttributeValue::Encoding(encoding));
    [named(name), number(gimli::DW_AT_byte_size, size), encoding]
}

fn add_member(dwarf: &mut Dwarf, to: UnitEntryId, name: &str, offset: u32, ty: UnitEntryId) {
    let offset = number(gimli::DW_AT_data_member_location, offset);
    dwarf.add(to, gimli::DW_TAG_member, [named(name), of_type(ty), offset]);
}

impl<'a> Types<'a> {
    pub fn new(module: &'a Module) -> Types<'a> {
        Types { module, entries: HashMap::default(), pending: Vec::new() }
    }

    /// The attribute that gives a variable the type `ty`.
    pub fn attribute(&mut self, dwarf: &mut Dwarf, ty: TypeIndex) -> (DwAt, AttributeValue) {
        let entry = self.entry(dwarf, ty);
        while let Some(next) = self.pending.pop() {
            self.fill(dwarf, self.entries[&next], self.module.outline(next));
        }
        of_type(entry)
    }

    fn entry(&mut self, dwarf: &mut Dwarf, ty: TypeIndex) -> UnitEntryId {
        *self.entries.entry(ty).or_insert_with(|| {
            use TypeKind::*;
            self.pending.push(ty);
            let outline = self.module.outline(ty);
            let tag = match outline.kind {
                Signed | Unsigned if !outline.variants.is_empty() => gimli::DW_TAG_enumeration_type,
                Signed | Unsigned | Bool | Float => gimli::DW_TAG_base_type,
                Pointer | List | Map(_) | Handle => gimli::DW_TAG_pointer_type,
                Span | Struct(_) | Variant | Function => gimli::DW_TAG_structure_type,
                Array(_) => gimli::DW_TAG_array_type,
                Void => gimli::DW_TAG_unspecified_type,
            };
            dwarf.add(dwarf.root(), tag, [])
        })
    }

    fn fill(&mut self, dwarf: &mut Dwarf, entry: UnitEntryId, outline: &TypeOutline) {
        let TypeOutline { name, size, kind, parts, variants, .. } = outline;
        let parts: Vec<_> = parts.iter().map(|&part| self.entry(dwarf, part)).collect();
        let mut set_scalar = |encoding| dwarf.set(entry, scalar(name, *size, encoding));
        match kind {
            TypeKind::Signed | TypeKind::Unsigned if !variants.is_empty() => {
                fill_enum(dwarf, entry, name, *size, variants)
            }
            // Each alternative is shown, and the tag says which counts.
            TypeKind::Variant | TypeKind::Function => {
                let tag = dwarf.add(dwarf.root(), gimli::DW_TAG_enumeration_type, []);
                fill_enum(dwarf, tag, "tag", 4, variants);
                dwarf.set(entry, [named(name), number(gimli::DW_AT_byte_size, *size)]);
                add_member(dwarf, entry, "tag", 0, tag);
                for ((name, _), view) in
                    variants.iter().zip(parts).filter(|_| *kind == TypeKind::Variant)
                {
                    add_member(dwarf, entry, name, 0, view);
                }
            }
            TypeKind::Signed if *size == 1 => set_scalar(gimli::DW_ATE_signed_char),
            TypeKind::Signed => set_scalar(gimli::DW_ATE_signed),
            TypeKind::Unsigned => set_scalar(gimli::DW_ATE_unsigned),
            TypeKind::Bool => set_scalar(gimli::DW_ATE_boolean),
            TypeKind::Float => set_scalar(gimli::DW_ATE_float),
            TypeKind::Map(_) | TypeKind::Handle | TypeKind::Void => {}
            TypeKind::Pointer => dwarf.set(entry, [of_type(parts[0])]),
            TypeKind::Span => fill_span(dwarf, entry, name, parts[0]),
            TypeKind::List => {
                let header = dwarf.add(dwarf.root(), gimli::DW_TAG_structure_type, []);
                fill_span(dwarf, header, name, parts[0]);
                dwarf.set(entry, [of_type(header)]);
            }
            TypeKind::Array(count) => {
                dwarf.set(entry, [of_type(parts[0])]);
                dwarf.add(entry, gimli::DW_TAG_subrange_type, [number(gimli::DW_AT_count, *count)]);
            }
            TypeKind::Struct(members) => {
                dwarf.set(entry, [named(name), number(gimli::DW_AT_byte_size, *size)]);
                for (member, ty) in members.iter().zip(parts).filter(|it| it.0.is_in_place) {
                    add_member(dwarf, entry, &member.name, member.offset, ty);
                }
            }
        }
    }
}

/// Makes `entry` a struct of `data` and `length`.
fn fill_span(dwarf: &mut Dwarf, entry: UnitEntryId, name: &str, element: UnitEntryId) {
    let data = dwarf.add(dwarf.root(), gimli::DW_TAG_pointer_type, [of_type(element)]);
    let length =
        dwarf.add(dwarf.root(), gimli::DW_TAG_base_type, scalar("int", 4, gimli::DW_ATE_signed));
    dwarf.set(entry, [named(name), number(gimli::DW_AT_byte_size, 2 * LENGTH_OFFSET)]);
    add_member(dwarf, entry, "data", 0, data);
    add_member(dwarf, entry, "length", LENGTH_OFFSET, length);
}

fn fill_enum(
    dwarf: &mut Dwarf,
    entry: UnitEntryId,
    name: &str,
    size: u32,
    variants: &[(String, i32)],
) {
    dwarf.set(entry, [named(name), number(gimli::DW_AT_byte_size, size)]);
    for (name, value) in variants {
        let value = (gimli::DW_AT_const_value, AttributeValue::Sdata((*value).into()));
        dwarf.add(entry, gimli::DW_TAG_enumerator, [named(name), value]);
    }
}
