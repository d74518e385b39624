//! Statements.

use super::expression::cast;
use super::loops::FEW_TURNS;
use super::signature::Returns;
use super::{Aim, Generator, Scalar, WORK_LIMIT};

impl Generator {
    /// Forgets what `body` declares. It writes no braces.
    pub fn block(&mut self, body: impl FnOnce(&mut Self)) {
        let outer = self.scope.clone();
        body(self);
        self.scope = outer;
    }

    /// Between one and `most` statements, with others at most `depth` deep inside them.
    pub fn statements(&mut self, most: usize, depth: usize) {
        for _ in 0..self.random.usize(1..=most) {
            self.statement(depth);
        }
    }

    pub fn statement(&mut self, depth: usize) {
        self.steering.start_statement(&mut self.random);
        self.current.work += self.scope.repeats();
        let aim = self.aim;
        let favoured = |favourite, weight| if aim == favourite { weight } else { 1 };
        let nests = usize::from(depth > 0);
        let loops = nests * usize::from(self.scope.repeats() * FEW_TURNS < WORK_LIMIT / 2);
        let form = self.weighted::<fn(&mut Self, usize)>(&[
            (14, |this, _| this.assignment()),
            (1, |this, _| this.local()),
            (2, |this, _| this.leave()),
            (2, |this, _| this.dormant_failure()),
            (2, |this, _| this.failure()),
            (favoured(Aim::Aliasing, 6), |this, _| this.store_between_loads()),
            (favoured(Aim::Aliasing, 3), |this, _| this.carried_value()),
            (favoured(Aim::BoundsChecks, 3), |this, _| this.guarded_access()),
            (favoured(Aim::BoundsChecks, 3) - 1, |this, _| this.element_of_a_slice()),
            (favoured(Aim::ConditionalMoves, 10), |this, _| this.small_if()),
            (favoured(Aim::Inlining, 10), |this, _| this.call_statement()),
            (4 * usize::from(self.has_records), |this, _| this.record_copy()),
            (4 * usize::from(self.has_list), |this, _| this.list_change()),
            (2 * nests, Self::if_statement),
            (nests, Self::try_statement),
            (nests, Self::switch),
            (loops * favoured(Aim::BoundsChecks, 4), |this, depth| {
                this.counted_loop(true, |this| this.statements(2, depth));
            }),
        ]);
        form(self, depth.saturating_sub(1));
    }

    pub fn assignment(&mut self) {
        let (place, ty) = self.place(true);
        let statement = match self.random.usize(..10) {
            0 => format!("{place}{};", self.pick(&["++", "--"])),
            1..=5 => format!("{place} {}= {};", self.operator(ty), self.value(ty, 1)),
            _ => format!("{place} = {};", self.value(ty, 2)),
        };
        self.line(statement);
    }

    /// Adds `value` to some variable, where it will be seen.
    pub fn keep(&mut self, value: (String, Scalar)) -> String {
        let (total, ty) = self.variable();
        format!("{total} += {};", cast(value, ty))
    }

    pub fn leave(&mut self) {
        let in_loop = 3 * usize::from(!self.scope.counters.is_empty());
        let exit = self.weighted(&[(in_loop, "break;"), (in_loop, "continue;"), (2, "return")]);
        let is_common = exit == "continue;" || in_loop == 0;
        let condition = if is_common { self.condition() } else { self.rare_condition() };
        let exit = if exit == "return" { self.return_statement() } else { exit.to_owned() };
        self.line(format!("if ({condition}) {exit}"));
    }

    fn small_if(&mut self) {
        let (place, ty) = if self.one_in(3) { self.place(true) } else { self.variable() };
        let (condition, a, b) = (self.condition(), self.value(ty, 0), self.value(ty, 1));
        let (second, second_type) = self.variable();
        let statement = match self.random.usize(..5) {
            0 => format!("if ({a} {} {place}) {place} = {a};", self.comparison()),
            1 => format!("if ({condition}) {place} = {a}; else {place} = {b};"),
            2 => format!("if ({condition}) {place} += {a};"),
            3 => format!(
                "if ({condition}) {{ {place} = {a}; {second} = {}; }}",
                cast((b, ty), second_type)
            ),
            _ => format!("if ({condition}) {place} = {b};"),
        };
        self.line(statement);
    }

    pub fn call_statement(&mut self) {
        let statement = match self.helper_call(|_| true) {
            None => return self.assignment(),
            Some((call, Returns::Nothing)) => format!("{call};"),
            Some((call, Returns::Number(ty))) => self.keep((call, ty)),
            Some((call, Returns::Record)) => format!("{} = {call};", self.record()),
        };
        self.line(statement);
    }

    fn if_statement(&mut self, depth: usize) {
        let condition = self.condition();
        self.line(format!("if ({condition}) {{"));
        self.block(|this| this.statements(2, depth));
        if self.random.bool() {
            self.line("} else {");
            self.block(|this| this.statements(1, depth));
        }
        self.line("}");
    }

    fn try_statement(&mut self, depth: usize) {
        self.with_handler(|this| this.statements(2, depth));
    }

    /// Puts what `body` writes in a `try`, whose handler shows the variables as they then are.
    pub fn with_handler(&mut self, body: impl FnOnce(&mut Self)) {
        self.line("try {");
        self.block(body);
        self.line("} catch (string e) {");
        let show = self.show("\"handled\", e");
        self.line(show);
        if !self.scope.counters.is_empty() && self.random.bool() {
            self.line("break;");
        }
        self.line("}");
    }
}
