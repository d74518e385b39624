//! Strings, lists, maps, references and `try`.
//!
//! So that programs seldom trap early, a list always has two elements, a map always has its first
//! two keys, and a reference is never null.

use super::Generator;
use super::types::{Scalar, Type};

impl Generator {
    pub fn owned_type(&mut self, depth: usize) -> Type {
        let held = |this: &mut Self| match this.stored_type(depth.saturating_sub(1)) {
            Type::Array(element, _) if !matches!(*element, Type::Array(..)) => element,
            Type::Array(..) => Box::new(Type::String),
            other => Box::new(other),
        };
        match self.random.usize(..6) {
            0..=1 if depth > 0 => Type::List(held(self)),
            2 if depth > 0 => Type::Map { has_text_keys: self.random.bool(), value: held(self) },
            3 if depth > 0 => match held(self) {
                shared if matches!(*shared, Type::List(_) | Type::Map { .. }) => *shared,
                target => Type::Ref(target),
            },
            _ => Type::String,
        }
    }

    pub fn is_owning(&self, ty: &Type) -> bool {
        match ty {
            Type::Scalar(_) => false,
            Type::Array(inner, _) | Type::Span(inner, _) | Type::Pointer(inner) => {
                self.is_owning(inner)
            }
            Type::Struct(index) => self.structs[*index].iter().any(|field| self.is_owning(field)),
            Type::String | Type::List(_) | Type::Map { .. } | Type::Ref(_) => true,
        }
    }

    pub fn key(has_text_keys: bool, number: impl std::fmt::Display) -> String {
        if has_text_keys { format!("format(\"k%d\", {number})") } else { number.to_string() }
    }

    pub fn owned_initializer(&mut self, ty: &Type, is_constant: bool) -> String {
        match ty {
            Type::List(element) => {
                format!(
                    "{{{}, {}}}",
                    self.initializer(element, is_constant),
                    self.initializer(element, is_constant)
                )
            }
            Type::Map { has_text_keys, value } => {
                let entries = [0, 1].map(|number| {
                    format!(
                        "{{{}, {}}}",
                        Self::key(*has_text_keys, number),
                        self.initializer(value, is_constant)
                    )
                });
                format!("{{{}}}", entries.join(", "))
            }
            Type::Ref(target) => {
                match (self.declaration(target, ""), self.initializer(target, is_constant)) {
                    (name, list) if list.starts_with('{') => format!("new {name}{list}"),
                    (name, value) => format!("new {name}{{{value}}}"),
                }
            }
            _ if is_constant => self
                .pick(&["\"\"", "\"a b\"", "\" 12\"", "\"xy\" + \"z\"", "\"ab\".repeat(40)"])
                .to_owned(),
            _ => self.text(1),
        }
    }

    /// A `string` of bounded length.
    pub fn text(&mut self, depth: usize) -> String {
        let Some(inner) = depth.checked_sub(1) else {
            return self
                .place_where(|ty| *ty == Type::String)
                .unwrap_or_else(|| "\"a, b\"".to_owned());
        };
        let first = self.text(inner);
        let text = match self.random.usize(..9) {
            0..=1 => format!("{first} + {} + 'x'", self.text(inner)),
            2 => format!("{first} + string({})", self.expression(inner).0),
            3 => format!("format(\"%5s|%ld\", {first}, (long){})", self.expression(inner).0),
            4 => format!("{first}.{}()", self.pick(&["trim", "to_upper"])),
            5 => format!("{first}.replace(\"a\", {})", self.text(inner)),
            6 => format!("{first}.split({}).join(\"-\")", self.pick(&["", "\"b\""])),
            7 => format!("{} ? {first} : {}", self.condition(0), self.text(inner)),
            _ => first,
        };
        format!("{}tail({text})", self.prefix)
    }

    pub fn number_from_text(&mut self, depth: usize) -> String {
        let text = self.text(depth.min(1));
        match self.random.usize(..4) {
            0 => format!("len({text})"),
            1 => format!("{text}.find('b')"),
            2 if self.may_trap() => format!("{text}.to_int()"),
            2 => format!("{text}.to_int(7)"),
            _ => format!("({text} {} {})", self.pick(&["<", "=="]), self.text(0)),
        }
    }

    pub fn owned_statement(&mut self) {
        let Some((place, ty)) = (0..20).map(|_| self.any_place(true)).find(|(_, ty)| {
            matches!(ty, Type::String | Type::List(_) | Type::Map { .. } | Type::Ref(_))
        }) else {
            return;
        };
        let statement = match (self.random.usize(..10), &ty) {
            (8, _) => {
                let (declared, value) =
                    (self.declaration(&ty, "frozen"), self.initializer(&ty, true));
                format!("{{ static const {declared} = {value}; {place} = frozen; }}")
            }
            (9, Type::List(element)) => format!(
                "{{ auto grown = {place}; auto *held = &grown[1]; \
                 for (int more = 0; more < 6 && len(grown) < 20; more++) grown.push(*held); \
                 *held = {}; }}",
                self.value(element, 2)
            ),
            (9, Type::Map { has_text_keys, value }) => format!(
                "{{ auto grown = {place}; auto *held = grown.find({}); \
                 for (int more = 2; more < 9; more++) grown[{}] = *held; \
                 *held = {}; }}",
                Self::key(*has_text_keys, 1),
                Self::key(*has_text_keys, "more"),
                self.value(value, 2)
            ),
            (0..=3, Type::String) => {
                format!("if (len({place}) < 300) {place} += {};", self.text(1))
            }
            (0..=2, Type::List(element)) => {
                format!("if (len({place}) < 20) {place}.push({});", self.value(element, 2))
            }
            (3, Type::List(element)) => {
                format!("if (len({place}) < 20) {place}.insert(1, {});", self.value(element, 1))
            }
            (4, Type::List(_)) => {
                format!("if (len({place}) > 2) {place}.{};", self.pick(&["pop()", "remove(0)"]))
            }
            (5, Type::List(element)) if matches!(**element, Type::Scalar(_) | Type::String) => {
                format!("sort({place});")
            }
            (5..=6, Type::List(_)) => format!("{place}.reverse();"),
            (0..=5, Type::Map { has_text_keys, value }) => {
                let number =
                    format!("2 + (uint8_t){} % 12", self.value(&Type::Scalar(Scalar::INT), 0));
                let key = Self::key(*has_text_keys, number);
                match self.random.usize(..4) {
                    0 => format!("{place}.remove({key});"),
                    1 if self.may_trap() => format!("{place}[{key}];"),
                    1 => format!(
                        "{place}[{}] = {place}.get({key}, {});",
                        Self::key(*has_text_keys, 0),
                        self.value(value, 0)
                    ),
                    _ => format!("{place}[{key}] = {};", self.value(value, 2)),
                }
            }
            _ => format!("{place} = {};", self.value(&ty, 2)),
        };
        self.line(statement);
    }

    /// Inside it, failures are common.
    pub fn try_statement(&mut self, depth: usize) {
        let rarity = std::mem::replace(&mut self.trap_rarity, 12);
        self.line("try {");
        self.scope(depth);
        if self.random.bool() {
            let (condition, message) = (self.condition(1), self.text(1));
            self.line(format!("if {condition} throw {message};"));
            self.scope(0);
        }
        self.trap_rarity = rarity;
        self.line("} catch (string e) { print(\"caught\", e);");
        self.scope(0);
        self.line("}");
    }
}
