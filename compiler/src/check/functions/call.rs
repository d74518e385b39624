//! Calls: finding what the name before the brackets stands for.

use super::overload::{Receiver, Site};
use super::{DeclarationId, Kind};
use crate::bytecode::FunctionId;
use crate::check::names::suggest::{Usage, type_as_value};
use crate::check::names::{Found, NamespaceId, Symbol};
use crate::check::tree::{CallTarget, Expr, ExprKind};
use crate::check::types::resolve::built_in_type;
use crate::check::types::{Qualified, StructKind, Type, TypeId};
use crate::check::{Checker, builtins};
use crate::diagnostic::Diagnostic;
use crate::host::HostItem;
use crate::source::Span;
use crate::syntax::ast::{self, Name, Path, Segment};

/// A call as written.
#[derive(Clone, Copy)]
pub struct Call<'c, 's> {
    pub name: Name<'s>,
    pub arguments: &'c [ast::Expr<'s>],
    pub span: Span,
}

/// An argument is checked as late as it can be, since braces need to know their type.
pub enum Argument<'s> {
    Written(ast::Expr<'s>),
    Checked(Expr),
}

impl<'s> Argument<'s> {
    /// `first`, if there is one, and then `others`.
    pub fn list(first: Option<Expr>, others: &[ast::Expr<'s>]) -> Vec<Argument<'s>> {
        let others = others.iter().copied().map(Argument::Written);
        first.into_iter().map(Argument::Checked).chain(others).collect()
    }
}

impl<'s> Checker<'_, 's> {
    pub fn call(
        &mut self,
        callee: &ast::Expr<'s>,
        arguments: &[ast::Expr<'s>],
        span: Span,
    ) -> Expr {
        let errors = self.error_count;
        let answer = self.call_of_any_kind(callee, arguments, span);
        if answer.is_error() || self.error_count > errors {
            self.probe_within(arguments);
        }
        answer
    }

    fn call_of_any_kind(
        &mut self,
        callee: &ast::Expr<'s>,
        arguments: &[ast::Expr<'s>],
        span: Span,
    ) -> Expr {
        match callee.kind {
            ast::ExprKind::Name(text) => {
                let name = Name { text, span: callee.span };
                self.call_by_name(Site { name, written: None, span }, arguments)
            }
            ast::ExprKind::Path(&[Segment { name, arguments: written }]) => {
                self.call_by_name(Site { name, written, span }, arguments)
            }
            ast::ExprKind::Path(path) => {
                self.call_by_path(path, arguments, span).unwrap_or_else(|| Expr::error(span))
            }
            ast::ExprKind::Member { object, member, is_arrow } => {
                let object = self.lent_value(object);
                let site = Site { name: member.name, written: member.arguments, span };
                self.call_member(object, is_arrow, site, arguments)
            }
            _ => {
                let value = self.value(callee);
                self.call_value(value, Argument::list(None, arguments), span)
            }
        }
    }

    fn call_by_name(&mut self, site: Site<'s>, arguments: &[ast::Expr<'s>]) -> Expr {
        self.probe_visible(site.name);
        let found = self.lookup(site.name);
        self.call_unless_hidden(found, site, arguments)
    }

    /// Calls what the script has under the name, if that was `found`, or else what others have.
    fn call_unless_hidden(
        &mut self,
        found: Option<Found>,
        site: Site<'s>,
        arguments: &[ast::Expr<'s>],
    ) -> Expr {
        let Site { name, span, .. } = site;
        let call = Call { name, arguments, span };
        let mut candidates = Vec::new();
        match found {
            Some(Found { symbol: Symbol::Function(_), .. }) => {
                candidates = self.visible_overloads(name.text)
            }
            Some(found) => return self.call_found(found, site, arguments),
            None if let Some(value) = self.intrinsic(call) => return value,
            None if let Some(HostItem::Functions(_)) = self.host_item(name.text) => {
                return self.host_call(name.text, None, call);
            }
            None if let Some(builtin) = builtins::lookup(name.text) => {
                self.note_outside_function(name);
                return self.builtin(builtin, call);
            }
            None if let Some(found) = self.lookup_type(name) => {
                return self.call_found(found, site, arguments);
            }
            None if let Some(ty) = built_in_type(name.text) => return self.construct(ty, call),
            None if self.library_symbol(name).is_some() => {
                _ = self.add_overloads(NamespaceId::LIBRARY, name.text, &mut candidates)
            }
            None => {}
        }
        let mut arguments = Argument::list(None, arguments);
        if self.functions.in_namespaces.contains(name.text) && !self.is_in_library() {
            self.check_arguments(&mut arguments);
            self.add_overloads_of_arguments(name.text, &arguments, &mut candidates);
        }
        if candidates.is_empty() {
            return self.refuse(self.unknown_name(name, Usage::Function));
        }
        let errors = self.diagnostics.error_count();
        let answer = self.call_unqualified(&candidates, arguments, site);
        if self.diagnostics.error_count() > errors
            && found.is_some()
            && builtins::lookup(name.text).is_some()
        {
            let help = format!(
                "this `{0}` hides the built-in one, which is also called `__builtin_{0}`",
                name.text
            );
            self.diagnostics.advise_last(help);
        }
        answer
    }

    /// The functions called `name` in the nearest namespace that has any.
    pub fn visible_overloads(&self, name: &str) -> Vec<DeclarationId> {
        let mut all = Vec::new();
        let mut outwards = self.namespaces.outwards(self.context.namespace);
        outwards.any(|namespace| self.add_overloads(namespace, name, &mut all));
        all
    }

    /// Argument-dependent lookup: adds the free functions that are declared with the arguments' types.
    pub fn add_overloads_of_arguments(
        &self,
        name: &str,
        arguments: &[Argument<'s>],
        all: &mut Vec<DeclarationId>,
    ) {
        let known = all.len();
        for argument in arguments {
            let Argument::Checked(Expr { ty, .. }) = *argument else { continue };
            let ty = match self.types.get(ty) {
                Type::Pointer(target) | Type::Span(target) | Type::Ref(target) => target.ty,
                Type::List(element) | Type::Array(element, _) => element,
                _ => ty,
            };
            let Some(home) = self.types.home(ty) else { continue };
            self.namespaces.outwards(home).for_each(|it| _ = self.add_overloads(it, name, all));
        }
        let found = all.split_off(known);
        all.extend(found.into_iter().filter(|&it| self.functions[it].kind == Kind::Free));
    }

    /// A call with no object before it. Inside a method, another is called on `this`.
    fn call_unqualified(
        &mut self,
        candidates: &[DeclarationId],
        mut arguments: Vec<Argument<'s>>,
        site: Site<'s>,
    ) -> Expr {
        let owner = candidates.iter().find_map(|&it| match self.functions[it].kind {
            Kind::Method(owner) => Some(owner),
            _ => None,
        });
        let Some(object) = owner.and_then(|owner| self.this_object(owner, site.name.span)) else {
            return self.call_overloaded(candidates, Receiver::Absent, arguments, site);
        };
        arguments.insert(0, Argument::Checked(object));
        self.call_overloaded(candidates, Receiver::Object, arguments, site)
    }

    fn call_by_path(
        &mut self,
        path: Path<'s>,
        arguments: &[ast::Expr<'s>],
        span: Span,
    ) -> Option<Expr> {
        let (&Segment { name, arguments: written }, outer) = path.split_last()?;
        let owner = self.resolve_type_path(outer)?;
        self.probe_scope(owner, name);
        if let Symbol::Type(ty) = owner
            && let Some(function) = self.host_method(ty.ty, name.text)
        {
            return Some(self.host_call(&function, None, Call { name, arguments, span }));
        }
        let scope = self.as_scope(owner, outer.last()?.name)?;
        let site = Site { name, written, span };
        if scope == NamespaceId::ROOT && self.lookup_in(scope, name).is_none() {
            return Some(self.call_unless_hidden(None, site, arguments));
        }
        let found = self.member_of(scope, name)?;
        let mut candidates = Vec::new();
        Some(match self.add_overloads(scope, name.text, &mut candidates) {
            true => self.call_unqualified(&candidates, Argument::list(None, arguments), site),
            false => self.call_found(found, site, arguments),
        })
    }

    /// A call of a variable, a field or a type.
    fn call_found(&mut self, found: Found, site: Site<'s>, arguments: &[ast::Expr<'s>]) -> Expr {
        let Site { name, written, span } = site;
        match self.apply_arguments(found, Segment { name, arguments: written }) {
            None => return Expr::error(span),
            Some(Symbol::Type(ty)) => {
                return self.construct(self.types.erased(ty.ty), Call { name, arguments, span });
            }
            Some(_) => {}
        }
        let value = self.named_value(found, name, true);
        if !value.is_error() && !self.is_callable(value.ty) {
            let error = Diagnostic::error(name.span, format!("`{}` is not a function", name.text));
            return self.refuse(error.related(found.definition, "declared here"));
        }
        self.call_value(value, Argument::list(None, arguments), span)
    }

    /// `T()`, which is `T{}`, or `T(value)`, which is a cast.
    fn construct(&mut self, ty: TypeId, call: Call<'_, 's>) -> Expr {
        let ty = self.owned(ty);
        match call.arguments {
            [] if self.value_layout(ty, call.span).is_none() => Expr::error(call.span),
            [] => self.value_as(&ast::Expr { kind: ast::ExprKind::List(&[]), span: call.span }, ty),
            [value] if !self.types.has_fields(ty) && !self.types.has_handles(ty) => {
                let value = self.value_for(value, ty);
                self.cast(value, ty)
            }
            _ => self.refuse(type_as_value(call.name)),
        }
    }

    /// `object.name(...)` or `object->name(...)`
    fn call_member(
        &mut self,
        object: Expr,
        is_arrow: bool,
        site: Site<'s>,
        arguments: &[ast::Expr<'s>],
    ) -> Expr {
        let (object, name) =
            (self.owner_of_member(object, site.name, is_arrow, site.span), site.name);
        let call = Call { name, arguments, span: site.span };
        self.note_built_in_method(object.ty, name);
        let answer = self
            .viewed_method(object, call)
            .or_else(|object| self.call_host_method(object, name, arguments, site.span));
        let object = match answer {
            Ok(answer) => return answer,
            Err(object) if self.types.as_struct(object.ty).is_some_and(|it| it.is_hosts) => object,
            Err(object) => self.settle(object),
        };
        let Some(definition) = self.types.as_struct(object.ty) else {
            return self.built_in_method(object, call);
        };
        if let StructKind::Optional(held) = definition.kind {
            return self.optional_method(object, held, call);
        }
        let (is_field, variant) =
            (definition.field_index.contains_key(name.text), definition.variant());
        let mut methods = self.methods(object.ty, name.text);
        let object = match variant {
            _ if is_field => {
                let field = self.field(object, name, site.span);
                let field = self.settle(field);
                return self.call_value(field, Argument::list(None, arguments), site.span);
            }
            Some(variant) if methods.is_empty() => {
                methods = self.methods(variant, name.text);
                self.coerce(object, variant)
            }
            _ => object,
        };
        if methods.is_empty() {
            return self.refuse(self.unknown_method(object.ty, name));
        }
        self.call_overloaded(
            &methods,
            Receiver::Object,
            Argument::list(Some(object), arguments),
            site,
        )
    }

    /// The functions called `name` in the struct `ty`.
    pub fn methods(&self, ty: TypeId, name: &str) -> Vec<DeclarationId> {
        let mut all = Vec::new();
        let members = self.types.as_struct(ty).and_then(|it| it.members);
        if let Some(members) = members.filter(|&members| !self.is_private(members, name)) {
            self.add_overloads(members, name, &mut all);
        }
        all
    }

    /// `object.name(arguments)`, if the struct has such a method.
    pub fn call_method(
        &mut self,
        object: Expr,
        name: &'static str,
        arguments: Vec<Expr>,
    ) -> Result<Expr, Expr> {
        let (mut methods, span) = (Vec::new(), object.span);
        let members = self.types.as_struct(object.ty).and_then(|it| it.members);
        if !members.is_some_and(|members| self.add_overloads(members, name, &mut methods)) {
            return Err(object);
        }
        let arguments = std::iter::once(object).chain(arguments).map(Argument::Checked).collect();
        Ok(self.call_overloaded(&methods, Receiver::Object, arguments, Site::of(name, span)))
    }

    /// A call of a function of the program, with the values that it really takes.
    pub fn script_call(
        &mut self,
        id: FunctionId,
        arguments: Vec<Expr>,
        result: TypeId,
        span: Span,
    ) -> Expr {
        self.body.effects.callees.push(id);
        self.context.initializing.iter_mut().for_each(|global| global.makes_calls = true);
        Expr::new(ExprKind::Call(CallTarget::Script(id), arguments), result, span)
    }

    /// The arguments of `call` converted to `params`, if there are as many.
    pub fn arguments(&mut self, call: Call<'_, 's>, params: &[Qualified]) -> Option<Vec<Expr>> {
        if call.arguments.len() != params.len() {
            self.report(wrong_count(call, &count(params.len(), "argument")));
            return None;
        }
        let pairs = call.arguments.iter().zip(params);
        Some(pairs.map(|(argument, param)| self.value_as(argument, param.ty)).collect())
    }

    /// The `N` arguments of `call`, as they are, if there are as many and none has an error.
    pub fn exactly<const N: usize>(&mut self, call: Call<'_, 's>) -> Option<[Expr; N]> {
        let values = self.written::<N>(call)?.each_ref().map(|argument| self.value(argument));
        (!values.iter().any(Expr::is_error)).then_some(values)
    }

    /// The `N` arguments of `call`, unchecked, if there are as many.
    pub fn written<'c, const N: usize>(
        &mut self,
        call: Call<'c, 's>,
    ) -> Option<&'c [ast::Expr<'s>; N]> {
        call.arguments
            .try_into()
            .map_err(|_| self.report(wrong_count(call, &count(N, "argument"))))
            .ok()
    }
}

/// "1 argument", "2 arguments"
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn wrong_count(call: Call<'_, '_>, expected: &str) -> Diagnostic {
    let message = format!("`{}` takes {expected}, not {}", call.name.text, call.arguments.len());
    Diagnostic::error(call.span, message)
}
