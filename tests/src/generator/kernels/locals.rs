//! Declaring local variables, and showing them.

use super::expression::cast;
use super::place::{Array, ArrayKind};
use super::{Aim, Generator, LENGTH, Scalar};

impl Generator {
    pub fn local(&mut self) {
        let aliases = if self.aim == Aim::Aliasing { 4 } else { 1 };
        let form = self.weighted::<fn(&mut Self)>(&[
            (3, Self::local_number),
            (2, Self::local_array),
            (aliases, Self::local_pointer),
            (aliases, Self::local_span),
            (3 * usize::from(self.has_records), Self::local_record),
        ]);
        form(self);
    }

    pub fn local_number(&mut self) {
        let (name, ty) = (self.new_name("x"), self.local_type());
        let value = self.value(ty, 0);
        self.line(format!("{} {name} = {value};", ty.name()));
        self.add_own_number(&name, ty);
    }

    pub fn add_own_number(&mut self, name: &str, ty: Scalar) {
        self.scope.add_number(name, ty);
        self.scope.shown.push((name.to_owned(), ty));
    }

    fn local_array(&mut self) {
        let (name, length) = (self.new_name("t"), self.pick(&[4, 4, 16, LENGTH]));
        let values = match self.random.bool() {
            true => {
                format!(" = {{{}, {}}}", self.value(self.element, 0), self.literal(self.element))
            }
            false => String::new(),
        };
        self.line(format!("{} {name}[{length}]{values};", self.element.name()));
        self.scope.arrays.push(Array::new(&name, self.element, length, ArrayKind::Fixed));
        let index = self.pick(&["0", "1", "k", &format!("n % {length}")]).to_owned();
        self.scope.shown.push((format!("{name}[{index}]"), self.element));
    }

    fn local_pointer(&mut self) {
        let (name, value) = (self.new_name("p"), self.pointer_value());
        self.line(format!("{} *{name} = {value};", self.element.name()));
        self.add_pointer(name);
    }

    pub fn add_pointer(&mut self, name: String) {
        self.scope.add_number(&format!("(*{name})"), self.element);
        self.scope.pointers.push(name);
    }

    pub fn pointer_value(&mut self) -> String {
        let target = self.target();
        match self.random.usize(..8) {
            0 => format!("d == 0 ? NULL : &{target}"),
            1..=3 => format!("k > m ? &{target} : &{}", self.target()),
            _ => format!("&{target}"),
        }
    }

    fn local_span(&mut self) {
        let (name, value) = (self.new_name("w"), self.span_value());
        self.line(format!("span<{}> {name} = {value};", self.element.name()));
        self.scope.arrays.push(Array::new(&name, self.element, LENGTH, ArrayKind::Span));
    }

    /// Most are parts of one array, which overlap at distances that change from round to round.
    pub fn span_value(&mut self) -> String {
        let element = self.element;
        let any = self.array_where(|array| {
            array.element == element
                && array.length == LENGTH
                && array.kind != ArrayKind::ReadOnlySpan
        });
        let whole = if self.random.bool() { "a" } else { &any.name };
        let start = self.pick(&["0", "1", "k", "k", "m", "m", "2 * k + m"]);
        match self.random.usize(..10) {
            0..=1 => whole.to_owned(),
            2 => format!("{whole}.slice({start}, {start} + n)"),
            3 => format!("{whole}.slice(0, {})", self.pick(&["n + k", "40 + n / 2"])),
            4 => format!("(d > 2 ? b.slice(0, {LENGTH}) : a.slice({start}, {LENGTH}))"),
            5 if whole == "a" => format!("a.slice(n / 2, {LENGTH})"),
            _ => format!("{whole}.slice({start}, len({whole}))"),
        }
    }

    fn local_record(&mut self) {
        let (name, value) = (self.new_name("r"), self.record_value());
        self.line(format!("Record {name} = {value};"));
        self.add_own_record(name);
    }

    pub fn add_own_record(&mut self, name: String) {
        self.scope.shown.push((format!("{name}.x"), self.element));
        self.scope.shown.push((format!("{name}.y"), self.other));
        self.scope.records.push(name);
    }

    /// A statement that prints `heading` and the function's own variables.
    pub fn show(&self, heading: &str) -> String {
        // A `char` would be printed as a byte, which may not be text.
        let values =
            self.scope.shown.iter().map(|it| format!(", {}", cast(it.clone(), it.1.promoted())));
        format!("print({heading}{});", values.collect::<String>())
    }
}
