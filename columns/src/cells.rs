//! Values that come one at a time and with no type, as those of a text file or a Python list do.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, LargeStringArray, UInt64Array};
use dsvm_formula::Type;

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Missing,
    /// It fits an `i64` or a `u64`.
    Integer(i128),
    Real(f64),
    Text(&'a str),
}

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

impl<'a> Cell<'a> {
    /// An array of `cells`, all of which `ty` must hold. `respell` is given each that is text.
    pub fn array(
        cells: &[Cell<'a>],
        ty: Type,
        respell: impl Fn(&'a str) -> Cow<'a, str>,
    ) -> ArrayRef {
        let integers = cells.iter().map(|cell| cell.integer());
        match ty {
            Type::I64 => Arc::new(Int64Array::from_iter(integers.map(|it| Some(it? as i64)))),
            Type::U64 => Arc::new(UInt64Array::from_iter(integers.map(|it| Some(it? as u64)))),
            Type::F64 => Arc::new(Float64Array::from_iter(cells.iter().map(|cell| cell.real()))),
            _ => Arc::new(LargeStringArray::from_iter(cells.iter().map(|cell| match *cell {
                Cell::Missing => None,
                // Equal numbers get one spelling, so `3.0 == 3` holds whatever the column's type.
                Cell::Integer(integer) => Some(integer.to_string().into()),
                Cell::Real(real) => Some(real.to_string().into()),
                Cell::Text(text) => Some(respell(text)),
            }))),
        }
    }

    fn integer(self) -> Option<i128> {
        if let Cell::Integer(integer) = self { Some(integer) } else { None }
    }

    /// The nearest double, if it is a number.
    pub fn real(self) -> Option<f64> {
        match self {
            Cell::Integer(integer) => Some(integer as f64),
            Cell::Real(real) => Some(real),
            Cell::Missing | Cell::Text(_) => None,
        }
    }
}
