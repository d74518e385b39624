//! The bodies of the kernel and its helpers.

use super::expression::{cast, narrowed};
use super::signature::{Function, Parameter, Returns};
use super::{Aim, Generator, Scalar};

impl Generator {
    pub fn kernel(&mut self) -> Function {
        let mut parameters = vec![Parameter::Span; self.pick(&[0, 1, 2, 2, 2, 3])];
        let knobs = ["n", "k", "d"].into_iter().filter(|_| !self.one_in(4));
        parameters.extend(knobs.map(Parameter::Knob));
        let others = self.random.usize(..if self.aim == Aim::Aliasing { 4 } else { 2 });
        parameters.extend((0..others).map(|_| self.parameter()));
        let function = Function { name: "kernel".to_owned(), parameters, ..Function::default() };
        self.define(function, |this, _| {
            this.local_number();
            (0..this.random.usize(..3)).for_each(|_| this.local());
            for _ in 0..this.pick(&[1, 1, 1, 2]) {
                // Inside `try` a check is a branch, which keeps a loop from most passes.
                match this.one_in(
                    if this.aims_at(&[Aim::NarrowLanes, Aim::OrderedSums, Aim::Nests]) {
                        16
                    } else {
                        4
                    },
                ) {
                    true => this.with_handler(Self::main_loop),
                    false => this.main_loop(),
                }
            }
            if this.one_in(3) {
                this.statements(2, 0);
            }
            let end = this.return_statement();
            this.line(end);
        })
    }

    fn main_loop(&mut self) {
        let body = |this: &mut Self| {
            match this.aim {
                Aim::Inlining => this.call_statement(),
                Aim::Switches => this.switch(1),
                _ => {}
            }
            this.statements(if this.aims_at(&[Aim::Inlining, Aim::Switches]) { 1 } else { 3 }, 1);
        };
        let statement = match self.aim {
            Aim::Nests => return self.nest(),
            Aim::NarrowLanes => Some(Self::narrow_statement as fn(&mut Self)),
            Aim::OrderedSums => Some(Self::ordered_sum as fn(&mut Self)),
            _ => None,
        };
        if let Some(statement) = statement {
            return self
                .simplest_loop(|this| (0..this.pick(&[1, 1, 1, 2])).for_each(|_| statement(this)));
        }
        if self.aim == Aim::Vectors {
            return match self.random.usize(..12) {
                0 => self.element_loop(|this| this.statements(1, 0)),
                1 => self.counted_loop(true, Self::lane_loop),
                _ => self.lane_loop(),
            };
        }
        match self.random.usize(..12) {
            0 => self.element_loop(body),
            1..=3 => self.counted_loop(true, |this| {
                this.counted_loop(true, body);
                if this.random.bool() {
                    this.statements(1, 0);
                }
            }),
            _ => self.counted_loop(false, body),
        }
    }

    pub fn helper(&mut self) {
        let name = self.new_name("f");
        let number = self.local_type();
        if self.one_in(4) {
            return self.recursive_helper(name, number);
        }
        let returns = self.weighted(&[
            (6, Returns::Number(number)),
            (2, Returns::Nothing),
            (3 * usize::from(self.has_records), Returns::Record),
        ]);
        let parameters = (0..self.pick(&[1, 1, 2, 2, 3, 7])).map(|_| self.parameter()).collect();
        let helper = self.define(Function { name, parameters, returns, work: 1 }, |this, _| {
            if this.one_in(3) {
                this.local();
            }
            if this.one_in(2) {
                this.leave();
            }
            if this.random.bool() {
                this.failure();
            }
            if !this.helpers.is_empty() && this.random.bool() {
                this.call_statement();
            }
            match this.random.usize(..4) {
                0 => this.counted_loop(true, |this| this.statements(2, 0)),
                1..=2 if returns != Returns::Nothing => {}
                _ => this.statements(2, 1),
            }
            let end = this.return_statement();
            this.line(end);
        });
        self.helpers.push(helper);
    }

    /// A helper that calls itself, directly or through another, with an accumulator.
    fn recursive_helper(&mut self, name: String, ty: Scalar) {
        let mut parameters = vec![Parameter::Depth, Parameter::Number(ty)];
        parameters.extend((0..self.random.usize(..3)).map(|_| self.parameter()));
        let function = Function { name, parameters, returns: Returns::Number(ty), work: 1 };
        let mut callee = function.name.clone();
        if self.one_in(5) {
            let name = self.new_name("through");
            let through = self.define(Function { name, ..function.clone() }, |this, names| {
                this.line(format!("return {callee}({});", names.join(", ")));
            });
            callee = through.name;
        }
        let branches = self.one_in(5);
        let mut helper = self.define(function, |this, names| {
            this.line(format!("if (depth <= 0) return {};", names[1]));
            match this.random.usize(..4) {
                0 => this.failure(),
                1..=2 => this.statements(1, 0),
                _ => {}
            }
            let mut call = |less: usize| {
                let mut arguments = names.to_vec();
                let term = this.value(ty, 0);
                arguments[0] = format!("depth - {less}");
                arguments[1] = this.combine(ty, &names[1], &term);
                if this.one_in(3) {
                    arguments[2..].clone_from_slice(&this.arguments(&this.current.clone())[2..]);
                }
                format!("{callee}({})", arguments.join(", "))
            };
            let (first, second) = (call(1), branches.then(|| call(2)));
            let (operator, term) = (this.operator(ty), this.value(ty, 0));
            let result = match (second, this.random.usize(..4)) {
                (Some(second), _) => narrowed(format!("{first} {operator} {second}"), ty),
                (None, 0) => narrowed(format!("{term} {operator} {first}"), ty),
                (None, 1) => narrowed(format!("{first} {operator} {term}"), ty),
                (None, _) => first,
            };
            this.line(format!("return {result};"));
        });
        helper.work *= if branches { 12 } else { 4 };
        self.helpers.push(helper);
    }

    /// The kernel prints its variables, and a helper's result depends on its last ones.
    pub fn return_statement(&mut self) -> String {
        match self.current.returns {
            Returns::Nothing if self.current.name == "kernel" => {
                format!("{{ {} return; }}", self.show("\"end\""))
            }
            Returns::Nothing => "return;".to_owned(),
            Returns::Record => format!("return {};", self.record_value()),
            Returns::Number(ty) => {
                let mut result = self.value(ty, 1);
                for own in self.scope.shown.clone().into_iter().rev().take(2) {
                    result = narrowed(format!("{result} + {}", cast(own, ty)), ty);
                }
                format!("return {result};")
            }
        }
    }
}
