//! Statements that change memory which may also be reached in another way.

use super::Generator;
use super::expression::cast;
use super::place::ArrayKind;

impl Generator {
    /// Reads or writes a place twice, with a store that may or may not be to it in between.
    pub fn store_between_loads(&mut self) {
        let (place, ty) = self.place(true);
        for is_last in [false, true] {
            let access = match self.one_in(if is_last { 4 } else { 2 }) {
                true => format!("{place} = {};", self.value(ty, 1)),
                false => self.keep((place.clone(), ty)),
            };
            self.line(access);
            if !is_last {
                self.call_statement();
            }
        }
    }

    /// Stores what a later iteration loads.
    pub fn carried_value(&mut self) {
        let Some(counter) = self.scope.counters.last().cloned() else { return self.assignment() };
        let (to, i) = (self.array(true), counter.position);
        let from = if self.random.bool() { to.clone() } else { self.array(false) };
        let ahead = format!("{i} + {}", self.pick(&["1", "1", "2", "k"]));
        let (written, read) = if self.one_in(4) { (&i, &ahead) } else { (&ahead, &i) };
        let loaded = cast((format!("{}[{read}]", from.name), from.element), to.element);
        let other = self.value(to.element, 0);
        let value = self.combine(to.element, &loaded, &other);
        self.line(format!("{}[{written}] = {value};", to.name));
    }

    pub fn record_copy(&mut self) {
        let (to, from) = (self.record(), self.record_value());
        self.line(format!("{to} = {from};"));
    }

    pub fn record_value(&mut self) -> String {
        match self.random.usize(..6) {
            0 => format!(
                "Record{{.x = {}, .y = {}}}",
                self.value(self.element, 1),
                self.value(self.other, 0)
            ),
            1 => format!("({} ? {} : {})", self.condition(), self.record(), self.record()),
            _ => self.record(),
        }
    }

    pub fn list_change(&mut self) {
        let list = self.array_where(|array| array.kind == ArrayKind::List).name;
        let (value, rarely) = (self.value(self.element, 1), self.rare_condition());
        let statement = match self.random.usize(..8) {
            0 => format!("if ({rarely}) {list}.resize({});", self.pick(&["k", "n / 2", "200"])),
            1 => format!("if ({rarely}) {list} = a.copy();"),
            2 => format!("if (len({list}) > 0) g += {list}.pop();"),
            3..=4 => format!("if ({}) {list}.push({value});", self.condition()),
            _ => format!("{list}.push({value});"),
        };
        self.line(statement);
    }
}
