//! `==` on structs, lists, maps, optionals and variants, where a script has not defined it.
//! `library/equality.ds` walks the values, and comes back here for each struct.

use crate::check::Checker;
use crate::check::expressions::operators::not;
use crate::check::functions::Call;
use crate::check::tree::{Expr, ExprKind, LocalId};
use crate::check::types::{Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::InfixOp;

impl<'s> Checker<'_, 's> {
    /// Whether [`Self::equal`] means anything for these two types.
    pub fn can_compare(&self, a: TypeId, b: TypeId) -> bool {
        let variant = |ty| self.types.as_struct(ty).and_then(|it| it.variant()).unwrap_or(ty);
        let is_optional = |ty| self.types.as_optional(ty).is_some();
        let is_function =
            |ty| self.types.as_function(ty).is_some() || self.as_closure(ty).is_some();
        if is_function(a) || is_function(b) {
            return [a, b].contains(&TypeId::NULL);
        }
        variant(a) == variant(b)
            || is_optional(a)
            || is_optional(b)
            || (a.as_enum().is_some() && b.as_enum().is_some())
    }

    pub fn equal(&mut self, lhs: Expr, rhs: Expr) -> Expr {
        let span = lhs.span.to(rhs.span);
        let is_nothing = |value: &Expr| [TypeId::NULLOPT, TypeId::NULL].contains(&value.ty);
        if is_nothing(&lhs) || is_nothing(&rhs) {
            let (nothing, other) = if is_nothing(&lhs) { (lhs, rhs) } else { (rhs, lhs) };
            if nothing.ty == TypeId::NULL && self.types.as_function(other.ty).is_none() {
                return self.refuse(self.mismatch(&nothing, other.ty));
            }
            return not(self.truth(other));
        }
        if lhs.ty == rhs.ty {
            return self.call_library_overloads("equal", vec![lhs, rhs], span);
        }
        let (lhs, rhs) = self.unify(lhs, rhs);
        self.infix(InfixOp::Eq, lhs, rhs)
    }

    /// `__same_parts(a, b)`, for two structs, variants or arrays of one type.
    pub fn same_parts(&mut self, call: Call<'_, 's>) -> Option<Expr> {
        let ([a, b], span) = (self.exactly(call)?, call.span);
        let ty = a.ty;
        if let Type::Array(..) = self.types.get(ty) {
            return Some(self.same_values(a, b, span));
        }
        if self.types.layout(ty).is_some_and(|layout| layout.is_hosts_own) {
            let message = format!(
                "{} belongs to the host, and may hold more than a script can see",
                self.quote(ty)
            );
            return Some(self.refuse(
                Diagnostic::error(span, message).help("compare the fields, or define `operator==`"),
            ));
        }
        Some(self.with_address(a, |this, a| {
            this.with_address(b, |this, b| this.same_fields([a, b], ty, span))
        }))
    }

    /// `a == b`, for arrays too.
    pub fn same_values(&mut self, a: Expr, b: Expr, span: Span) -> Expr {
        let answer = match self.types.get(a.ty) {
            Type::Array(..) => self.call_library_overloads("same_elements", vec![a, b], span),
            _ => self.infix(InfixOp::Eq, a, b),
        };
        self.truth(answer)
    }

    fn same_fields(&mut self, addresses: [LocalId; 2], ty: TypeId, span: Span) -> Expr {
        let compared =
            if self.types.as_variant(ty).is_some() { 1 } else { self.types.fields(ty).len() };
        let mut all = Expr::constant(1, TypeId::BOOL, span);
        for position in 0..compared {
            let [a, b] = addresses.map(|address| self.field_through(address, position, span));
            let same = self.same_values(a, b, span);
            all = self.infix(InfixOp::And, all, same);
        }
        if self.types.as_variant(ty).is_none() {
            return all;
        }
        let same_payload = self.by_alternative(addresses[0], ty, span, |this, alternative| {
            let [a, b] = addresses.map(|address| this.payload_through(address, alternative, span));
            this.same_values(a, b, span)
        });
        self.infix(InfixOp::And, all, same_payload)
    }

    /// What `arm` makes for the alternative that the `variant` at the local `address` holds.
    pub fn by_alternative(
        &mut self,
        address: LocalId,
        variant: TypeId,
        span: Span,
        mut arm: impl FnMut(&mut Self, TypeId) -> Expr,
    ) -> Expr {
        let alternatives = self.types.as_variant(variant).unwrap_or_default();
        let Some((&last, others)) = alternatives.split_last() else { return Expr::error(span) };
        let mut arms = Vec::new();
        for (tag, &alternative) in others.iter().enumerate().rev() {
            let actual = self.tag_through(address, span);
            arms.push((
                self.infix(InfixOp::Eq, actual, Expr::constant(tag as u64, TypeId::INT, span)),
                arm(self, alternative),
            ));
        }
        let otherwise = Box::new(arm(self, last));
        let ty = otherwise.ty;
        Expr::new(ExprKind::Conditional { arms, otherwise }, ty, span)
    }
}
