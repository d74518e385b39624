//! Statements.

use super::{Generator, Place, Type};

impl Generator {
    pub(super) fn statements(&mut self, count: usize, depth: usize) {
        (0..count).for_each(|_| self.statement(depth));
    }

    /// The inside of a block, which shows what it declared before it ends.
    pub(super) fn block(&mut self, depth: usize, declare: impl FnOnce(&mut Self)) {
        self.scoped(|this| {
            let outer = this.scope.variables.len();
            declare(this);
            this.statements(2, depth - 1);
            this.show_variables(outer);
        });
    }

    pub(super) fn show_variables(&mut self, first: usize) {
        let declared = self.scope.variables[first..].to_vec();
        for Place { text, .. } in declared {
            self.line(format!("printf(\"%ld\\n\", digest({text}));"));
        }
    }

    pub(super) fn local(&mut self) {
        let (name, ty) = (self.new_name("v"), self.local_type());
        let (written, value) = match self.one_in(3) {
            true => ("auto".to_owned(), self.value(&ty, 2)),
            false => (ty.to_string(), self.convertible(&ty, 2)),
        };
        self.line(format!("{written} {name} = {value};"));
        self.add_variable(&name, ty, true);
    }

    fn statement(&mut self, depth: usize) {
        self.steering.start_statement(&mut self.random);
        let Some(target) = self.place(|it| it.is_writable) else { return self.local() };
        match self.random.usize(..if depth == 0 { 8 } else { 13 }) {
            0 => self.local(),
            1 => self.reference(target),
            2 => {
                let (name, lambda) = (self.new_name("lambda"), self.lambda(2));
                self.line(format!("auto {name} = {lambda};"));
                self.scope.lambdas.push(name);
            }
            3 => self.call(),
            4..8 => self.change(target),
            8 | 9 if self.scope.loop_depth < 2 => self.repetition(depth),
            _ => self.choice(depth),
        }
    }

    fn reference(&mut self, Place { text, ty, .. }: Place) {
        let name = self.new_name("r");
        match (&ty, self.random.usize(..4)) {
            (Type::Struct(number), 0 | 1) => {
                let fields = self.structs[*number].clone();
                let names: Vec<_> = (0..fields.len()).map(|at| format!("{name}_{at}")).collect();
                let binder = self.pick(&["auto ", "auto &"]);
                self.line(format!("{binder}[{}] = {text};", names.join(", ")));
                // Not every C++ compiler lets a lambda capture such a name.
                for (name, ty) in names.iter().zip(fields) {
                    self.line(format!("auto &{name}_ = {name};"));
                    self.add_variable(&format!("{name}_"), ty, true);
                }
            }
            (_, 0) => {
                self.line(format!("const {ty} &{name} = {text};"));
                self.add_variable(&name, ty, false);
            }
            _ => {
                self.line(format!("auto &{name} = {text};"));
                self.add_variable(&name, ty, true);
            }
        }
    }

    fn call(&mut self) {
        let changing: Vec<_> = self.functions.iter().filter(|it| it.params[0].1).cloned().collect();
        if changing.is_empty() {
            return self.local();
        }
        let function = self.pick(&changing);
        let (first, name) = (function.params[0].0.clone(), self.new_name("v"));
        let changed = self
            .place(|it| it.is_writable && it.ty == first)
            .map(|it| it.text)
            .unwrap_or_else(|| {
                let value = self.value(&first, 1);
                self.line(format!("{first} {name} = {value};"));
                self.add_variable(&name, first, true);
                name
            });
        let others = function.params[1..].iter().map(|(ty, _)| format!(", {}", self.value(ty, 0)));
        let call = format!("{}({changed}{})", function.name, others.collect::<String>());
        self.line(format!("show({call});"));
    }

    fn change(&mut self, Place { text, ty, .. }: Place) {
        let line = match (&ty, self.random.usize(..5)) {
            (Type::Int | Type::Long | Type::Double | Type::Struct(_), 0 | 1) => {
                format!("{text} += {};", self.value(&ty, 2))
            }
            (Type::Struct(_), 2 | 3) => format!("{text}.step({}).f0++;", self.value(&Type::Int, 1)),
            (Type::Ref(_), 0..=2) => format!("{text}->step({});", self.value(&Type::Int, 1)),
            (Type::Text, 0..=2) => format!("{text} += \"d\";"),
            (Type::Holder(held), 0..=2) => format!("{text}.set({});", self.convertible(held, 2)),
            (Type::Optional(held), 0 | 1) => {
                format!("if ({text}) *{text} = {};", self.value(held, 1))
            }
            (Type::List(held), 0..=2) => format!("{text}.push({});", self.convertible(held, 1)),
            (Type::List(held), 3) => format!(
                "sort({text}, [](const {held} &a, const {held} &b) {{ return digest(a) < digest(b); }});"
            ),
            (_, 4) if let Some(other) = self.place(|it| it.is_writable && it.ty == ty) => {
                format!("trade({text}, {});", other.text)
            }
            _ => format!("{text} = {};", self.convertible(&ty, 2)),
        };
        self.line(line);
    }

    fn repetition(&mut self, depth: usize) {
        let (name, count) = (self.new_name("i"), self.random.usize(1..5));
        let (start, end) = match self.one_in(2) {
            true => (format!("times({count}, [&](int {name}) {{"), "});"),
            false => (format!("for (int {name} = 0; {name} < {count}; {name}++) {{"), "}"),
        };
        self.line(start);
        self.block(depth, |this| {
            this.scope.loop_depth += 1;
            this.add_variable(&name, Type::Int, false);
        });
        self.line(end);
    }

    fn choice(&mut self, depth: usize) {
        let name = self.new_name("c");
        match self.place(|it| {
            matches!(it.ty, Type::Variant | Type::Optional(_) | Type::Enum | Type::Text)
        }) {
            Some(Place { text, ty: Type::Variant, .. }) => {
                self.switch_on_variant(&text, &name, |this, tag| {
                    let fields = this.alternatives[tag].clone();
                    this.block(depth, |this| {
                        (0..).zip(fields).for_each(|(at, ty)| {
                            this.add_variable(&format!("{name}.f{at}"), ty, false)
                        });
                    });
                })
            }
            Some(Place { text, ty: Type::Optional(held), .. }) => {
                self.line(format!("if (auto {name} = {text}) {{"));
                self.block(depth, |this| this.add_variable(&format!("(*{name})"), *held, true));
                self.line("}");
            }
            Some(Place { text, ty: Type::Enum, .. }) => {
                self.line(format!(
                    "switch ({text}) {{ case Mode::Off: break; case Mode::Low: case Mode::High: {{"
                ));
                self.block(depth, |_| {});
                self.line("} }");
            }
            Some(Place { text, .. }) if self.one_in(2) => {
                let in_cpp = format!("if ({text} == \"bb\" || {text} == \"ad\") {{ {{");
                self.line_in_each(
                    format!("switch ({text}) {{ case \"bb\": case \"ad\": {{"),
                    in_cpp,
                );
                self.block(depth, |_| {});
                self.line("} }");
            }
            _ => {
                let condition = self.condition(1);
                self.line(format!("if ({condition}) {{"));
                self.block(depth, |_| {});
                self.line("}");
            }
        }
    }

    /// Each case binds `name`, and then has what `case` makes for its tag.
    pub(super) fn switch_on_variant(
        &mut self,
        variant: &str,
        name: &str,
        mut case: impl FnMut(&mut Self, usize),
    ) {
        self.line_in_each(format!("switch ({variant}) {{"), format!("switch ({variant}.tag) {{"));
        for tag in 0..self.alternatives.len() {
            let in_cpp = format!("case {tag}: {{ auto {name} = *{variant}.a{tag};");
            self.line_in_each(format!("case Choice::A{tag} {name}: {{"), in_cpp);
            case(self, tag);
            self.line("} break;");
        }
        self.line("}");
    }
}
