//! Expressions. Each comes with the type that C gives it.

use super::types::{Scalar, Type};
use super::{Function, Generator, WORK_LIMIT};

type Typed = (String, Scalar);

impl Generator {
    pub fn literal(&mut self, ty: Scalar) -> String {
        if ty.is_float() {
            let edges = [
                0.0,
                -0.0,
                1.0,
                2.0,
                0.5,
                -1.5,
                0.1,
                1e10,
                4294967296.0,
                -2147483648.0,
                1e19,
                1e-30,
            ];
            let value = if self.random.bool() {
                self.pick(&edges)
            } else {
                (self.random.f64() - 0.3) * 100.0
            };
            return format!("({value:?}{})", if ty == Scalar::Float { "f" } else { "" });
        }
        let bits = match self.random.usize(..8) {
            0..=3 => self.random.i64(-3..20) as u64,
            4..=5 => {
                (1_u64 << self.random.u32(..ty.bits())).wrapping_add_signed(self.random.i64(-1..2))
            }
            _ => self.random.u64(..) >> self.random.u32(..64),
        };
        format!("({}){bits:#x}ul", ty.name())
    }

    /// An expression that can be assigned to a `ty`.
    pub fn value(&mut self, ty: &Type, depth: usize) -> String {
        match ty {
            Type::Scalar(scalar) => {
                let value = self.expression(depth);
                self.convert(value, *scalar)
            }
            Type::String => self.text(depth.min(2)),
            Type::List(_) | Type::Map { .. } | Type::Ref(_) => {
                match self.place_where(|found| found == ty) {
                    Some(shared) if self.random.bool() => shared,
                    _ if matches!(ty, Type::Ref(_)) => self.initializer(ty, depth == 0),
                    _ => format!("{}{}", self.declaration(ty, ""), self.initializer(ty, true)),
                }
            }
            Type::Pointer(_) if self.may_trap() => "NULL".to_owned(),
            Type::Pointer(target) => match self.place_where(|found| found == &**target) {
                Some(place) => format!("&{place}"),
                None => format!("({}){}", self.declaration(target, "[1]"), self.braced(target, 1)),
            },
            Type::Span(element, length) => {
                let suits = |found: &Type| match found {
                    Type::Array(of, count) => of == element && count >= length,
                    Type::List(of) => of == element && *length <= 2,
                    _ => false,
                };
                match self.place_where(suits) {
                    Some(array) if !self.is_c() && self.random.bool() => {
                        format!("{array}.slice({}, {length})", u8::from(self.may_trap()))
                    }
                    Some(array) => array,
                    None => format!(
                        "({}){}",
                        self.declaration(element, &format!("[{length}]")),
                        self.braced(element, *length)
                    ),
                }
            }
            _ => match (
                self.random.usize(..3),
                self.callable(|function| function.result == *ty, false),
            ) {
                (0, Some(function)) if depth > 0 => self.call(&function, depth - 1),
                (1, _) if depth > 0 => {
                    let condition = self.condition(depth - 1);
                    format!(
                        "({condition} ? {} : {})",
                        self.value(ty, depth - 1),
                        self.value(ty, depth - 1)
                    )
                }
                _ => self.place_where(|found| found == ty).unwrap_or_else(|| {
                    format!("({}){}", self.declaration(ty, ""), self.initializer(ty, true))
                }),
            },
        }
    }

    fn braced(&mut self, element: &Type, length: usize) -> String {
        self.initializer(&Type::Array(Box::new(element.clone()), length), true)
    }

    /// Converts with a cast only where the language asks for one, or now and then.
    pub fn convert(&mut self, (text, from): Typed, to: Scalar) -> String {
        let text = if from.is_float() && !to.is_float() && to != Scalar::Bool && self.is_c() {
            let top = 2_f64.powi(to.bits() as i32 - i32::from(!to.is_unsigned())) * 0.99;
            format!(
                "{}within({text}, {:?}, {top:?})",
                self.prefix,
                if to.is_unsigned() { -0.5 } else { -top }
            )
        } else {
            text
        };
        let is_implicit = to.is_float() || (!from.is_float() && from.bits() <= to.bits());
        if is_implicit && !self.one_in(4) { text } else { format!("({}){text}", to.name()) }
    }

    fn cast(&mut self, value: Typed, to: Scalar) -> Typed {
        (format!("({}){}", to.name(), self.convert(value, to)), to)
    }

    pub fn integer_expression(&mut self, depth: usize) -> Typed {
        let (value, to) = (self.expression(depth), self.integer());
        if value.1.is_float() { self.cast(value, to) } else { value }
    }

    pub fn expression(&mut self, depth: usize) -> Typed {
        let Some(inner) = depth.checked_sub(1).filter(|_| !self.one_in(6)) else {
            let ty = self.scalar();
            return if self.one_in(4) || self.variables.is_empty() {
                (self.literal(ty), ty)
            } else {
                self.scalar_place(false)
            };
        };
        match self.random.usize(..22) {
            0..=9 => {
                let lhs = self.expression(inner);
                let (op, rhs) = self.operation(lhs.1, inner);
                let ty =
                    if matches!(op, "<<" | ">>") { lhs.1.promoted() } else { lhs.1.common(rhs.1) };
                (format!("({} {op} {})", lhs.0, rhs.0), ty)
            }
            10 => {
                let (text, ty) = self.expression(inner);
                (
                    format!(
                        "({} {text})",
                        if ty.is_float() || self.random.bool() { "-" } else { "~" }
                    ),
                    ty.promoted(),
                )
            }
            11..=12 => {
                let (value, to) = (self.expression(inner), self.scalar());
                self.cast(value, to)
            }
            13 => (self.condition(inner), Scalar::INT),
            14..=15 => {
                let (condition, a, b) =
                    (self.condition(inner), self.expression(inner), self.expression(inner));
                (format!("({condition} ? {} : {})", a.0, b.0), a.1.common(b.1))
            }
            16..=17 => match self.callable(|_| true, false) {
                Some(function) => {
                    let call = self.call(&function, inner);
                    self.scalar_in((call, function.result))
                }
                None => self.expression(inner),
            },
            18 => self.built_in(inner),
            19..=20 if !self.is_c() => {
                let (text, ty) = self.assignment(inner);
                (format!("({text})"), ty)
            }
            21 if !self.is_c() && self.one_in(3) => (self.number_from_text(inner), Scalar::INT),
            _ => self.expression(inner),
        }
    }

    /// An infix operator that applies to a `lhs`, and a right operand for it.
    pub fn operation(&mut self, lhs: Scalar, depth: usize) -> (&'static str, Typed) {
        let op = match lhs.is_float() {
            true => self.pick(&["+", "-", "*", "/"]),
            false => {
                self.pick(&["+", "+", "-", "-", "*", "*", "/", "%", "&", "|", "^", "<<", ">>"])
            }
        };
        let (text, ty) = match op {
            "+" | "-" | "*" => self.expression(depth),
            "/" if lhs.is_float() => self.expression(depth),
            "/" | "%" if self.random.bool() => {
                let (small, large) =
                    (self.random.i64(2..20), self.random.i64(2..i64::MAX) >> self.random.u32(..61));
                let constant = self.pick(&[small, -small, 8, 1024, large.max(2)]);
                let bits = if i32::try_from(constant).is_ok() { 32 } else { 64 };
                return (op, (format!("({constant})"), Scalar::Int { bits, is_unsigned: false }));
            }
            _ => self.integer_expression(depth),
        };
        let text = match op {
            "/" | "%" if lhs.is_float() || self.may_trap() => text,
            // Neither 0 nor -1.
            "/" | "%" if self.is_c() => format!("(({text} | 2) & ~1)"),
            "/" | "%" => format!("({text} | 1)"),
            "<<" | ">>" if self.is_c() => format!("({text} & {})", lhs.promoted().bits() - 1),
            _ => text,
        };
        (op, (text, ty.promoted()))
    }

    /// Two values that may be compared: neither turns unsigned unasked.
    fn comparable(&mut self, depth: usize) -> [Typed; 2] {
        let pair = [self.expression(depth), self.expression(depth)];
        let ty = pair[0].1.common(pair[1].1);
        pair.map(|value| if ty.is_unsigned() { self.cast(value, ty) } else { value })
    }

    pub fn condition(&mut self, depth: usize) -> String {
        match self.random.usize(..10) {
            0..=1 if depth > 0 => {
                let (a, b) = (self.condition(depth - 1), self.condition(depth - 1));
                format!("({a} {} {b})", self.pick(&["&&", "||"]))
            }
            2 if depth > 0 => format!("(!{})", self.condition(depth - 1)),
            3 => format!("(!{})", self.expression(depth).0),
            4 => format!("({} % {} == 0)", self.integer_expression(depth).0, self.pick(&[2, 3, 4])),
            _ => {
                let [a, b] = self.comparable(depth);
                format!("({} {} {})", a.0, self.pick(&["<", "<=", ">", ">=", "==", "!="]), b.0)
            }
        }
    }

    fn built_in(&mut self, depth: usize) -> Typed {
        let (value, _) = self.expression(depth);
        let exact = ["sqrt", "fabs", "floor", "ceil", "trunc", "round"];
        match self.random.usize(..if self.is_c() { 2 } else { 7 }) {
            0 => (format!("{}({value})", self.pick(&exact)), Scalar::Double),
            1 => (format!("{}f({value})", self.pick(&exact)), Scalar::Float),
            2 => {
                (format!("{}({value})", self.pick(&["exp", "log", "sin", "tanh"])), Scalar::Double)
            }
            3 => {
                let (name, second) =
                    (self.pick(&["pow", "fmod", "fmin", "copysign"]), self.expression(depth).0);
                (format!("{name}({value}, {second})"), Scalar::Double)
            }
            4 => {
                let (text, ty) = self.expression(depth);
                (format!("abs({text})"), ty.promoted())
            }
            _ => {
                let [a, b] = self.comparable(depth);
                (format!("{}({}, {})", self.pick(&["min", "max"]), a.0, b.0), a.1.common(b.1))
            }
        }
    }

    /// A function that `suits` and that may be called here: inside an expression, or `alone`.
    pub fn callable(&mut self, suits: impl Fn(&Function) -> bool, alone: bool) -> Option<Function> {
        let may_have_effects = !self.current.is_pure && (alone || !self.is_c());
        let usable = self.functions.iter().filter(|function| {
            let is_affordable = self.current.work + self.repeats * function.work < WORK_LIMIT;
            suits(function) && is_affordable && (function.is_pure || may_have_effects)
        });
        let function = self.random.choice(usable.collect::<Vec<_>>())?.clone();
        self.current.work += self.repeats * function.work;
        Some(function)
    }

    pub fn call(&mut self, function: &Function, depth: usize) -> String {
        let mut arguments: Vec<_> =
            function.params.iter().map(|param| self.value(param, depth.min(1))).collect();
        if function.is_recursive {
            arguments[0] = self.random.u64(..super::statement::RECURSION_DEPTH).to_string();
        }
        format!("{}({})", function.name, arguments.join(", "))
    }

    /// An assignment, a compound assignment or a step of a scalar.
    pub fn assignment(&mut self, depth: usize) -> Typed {
        let (place, ty) = self.scalar_place(true);
        let text = match self.random.usize(..8) {
            0 => format!("{place}{}", self.pick(&["++", "--"])),
            1 => format!("{}{place}", self.pick(&["++", "--"])),
            2..=4 => match self.operation(ty, depth) {
                (op, rhs) if rhs.1.is_float() && !ty.is_float() => {
                    format!("{place} {op}= {}", self.cast(rhs, ty).0)
                }
                (op, rhs) => format!("{place} {op}= {}", rhs.0),
            },
            _ => format!("{place} = {}", self.value(&Type::Scalar(ty), depth)),
        };
        (text, ty)
    }
}
