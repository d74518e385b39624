//! Statements, and which of them can be reached.

pub mod copies;
pub mod fingerprint;
mod for_each;
pub mod globals;
mod locals;
mod slips;
mod switch;
mod variables;

use crate::bytecode::Failure;
use crate::check::names::Symbol;
use crate::check::tree::{self, Arm, CallTarget, Expr, ExprKind, Stmt};
use crate::check::types::{Parameter, Passing, TypeId};
use crate::check::{Checker, builtins, library};
use crate::diagnostic::Diagnostic;
use crate::service::Service;
use crate::source::Span;
use crate::syntax::ast::{self, StmtKind};

/// Control flow within the function being checked.
#[derive(Default)]
pub struct Flow {
    pub dead_end: Option<DeadEnd>,
    /// The enclosing loops and switches, innermost last.
    pub targets: Vec<JumpTarget>,
    /// Whether a statement calls `exit`, which a reader may take for an end.
    pub calls_exit: bool,
    /// Whether a `switch` counts as complete, though a cast could give it a value that it lacks.
    pub trusts_an_enum: bool,
}

/// Why the current point cannot be reached.
#[derive(Clone, Copy)]
pub struct DeadEnd {
    cause: Span,
    has_warned: bool,
}

#[derive(Clone, Copy, Default)]
pub struct JumpTarget {
    pub is_loop: bool,
    pub has_break: bool,
    pub has_continue: bool,
}

impl Flow {
    pub fn is_reachable(&self) -> bool {
        self.dead_end.is_none()
    }

    /// Control does not go on past `cause`.
    pub fn stop(&mut self, cause: Span) {
        self.dead_end.get_or_insert(DeadEnd { cause, has_warned: false });
    }

    /// The same, where code after it is a habit and not a mistake.
    pub fn stop_quietly(&mut self, cause: Span) {
        self.dead_end.get_or_insert(DeadEnd { cause, has_warned: true });
    }

    /// Control may also arrive by another path, if `other` is not a dead end.
    pub fn join(&mut self, other: Option<DeadEnd>) {
        self.dead_end = self.dead_end.filter(|_| other.is_some());
    }
}

impl<'s> Checker<'_, 's> {
    pub fn statement(&mut self, statement: &ast::Stmt<'s>, out: &mut Vec<Stmt>) {
        self.deeper(statement.span, |this| this.unnested_statement(statement, out));
    }

    fn unnested_statement(&mut self, statement: &ast::Stmt<'s>, out: &mut Vec<Stmt>) {
        let span = statement.span;
        self.body.last_statement = span;
        self.warn_if_unreachable(statement);
        match &statement.kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => {
                self.note_exit(expr);
                let value = self.value(expr);
                if !value.is_error() {
                    self.warn_if_comparison(expr);
                    self.warn_if_without_effect(expr, value.ty);
                    self.note_if_write_to_copy(&value);
                }
                match value.kind {
                    ExprKind::Fail(..) => self.body.flow.stop(span),
                    ExprKind::Call(CallTarget::Script(id), _)
                        if self.functions.never_returns(id) =>
                    {
                        self.body.flow.stop_quietly(span)
                    }
                    _ => {}
                }
                out.push(Stmt::Expr(value));
            }
            StmtKind::Declaration(declaration) => self.declaration(declaration, out),
            StmtKind::Unpack(binder, value) => {
                let value = self.value(value);
                self.bind_names(binder, value, out);
            }
            StmtKind::Block(block) => self.scoped(|this| {
                for inner in block.statements {
                    this.statement(inner, out);
                }
            }),
            StmtKind::If { arms, otherwise } => {
                out.push(self.if_statement(arms, otherwise.as_deref(), span))
            }
            StmtKind::Loop(plain) => self.scoped(|this| this.plain_loop(plain, span, out)),
            StmtKind::ForEach(each) => self.scoped(|this| this.for_each(each, span, out)),
            StmtKind::Switch(value, body) => {
                self.scoped(|this| this.switch(value, body, span, out))
            }
            StmtKind::Case(_) => self.report(
                Diagnostic::error(
                    span,
                    "a `case` or `default` label must stand directly in a `switch`",
                )
                .help("close any inner block, `if` or loop before it"),
            ),
            StmtKind::Throw(message) => {
                let message = Box::new(self.value_as(message, TypeId::STRING));
                out.push(Stmt::Expr(Expr::new(
                    ExprKind::Fail(Failure::Throw, message),
                    TypeId::VOID,
                    span,
                )));
                self.body.flow.stop(span);
            }
            StmtKind::Broken(parts) => self.broken_statement(parts, span),
            StmtKind::Try(attempt) => out.push(self.try_statement(attempt, span)),
            StmtKind::Break => out.push(self.jump(false, span)),
            StmtKind::Continue => out.push(self.jump(true, span)),
            StmtKind::Return(value) => out.push(self.return_statement(value.as_ref(), span)),
        }
    }

    /// Assumes whatever causes no further error: that it declares each name that is unknown, and that it returns.
    fn broken_statement(&mut self, parts: &[ast::Stmt<'s>], span: Span) {
        for part in parts {
            self.statement(part, &mut Vec::new());
            if let StmtKind::Expr(ast::Expr { kind: ast::ExprKind::Name(text), span }) = part.kind
                && let name = (ast::Name { text, span })
                && !self.is_known(name)
            {
                self.bind(name, Symbol::Number(0, TypeId::ERROR));
            }
        }
        self.forgo_deduced_result();
        self.body.flow.stop_quietly(span);
    }

    fn is_known(&mut self, name: ast::Name<'s>) -> bool {
        self.lookup(name).or_else(|| self.lookup_type(name)).is_some()
            || self.host.get(name.text).is_some()
            || builtins::lookup(name.text).is_some()
            || library::kind_of(name.text).is_some()
    }

    fn note_exit(&mut self, expr: &ast::Expr<'s>) {
        if let ast::ExprKind::Call(callee, _) = &expr.kind {
            self.body.flow.calls_exit |= matches!(callee.kind, ast::ExprKind::Name("exit"));
        }
    }

    fn warn_if_unreachable(&mut self, statement: &ast::Stmt<'s>) {
        // A `break` after a `return` is a habit, not a mistake.
        let is_harmless =
            matches!(statement.kind, StmtKind::Empty | StmtKind::Break | StmtKind::Case(_));
        if let Some(dead_end) = &mut self.body.flow.dead_end
            && !dead_end.has_warned
            && !is_harmless
        {
            dead_end.has_warned = true;
            let warning =
                Diagnostic::warning(statement.span, "unreachable code").label("this never runs");
            let warning = warning.related(dead_end.cause, "control does not get past this");
            if !self.diagnostics.damage.may_explain(&warning, self.sources) {
                self.diagnostics.report(warning);
            }
        }
    }

    /// The statement that an `if` or a loop governs, in a scope of its own.
    fn governed(&mut self, body: &ast::Stmt<'s>) -> Vec<Stmt> {
        let mut out = Vec::with_capacity(match &body.kind {
            StmtKind::Block(block) => block.statements.len(),
            _ => 1,
        });
        self.scoped(|this| this.statement(body, &mut out));
        out
    }

    fn if_statement(
        &mut self,
        arms: &[(ast::Condition<'s>, ast::Stmt<'s>)],
        otherwise: Option<&ast::Stmt<'s>>,
        span: Span,
    ) -> Stmt {
        let before = self.body.flow.dead_end;
        let mut some_arm_ends = false;
        let mut checked = Vec::with_capacity(arms.len());
        // What a condition declares is in scope to the end of the chain.
        let mut scopes = Vec::new();
        for (condition, body) in arms {
            self.warn_if_empty(body);
            let mut setup = Vec::new();
            if let Some(declaration) = condition.setup {
                scopes.push(self.open_scope());
                self.statement(declaration, &mut setup);
            }
            checked.push(Arm {
                setup,
                condition: self.condition(&condition.test),
                body: self.governed(body),
            });
            some_arm_ends |= self.body.flow.is_reachable();
            self.body.flow.dead_end = before;
        }
        let otherwise = otherwise.map(|body| self.governed(body)).unwrap_or_default();
        scopes.into_iter().rev().for_each(|scope| self.close_scope(scope));
        some_arm_ends |= self.body.flow.is_reachable();
        self.body.flow.dead_end = before;
        if !some_arm_ends {
            self.body.flow.stop(span);
        }
        Stmt::If { arms: checked, otherwise }
    }

    /// Checks the body of a loop. Returns it, and whether a `break` leaves it.
    pub fn loop_body(&mut self, body: &ast::Stmt<'s>) -> (Vec<Stmt>, bool) {
        self.body.flow.targets.push(JumpTarget { is_loop: true, ..JumpTarget::default() });
        let body = self.governed(body);
        let target = self.body.flow.targets.pop().unwrap_or_default();
        if target.has_continue {
            self.body.flow.dead_end = None;
        }
        (body, target.has_break)
    }

    fn plain_loop(&mut self, plain: &ast::Loop<'s>, span: Span, out: &mut Vec<Stmt>) {
        if let Some(start) = &plain.start {
            self.statement(start, out);
        }
        let start_of_loop = self.body.copies.start_loop();
        let condition = match &plain.condition {
            Some(condition) => self.condition(condition),
            None => Expr::constant(1, TypeId::BOOL, span),
        };
        let step = plain.step.as_ref().map(|step| self.value(step));
        let before = self.body.flow.dead_end;
        let (body, has_break) = self.loop_body(&plain.body);
        self.body.copies.end_loop(start_of_loop);

        let is_tested = plain.tests_first || self.body.flow.is_reachable();
        self.body.flow.dead_end = before;
        if !has_break && (condition.bits() == Some(1) || !is_tested) {
            self.body.flow.stop(span);
        }
        let tests_first = plain.tests_first;
        out.push(Stmt::Loop(Box::new(tree::Loop { condition, step, body, tests_first, span })));
    }

    fn try_statement(&mut self, attempt: &ast::Try<'s>, span: Span) -> Stmt {
        let before = self.body.flow.dead_end;
        let body = self.governed(&attempt.body);
        let after_body = std::mem::replace(&mut self.body.flow.dead_end, before);
        let mut handler = Vec::new();
        self.scoped(|this| {
            let message = this.service(Service::Catch, Vec::new(), TypeId::STRING, span);
            let local = this.new_local(TypeId::STRING);
            this.declare_local(local, Some(message), span, &mut handler);
            if let Some(caught) = &attempt.caught {
                let base = this.base_type(&caught.base);
                let ty = this.closed_type(base, &ast::Shape { reference: None, ..caught.shape });
                if ty.ty != TypeId::STRING && ty.ty != TypeId::ERROR {
                    let error =
                        Diagnostic::error(caught.span, "what is caught is always a `string`");
                    this.report(error.help("write `catch (string e)`"));
                }
                if let Some(name) = caught.name {
                    this.bind_local(local, name, Parameter { ty, passing: Passing::Value });
                }
            }
            this.statement(&attempt.handler, &mut handler);
        });
        self.body.flow.join(after_body);
        Stmt::Try { body, handler }
    }

    fn jump(&mut self, is_continue: bool, span: Span) -> Stmt {
        let flow = &mut self.body.flow;
        let is_reachable = flow.is_reachable();
        match flow.targets.iter_mut().rfind(|target| target.is_loop || !is_continue) {
            Some(target) => {
                target.has_continue |= is_reachable && is_continue;
                target.has_break |= is_reachable && !is_continue;
                flow.stop(span);
            }
            None if is_continue => {
                self.report(Diagnostic::error(span, "`continue` outside a loop"))
            }
            None => self.report(Diagnostic::error(span, "`break` outside a loop or `switch`")),
        }
        if is_continue { Stmt::Continue(span) } else { Stmt::Break(span) }
    }
}
