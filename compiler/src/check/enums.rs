//! Enums. A script's own is `int` with named constants, as in C. A host's is a type of its own, as in
//! C++, and two of those may each have a variant of one name.

use super::Checker;
use super::scope::{Symbol, Tag};
use super::suggest::did_you_mean;
use super::tree::Expr;
use super::types::{Enum, EnumId, IntType, Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::host::HostItem;
use crate::source::Span;
use crate::syntax::ast::{self, Name};

impl<'s> Checker<'_, 's> {
    pub fn define_enum(
        &mut self,
        tag: Option<Name<'s>>,
        constants: &[ast::Enumerator<'s>],
    ) -> Qualified {
        let name = tag.map(|tag| tag.text.to_owned());
        let id = self.types.declare_enum(Enum { name, variants: Vec::new(), is_hosts: false });
        let ty = self.enum_type(id);
        if let Some(duplicate) = tag.and_then(|tag| self.tags.bind(tag, Tag::Enum(ty))) {
            self.report(duplicate);
        }
        let mut next = 0;
        for ast::Enumerator { name, value } in constants {
            let given =
                value.as_ref().and_then(|value| self.integer_constant(value, "an enum's value"));
            let value = given.unwrap_or(next);
            let value = i32::try_from(value).unwrap_or_else(|_| {
                let message = format!("`{}` would be {value}, which does not fit `int`", name.text);
                self.report(Diagnostic::error(name.span, message));
                0
            });
            self.bind(*name, Symbol::Constant(id, value));
            self.types[id].variants.push((name.text.to_owned(), value));
            next = i128::from(value) + 1;
        }
        Qualified::mutable(ty)
    }

    /// The type of a variable of the enum. Only a host's field may be narrower or wider.
    pub fn enum_type(&mut self, id: EnumId) -> TypeId {
        self.types.intern(Type::Enum(id, IntType::I32))
    }

    /// `ty`, or for a host's field the type of a variable of its enum.
    pub fn as_variable_type(&mut self, ty: TypeId) -> TypeId {
        ty.as_enum().map_or(ty, |id| self.enum_type(id))
    }

    /// The host's enum called `name`.
    pub fn host_enum(&mut self, name: &str) -> EnumId {
        if let Some(&id) = self.host_enums.get(name) {
            return id;
        }
        let variants = match self.host.get(name) {
            Some(HostItem::Enum(definition)) => definition.variants.clone(),
            _ => Vec::new(),
        };
        let id =
            self.types.declare_enum(Enum { name: Some(name.to_owned()), variants, is_hosts: true });
        self.host_enums.insert(name.to_owned(), id);
        id
    }

    /// `array`, or a table if its `length` is the last variant of an enum and counts the others.
    pub fn as_table(&mut self, array: TypeId, length: &ast::Expr<'s>) -> TypeId {
        if let (Type::Array(element, count), ast::ExprKind::Name(name)) =
            (self.types.get(array), length.kind)
            && let Some(Symbol::Constant(id, _)) = self.names.get(name).map(|it| it.meaning)
            && let Some((last, others)) = self.types[id].variants.split_last()
            && last.0 == name
            && others.iter().map(|variant| variant.1).eq(0..count as i32)
        {
            return self.types.intern(Type::Table(element, count, id));
        }
        array
    }

    /// The variant `name` of the one host's enum among `owners` that has it, or that is `wanted`.
    pub fn host_variant(
        &mut self,
        name: Name<'_>,
        owners: &[(String, i32)],
        wanted: TypeId,
    ) -> Expr {
        let wanted = wanted.as_enum().and_then(|id| self.types[id].name.as_ref());
        let chosen = owners.iter().find(|(owner, _)| owners.len() == 1 || Some(owner) == wanted);
        let Some((owner, value)) = chosen else {
            let spellings: Vec<_> =
                owners.iter().map(|(owner, _)| format!("`{owner}::{}`", name.text)).collect();
            let message = format!("more than one enum has a variant `{}`", name.text);
            return self.refuse(
                Diagnostic::error(name.span, message)
                    .help(format!("write {}", spellings.join(" or "))),
            );
        };
        self.note_host_value(name.text);
        let id = self.host_enum(owner);
        Expr::constant(*value as u64, self.enum_type(id), name.span)
    }

    /// Whether `expr` is a name that several of the host's enums have.
    pub fn is_shared_variant(&self, expr: &ast::Expr<'s>) -> bool {
        matches!(expr.kind, ast::ExprKind::Name(name)
            if matches!(self.host_item(name), Some(HostItem::Variant(owners)) if owners.len() > 1)
                && self.names.get(name).is_none())
    }

    /// Checks `expr` for its value. If `wanted` is an enum, that decides whose a shared name is.
    pub fn value_for(&mut self, expr: &ast::Expr<'s>, wanted: TypeId) -> Expr {
        match expr.kind {
            _ if wanted.as_enum().is_none() => self.value(expr),
            ast::ExprKind::Name(text)
                if self.is_shared_variant(expr)
                    && let Some(HostItem::Variant(owners)) = self.host_item(text) =>
            {
                self.host_variant(Name { text, span: expr.span }, owners, wanted)
            }
            ast::ExprKind::Conditional { arms, otherwise } => {
                self.conditional(arms, otherwise, wanted).at(expr.span)
            }
            _ => self.value(expr),
        }
    }

    /// `Enum::Variant`
    pub fn scoped_variant(&mut self, owner: Name<'s>, name: Name<'s>, span: Span) -> Expr {
        let ty = self.named_type(owner).ty;
        let Some(id) = ty.as_enum() else {
            let error = Diagnostic::error(owner.span, format!("`{}` is not an enum", owner.text));
            return if ty == TypeId::ERROR { Expr::error(span) } else { self.refuse(error) };
        };
        let variants = &self.types[id].variants;
        match variants.iter().find(|variant| variant.0 == name.text) {
            Some(&(_, value)) => Expr::constant(value as u64, self.types.erased(ty), span),
            None => {
                let help = did_you_mean(name.text, variants.iter().map(|variant| &*variant.0));
                let message = format!("`{}` has no variant `{}`", owner.text, name.text);
                self.refuse(Diagnostic::error(name.span, message).maybe_help(help))
            }
        }
    }

    /// Reports values of two different enums that are compared, and says whether they were.
    pub fn refuse_mixed_enums(&mut self, first: TypeId, second: TypeId, span: Span) -> bool {
        let differ = first.as_enum().zip(second.as_enum()).is_some_and(|(a, b)| a != b);
        if differ {
            let message =
                format!("cannot compare {} with {}", self.quote(first), self.quote(second));
            self.report(
                Diagnostic::error(span, message)
                    .help("if their numbers are meant, cast one to `int`"),
            );
        }
        differ
    }
}
