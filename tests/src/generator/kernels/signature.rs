//! Parameters, results and calls.

use super::place::{Array, ArrayKind};
use super::{Aim, Generator, LENGTH, LONGEST, Scalar, WORK_LIMIT};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parameter {
    /// It hides the global of this name.
    Knob(&'static str),
    /// It counts down to the end of a recursion.
    Depth,
    Number(Scalar),
    Span,
    Pointer,
    List,
    Record,
    RecordPointer,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Returns {
    #[default]
    Nothing,
    Number(Scalar),
    Record,
}

#[derive(Clone, Default)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub returns: Returns,
    /// About how many statements one call runs.
    pub work: usize,
}

impl Generator {
    pub fn parameter(&mut self) -> Parameter {
        let (number, records) = (self.local_type(), usize::from(self.has_records));
        self.weighted(&[
            (if self.aim == Aim::Aliasing { 1 } else { 5 }, Parameter::Number(number)),
            (2, Parameter::Span),
            (3, Parameter::Pointer),
            (2 * usize::from(self.has_list), Parameter::List),
            (3 * records, Parameter::Record),
            (3 * records, Parameter::RecordPointer),
        ])
    }

    /// Writes `function` around what `body` writes, which is given the names of the parameters.
    pub fn define(
        &mut self,
        function: Function,
        body: impl FnOnce(&mut Self, &[String]),
    ) -> Function {
        self.current = function.clone();
        self.block(|this| {
            let declared = function.parameters.iter().map(|parameter| this.declare(*parameter));
            let (names, declarations): (Vec<_>, Vec<_>) = declared.unzip();
            let result = match function.returns {
                Returns::Nothing => "void".to_owned(),
                Returns::Number(ty) => ty.name(),
                Returns::Record => "Record".to_owned(),
            };
            this.line(format!("{result} {}({}) {{", function.name, declarations.join(", ")));
            body(this, &names);
            this.line("}");
        });
        self.current.clone()
    }

    /// Brings a parameter into scope, and gives its name and its declaration.
    fn declare(&mut self, parameter: Parameter) -> (String, String) {
        let (mut name, element) = (self.new_name("v"), self.element.name());
        let declaration = match parameter {
            Parameter::Knob(knob) => {
                name = knob.to_owned();
                format!("int {name}")
            }
            Parameter::Depth => {
                name = "depth".to_owned();
                format!("int {name}")
            }
            Parameter::Number(ty) => {
                self.add_own_number(&name, ty);
                format!("{} {name}", ty.name())
            }
            Parameter::Span => {
                let is_const = self.current.name == "kernel" && self.one_in(4);
                let kind = if is_const { ArrayKind::ReadOnlySpan } else { ArrayKind::Span };
                self.scope.arrays.push(Array::new(&name, self.element, LENGTH, kind));
                format!("{}{element} {name}[]", if is_const { "const " } else { "" })
            }
            Parameter::Pointer => {
                self.add_pointer(name.clone());
                format!("{element} *{name}")
            }
            Parameter::List => {
                self.scope.arrays.push(Array::new(&name, self.element, LENGTH, ArrayKind::List));
                format!("List<{element}> {name}")
            }
            Parameter::Record => {
                self.add_own_record(name.clone());
                format!("Record {name}")
            }
            Parameter::RecordPointer => {
                self.scope.records.push(format!("(*{name})"));
                format!("Record *{name}")
            }
        };
        (name, declaration)
    }

    pub fn arguments(&mut self, function: &Function) -> Vec<String> {
        function.parameters.iter().map(|parameter| self.argument(*parameter)).collect()
    }

    fn argument(&mut self, parameter: Parameter) -> String {
        match parameter {
            Parameter::Knob("n") if self.one_in(8) => self.random.usize(..=LONGEST).to_string(),
            Parameter::Knob(_) if self.one_in(8) => self.random.usize(1..=3).to_string(),
            Parameter::Knob(knob) => knob.to_owned(),
            Parameter::Depth => self.pick(&["k", "k + m", "d", "2", "5"]).to_owned(),
            Parameter::Number(ty) => self.value(ty, 0),
            Parameter::Span => self.span_value(),
            Parameter::Pointer => self.pointer_value(),
            Parameter::List => self.array_where(|array| array.kind == ArrayKind::List).name,
            Parameter::Record => self.record(),
            Parameter::RecordPointer if self.one_in(8) => {
                format!("d == 0 ? NULL : &{}", self.record())
            }
            Parameter::RecordPointer => format!("&{}", self.record()),
        }
    }

    /// A call of a helper whose result `suits`, if there is one that the round has time for.
    pub fn helper_call(&mut self, suits: impl Fn(Returns) -> bool) -> Option<(String, Returns)> {
        let repeats = self.scope.repeats();
        let is_usable = |helper: &&Function| {
            suits(helper.returns) && self.current.work + repeats * helper.work < WORK_LIMIT
        };
        let usable: Vec<_> = self.helpers.iter().filter(is_usable).cloned().collect();
        let helper = (!usable.is_empty()).then(|| self.pick_near(&usable))?;
        self.current.work += repeats * helper.work;
        Some((format!("{}({})", helper.name, self.arguments(&helper).join(", ")), helper.returns))
    }
}
