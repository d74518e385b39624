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
        self.abridged_name(id, LONGEST_NAME)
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
            Type::Nullopt => "nullopt".to_owned(),
            Type::BorrowingLambda(_) => "lambda that borrows".to_owned(),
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
