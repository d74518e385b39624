//! Variables, fields and elements.

use super::Generator;
use super::types::{Scalar, Type};

impl Generator {
    /// Some part of some variable: never a pointer or a span itself.
    pub fn any_place(&mut self, for_writing: bool) -> (String, Type) {
        let usable: Vec<_> =
            self.variables.iter().filter(|it| it.is_writable || !for_writing).collect();
        let variable = usable[self.random.usize(..usable.len())];
        let mut place = (variable.name.clone(), variable.ty.clone());
        while matches!(place.1, Type::Pointer(_) | Type::Span(..))
            || (!matches!(place.1, Type::Scalar(_) | Type::String) && !self.one_in(3))
        {
            place = self.part_of(place);
        }
        place
    }

    fn part_of(&mut self, (text, ty): (String, Type)) -> (String, Type) {
        match ty {
            Type::Scalar(_) | Type::String => (text, ty),
            Type::List(element) if self.one_in(3) => (format!("{text}[len({text}) - 1]"), *element),
            Type::List(element) => (format!("{text}[{}]", self.index(2)), *element),
            Type::Map { has_text_keys, value } => {
                (format!("{text}[{}]", Self::key(has_text_keys, self.random.u8(..2))), *value)
            }
            Type::Pointer(target) | Type::Ref(target) => (format!("(*{text})"), *target),
            Type::Array(element, length) | Type::Span(element, length) => {
                (format!("{text}[{}]", self.index(length)), *element)
            }
            Type::Struct(index) => {
                let field = self.random.usize(..self.structs[index].len());
                (format!("{text}.m{field}"), self.structs[index][field].clone())
            }
        }
    }

    /// A scalar part of `place`, or the length of a string in it.
    pub fn scalar_in(&mut self, mut place: (String, Type)) -> (String, Scalar) {
        loop {
            match place {
                (text, Type::Scalar(scalar)) => return (text, scalar),
                (text, Type::String) => return (format!("len({text})"), Scalar::INT),
                _ => place = self.part_of(place),
            }
        }
    }

    pub fn scalar_place(&mut self, for_writing: bool) -> (String, Scalar) {
        loop {
            let place = self.any_place(for_writing);
            let (text, scalar) = self.scalar_in(place);
            if !for_writing || !text.starts_with("len(") {
                return (text, scalar);
            }
        }
    }

    /// A writable place whose type `suits`, if a search finds one.
    pub fn place_where(&mut self, suits: impl Fn(&Type) -> bool) -> Option<String> {
        (0..60).map(|_| self.any_place(true)).find(|(_, ty)| suits(ty)).map(|(text, _)| text)
    }

    fn index(&mut self, length: usize) -> String {
        let may_trap = self.may_trap();
        let counters = self
            .variables
            .iter()
            .filter(|it| it.below.is_some_and(|bound| bound <= length || may_trap));
        let counters: Vec<_> = counters.map(|counter| counter.name.clone()).collect();
        let integers =
            self.variables.iter().filter(|it| matches!(it.ty, Type::Scalar(Scalar::Int { .. })));
        let integers: Vec<_> = integers.map(|integer| integer.name.clone()).collect();
        match self.random.usize(..6) {
            0..=2 if !counters.is_empty() => self.pick(&counters),
            3 if !counters.is_empty() => format!("{} - {}", length - 1, self.pick(&counters)),
            0..=4 if !integers.is_empty() && may_trap => {
                format!("{} % {}", self.pick(&integers), length + 1)
            }
            0..=4 if !integers.is_empty() => {
                format!(
                    "({}){} % {length}",
                    self.pick(&["uint8_t", "uint32_t", "uint64_t"]),
                    self.pick(&integers)
                )
            }
            _ => self.random.usize(..length).to_string(),
        }
    }
}
