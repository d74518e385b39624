//! The reference's values, and the types that decide how they compare.

use std::cmp::Ordering;

use dsvm_formula::Type;

use super::tree::Expr;

#[derive(Clone, Copy, Debug)]
pub enum Datum {
    /// With its exact value, if it is an integer's or a condition's.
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
    Signed,
    Unsigned,
    /// A choice between signed and unsigned integers.
    Either,
    Condition,
    Text,
    Literal(Datum),
}

impl Class {
    /// `formulas` has the class of each earlier formula.
    pub fn of(expr: &Expr, formulas: &[Class]) -> Class {
        let of = |expr: &Expr| Class::of(expr, formulas);
        match expr {
            Expr::Literal(text) => Class::Literal(Datum::literal(text)),
            Expr::Text(_) => Class::Text,
            Expr::Formula(number) => formulas[*number],
            Expr::Input(input) => match input.ty() {
                Type::F64 => Class::Double,
                Type::F32 => Class::Float,
                Type::U64 => Class::Unsigned,
                Type::Bool => Class::Condition,
                Type::Text => Class::Text,
                _ => Class::Signed,
            },
            Expr::Prefix('-', operand) => match of(operand) {
                Class::Literal(value) => Class::Literal(value.negated_literal()),
                _ => Class::Double,
            },
            Expr::Infix("%", operands) => match operands.each_ref().map(of) {
                [class, Class::Literal(by)] if class.is_integer_with(by) && by.double() > 0.0 => {
                    class
                }
                _ => Class::Double,
            },
            Expr::Infix("+" | "-" | "*" | "/" | "^", _) => Class::Double,
            Expr::Truth(_)
            | Expr::Prefix(..)
            | Expr::Infix(..)
            | Expr::In(..)
            | Expr::Builtin("missing" | "isnan" | "isinf" | "isfinite", _)
            | Expr::Probe { name: "probe_text", .. } => Class::Condition,
            Expr::If { parts, .. } => {
                Class::common(parts.chunks(2).map(|pair| of(&pair[pair.len() - 1])).collect())
            }
            Expr::Builtin("default", arguments) => {
                Class::common(arguments.iter().map(of).collect())
            }
            Expr::Probe { name: "probe_id", .. } => Class::Signed,
            Expr::Probe { name: "probe_script", .. } => Class::Float,
            _ => Class::Double,
        }
    }

    fn is_integer_with(self, literal: Datum) -> bool {
        match (self, literal.exact()) {
            (Class::Signed, Some(exact)) => i64::try_from(exact).is_ok(),
            (Class::Unsigned, Some(exact)) => u64::try_from(exact).is_ok(),
            (Class::Either, Some(exact)) => (0..=i64::MAX.into()).contains(&exact),
            _ => false,
        }
    }

    /// A choice has the class that all its values have, or as literals fit. Otherwise it is a double.
    fn common(values: Vec<Class>) -> Class {
        let fits = |class: Class, value: Class| match (class, value) {
            (Class::Float, Class::Literal(it)) => f64::from(it.double() as f32) == it.double(),
            (_, Class::Literal(it)) => class.is_integer_with(it),
            _ => std::mem::discriminant(&class) == std::mem::discriminant(&value),
        };
        let is_id = |value: &Class| matches!(value, Class::Literal(it) if it.exact().is_some_and(|it| it.abs() > 1 << 53));
        let candidates = match values.iter().find(|it| !matches!(it, Class::Literal(_))) {
            Some(&class) => vec![class],
            None if values.iter().any(is_id) => vec![Class::Signed, Class::Unsigned],
            None => vec![],
        };
        let fits_all = |&class: &Class| values.iter().all(|&value| fits(class, value));
        let is_integer = |&value: &Class| {
            [Class::Signed, Class::Unsigned, Class::Either].iter().any(|&class| fits(class, value))
        };
        let are_integers = !candidates.is_empty() && values.iter().all(is_integer);
        let otherwise = if are_integers { Class::Either } else { Class::Double };
        candidates.into_iter().find(fits_all).unwrap_or(otherwise)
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
        ((a, _), (b, _)) => a.double().partial_cmp(&b.double()),
    }
}
