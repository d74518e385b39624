//! Describing types: by name for messages, and in outline for the runtime and for debuggers.

use super::types::{Access, Field, Qualified, Type, TypeId, Types};
use crate::symbols::{Member, TypeKind, TypeOutline};

/// About how many bytes the name of a type may have before its parts are left out.
const LONGEST_NAME: usize = 160;

impl Field {
    fn member(&self) -> Member {
        let is_in_place = !matches!(self.access, Access::Counted { .. } | Access::Terminated);
        Member { name: self.name.clone(), offset: self.offset, is_in_place }
    }
}

impl Types {
    /// Every type, by its [position](Self::position).
    pub fn outlines(&self) -> Vec<TypeOutline> {
        self.all().map(|id| self.outline(id)).collect()
    }

    fn outline(&self, id: TypeId) -> TypeOutline {
        let (kind, parts) = match self.get(id) {
            Type::Int(int) | Type::Enum(_, int) if int.is_signed() => {
                (TypeKind::Signed, Vec::new())
            }
            Type::Int(_) | Type::Enum(..) => (TypeKind::Unsigned, Vec::new()),
            Type::Bool => (TypeKind::Bool, Vec::new()),
            Type::Float | Type::Double => (TypeKind::Float, Vec::new()),
            Type::Void | Type::Error | Type::Null => (TypeKind::Void, Vec::new()),
            Type::String | Type::StringView => (TypeKind::Span, vec![TypeId::CHAR]),
            Type::Span(element) => (TypeKind::Span, vec![element.ty]),
            Type::Pointer(target) | Type::Ref(target) => (TypeKind::Pointer, vec![target.ty]),
            Type::Array(element, count) | Type::Table(element, count, _) => {
                (TypeKind::Array(count), vec![element])
            }
            Type::List(element) => (TypeKind::List, vec![element]),
            Type::Map(key, value) => {
                (TypeKind::Map(self.map_layout(key, value).ok()), vec![key, value])
            }
            Type::Struct(_) => {
                let fields = self.as_struct(id).into_iter().flat_map(|it| &it.fields);
                let (members, parts) = fields.map(|field| (field.member(), field.declared)).unzip();
                (TypeKind::Struct(members), parts)
            }
        };
        let is_hosts_enum = id.as_enum().is_some_and(|id| self[id].is_hosts);
        TypeOutline {
            name: self.name(id),
            size: self.size(id),
            kind,
            parts: parts.into_iter().map(|part| self.position(part)).collect(),
            variants: self.enum_of(id).map_or_else(Vec::new, |it| it.variants.clone()),
            has_pointers: self.has_pointers(id),
            is_hosts: is_hosts_enum || self.as_struct(id).is_some_and(|it| it.is_hosts),
        }
    }

    /// The type as a script would write it.
    pub fn name(&self, id: TypeId) -> String {
        self.abridged_name(id, LONGEST_NAME)
    }

    /// With `typedef`, the name of a map can double in length at each level. So parts are left out
    /// once `room` is used up.
    fn abridged_name(&self, id: TypeId, room: usize) -> String {
        let inner = |ty, used: usize| match room.checked_sub(used) {
            Some(left) => self.abridged_name(ty, left),
            None => "...".to_owned(),
        };
        let qualified = |Qualified { ty, is_const }| {
            format!("{}{}", if is_const { "const " } else { "" }, inner(ty, "span<>".len()))
        };
        match self.get(id) {
            _ if let Some(name) = id.as_enum().and_then(|id| self[id].name.clone()) => name,
            Type::Int(int) | Type::Enum(_, int) => {
                let width = ["char", "short", "int", "long"][int as usize / 2];
                format!("{}{width}", if int.is_signed() { "" } else { "unsigned " })
            }
            Type::Bool => "bool".to_owned(),
            Type::Float => "float".to_owned(),
            Type::Double => "double".to_owned(),
            Type::Void => "void".to_owned(),
            Type::Error => "_".to_owned(),
            Type::Null => "NULL".to_owned(),
            Type::StringView => "string_view".to_owned(),
            Type::String => "string".to_owned(),
            Type::List(element) => format!("List<{}>", inner(element, "List<>".len())),
            Type::Map(key, value) => {
                let start = format!("Map<{}, ", inner(key, "Map<, >".len()));
                format!("{start}{}>", inner(value, start.len()))
            }
            Type::Ref(target) => format!("Ref<{}>", qualified(target)),
            Type::Pointer(target) => format!("{}*", qualified(target)),
            Type::Span(element) => format!("span<{}>", qualified(element)),
            Type::Struct(_) => self.as_struct(id).map_or_else(String::new, |it| it.name.clone()),
            Type::Array(..) | Type::Table(..) => {
                let (mut element, mut dimensions) = (id, String::new());
                while let Type::Array(next, length) = self.get(element)
                    && dimensions.len() <= room
                {
                    dimensions += &format!("[{length}]");
                    element = next;
                }
                inner(element, dimensions.len()) + &dimensions
            }
        }
    }
}
