//! Statements, and which of them can be reached.

use super::Checker;
use super::scope::{Home, Symbol, Variable};
use super::tree::{self, Expr, ExprKind, Stmt};
use super::types::{Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, BaseKind, InfixOp, StmtKind};

/// Control flow within the function being checked.
#[derive(Default)]
pub struct Flow {
    pub dead_end: Option<DeadEnd>,
    /// The enclosing loops and switches, innermost last.
    pub targets: Vec<JumpTarget>,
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

    /// Control may also arrive by another path, if `other` is not a dead end.
    pub fn join(&mut self, other: Option<DeadEnd>) {
        self.dead_end = self.dead_end.filter(|_| other.is_some());
    }
}

impl<'s> Checker<'_, 's> {
    pub fn statement(&mut self, statement: &ast::Stmt<'s>, out: &mut Vec<Stmt>) {
        let span = statement.span;
        self.warn_if_unreachable(statement);
        match &statement.kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => {
                let value = self.value(expr);
                if let ExprKind::Fail(_) = value.kind {
                    self.body.flow.stop(span);
                }
                out.push(Stmt::Expr(value));
            }
            StmtKind::Declaration(declaration) => self.declaration(declaration, out),
            StmtKind::Block(block) => self.scoped(|this| {
                for inner in &block.statements {
                    this.statement(inner, out);
                }
            }),
            StmtKind::If { arms, otherwise } => {
                out.push(self.if_statement(arms, otherwise.as_deref(), span))
            }
            StmtKind::Loop(plain) => self.scoped(|this| this.plain_loop(plain, span, out)),
            StmtKind::ForEach(each) => self.scoped(|this| this.for_each(each, span, out)),
            StmtKind::Switch(value, body) => out.push(self.switch(value, body, span)),
            StmtKind::Case(_) => self.report(
                Diagnostic::error(
                    span,
                    "a `case` or `default` label must stand directly in a `switch`",
                )
                .help("close any inner block, `if` or loop before it"),
            ),
            StmtKind::Break => out.push(self.jump(false, span)),
            StmtKind::Continue => out.push(self.jump(true, span)),
            StmtKind::Return(value) => out.push(self.return_statement(value.as_ref(), span)),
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
            self.diagnostics
                .report(warning.related(dead_end.cause, "control does not get past this"));
        }
    }

    /// The statement that an `if` or a loop governs, in a scope of its own.
    fn governed(&mut self, body: &ast::Stmt<'s>) -> Vec<Stmt> {
        let mut out = Vec::new();
        self.scoped(|this| this.statement(body, &mut out));
        out
    }

    fn if_statement(
        &mut self,
        arms: &[(ast::Expr<'s>, ast::Stmt<'s>)],
        otherwise: Option<&ast::Stmt<'s>>,
        span: Span,
    ) -> Stmt {
        let before = self.body.flow.dead_end;
        let mut some_arm_ends = false;
        let mut checked = Vec::with_capacity(arms.len());
        for (condition, body) in arms {
            checked.push((self.condition(condition), self.governed(body)));
            some_arm_ends |= self.body.flow.is_reachable();
            self.body.flow.dead_end = before;
        }
        let otherwise = otherwise.map(|body| self.governed(body)).unwrap_or_default();
        some_arm_ends |= self.body.flow.is_reachable();
        self.body.flow.dead_end = before;
        if !some_arm_ends {
            self.body.flow.stop(span);
        }
        Stmt::If { arms: checked, otherwise }
    }

    /// Checks the body of a loop. Returns it, and whether a `break` leaves it.
    fn loop_body(&mut self, body: &ast::Stmt<'s>) -> (Vec<Stmt>, bool) {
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
        let condition = match &plain.condition {
            Some(condition) => self.condition(condition),
            None => Expr::constant(1, TypeId::BOOL, span),
        };
        let step = plain.step.as_ref().map(|step| self.value(step));
        let before = self.body.flow.dead_end;
        let (body, has_break) = self.loop_body(&plain.body);

        let is_tested = plain.tests_first || self.body.flow.is_reachable();
        self.body.flow.dead_end = before;
        if !has_break && (condition.bits() == Some(1) || !is_tested) {
            self.body.flow.stop(span);
        }
        let tests_first = plain.tests_first;
        out.push(Stmt::Loop(Box::new(tree::Loop { condition, step, body, tests_first, span })));
    }

    /// `{ span<T> all = items; for (int i = 0; i < len(all); i++) { T name = all[i]; body } }`
    fn for_each(&mut self, each: &ast::ForEach<'s>, span: Span, out: &mut Vec<Stmt>) {
        let items = self.value(&each.items);
        let mut items = self.decay(items);
        if self.types.span_element(items.ty).is_none() && !items.is_error() {
            let message = format!("cannot loop over {}", self.quote(items.ty));
            items = self.refuse(Diagnostic::error(items.span, message));
        }
        let (all, position) = (self.new_local(items.ty), self.new_local(TypeId::INT));
        self.declare_local(all, Some(items), span, out);
        self.declare_local(position, None, span, out);
        let read = |this: &Self, local| Expr::read(this.local_place(local, span));

        let length = Expr::new(ExprKind::Length(Box::new(read(self, all))), TypeId::INT, span);
        let condition = self.infix(InfixOp::Lt, read(self, position), length);
        let one = Expr::constant(1, TypeId::INT, span);
        let step = Some(self.update(read(self, position), InfixOp::Add, one, false, span));
        let element = self.index(read(self, all), read(self, position), each.name.span);
        let mut body = Vec::new();
        self.loop_variable(each, element, &mut body);

        let before = self.body.flow.dead_end;
        body.extend(self.loop_body(&each.body).0);
        self.body.flow.dead_end = before;
        out.push(Stmt::Loop(Box::new(tree::Loop {
            condition,
            step,
            body,
            tests_first: true,
            span,
        })));
    }

    fn loop_variable(&mut self, each: &ast::ForEach<'s>, element: Expr, out: &mut Vec<Stmt>) {
        let span = each.name.span;
        let is_auto = matches!(each.base.kind, BaseKind::Auto);
        let element = if is_auto && !each.by_reference { self.decay(element) } else { element };
        let mut ty = match &element.kind {
            _ if !is_auto => self.base_type(&each.base),
            ExprKind::Read(place) if each.by_reference => {
                Qualified { ty: place.ty, is_const: place.is_const || each.base.is_const }
            }
            _ => Qualified { ty: element.ty, is_const: each.base.is_const },
        };
        let value = if each.by_reference {
            let (address, pointer) = (self.address_of(element, span), self.pointer_to(ty, span));
            self.coerce(address, pointer)
        } else {
            self.coerce(element, ty.ty)
        };
        if self.types.get(value.ty) == Type::Error {
            ty = Qualified::ERROR;
        }
        let local = self.new_local(value.ty);
        self.declare_local(local, Some(value), span, out);
        let home = if each.by_reference { Home::Through(local) } else { Home::Local(local) };
        self.bind(each.name, Symbol::Variable(Variable { home, ty, known: None }));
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

    fn return_statement(&mut self, value: Option<&ast::Expr<'s>>, span: Span) -> Stmt {
        let result = self.body.result;
        let value = match value {
            Some(value) if result == TypeId::VOID => {
                let value = self.value(value);
                if value.ty != TypeId::VOID && !value.is_error() {
                    self.report(Diagnostic::error(
                        value.span,
                        "a `void` function cannot return a value",
                    ));
                }
                Some(value)
            }
            Some(value) => Some(self.value_as(value, result)),
            None if result == TypeId::VOID || result == TypeId::ERROR => None,
            None => {
                let message = format!("this function must return {}", self.quote(result));
                Some(self.refuse(Diagnostic::error(span, message)))
            }
        };
        if let Some(value) = &value {
            self.note_return(value);
        }
        self.body.flow.stop(span);
        Stmt::Return(value, span)
    }
}
