//! Cells as the typed values that formulas read.

use std::borrow::Cow;

use dsvm_formula::{Type, Value};

use crate::collections::Slices;
use crate::file::Cell;
use crate::spelling::Spellings;

/// What an input has held so far. A blank leaves no trace.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    negative: bool,
    above_i64: bool,
    real: bool,
    long: bool,
    text: bool,
}

impl Seen {
    pub fn note(&mut self, cell: Cell<'_>) {
        self.long |= may_be_long_integer(cell);
        match cell {
            Cell::Missing => {}
            Cell::Integer(integer) => {
                self.negative |= integer < 0;
                self.above_i64 |= integer > i64::MAX.into();
            }
            Cell::Real(_) => self.real = true,
            Cell::Text(_) => self.text = true,
        }
    }

    /// Whether as an `f64` it would have integers that are rounded.
    pub fn has_long_integers(self) -> bool {
        self.long
    }

    /// The narrowest type that holds it all.
    pub fn ty(self) -> Type {
        match self {
            Seen { text: true, .. } => Type::Text,
            Seen { real: true, .. } | Seen { negative: true, above_i64: true, .. } => Type::F64,
            Seen { above_i64: true, .. } => Type::U64,
            _ => Type::I64,
        }
    }
}

/// Whether it may be an integer that an `f64` cannot tell from its neighbours. A spreadsheet writes
/// one as `1.23457E+18`. Beyond any id's size, a number is only a magnitude.
pub fn may_be_long_integer(cell: Cell<'_>) -> bool {
    const EXACT: u64 = 1 << f64::MANTISSA_DIGITS;
    match cell {
        Cell::Integer(integer) => integer.unsigned_abs() > EXACT.into(),
        Cell::Real(real) => (EXACT as f64..1e38).contains(&real.abs()),
        Cell::Missing | Cell::Text(_) => false,
    }
}

enum Values<'a> {
    Signed(Vec<i64>),
    Unsigned(Vec<u64>),
    Real(Vec<f64>),
    Text(Vec<Cow<'a, str>>),
}

pub struct Column<'a> {
    values: Values<'a>,
    missing: Vec<bool>,
}

impl<'a> Column<'a> {
    /// `ty` must hold all the `cells`.
    pub fn new(cells: &[Cell<'a>], ty: Type, spellings: &'a Spellings) -> Column<'a> {
        let integers =
            cells.iter().map(|cell| if let Cell::Integer(integer) = cell { *integer } else { 0 });
        let values = match ty {
            Type::I64 => Values::Signed(integers.map(|integer| integer as i64).collect()),
            Type::U64 => Values::Unsigned(integers.map(|integer| integer as u64).collect()),
            Type::F64 => Values::Real(cells.iter().map(as_real).collect()),
            _ => Values::Text(cells.iter().map(|cell| as_text(cell, spellings)).collect()),
        };
        Column { values, missing: cells.iter().map(|cell| matches!(cell, Cell::Missing)).collect() }
    }

    /// Text in the form in which [`Column::for_items`] lends it.
    pub fn texts(&self) -> Vec<&str> {
        match &self.values {
            Values::Text(texts) => texts.iter().map(|text| &**text).collect(),
            _ => Vec::new(),
        }
    }

    pub fn for_items<'b>(&'b self, texts: &'b [&'b str]) -> Value<'b> {
        let value: Value<'b> = match &self.values {
            Values::Signed(values) => values.into(),
            Values::Unsigned(values) => values.into(),
            Values::Real(values) => values.into(),
            Values::Text(_) => texts.into(),
        };
        value.with_missing(&self.missing)
    }

    /// Its values, cut at each of `ends`.
    pub fn slices<'b>(&'b self, texts: &'b [&'b str], ends: &[usize]) -> Slices<'b> {
        fn cut<'b, T>(all: &'b [T], ends: &[usize]) -> Vec<&'b [T]> {
            [0].iter().chain(ends).zip(ends).map(|(&start, &end)| &all[start..end]).collect()
        }
        match &self.values {
            Values::Signed(values) => Slices::Signed(cut(values, ends)),
            Values::Unsigned(values) => Slices::Unsigned(cut(values, ends)),
            Values::Real(values) => Slices::Real(cut(values, ends)),
            Values::Text(_) => Slices::Text(cut(texts, ends)),
        }
    }

    /// The value of a column of one cell.
    pub fn for_request(&self) -> Value<'_> {
        match &self.values {
            _ if self.missing[0] => Value::MISSING,
            Values::Signed(values) => values[0].into(),
            Values::Unsigned(values) => values[0].into(),
            Values::Real(values) => values[0].into(),
            Values::Text(values) => (&*values[0]).into(),
        }
    }
}

fn as_real(cell: &Cell<'_>) -> f64 {
    match *cell {
        Cell::Integer(integer) => integer as f64,
        Cell::Real(real) => real,
        Cell::Missing | Cell::Text(_) => 0.0,
    }
}

/// Equal numbers get one spelling, so `3.0 == 3` holds whatever other rows have made of the type.
fn as_text<'a>(cell: &Cell<'a>, spellings: &'a Spellings) -> Cow<'a, str> {
    match *cell {
        Cell::Missing => "".into(),
        Cell::Integer(integer) => integer.to_string().into(),
        Cell::Real(real) => real.to_string().into(),
        Cell::Text(text) => spellings.unify(text),
    }
}
