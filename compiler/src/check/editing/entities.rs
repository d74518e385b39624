//! Describing what a name stands for.

use super::{Entity, Role, Target};
use crate::check::builtins::collections::{LIST_METHODS, MAP_METHODS, SPAN_METHODS};
use crate::check::builtins::text;
use crate::check::functions::{Declaration, DeclarationId, Kind};
use crate::check::names::{Found, Home, Symbol, Variable};
use crate::check::types::{EnumId, EnumKind, OPTIONAL_METHODS, Qualified, Type, TypeId};
use crate::check::{Checker, library};
use crate::host::{HostItem, HostType};
use crate::source::Span;

impl Entity {
    pub(crate) fn built_in(name: &str, role: Role) -> Entity {
        Entity { target: Target::BuiltIn(name.to_owned()), role, detail: String::new() }
    }

    pub(crate) fn built_in_constant(name: &str, ty: &str) -> Entity {
        Entity { detail: format!("const {ty} {name}"), ..Entity::built_in(name, Role::Constant) }
    }
}

/// The types whose methods are built in.
#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
pub(super) enum Family {
    #[strum(to_string = "string")]
    Text,
    #[strum(to_string = "span")]
    Span,
    List,
    Map,
    #[strum(to_string = "optional")]
    Optional,
}

impl Family {
    pub fn methods(self) -> Vec<&'static str> {
        match self {
            Family::Text => text::method_names().collect(),
            Family::Span => SPAN_METHODS.into_iter().chain(library::ALGORITHMS).collect(),
            Family::List => LIST_METHODS.to_vec(),
            Family::Map => MAP_METHODS.to_vec(),
            Family::Optional => OPTIONAL_METHODS.to_vec(),
        }
    }

    pub fn method(self, name: &str) -> Entity {
        Entity::built_in(&format!("{self}.{name}"), Role::Method)
    }
}

impl Checker<'_, '_> {
    pub(super) fn families(&self, ty: TypeId) -> &'static [Family] {
        match (self.as_view(ty).as_deref().map(|view| &view.ty), self.types.get(ty)) {
            (Some(HostType::String), _) | (_, Type::String | Type::StringView) => &[Family::Text],
            (Some(HostType::List(_)), _) | (_, Type::List(_)) => &[Family::List, Family::Span],
            (Some(HostType::Array(..)), _) | (_, Type::Array(..) | Type::Span(_)) => {
                &[Family::Span]
            }
            (Some(HostType::Map(..)), _) | (_, Type::Map(..)) => &[Family::Map],
            (Some(HostType::Optional(_)), _) => &[Family::Optional],
            _ if self.types.as_optional(ty).is_some() => &[Family::Optional],
            _ => &[],
        }
    }

    fn declared_as(&self, Qualified { ty, is_const }: Qualified, mark: &str, name: &str) -> String {
        let qualifier = if is_const && !self.types.is_borrow(ty) { "const " } else { "" };
        format!("{qualifier}{} {mark}{name}", self.types.name(ty))
    }

    /// Nothing for a name that only stands in for one that has had an error.
    pub(super) fn symbol_entity(
        &self,
        name: &str,
        Found { symbol, definition }: Found,
    ) -> Option<Entity> {
        let value = |ty| self.declared_as(Qualified::mutable(ty), "", name);
        let (role, detail) = match symbol {
            Symbol::Variable(Variable { home, ty, .. }) => {
                let mark = if matches!(home, Home::Through(_) | Home::Alias(_)) { "&" } else { "" };
                let is_constant = ty.is_const && matches!(home, Home::Global(_));
                (
                    if is_constant { Role::Constant } else { Role::Variable },
                    self.declared_as(ty, mark, name),
                )
            }
            Symbol::Uninitialized(ty) | Symbol::BorrowingLambda(ty, _) => {
                (Role::Variable, value(ty))
            }
            Symbol::OutOfReach | Symbol::Number(_, TypeId::ERROR) => return None,
            Symbol::Number(_, ty) => (Role::Constant, value(ty)),
            Symbol::Field(owner) => {
                let position = *self.types.as_struct(owner)?.field_index.get(name)?;
                return Some(self.field_entity(owner, position));
            }
            Symbol::Constant(id, _) => return Some(self.variant_entity(id, name)),
            Symbol::Function(last) => return Some(self.function_entity(last)),
            Symbol::Type(Qualified { ty, .. }) => {
                return Some(self.type_entity(name, ty, definition));
            }
            Symbol::TypeTemplate(_) => (Role::Type, format!("template struct {name}")),
            Symbol::Namespace(_) => (Role::Namespace, format!("namespace {name}")),
        };
        Some(Entity { target: Target::Source(definition), role, detail })
    }

    fn type_entity(&self, name: &str, ty: TypeId, definition: Span) -> Entity {
        let full_name = self.types.name(ty);
        let is_own_name =
            full_name.split('<').next().and_then(|it| it.rsplit("::").next()) == Some(name);
        let is_alternative = self.types.as_struct(ty).is_some_and(|it| it.variant().is_some());
        let (role, detail) = match self.types.as_struct(ty) {
            _ if is_alternative && full_name.ends_with(name) => (Role::Variant, full_name.clone()),
            _ if !is_own_name => (Role::Type, format!("using {name} = {full_name}")),
            Some(_) if self.types.as_variant(ty).is_some() => {
                (Role::Type, format!("variant {full_name}"))
            }
            Some(_) => (Role::Type, format!("struct {full_name}")),
            None if ty.as_enum().is_some() => (Role::Type, format!("enum {full_name}")),
            None => (Role::Type, full_name.clone()),
        };
        let target = match definition == Span::default() {
            false => Target::Source(definition),
            true if is_alternative => Target::Host(full_name),
            true if self.host.is_type(name) => Target::Host(name.to_owned()),
            true => Target::BuiltIn(name.to_owned()),
        };
        Entity { target, role, detail }
    }

    pub fn field_entity(&self, owner: TypeId, position: usize) -> Entity {
        let field = &self.types.fields(owner)[position];
        let (target, is_const) = match field.span == Span::default() {
            true => (Target::Host(format!("{}::{}", self.types.name(owner), field.name)), false),
            false => (Target::Source(field.span), field.ty.is_const),
        };
        let detail = self.declared_as(Qualified { ty: field.declared, is_const }, "", &field.name);
        Entity { target, role: Role::Field, detail }
    }

    pub fn variant_entity(&self, id: EnumId, name: &str) -> Entity {
        let owner = &self.types[id];
        let (value, span) = owner.by_name.get(name).copied().unwrap_or_default();
        let full_name = owner.name.as_ref().map_or(name.to_owned(), |it| format!("{it}::{name}"));
        let detail = format!("{full_name} = {value}");
        let target = if owner.kind == EnumKind::Hosts {
            Target::Host(full_name)
        } else {
            Target::Source(span)
        };
        Entity { target, role: Role::Variant, detail }
    }

    pub(super) fn function_entity(&self, id: DeclarationId) -> Entity {
        let Declaration { syntax, kind, .. } = self.functions[id];
        let detail =
            self.sources.text(syntax.head).split_whitespace().collect::<Vec<_>>().join(" ");
        let role = if matches!(kind, Kind::Method(_)) { Role::Method } else { Role::Function };
        Entity { target: Target::Source(syntax.name.span), role, detail }
    }

    /// The host's own declaration says the rest.
    pub(super) fn host_entity(&self, name: &str) -> Option<Entity> {
        let role = match self.host_item(name)? {
            HostItem::Functions(_) if name.contains("::") => Role::Method,
            HostItem::Functions(_) => Role::Function,
            HostItem::Number(..) | HostItem::Text(_) => Role::Constant,
            HostItem::Variant(owners) => {
                let (owner, value) = owners.first()?;
                let (target, detail) =
                    (format!("{owner}::{name}"), format!("{owner}::{name} = {value}"));
                return Some(Entity { target: Target::Host(target), role: Role::Variant, detail });
            }
            _ => Role::Type,
        };
        Some(Entity { target: Target::Host(name.to_owned()), role, detail: String::new() })
    }
}
