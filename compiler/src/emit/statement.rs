//! Statements.

use super::Emitter;
use super::frame::RESULT_ADDRESS;
use super::place::Location;
use crate::bytecode::{Instr, Region};
use crate::check::tree::{Arm, Expr, LocalId, Loop, Stmt};
use crate::source::Span;

impl Emitter<'_> {
    pub fn statements(&mut self, statements: &[Stmt]) {
        self.in_scope(|this, outer| this.statements_in_scope(statements, outer));
    }

    /// `outer` is what [`Self::in_scope`] gave.
    pub fn statements_in_scope(&mut self, statements: &[Stmt], outer: usize) {
        for statement in statements {
            self.with_temporaries(|this| this.statement(statement));
            self.clear_spent_temporaries();
            if let Stmt::Declare(local, ..) = statement {
                self.follow_local(*local, outer);
            }
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Expr(expr) => self.effect(expr),
            Stmt::Declare(local, value, span) => {
                self.code.set_span(*span);
                self.declare(*local, value.as_ref());
            }
            Stmt::If { arms, otherwise } => {
                self.in_scope(|this, outer| this.if_statement(arms, otherwise, outer))
            }
            Stmt::Loop(plain) => self.loop_statement(plain),
            Stmt::Switch(switch) => self.switch(switch),
            Stmt::Break(span) | Stmt::Continue(span) => {
                let is_break = matches!(statement, Stmt::Break(_));
                let labels = if is_break { &self.break_labels } else { &self.continue_labels };
                self.code.set_span(*span);
                self.code.go_to(*labels.last().expect("the checker found an enclosing statement"));
            }
            Stmt::Try { body, handler } => self.try_statement(body, handler),
            Stmt::Initialize(offset, value) => {
                self.initialize(Location::Region(Region::Globals, *offset), value, true)
            }
            Stmt::Return(value, span) => self.return_statement(value.as_ref(), *span),
        }
    }

    /// Runs `inside` once `local` has `value`, with that in scope.
    pub fn with_local(&mut self, local: LocalId, value: &Expr, inside: impl FnOnce(&mut Self)) {
        self.in_scope(|this, outer| {
            this.with_temporaries(|this| this.declare(local, Some(value)));
            this.follow_local(local, outer);
            inside(this);
        });
    }

    fn declare(&mut self, local: LocalId, value: Option<&Expr>) {
        let ty = self.function.locals[local.index()].ty;
        match (self.local_location(local), value) {
            (Location::Registers(reg), Some(value)) => self.evaluate_into(value, reg),
            (Location::Registers(reg), None) => self.zero_registers(reg, self.types.classes(ty)),
            (location, Some(value)) => self.initialize(location, value, false),
            (location, None) => {
                let to = self.address(location);
                self.clear(to, ty);
            }
        }
    }

    fn if_statement(&mut self, arms: &[Arm], otherwise: &[Stmt], outer: usize) {
        let end = self.code.new_label();
        for (position, Arm { setup, condition, body }) in arms.iter().enumerate() {
            self.statements_in_scope(setup, outer);
            let direct = match body[..] {
                [Stmt::Break(_)] => self.break_labels.last(),
                [Stmt::Continue(_)] => self.continue_labels.last(),
                _ => None,
            };
            if let Some(&label) = direct {
                self.branch(condition, true, label);
                continue;
            }
            let next = self.code.new_label();
            self.branch(condition, false, next);
            self.statements(body);
            if position + 1 < arms.len() || !otherwise.is_empty() {
                self.code.go_to(end);
            }
            self.code.bind(next);
        }
        self.statements(otherwise);
        self.code.bind(end);
    }

    /// Entering the body takes no instruction: a table says which handler guards what.
    fn try_statement(&mut self, body: &[Stmt], handler: &[Stmt]) {
        let [caught, end] = [(); 2].map(|()| self.code.new_label());
        let outer = self.code.set_handler(Some(caught));
        self.statements(body);
        self.code.set_handler(outer);
        self.code.go_to(end);
        self.code.bind(caught);
        // Nothing may come before the handler takes the failure.
        let (catch, handler) = handler.split_at(1);
        self.statements(catch);
        self.follow_after_failure();
        self.statements(handler);
        self.code.bind(end);
    }

    /// The test stands at the bottom, so that an iteration takes one jump. A copy guards the entry.
    fn loop_statement(&mut self, plain: &Loop) {
        let [header, next_iteration, end] = [(); 3].map(|()| self.code.new_label());
        self.code.set_span(plain.span);
        if plain.tests_first {
            self.branch(&plain.condition, false, end);
        }
        self.code.bind(header);
        self.break_labels.push(end);
        self.continue_labels.push(next_iteration);
        self.statements(&plain.body);
        self.continue_labels.pop();
        self.break_labels.pop();

        self.code.bind(next_iteration);
        if let Some(step) = &plain.step {
            self.effect(step);
        }
        self.branch(&plain.condition, true, header);
        self.code.bind(end);
    }

    fn return_statement(&mut self, value: Option<&Expr>, span: Span) {
        let result = self.function.result;
        let src = value.map_or(self.frame.top(), |value| self.evaluate(value));
        self.code.set_span(span);
        let mut count = self.types.classes(result).len() as u8;
        if self.types.is_aggregate(result) {
            self.copy(RESULT_ADDRESS, src, result);
            count = 0;
        }
        self.push(Instr::Return { src, count });
    }
}
