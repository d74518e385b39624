//! The reference's values, and the types that decide how they compare.

use std::cmp::Ordering;

use dsvm_formula::Type;

use super::integers::{constant_power, has_64_bits};
use super::tree::Expr;

#[derive(Clone, Copy, Debug)]
pub enum Datum {
    /// With its exact value, if it is an integer that has not overflowed, or a condition.
    Number(f64, Option<i128>),
    Text(&'static str),
}

impl Datum {
    pub fn real(value: f64) -> Datum {
        Datum::Number(value, None)
    }

    pub fn integer(value: i128) -> Datum {
        Datum::Number(value as f64, Some(value))
    }

    pub fn truth(holds: bool) -> Datum {
        Datum::integer(holds.into())
    }

    pub fn literal(text: &str) -> Datum {
        let value = if text == "pi" { std::f64::consts::PI } else { text.parse().unwrap() };
        let exact = match text {
            "1e18" => Some(10_i128.pow(18)),
            _ => text.trim_end_matches(".0").parse().ok(),
        };
        Datum::Number(value, exact)
    }

    pub fn double(self) -> f64 {
        let Datum::Number(value, _) = self else { panic!("{self:?} is no number") };
        value
    }

    pub fn exact(self) -> Option<i128> {
        if let Datum::Number(_, exact) = self { exact } else { None }
    }

    /// As an output or a rank has it. The `double` of a product is that of its factors' doubles.
    pub fn nearest(self) -> Datum {
        match self.exact() {
            Some(exact) if exact as f64 != self.double() => Datum::integer(exact),
            _ => self,
        }
    }

    /// What tells it from other keys. An integer that is not exact is none.
    pub fn key(self) -> Option<String> {
        if let Datum::Text(text) = self {
            Some(text.to_owned())
        } else {
            Some(self.exact()?.to_string())
        }
    }

    pub fn holds(self) -> bool {
        self.double() != 0.0
    }

    /// No integer is minus zero.
    pub fn negated_literal(self) -> Datum {
        Datum::Number(-self.double(), self.exact().filter(|&it| it != 0).map(|it| -it))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Class {
    Double,
    Float,
    Integer,
    /// Of two integers, or of a quotient and an integer.
    Quotient,
    Condition,
    Text,
    Literal(Datum),
}

impl Class {
    /// `formulas` has the class of each earlier formula.
    pub fn of(expr: &Expr, formulas: &[Class]) -> Class {
        let of = |expr: &Expr| Class::of(expr, formulas);
        let integer_if = |holds: bool| if holds { Class::Integer } else { Class::Double };
        let are_integers = |operands: &[Expr]| operands.iter().all(|it| of(it).is_integer());
        match expr {
            Expr::Literal(text) => Class::Literal(Datum::literal(text)),
            Expr::Text(_) => Class::Text,
            Expr::Formula(number) => formulas[*number],
            Expr::Input(input) => Class::of_type(input.ty()),
            Expr::Index(collection, _) => Class::of_type(collection.2),
            Expr::Spelled(_, meaning) => of(meaning),
            Expr::Builtin("lower", _) => Class::Text,
            Expr::Builtin("hour_of_day" | "day_of_week" | "bucket", _)
            | Expr::OverBatch("count", ..)
            | Expr::OfCollections("len" | "overlap", _) => Class::Integer,
            Expr::Builtin("round", both) if both.len() == 2 => {
                integer_if(matches!(of(&both[0]), Class::Integer))
            }
            Expr::OverBatch("next" | "previous", arguments, _) => {
                Class::common(vec![of(&arguments[0])])
            }
            Expr::Prefix('-', operand) => match of(operand) {
                Class::Literal(value) => Class::Literal(value.negated_literal()),
                other => integer_if(other.is_integer()),
            },
            Expr::Infix("+" | "-" | "*", operands) => integer_if(are_integers(&**operands)),
            Expr::Builtin("abs" | "min" | "max" | "clamp", all) => integer_if(are_integers(all)),
            Expr::Infix("/", operands) => match operands.each_ref().map(of) {
                [Class::Quotient, divisor] if divisor.is_integer() => Class::Quotient,
                _ if are_integers(&**operands) => Class::Quotient,
                _ => Class::Double,
            },
            Expr::Infix("%" | "^", _) | Expr::Builtin("fmod" | "pow", _) => {
                let [lhs, rhs] = [0, 1].map(|at| of(expr.operands()[at]));
                let is_power = matches!(expr, Expr::Infix("^", _) | Expr::Builtin("pow", _));
                integer_if(match (lhs.literal(), rhs.literal()) {
                    _ if !lhs.is_integer() || !rhs.is_integer() => false,
                    (_, divisor) if !is_power => divisor.is_none_or(has_64_bits),
                    (_, Some(2)) => true,
                    (Some(base), Some(exponent)) => constant_power(base, exponent).is_some(),
                    _ => false,
                })
            }
            Expr::Builtin(name @ ("floor" | "ceil" | "trunc" | "round" | "rint"), operand) => {
                match of(&operand[0]) {
                    Class::Quotient => integer_if(!matches!(*name, "round" | "rint")),
                    other => integer_if(matches!(other, Class::Integer)),
                }
            }
            Expr::OverBatch("minimum" | "maximum", operand, _) => {
                integer_if(matches!(of(&operand[0]), Class::Integer))
            }
            Expr::Truth(_)
            | Expr::Prefix(..)
            | Expr::Infix(..)
            | Expr::In(..)
            | Expr::Search(..)
            | Expr::Builtin("contains" | "starts_with", _)
            | Expr::Builtin("missing" | "isnan" | "isinf" | "isfinite", _)
            | Expr::Probe { name: "probe_text", .. } => Class::Condition,
            Expr::If { parts, .. } => {
                Class::common(parts.chunks(2).map(|pair| of(&pair[pair.len() - 1])).collect())
            }
            Expr::Builtin("default", arguments) => {
                Class::common(arguments.iter().map(of).collect())
            }
            Expr::Probe { name: "probe_id", .. } => Class::Integer,
            Expr::Probe { name: "probe_script", .. } => Class::Float,
            _ => Class::Double,
        }
    }

    fn of_type(ty: Type) -> Class {
        match ty {
            Type::F64 => Class::Double,
            Type::F32 => Class::Float,
            Type::Bool => Class::Condition,
            Type::Text => Class::Text,
            _ => Class::Integer,
        }
    }

    fn literal(self) -> Option<i128> {
        if let Class::Literal(value) = self { value.exact() } else { None }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Class::Integer | Class::Condition) || self.literal().is_some()
    }

    /// A choice has the class that all its values have, or as literals fit. Otherwise it is a double.
    fn common(values: Vec<Class>) -> Class {
        let is_float = |value: &Class| match value {
            Class::Literal(it) => f64::from(it.double() as f32) == it.double(),
            other => matches!(other, Class::Float),
        };
        if values.iter().all(|it| matches!(it, Class::Text | Class::Condition)) {
            values[0]
        } else if values.iter().all(|it| it.is_integer()) {
            Class::Integer
        } else if values.iter().all(is_float) && values.iter().any(|it| matches!(it, Class::Float))
        {
            Class::Float
        } else {
            Class::Double
        }
    }

    /// `value` as the result of an expression of this class.
    pub fn adopt(self, value: Datum) -> Datum {
        match self {
            Class::Double | Class::Float => Datum::real(value.double()),
            _ => value,
        }
    }
}

/// None where either is NaN.
pub fn order(lhs: (Datum, Class), rhs: (Datum, Class)) -> Option<Ordering> {
    match (lhs, rhs) {
        ((Datum::Text(a), _), (Datum::Text(b), _)) => Some(a.cmp(b)),
        ((Datum::Number(_, Some(a)), _), (Datum::Number(_, Some(b)), _)) => Some(a.cmp(&b)),
        ((a, Class::Float), (b, Class::Literal(_)))
        | ((a, Class::Literal(_)), (b, Class::Float)) => {
            (a.double() as f32).partial_cmp(&(b.double() as f32))
        }
        ((a, Class::Integer), (b, other)) | ((a, other), (b, Class::Integer))
            if other.is_integer() =>
        {
            a.nearest().double().partial_cmp(&b.nearest().double())
        }
        ((a, _), (b, _)) => a.double().partial_cmp(&b.double()),
    }
}
