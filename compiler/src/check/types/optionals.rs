//! `optional<T>`: a struct of a value and a flag. An empty one is all zeros.

use super::{Qualified, StructKind, TypeId, abridged};
use crate::bytecode::Failure;
use crate::check::Checker;
use crate::check::builtins::fail_unless;
use crate::check::functions::Call;
use crate::check::tree::{Expr, ExprKind};
use crate::source::Span;
use crate::syntax::ast::{self, Name};

/// The positions of the fields.
const VALUE: usize = 0;
const HAS_VALUE: usize = 1;

pub const OPTIONAL_METHODS: [&str; 4] = ["has_value", "value", "value_or", "reset"];

impl<'s> Checker<'_, 's> {
    /// `optional<held>`, where `held` may be a struct that is still being defined.
    pub fn optional_of(&mut self, held: TypeId, span: Span) -> TypeId {
        if let Some(&known) = self.types.optionals.get(&held) {
            return known;
        }
        let (erased, home) =
            (self.types.erased(held), self.types.home(held).unwrap_or(self.context.namespace));
        let ty = self.types.declare_struct(&abridged("optional", &self.types.name(held)), home);
        self.types
            .as_struct_mut(ty)
            .into_iter()
            .for_each(|own| own.kind = StructKind::Optional(erased));
        self.types.optionals.insert(held, ty);
        if erased != held {
            let erased = self.optional_of(erased, span);
            self.types.set_erased(ty, erased);
        }
        self.define_optional_later(ty, Qualified::mutable(held), span);
        ty
    }

    pub fn define_optional(&mut self, ty: TypeId, held: Qualified, span: Span) {
        let field = |text, ty| (Name { text, span }, ty);
        self.define_hidden_fields(ty, &[field("value", held.ty), field("has_value", TypeId::BOOL)]);
    }

    /// Converts `value`, which is `nullopt` or converts to `held`, to the optional `to`.
    pub fn wrap_in_optional(&mut self, value: Expr, to: TypeId, held: TypeId) -> Expr {
        let span = value.span;
        if self.value_layout(to, span).is_none() {
            return Expr::error(span);
        }
        let parts = match value.ty {
            TypeId::NULLOPT => Vec::new(),
            _ => {
                let flag = self.types.fields(to)[HAS_VALUE].offset;
                vec![(0, self.coerce(value, held)), (flag, Expr::constant(1, TypeId::BOOL, span))]
            }
        };
        Expr::new(ExprKind::Aggregate { parts, prepare: None }, to, span)
    }

    pub fn has_value(&mut self, optional: Expr) -> Expr {
        self.field_at(optional, HAS_VALUE).retyped(TypeId::BOOL)
    }

    /// `*optional`, which is a place if the optional is one.
    pub fn unwrap_optional(&mut self, optional: Expr, span: Span) -> Expr {
        self.with_address(optional, |this, address| {
            let (is_set, message) = (
                this.field_through(address, HAS_VALUE, span),
                this.text(b"the optional is empty", span),
            );
            let check = fail_unless(is_set, Failure::Throw, message, span);
            let value = this.field_through(address, VALUE, span);
            this.after(check, value)
        })
    }

    pub fn optional_method(&mut self, optional: Expr, held: TypeId, call: Call<'_, 's>) -> Expr {
        let (ty, span) = (optional.ty, call.span);
        let result = match call.name.text {
            "has_value" => self.written::<0>(call).map(|_| self.has_value(optional)),
            "value" => self.written::<0>(call).map(|_| self.unwrap_optional(optional, span)),
            "value_or" => self.call_library("value_or", &[held], optional, call),
            "reset" => self.written::<0>(call).map(|_| {
                let emptied = self.assign(
                    optional,
                    &ast::Expr { kind: ast::ExprKind::List(&[]), span },
                    span,
                );
                self.cast(emptied, TypeId::VOID)
            }),
            _ if self.types.as_struct(held).is_some() => {
                Some(self.refuse(self.missing_arrow(ty, call.name)))
            }
            _ => Some(self.no_such_method(ty, call.name, OPTIONAL_METHODS.into_iter())),
        };
        result.unwrap_or_else(|| Expr::error(span))
    }
}
