//! Statements.

use super::types::{Scalar, Type};
use super::{Generator, Variable, WORK_LIMIT};

pub const RECURSION_DEPTH: u64 = 4;

impl Generator {
    pub fn local(&mut self) {
        let has_writable =
            self.variables.iter().any(|it| it.is_writable && matches!(it.ty, Type::Scalar(_)));
        if !has_writable {
            // Expressions may assign, so there must be a number to assign to.
            let name = self.new_name("v");
            self.line(format!("int {name} = 1;"));
            return self.add_variable(name, Type::Scalar(Scalar::INT), true);
        }
        let name = self.new_name("v");
        let (ty, value) = match self.random.usize(..8) {
            0 => {
                let (place, scalar) = self.scalar_place(true);
                (Type::Pointer(Box::new(Type::Scalar(scalar))), format!("&{place}"))
            }
            choice => {
                let ty = self.stored_type(if choice < 3 { 2 } else { 0 });
                (ty.clone(), self.initializer(&ty, false))
            }
        };
        match matches!(ty, Type::Pointer(_))
            || self.is_owning(&ty)
            || self.is_c()
            || !self.one_in(6)
        {
            true => self.line(format!("{} = {value};", self.declaration(&ty, &name))),
            false => self.line(format!("{};", self.declaration(&ty, &name))),
        }
        self.add_variable(name, ty, true);
    }

    pub fn statements(&mut self, depth: usize) {
        for _ in 0..self.random.usize(1..3 + depth) {
            self.statement(depth);
        }
    }

    /// Statements in a scope of their own, without the braces.
    pub fn scope(&mut self, depth: usize) {
        let outer = self.variables.len();
        self.statements(depth);
        self.variables.truncate(outer);
    }

    fn statement(&mut self, depth: usize) {
        self.steering.start_statement(&mut self.random);
        self.current.work += self.repeats;
        let can_loop = depth > 0 && self.current.work + 40 * self.repeats < WORK_LIMIT;
        match self.random.usize(..20) {
            0..=3 if can_loop => self.loop_statement(depth - 1),
            4..=5 if depth > 0 => self.if_statement(depth - 1),
            6 if depth > 0 => self.switch(depth - 1),
            7 if self.loop_depth > 0 => {
                let (condition, jump) = (self.condition(1), self.pick(&["break", "continue"]));
                self.line(format!("if {condition} {jump};"));
            }
            8 if self.current.name != "main" && self.one_in(3) => {
                let condition = self.condition(1);
                self.line(format!("if {condition}"));
                self.return_statement();
            }
            9 => self.local(),
            10 => {
                let ty = self.struct_type();
                if let Some(place) = self.place_where(|found| *found == ty) {
                    let value = self.value(&ty, 2);
                    self.line(format!("{place} = {value};"));
                }
            }
            11..=12 => {
                if let Some(function) = self.callable(|_| true, true) {
                    let call = self.call(&function, 1);
                    self.keep_result(&call, function.result);
                }
            }
            14 if !self.is_c() && depth > 0 => self.try_statement(depth - 1),
            15..=16 if !self.is_c() => self.owned_statement(),
            13 if self.may_trap() => {
                let condition = self.condition(1);
                self.line(format!("assert({condition}, \"generated\");"));
            }
            _ => {
                let (assignment, _) = self.assignment(3);
                self.line(assignment + ";");
            }
        }
    }

    fn keep_result(&mut self, value: &str, ty: Type) {
        let name = self.new_name("r");
        self.line(format!("{} = {value};", self.declaration(&ty, &name)));
        self.add_variable(name, ty, true);
    }

    fn if_statement(&mut self, depth: usize) {
        let mut opening = "if";
        for _ in 0..self.pick(&[1, 1, 1, 2, 3]) {
            let condition = self.condition(2);
            self.line(format!("{opening} {condition} {{"));
            self.scope(depth);
            opening = "} else if";
        }
        if self.random.bool() {
            self.line("} else {");
            self.scope(depth);
        }
        self.line("}");
    }

    fn switch(&mut self, depth: usize) {
        let (value, ty) = self.integer_expression(2);
        let (count, stride, first) =
            (self.random.i64(1..9), self.pick(&[1, 1, 2, 1000]), self.pick(&[0, 0, 3, -4]));
        self.line(format!(
            "switch (({})({value} % {}) * {stride}) {{",
            ty.promoted().name(),
            count + 2
        ));
        let default = self.random.i64(..=count + 2).rem_euclid(count + 2);
        for case in 0..count {
            let label = if case == default {
                "default".to_owned()
            } else {
                format!("case {}", (first + case) * stride)
            };
            self.line(format!("{label}: {{"));
            self.scope(depth.min(1));
            let end = if self.one_in(4) { "}" } else { "} break;" };
            self.line(end);
        }
        self.line("}");
    }

    fn loop_statement(&mut self, depth: usize) {
        let (name, turns) =
            (self.new_name("i"), self.random.usize(1..if self.loop_depth == 0 { 24 } else { 7 }));
        let ty = self.pick(&[
            Scalar::INT,
            Scalar::INT,
            Scalar::INT,
            Scalar::Int { bits: 64, is_unsigned: false },
        ]);
        let counter = format!("{} {name}", ty.name());
        let mut variable = Variable {
            name: name.clone(),
            ty: Type::Scalar(ty),
            is_writable: false,
            below: Some(turns),
        };
        let mut end = "}".to_owned();
        match (self.random.usize(..8), self.any_place(true)) {
            (0, _) => self.line(format!("for ({counter} = {turns} - 1; {name} >= 0; {name}--) {{")),
            (1, _) => self.line(format!("{counter} = -1; while (++{name} < {turns}) {{")),
            (2, _) => {
                self.line(format!("{counter} = 0; do {{"));
                end = format!("}} while (++{name} < {turns});");
            }
            (3, _) => {
                let (step, also) = (self.random.usize(1..4), self.condition(1));
                self.line(format!("for ({counter} = 0; {name} < {turns} && ({name} < 3 || {also}); {name} += {step}) {{"));
            }
            (4..=5, (array, Type::Array(element, length))) if !self.is_c() && length <= 12 => {
                self.line(format!("for (auto &{name} : {array}) {{"));
                variable = Variable { name, ty: *element, is_writable: true, below: None };
            }
            _ => self.line(format!("for ({counter} = 0; {name} < {turns}; {name}++) {{")),
        }

        let repeats = self.repeats;
        self.variables.push(variable);
        (self.repeats, self.loop_depth) = (repeats * turns as u64, self.loop_depth + 1);
        self.scope(depth);
        (self.repeats, self.loop_depth) = (repeats, self.loop_depth - 1);
        self.variables.pop();
        self.line(end);
    }

    /// A call of the current function with `remaining` counted down.
    pub fn recursion(&mut self, remaining: &str) {
        let function = self.current.clone();
        let mut arguments = vec![format!("{remaining} - 1")];
        arguments.extend(function.params[1..].iter().map(|param| self.value(param, 1)));
        let mut otherwise = self.value(&function.result, 1);
        if let Type::Scalar(scalar) = function.result {
            otherwise = format!("({}){otherwise}", scalar.name());
        }
        let call = format!("{}({})", function.name, arguments.join(", "));
        self.keep_result(&format!("{remaining} > 0 ? {call} : {otherwise}"), function.result);
    }

    /// Calls each function twice, so that it runs in both tiers where they are mixed.
    pub fn call_everything(&mut self) {
        for function in self.functions.clone().iter().flat_map(|function| [function, function]) {
            let call = self.call(function, 1);
            self.keep_result(&call, function.result.clone());
        }
    }

    /// Shows the variables from number `first` on, unless the function is pure.
    pub fn reveal(&mut self, first: usize) {
        if self.current.is_pure {
            return;
        }
        for Variable { name, ty, .. } in self.variables.clone().split_off(first) {
            self.reveal_place(&name, &ty);
        }
        self.line(format!("printf(\"{} %lx\\n\", {}hash);", self.current.name, self.prefix));
    }

    fn reveal_place(&mut self, place: &str, ty: &Type) {
        self.current.work += self.repeats;
        match ty {
            Type::Scalar(scalar) => {
                self.line(format!(
                    "{}{}({place});",
                    self.prefix,
                    if scalar.is_float() { "show" } else { "mix" }
                ));
            }
            Type::String => self.line(format!("print({place});")),
            Type::List(element) | Type::Map { value: element, .. } => {
                let name = self.new_name("e");
                match ty {
                    Type::List(_) => self.line(format!("for (auto &{name} : {place}) {{")),
                    _ => self.line(format!(
                        "for (auto &[{name}_key, {name}] : {place}) {{ print({name}_key);"
                    )),
                }
                self.reveal_place(&name, element);
                self.line("}");
            }
            Type::Pointer(target) | Type::Ref(target) => {
                self.reveal_place(&format!("(*{place})"), target)
            }
            Type::Array(element, length) | Type::Span(element, length) => {
                let index = self.new_name("k");
                self.line(format!("for (int {index} = 0; {index} < {length}; {index}++) {{"));
                self.reveal_place(&format!("{place}[{index}]"), element);
                self.line("}");
            }
            Type::Struct(index) => {
                for (at, field) in self.structs[*index].clone().iter().enumerate() {
                    self.reveal_place(&format!("{place}.m{at}"), field);
                }
            }
        }
    }

    pub fn return_statement(&mut self) {
        let value = self.value(&self.current.result.clone(), 3);
        self.line(format!("return {value};"));
    }
}
