//! Calls of values: lambdas, the names of functions, stored functions, and structs with `operator()`.

use super::lambda::Closure;
use super::overload::{Receiver, Site};
use super::{Argument, DeclarationId, InstanceId, Kind};
use crate::check::Checker;
use crate::check::tree::{Expr, ExprKind};
use crate::check::types::{ClosureId, Signature, StructKind, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::Name;

const CALL_OPERATOR: &str = "operator()";

impl<'s> Checker<'_, 's> {
    /// The name of a function as a value. It has a type of its own and holds nothing, so a template
    /// that is given it calls the function directly.
    pub fn function_value(&mut self, overloads: Vec<DeclarationId>, name: Name<'s>) -> Expr {
        if overloads.iter().any(|&it| self.functions[it].kind != Kind::Free) {
            let error = Diagnostic::error(
                name.span,
                format!("`{0}` is a method: call it, as in `{0}(...)`", name.text),
            );
            return self.refuse(error.help("to pass it on, call it in a lambda"));
        }
        let ty = self.functions.named_closures.get(&overloads).copied().unwrap_or_else(|| {
            let identity = self.declared_name(overloads[0]);
            let name = format!("function {identity}");
            let id = self.add_closure(Closure::named(overloads[..].into(), identity));
            let ty = self.hidden_struct(&name, StructKind::Closure(id), &[]);
            self.functions.named_closures.insert(overloads, ty);
            ty
        });
        Expr::new(ExprKind::Aggregate { parts: Vec::new(), prepare: None }, ty, name.span)
    }

    /// The lambda or the named function that `ty` is the type of.
    pub fn as_closure(&self, ty: TypeId) -> Option<ClosureId> {
        match (self.types.get(ty), self.types.as_struct(ty).map(|it| &it.kind)) {
            (Type::BorrowingLambda(id), _) | (_, Some(&StructKind::Closure(id))) => Some(id),
            _ => None,
        }
    }

    /// The function's name, if `ty` is the type of one.
    pub fn as_named_function(&self, ty: TypeId) -> Option<&'s str> {
        let declaration = self.functions[*self.closure(self.as_closure(ty)?).overloads.first()?];
        (declaration.kind == Kind::Free).then_some(declaration.syntax.name.text)
    }

    /// The functions among which a call of a `ty` chooses.
    fn overloads_of(&self, ty: TypeId) -> Vec<DeclarationId> {
        match self.as_closure(ty) {
            Some(id) => self.closure(id).overloads.to_vec(),
            None => self.methods(ty, CALL_OPERATOR),
        }
    }

    pub fn is_callable(&self, ty: TypeId) -> bool {
        self.types.as_function(ty).is_some() || !self.overloads_of(ty).is_empty()
    }

    /// The function that every call of a `ty` goes to, if there is no choice.
    pub fn only_target(&mut self, ty: TypeId, span: Span) -> Option<InstanceId> {
        let [only] = self.overloads_of(ty)[..] else { return None };
        (!self.functions[only].is_template)
            .then(|| self.instance(only, Default::default(), span))?
    }

    /// What a call of a `ty` takes and gives, if that does not depend on the call.
    pub fn fixed_signature(&mut self, ty: TypeId, span: Span) -> Option<Signature> {
        if let Some(signature) = self.types.as_function(ty) {
            return Some(signature.clone());
        }
        let instance = self.only_target(ty, span)?;
        let (result, params) = (self.result_of(instance, span), self.signature(instance).params);
        let objects = params.len() - self.syntax_of(instance).params.len();
        Some(Signature { params: params[objects..].into(), result })
    }

    /// Whether a `ty` can be stored as a function of `wanted`, as far as its signature shows.
    pub fn may_be_called_as(&mut self, ty: TypeId, wanted: &Signature) -> bool {
        let Some(instance) = self.only_target(ty, Span::default()) else {
            return !self.overloads_of(ty).is_empty();
        };
        let (syntax, params) = (self.syntax_of(instance), self.signature(instance).params);
        let most = syntax.params.len();
        (most - syntax.defaults.len()..=most).contains(&wanted.params.len())
            && wanted
                .params
                .iter()
                .zip(&params[params.len() - most..])
                .all(|(&from, &to)| self.fits(from, to))
    }

    pub fn call_value(
        &mut self,
        callee: Expr,
        mut arguments: Vec<Argument<'s>>,
        span: Span,
    ) -> Expr {
        let (ty, overloads) = (callee.ty, self.overloads_of(callee.ty));
        if let Some(signature) = self.types.as_function(ty).cloned() {
            return self.call_stored(callee, &signature, arguments, span);
        }
        let Some(&first) = overloads.first() else {
            let message = format!("only a function can be called, and this is {}", self.quote(ty));
            return if callee.is_error() {
                callee
            } else {
                self.refuse(Diagnostic::error(callee.span, message))
            };
        };
        let syntax = self.functions[first].syntax;
        let site = Site { name: Name { span: callee.span, ..syntax.name }, written: None, span };
        let Some(closure) = self.as_closure(ty) else {
            arguments.insert(0, Argument::Checked(callee));
            return self.call_overloaded(&overloads, Receiver::Object, arguments, site);
        };
        let Some(instance) =
            self.choose_or_report(&overloads, Receiver::Absent, &mut arguments, site)
        else {
            return Expr::error(span);
        };
        let call = |this: &mut Self, captures| {
            this.call_instance(instance, Receiver::Absent, captures, arguments, site)
        };
        let captures = self.closure(closure).captures.clone();
        if self.types.is_borrow(ty) {
            let mut parts = Vec::new();
            self.add_flattened(callee, &mut parts);
            return call(self, parts);
        }
        if captures.is_empty() {
            let answer = call(self, Vec::new());
            return self.after(callee, answer);
        }
        if callee.is_const_place() && !syntax.is_const {
            return self.refuse(Diagnostic::error(
                callee.span,
                "this lambda is `mutable`, but it is `const` here",
            ));
        }
        self.with_address(callee, |this, lambda| {
            let mut values = Vec::new();
            for (position, &(_, taken)) in captures.iter().enumerate() {
                let field = this.field_through(lambda, position, span);
                values.push(if taken.is_reference() {
                    this.bind_reference(field, taken)
                } else {
                    field
                });
            }
            call(this, values)
        })
    }
}
