//! The body of a function: its parameters, its locals and its `return`s.

use std::ops::RangeInclusive;

use super::{Declaration, InstanceId, Kind};
use crate::bytecode::{Failure, Inlining};
use crate::check::expressions::convert::integer_range;
use crate::check::generics::is_auto;
use crate::check::names::{Home, Symbol, Variable};
use crate::check::safety::escape::Escapes;
use crate::check::safety::growth::Effects;
use crate::check::statements::Flow;
use crate::check::statements::copies::{Copies, CopyKind};
use crate::check::tree::{self, Expr, ExprKind, Local, LocalId, Stmt};
use crate::check::types::{Parameter, Qualified, Signature, Type, TypeId};
use crate::check::{Checker, library};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, Name};

/// The state of the function being checked.
pub struct Body {
    pub name: String,
    /// Missing unless it is a function that someone wrote.
    pub instance: Option<InstanceId>,
    pub result: Parameter,
    pub locals: Vec<Local>,
    /// The locals whose scopes are open, innermost last.
    pub open_locals: Vec<LocalId>,
    /// The statement whose check began last.
    pub last_statement: Span,
    /// The last call of a method of text, a span, a list or a map.
    pub last_built_in_method: Span,
    pub flow: Flow,
    pub escapes: Escapes,
    pub copies: Copies,
    pub effects: Effects,
    /// Whether it has a borrow, a list, a map or a `Ref` anywhere.
    pub has_references: bool,
    /// Whether it grows only lists of its own, which nothing borrows.
    pub grows_only_own_lists: bool,
    /// If the result is an `int`, the values that each `return` so far can give.
    returned: Vec<RangeInclusive<i128>>,
}

/// Room for most functions, so that their tables need not grow.
const USUAL_LOCALS: usize = 7;

const INITIALIZER: &str = "<globals>";

impl Body {
    pub fn new(name: String, result: Parameter) -> Self {
        Body {
            name,
            instance: None,
            result,
            locals: Vec::new(),
            open_locals: Vec::new(),
            last_statement: Span::default(),
            last_built_in_method: Span::default(),
            flow: Flow::default(),
            escapes: Escapes::default(),
            copies: Copies::default(),
            effects: Effects::default(),
            has_references: false,
            grows_only_own_lists: false,
            returned: Vec::new(),
        }
    }

    /// That of the function which gives the globals their first values.
    pub fn of_initializer() -> Self {
        Body::new(INITIALIZER.to_owned(), Parameter::by_value(TypeId::VOID))
    }

    pub fn is_initializer(&self) -> bool {
        self.name == INITIALIZER
    }

    fn returns_truth_as_int(&self) -> bool {
        self.returned.iter().all(|range| *range.start() >= 0 && *range.end() <= 1)
            && self.returned.iter().any(|range| range.contains(&1))
    }
}

impl<'s> Checker<'_, 's> {
    /// Runs `inside` with `body` as the current one.
    pub fn with_body<T>(&mut self, body: Body, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.body, body);
        let result = inside(self);
        self.body = outer;
        result
    }

    /// Checks the body of `instance`, unless that has begun already.
    pub fn check_body(&mut self, instance: InstanceId) {
        if std::mem::replace(&mut self.functions[instance].has_started, true) {
            return;
        }
        let (id, signature) = (self.function_id(instance), self.signature(instance));
        let Declaration { syntax, kind, is_template, namespace, .. } =
            self.functions[self.functions[instance].declaration];
        let Some(block) = &syntax.body else { return };
        let is_library = self.namespaces[namespace].is_library;
        let body = Body {
            instance: Some(instance),
            grows_only_own_lists: is_library
                && kind == Kind::Free
                && library::grows_only_own_lists(syntax.name.text),
            ..Body::new(self.functions[instance].name.clone(), signature.result)
        };
        let check = |this: &mut Self| {
            // One more, for the variable of a `for` or a final `return`.
            let mut statements = Vec::with_capacity(block.statements.len() + 1);
            this.context.blocks.names.reserve(USUAL_LOCALS);
            this.body.locals.reserve(USUAL_LOCALS);
            this.body.open_locals.reserve(USUAL_LOCALS);
            let param_count = this.scoped(|this| {
                this.bind_parameters(syntax, kind, &signature);
                let param_count = this.body.locals.len();
                block.statements.iter().for_each(|each| this.statement(each, &mut statements));
                param_count
            });
            this.check_end(instance, block.end, &mut statements);
            this.functions[instance].returns_truth_as_int = this.body.returns_truth_as_int();
            let is_for_host = kind == Kind::Free && !is_template && !is_library;
            let signature = Signature { result: this.body.result, ..signature.clone() };
            let function = tree::Function {
                end: block.end,
                is_library,
                changes_its_object: is_library
                    && kind == Kind::Free
                    && library::changes_its_object(syntax.name.text),
                inlining: if matches!(kind, Kind::Lambda(_)) {
                    Inlining::Eager
                } else {
                    Inlining::Usual
                },
                for_host: is_for_host.then(|| this.export(&signature)).flatten(),
                ..this.take_function(syntax.name.span, param_count, statements)
            };
            this.finish_function(id, function);
        };
        self.at_instance(instance, |this| this.with_body(body, check));
        if !is_template {
            let first = signature.params.len() - syntax.defaults.len();
            (first..signature.params.len()).for_each(|at| _ = self.default_of(instance, at));
        }
    }

    /// The current body as a function that stack traces leave out.
    pub fn take_function(
        &mut self,
        span: Span,
        param_count: usize,
        body: Vec<Stmt>,
    ) -> tree::Function {
        self.check_escapes();
        tree::Function {
            name: std::mem::take(&mut self.body.name),
            span,
            end: span,
            param_count,
            result: self.carrier(self.body.result),
            locals: std::mem::take(&mut self.body.locals),
            body,
            is_library: true,
            changes_its_object: false,
            inlining: Inlining::Usual,
            for_host: None,
        }
    }

    fn bind_parameters(&mut self, syntax: &ast::Function<'s>, kind: Kind, signature: &Signature) {
        let mut params = signature.params.iter().copied();
        match kind {
            Kind::Method(_) if let Some(object) = params.next() => {
                let pointer = self.carrier(object);
                let local = self.new_local(pointer);
                self.bind_this(local, syntax.name.span);
            }
            Kind::Lambda(closure) => self.bind_captures(closure),
            Kind::Free | Kind::Method(_) => {}
        }
        for (written, param) in syntax.params.iter().zip(params) {
            if let Type::BorrowingLambda(closure) = self.types.get(param.ty.ty) {
                let parts = self.locals_for_parts(closure);
                written
                    .name
                    .into_iter()
                    .for_each(|name| self.bind(name, Symbol::BorrowingLambda(param.ty.ty, parts)));
                continue;
            }
            let ty = self.carrier(param);
            let local = self.new_local(ty);
            let Some(name) = written.name else { continue };
            if self.types.as_struct(ty).is_some() {
                self.body.copies.add(local, name, CopyKind::Parameter);
            }
            let variable = self.name_local(local, name, param);
            // As in C++, a parameter hides a capture.
            match kind {
                Kind::Lambda(closure) if self.is_captured(closure, name.text) => {
                    self.level().names.rebind(name.text, Symbol::Variable(variable))
                }
                _ => self.bind(name, Symbol::Variable(variable)),
            }
        }
    }

    /// Makes `this` the pointer in `local`.
    pub fn bind_this(&mut self, local: LocalId, span: Span) {
        let own = &mut self.body.locals[local.index()];
        (own.name, own.is_reference) = (Some(tree::LocalName::This(span)), true);
        let ty = Qualified { ty: own.ty, is_const: true };
        self.bind(
            Name { text: "this", span },
            Symbol::Variable(Variable { home: Home::Local(local), ty, known: None }),
        );
    }

    /// Deals with control that reaches the closing brace, at `end`.
    fn check_end(&mut self, instance: InstanceId, end: Span, statements: &mut Vec<Stmt>) {
        let syntax = self.syntax_of(instance);
        if self.functions[instance].awaits_result {
            self.decide_result(instance, Parameter::by_value(TypeId::VOID));
        }
        let (name, result) = (syntax.name.text, self.body.result.ty.ty);
        let may_end = self.is_main(syntax) || result == TypeId::VOID || result == TypeId::ERROR;
        let flow = &self.body.flow;
        let failure = if syntax.never_returns {
            if flow.is_reachable() && !flow.calls_exit {
                let error = Diagnostic::error(
                    end,
                    format!("`{name}` is `[[noreturn]]`, but can reach its end"),
                );
                self.report(error.help("end it with `throw`"));
            }
            format!("`{name}` is `[[noreturn]]`, but has reached its end")
        } else if may_end {
            return;
        } else if flow.is_reachable() {
            let message = format!("`{name}` can reach its end without a `return`");
            let promise = format!("it must return {}", self.quote(result));
            let after_exit = "a call of `exit` does not count as an end: add a `return` after it";
            return self.report(
                Diagnostic::error(end, message)
                    .label("a path ends here")
                    .related(syntax.result.span, promise)
                    .maybe_help(flow.calls_exit.then(|| after_exit.to_owned())),
            );
        } else if flow.trusts_an_enum {
            "a `switch` was given a value that is not one of its enum's".to_owned()
        } else {
            return;
        };
        let message = Box::new(self.text(failure.as_bytes(), end));
        statements.push(Stmt::Expr(Expr::new(
            ExprKind::Fail(Failure::Throw, message),
            TypeId::VOID,
            end,
        )));
    }

    /// Lets the current function's result, if that is `auto` and still open, fit everywhere.
    pub fn forgo_deduced_result(&mut self) {
        if let Some(instance) = self.body.instance.filter(|&it| self.functions[it].awaits_result) {
            self.decide_result(instance, Parameter::by_value(TypeId::ERROR));
        }
    }

    fn decide_result(&mut self, instance: InstanceId, result: Parameter) {
        let own = &mut self.functions[instance];
        own.signature.iter_mut().for_each(|signature| signature.result = result);
        (own.awaits_result, self.body.result) = (false, result);
    }

    /// The result of `instance`, for a call at `site`. If it is `auto`, that takes a look at the body.
    pub fn result_of(&mut self, instance: InstanceId, site: Span) -> Parameter {
        if self.functions[instance].awaits_result {
            self.deeper(site, |this| this.check_body(instance));
        }
        if self.functions[instance].awaits_result {
            let error = Diagnostic::error(
                site,
                "this is called before a `return` has said what its result is",
            );
            self.report(
                error.help(
                    "write the result's type; for a lambda, as in `[](int n) -> int { ... }`",
                ),
            );
        }
        self.signature(instance).result
    }

    pub fn return_statement(&mut self, value: Option<&ast::Expr<'s>>, span: Span) -> Stmt {
        let (result, syntax) = (self.body.result, self.body.instance.map(|it| self.syntax_of(it)));
        if syntax.is_some_and(|it| it.never_returns) {
            self.report(Diagnostic::error(span, "a `[[noreturn]]` function cannot return"));
        }
        let value = match (value, self.body.instance.zip(syntax)) {
            (_, Some((instance, syntax))) if is_auto(&syntax.result) => {
                self.deduced_return(instance, value, span)
            }
            (Some(value), _) if result.ty.ty == TypeId::VOID => {
                let value = self.value(value);
                if value.ty != TypeId::VOID && !value.is_error() {
                    self.report(Diagnostic::error(
                        value.span,
                        "a `void` function cannot return a value",
                    ));
                }
                Some(value)
            }
            (Some(value), _) if result == Parameter::by_value(TypeId::INT) => {
                Some(self.returned_int(value))
            }
            (Some(value), _) => Some(self.pass(super::Argument::Written(*value), result)),
            (None, _) if result.ty.ty == TypeId::VOID || result.ty.ty == TypeId::ERROR => None,
            (None, _) => {
                let message = format!("this function must return {}", self.quote(result.ty.ty));
                Some(self.refuse(Diagnostic::error(span, message)))
            }
        };
        if let Some(value) = &value {
            self.note_return(value);
        }
        self.body.flow.stop(span);
        Stmt::Return(value, span)
    }

    /// Notes the range of `value` first, as a converted comparison looks like any other `int`.
    fn returned_int(&mut self, value: &ast::Expr<'s>) -> Expr {
        let value = match value.kind {
            ast::ExprKind::List(_) => self.value_as(value, TypeId::INT),
            _ => self.value(value),
        };
        self.body.returned.push(integer_range(&value));
        self.coerce(value, TypeId::INT)
    }

    /// The first `return` decides a result that is `auto`, and the others must agree.
    fn deduced_return(
        &mut self,
        instance: InstanceId,
        value: Option<&ast::Expr<'s>>,
        span: Span,
    ) -> Option<Expr> {
        let written = &self.syntax_of(instance).result;
        let value = value.map(|value| self.value(value));
        let value = value
            .map(|value| if written.shape.reference.is_some() { value } else { self.decay(value) });
        let ty = self.as_variable_type(value.as_ref().map_or(TypeId::VOID, |value| value.ty));
        if self.functions[instance].awaits_result {
            let is_const =
                written.base.is_const || value.as_ref().is_some_and(Expr::is_const_place);
            let result =
                self.checked_result(Qualified { ty, is_const }, written.shape.reference, span);
            self.decide_result(instance, result);
        }
        let result = self.body.result;
        if result.ty.ty != ty && ![ty, result.ty.ty].contains(&TypeId::ERROR) {
            let message = format!(
                "this returns {}, and an earlier `return` gave {}",
                self.quote(ty),
                self.quote(result.ty.ty)
            );
            let help = "write the result's type; for a lambda, as in `[](int n) -> double { ... }`";
            return Some(self.refuse(Diagnostic::error(span, message).help(help)));
        }
        self.body.returned.extend(value.as_ref().filter(|_| ty == TypeId::INT).map(integer_range));
        value.map(|value| {
            if ty == TypeId::VOID {
                value
            } else {
                self.pass(super::Argument::Checked(value), result)
            }
        })
    }
}
