//! Describing types: by name for messages, and in outline for the runtime and for debuggers.

use super::{Access, EnumKind, Field, Parameter, Qualified, Type, TypeId, Types};
use crate::check::functions::DefaultValue;
use crate::check::tree::{Expr, ExprKind, Place, Root};
use crate::symbols::{Initial, Literal, Member, TypeKind, TypeOutline};

/// About how many bytes the name of a type may have before its parts are left out.
const LONGEST_NAME: usize = 160;

/// `template<arguments>`. The end of a long one is left out, as nesting could double it at each level.
pub fn abridged(template: &str, arguments: &str) -> String {
    let end = arguments.floor_char_boundary(LONGEST_NAME);
    format!("{template}<{}{}>", &arguments[..end], if end < arguments.len() { "..." } else { "" })
}

impl Types {
    /// Every type, by its [position](Self::position).
    pub fn outlines(&self) -> Vec<TypeOutline> {
        self.all().map(|id| self.outline(id)).collect()
    }

    fn member(&self, field: &Field) -> Member {
        let is_in_place = !matches!(field.access, Access::Counted { .. } | Access::Terminated);
        let initial = match &field.default {
            None => Initial::Empty,
            Some(DefaultValue::Constant(value)) => {
                let mut literals = Vec::new();
                self.add_literals(0, value, &mut literals);
                Initial::Literals(literals)
            }
            Some(_) => Initial::Computed,
        };
        Member { name: field.name.clone(), offset: field.offset, is_in_place, initial }
    }

    /// Adds the numbers and texts of the constant `value`, which lies at `offset`.
    fn add_literals(&self, offset: u32, value: &Expr, all: &mut Vec<(u32, Literal)>) {
        match value.kind {
            ExprKind::Constant(bits) => {
                all.push((offset, Literal::Number { bits, size: self.size(value.ty) }))
            }
            ExprKind::Text { offset: start, length } => {
                all.push((offset, Literal::Text { start, length }))
            }
            ExprKind::Aggregate { ref parts, .. } => {
                parts.iter().for_each(|(inner, part)| self.add_literals(offset + inner, part, all))
            }
            ExprKind::Read(Place { root: Root::Temporary(ref literal), .. }) => {
                self.add_literals(offset, literal, all)
            }
            _ => {}
        }
    }

    fn outline(&self, id: TypeId) -> TypeOutline {
        let choices = self.as_struct(id).map_or(&[][..], |it| &it.choices);
        let (kind, parts) = match self.get(id) {
            Type::Int(int) | Type::Enum(_, int) if int.is_signed() => {
                (TypeKind::Signed, Vec::new())
            }
            Type::Int(_) | Type::Enum(..) => (TypeKind::Unsigned, Vec::new()),
            Type::Bool => (TypeKind::Bool, Vec::new()),
            Type::Float | Type::Double => (TypeKind::Float, Vec::new()),
            Type::Void | Type::Error | Type::Null | Type::Nullopt | Type::BorrowingLambda(_) => {
                (TypeKind::Void, Vec::new())
            }
            Type::String | Type::StringView => (TypeKind::Span, vec![TypeId::CHAR]),
            Type::Span(element) => (TypeKind::Span, vec![element.ty]),
            Type::Ref(_) if self.as_handle(id).is_some() => (TypeKind::Handle, Vec::new()),
            Type::Pointer(target) | Type::Ref(target) => (TypeKind::Pointer, vec![target.ty]),
            Type::Array(element, count) | Type::Table(element, count, _) => {
                (TypeKind::Array(count), vec![element])
            }
            Type::List(element) => (TypeKind::List, vec![element]),
            Type::Map(key, value) => {
                (TypeKind::Map(self.map_layout(key, value).ok()), vec![key, value])
            }
            Type::Struct(_) if !choices.is_empty() => {
                let kind = if self.as_function(id).is_some() {
                    TypeKind::Function
                } else {
                    TypeKind::Variant
                };
                (kind, choices.iter().map(|choice| choice.view).collect())
            }
            Type::Struct(_) => {
                let (members, parts) = self
                    .fields(id)
                    .iter()
                    .map(|field| (self.member(field), field.declared))
                    .unzip();
                (TypeKind::Struct(members), parts)
            }
        };
        let variants = match self.enum_of(id) {
            Some(definition) => definition.variants.clone(),
            None => choices.iter().map(|choice| choice.name.clone()).zip(0..).collect(),
        };
        let is_hosts_enum = id.as_enum().is_some_and(|id| self[id].kind == EnumKind::Hosts);
        TypeOutline {
            name: self.name(id),
            size: self.size(id),
            kind,
            parts: parts.into_iter().map(|part| self.position(part)).collect(),
            variants,
            has_pointers: self.has_pointers(id),
            is_hosts: is_hosts_enum || self.as_struct(id).is_some_and(|it| it.is_hosts),
        }
    }

    /// The type as a script would write it.
    pub fn name(&self, id: TypeId) -> String {
        let mut name = String::new();
        self.write_name(id, &mut name);
        name
    }

    pub fn write_name(&self, id: TypeId, out: &mut String) {
        self.write_abridged(id, Some(LONGEST_NAME), out);
    }

    pub fn qualified_name(&self, Qualified { ty, is_const }: Qualified) -> String {
        format!("{}{}", if is_const { "const " } else { "" }, self.name(ty))
    }

    /// `int, const Point&`
    pub fn parameter_list(&self, params: &[Parameter]) -> String {
        let name = |param: &Parameter| match param.is_reference() {
            true => self.qualified_name(param.ty) + "&",
            false => self.name(param.ty.ty),
        };
        params.iter().map(name).collect::<Vec<_>>().join(", ")
    }

    /// With `typedef`, the name of a map can double in length at each level. So parts are left out
    /// once `room` is used up.
    fn write_abridged(&self, id: TypeId, room: Option<usize>, out: &mut String) {
        let Some(room) = room else { return out.push_str("...") };
        let inner = |ty, used: usize, out: &mut String| {
            self.write_abridged(ty, room.checked_sub(used), out);
        };
        let qualified = |before, Qualified { ty, is_const }, after, out: &mut String| {
            out.extend([before, if is_const { "const " } else { "" }]);
            inner(ty, "span<>".len(), out);
            out.push(after);
        };
        match self.get(id) {
            _ if let Some(name) = id.as_enum().and_then(|id| self[id].name.as_ref()) => {
                *out += name
            }
            Type::Int(int) | Type::Enum(_, int) => {
                *out += if int.is_signed() { "" } else { "unsigned " };
                *out += ["char", "short", "int", "long"][int as usize / 2];
            }
            Type::Bool => *out += "bool",
            Type::Float => *out += "float",
            Type::Double => *out += "double",
            Type::Void => *out += "void",
            Type::Error => *out += "_",
            Type::Null => *out += "NULL",
            Type::Nullopt => *out += "nullopt",
            Type::BorrowingLambda(_) => *out += "lambda that borrows",
            Type::StringView => *out += "string_view",
            Type::String => *out += "string",
            Type::List(element) => qualified("List<", Qualified::mutable(element), '>', out),
            Type::Map(key, value) => {
                let start = out.len();
                *out += "Map<";
                inner(key, "Map<, >".len(), out);
                *out += ", ";
                inner(value, out.len() - start, out);
                out.push('>');
            }
            Type::Ref(_) if let Some(target) = self.as_handle(id) => {
                qualified("Handle<", Qualified::mutable(target), '>', out)
            }
            Type::Ref(target) => qualified("Ref<", target, '>', out),
            Type::Pointer(target) => qualified("", target, '*', out),
            Type::Span(element) => qualified("span<", element, '>', out),
            Type::Struct(_) => *out += self.as_struct(id).map_or("", |it| &it.name),
            Type::Array(..) | Type::Table(..) => {
                let (mut element, mut dimensions) = (id, String::new());
                while let Type::Array(next, length) = self.get(element)
                    && dimensions.len() <= room
                {
                    dimensions += &format!("[{length}]");
                    element = next;
                }
                inner(element, dimensions.len(), out);
                *out += &dimensions;
            }
        }
    }
}
