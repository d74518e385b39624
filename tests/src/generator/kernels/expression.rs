//! Expressions. Each is asked for by type, and can be assigned to that type without a cast.

use super::signature::Returns;
use super::{Aim, Generator, Scalar};

/// `text`, which is a `from`, as a `to`.
pub fn cast((text, from): (String, Scalar), to: Scalar) -> String {
    if from == to { text } else { format!("({}){text}", to.name()) }
}

/// The `result` of arithmetic on values of type `ty`, which may have promoted them, as a `ty`.
pub fn narrowed(result: String, ty: Scalar) -> String {
    cast((format!("({result})"), ty.promoted()), ty)
}

impl Generator {
    pub fn literal(&mut self, ty: Scalar) -> String {
        if ty.is_float() {
            let ordinary = self.pick(&["1.0", "2.0", "0.5", "-1.5", "0.1", "3.0", "-1.0"]);
            let edge = self.pick(&["0.0", "0.0", "-0.0", "NAN", "INFINITY", "1e30"]);
            return format!("({}){}", ty.name(), self.weighted(&[(3, ordinary), (1, edge)]));
        }
        let value = match self.random.usize(..8) {
            0 => (1_i64 << self.random.u32(..ty.bits())).wrapping_sub(self.random.i64(0..2)),
            1 => self.random.i64(..) >> self.random.u32(..64),
            _ => self.random.i64(-2..10),
        };
        match i32::try_from(value) {
            Ok(small @ -999..=999) => cast((format!("({small})"), Scalar::INT), ty),
            _ => format!("({}){value:#x}ul", ty.name()),
        }
    }

    pub fn knob(&mut self, ty: Scalar) -> String {
        cast((self.pick(&["n", "k", "m", "d"]).to_owned(), Scalar::INT), ty)
    }

    fn leaf(&mut self, ty: Scalar) -> String {
        match self.random.usize(..12) {
            0..=1 => self.literal(ty),
            2 => self.knob(ty),
            3..=4 if !self.scope.counters.is_empty() => {
                let counter = self.pick_near(&self.scope.counters.clone());
                cast((counter.name, counter.ty), ty)
            }
            _ => cast(self.place(false), ty),
        }
    }

    pub fn value(&mut self, ty: Scalar, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| !self.one_in(5)) else {
            return self.leaf(ty);
        };
        let favoured = |aim| if self.aim == aim { 14 } else { 1 };
        let form = self.weighted::<fn(&mut Self, Scalar, usize) -> String>(&[
            (9, Self::arithmetic),
            (1, Self::conversion),
            (favoured(Aim::Inlining), Self::helper_value),
            (favoured(Aim::ConditionalMoves), Self::choice),
            (favoured(Aim::Division), Self::division),
        ]);
        form(self, ty, depth)
    }

    /// An infix operator that cannot fail.
    pub fn operator(&mut self, ty: Scalar) -> &'static str {
        match ty.is_float() {
            true => self.pick(&["+", "+", "-", "*", "*", "/"]),
            false => self.pick(&["+", "+", "+", "-", "-", "*", "*", "^", "^", "&", "|"]),
        }
    }

    fn arithmetic(&mut self, ty: Scalar, depth: usize) -> String {
        let (a, b) = (self.value(ty, depth), self.value(ty, depth));
        self.combine(ty, &a, &b)
    }

    /// An operation that cannot fail, on `a` and usually `b`.
    pub fn combine(&mut self, ty: Scalar, a: &str, b: &str) -> String {
        let result = match self.random.usize(..16) {
            0 => format!("{}({a}, {b})", self.pick(&["min", "max"])),
            1 if ty.is_float() => {
                let name = self.pick(&["sqrt", "fabs", "floor"]);
                format!("{name}{}({a})", if ty == Scalar::Float { "f" } else { "" })
            }
            2 if ty.is_float() => format!("- {a}"),
            1 => format!("{}({a})", self.pick(&["-", "~", "abs"])),
            2..=3 if !ty.is_float() => {
                let count = self.pick(&["1", "3", "7", "8", "15", "17", "31", "33", "k", "n"]);
                format!("{a} {} {count}", self.pick(&["<<", ">>"]))
            }
            4 if !ty.is_float() && self.one_in(3) => {
                let by = self.random.u32(1..ty.bits().max(2));
                format!("{a} << {by} | {a} >> {}", ty.bits().max(2) - by)
            }
            _ => format!("{a} {} {b}", self.operator(ty)),
        };
        narrowed(result, ty)
    }

    fn conversion(&mut self, ty: Scalar, depth: usize) -> String {
        let from = self.number_type();
        cast((self.value(from, depth), from), ty)
    }

    fn helper_value(&mut self, ty: Scalar, depth: usize) -> String {
        match self.helper_call(|returns| returns != Returns::Nothing) {
            Some((call, Returns::Number(from))) => cast((call, from), ty),
            Some((call, _)) => cast((format!("{call}.x"), self.element), ty),
            None => self.arithmetic(ty, depth),
        }
    }

    fn choice(&mut self, ty: Scalar, depth: usize) -> String {
        let (a, b) = (self.value(ty, depth), self.leaf(ty));
        let choice = match self.random.usize(..6) {
            // The shapes of `min` and `max`, which differ from them at NaN and -0.0.
            0 => format!("{a} {} {b} ? {a} : {b}", self.comparison()),
            1 => format!("{a} {} {b} ? {b} : {a}", self.comparison()),
            2 => return cast((format!("({})", self.condition()), Scalar::Bool), ty),
            _ => format!("{} ? {a} : {b}", self.condition()),
        };
        narrowed(choice, ty)
    }

    fn division(&mut self, ty: Scalar, depth: usize) -> String {
        let dividend = self.value(ty, depth);
        if ty.is_float() {
            return format!("({dividend} / {})", self.literal(ty));
        }
        let wide = ty.promoted();
        let power = 1_i64 << self.random.u32(1..wide.bits());
        let magnitude = match self.random.usize(..6) {
            0..=1 => self.random.i64(1..=20),
            2 => power,
            3 => power.wrapping_add(self.pick(&[-1, 1])),
            4 => self.pick(&[100, 641, 1000, 48271, 1_000_000_007, 2_147_483_647]),
            _ => self.random.i64(0..=power.wrapping_sub(1)) | 1,
        };
        let constant = if self.one_in(4) { magnitude.wrapping_neg() } else { magnitude };
        let divisor = match self.one_in(if self.aim == Aim::Division { 10 } else { 2 }) {
            true => self.pick(&["d", "d", "n", "(k + 1)"]).to_owned(),
            false => format!("({}){constant:#x}ul", wide.name()),
        };
        narrowed(format!("{dividend} {} {divisor}", self.pick(&["/", "%"])), ty)
    }

    pub fn comparison(&mut self) -> &'static str {
        self.pick(&["<", "<", "<=", ">", ">", ">=", "==", "!="])
    }

    pub fn condition(&mut self) -> String {
        match self.random.usize(..12) {
            0 => {
                format!("({} {} {})", self.condition(), self.pick(&["&&", "||"]), self.condition())
            }
            1 => format!("!({})", self.condition()),
            2 => self.pick(&["k > m", "d != 0", "n & 1", "k == 2", "n > 30"]).to_owned(),
            3 => {
                let ty = self.integer_type();
                format!("{} % {} == 0", self.leaf(ty), self.pick(&[2, 3, 4, 7]))
            }
            4..=5 if !self.scope.counters.is_empty() => self.counter_test(),
            _ => {
                let (a, ty) = self.place(false);
                format!("{a} {} {}", self.comparison(), self.leaf(ty))
            }
        }
    }

    fn counter_test(&mut self) -> String {
        let counter = self.pick_near(&self.scope.counters.clone());
        let limit = self.pick(&["0", "1", "5", "k", "n", "(n - 1)", "(n / 2)", "79", "80"]);
        let limit = cast((limit.to_owned(), Scalar::INT), counter.ty);
        format!("{} {} {limit}", counter.position, self.comparison())
    }

    /// A condition that lets most iterations of a loop pass, and all of them in some rounds.
    pub fn rare_condition(&mut self) -> String {
        match (self.random.usize(..4), self.scope.counters.last().cloned()) {
            (0..=1, Some(counter)) => {
                let turn = self.pick(&["k + 5", "d * 9", "33", "n - m"]);
                format!("(int){} == {turn}", counter.position)
            }
            (0, None) => self.pick(&["d == 0", "k + m == 5", "n > 60"]).to_owned(),
            _ => format!("((int){} & 31) == {}", self.place(false).0, self.random.usize(..32)),
        }
    }
}
