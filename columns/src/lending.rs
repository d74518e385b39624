//! A range of rows as the values of a batch.

use std::array;
use std::ops::{Add, Range};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int64Type, UInt64Type};
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use dsvm_formula::{Scope, Value};

use crate::typed::{Layout, Typed, texts, with_numbers};

/// Some rows of [`Columns`](crate::Columns), with what had to be made for them: masks, flags and slices.
pub struct Lent<'a> {
    pub(crate) parts: Vec<(&'a str, Part<'a>)>,
    pub(crate) params: &'a [(String, Option<f64>)],
}

/// Whether the items' NaNs are marked as missing.
#[derive(Clone, Copy, PartialEq)]
pub enum Nan {
    Marked,
    Unmarked,
}

pub struct Part<'a> {
    scope: Scope,
    /// Unless none is.
    missing: Option<Vec<bool>>,
    data: Data<'a>,
}

enum Data<'a> {
    InPlace(Value<'a>),
    Flags(Vec<bool>),
    Texts(Vec<&'a str>),
    Lists(Slices<'a>),
    Maps(Slices<'a>, Slices<'a>),
}

/// For each row, its part of one array.
enum Slices<'a> {
    Signed(Vec<&'a [i64]>),
    Unsigned(Vec<&'a [u64]>),
    Float(Vec<&'a [f32]>),
    Double(Vec<&'a [f64]>),
    Text(Vec<Vec<&'a str>>),
}

impl Lent<'_> {
    pub fn inputs(&self) -> Vec<(&str, Value<'_>)> {
        let params = self.params.iter().map(|(name, value)| (&**name, (*value).into()));
        self.parts.iter().map(|(name, part)| (*name, part.value())).chain(params).collect()
    }
}

impl<'a> Part<'a> {
    /// An input of the request has one row, whatever `rows` are.
    pub fn new(typed: &'a Typed, scope: Scope, rows: Range<usize>, nan: Nan) -> Part<'a> {
        let rows = if scope == Scope::Item { rows } else { 0..1 };
        let nulls = typed.nulls.as_ref().filter(|nulls| nulls.null_count() > 0);
        let mut missing = nulls.map(|nulls| rows.clone().map(|row| nulls.is_null(row)).collect());
        let data = match &typed.layout {
            Layout::Single(array) => {
                if nan == Nan::Marked || scope == Scope::Request {
                    mark_nans(array, rows.clone(), &mut missing);
                }
                single(array, scope, rows)
            }
            &Layout::Matrix(ref array, width) => {
                let elements = rows.start * width..rows.end * width;
                Data::InPlace(with_numbers!(
                    array,
                    |all| match scope {
                        Scope::Item => Value::rows(&all[elements], width),
                        Scope::Request => Value::list(&all[elements]),
                    },
                    unreachable!("a matrix has floats")
                ))
            }
            Layout::Collections(bounds, parts) => {
                let slices = |part| Slices::new(part, &bounds[rows.start..=rows.end]);
                match &parts[..] {
                    [keys, values] => Data::Maps(slices(keys), slices(values)),
                    _ => Data::Lists(slices(&parts[0])),
                }
            }
        };
        Part { scope, missing, data }
    }

    #[expect(clippy::redundant_slicing, reason = "text is in vectors, and numbers in slices")]
    fn value(&self) -> Value<'_> {
        macro_rules! with {
            ($slices:expr, |$all:ident| $body:expr $(, $more:ident)*) => {
                match $slices {
                    Slices::Signed($all) => $body,
                    Slices::Unsigned($all) => $body,
                    Slices::Text($all) => $body,
                    $(Slices::$more($all) => $body,)*
                    #[allow(unreachable_patterns, reason = "only keys cannot be fractions")]
                    _ => unreachable!("a key is no fraction"),
                }
            };
        }
        let value = match (&self.data, self.scope) {
            (Data::InPlace(value), _) => *value,
            (Data::Flags(all), Scope::Item) => all.into(),
            (Data::Flags(all), Scope::Request) => all[0].into(),
            (Data::Texts(all), Scope::Item) => all.into(),
            (Data::Texts(all), Scope::Request) => all[0].into(),
            (Data::Lists(all), Scope::Item) => with!(all, |all| Value::lists(all), Float, Double),
            (Data::Lists(all), Scope::Request) => {
                with!(all, |all| Value::list(&all[0][..]), Float, Double)
            }
            (Data::Maps(keys, values), Scope::Item) => {
                with!(keys, |keys| with!(values, |values| Value::maps(keys, values), Float, Double))
            }
            (Data::Maps(keys, values), Scope::Request) => with!(keys, |keys| {
                with!(values, |values| Value::map(&keys[0][..], &values[0][..]), Float, Double)
            }),
        };
        match (&self.missing, self.scope) {
            (Some(missing), Scope::Item) => value.with_missing(missing),
            (Some(missing), Scope::Request) if missing[0] => Value::MISSING,
            _ => value,
        }
    }
}

fn single(array: &ArrayRef, scope: Scope, rows: Range<usize>) -> Data<'_> {
    with_numbers!(
        array,
        |all| Data::InPlace(if scope == Scope::Item { all[rows].into() } else { all[0].into() }),
        match array.as_boolean_opt() {
            Some(flags) => Data::Flags(rows.map(|row| flags.value(row)).collect()),
            None => Data::Texts(rows.map(texts(array)).collect()),
        }
    )
}

/// NaN is how pandas, NumPy and CSV say that a value is missing, so it means that in every log.
fn mark_nans(array: &ArrayRef, rows: Range<usize>, missing: &mut Option<Vec<bool>>) {
    fn mark<T: Copy + Default + Add<Output = T> + Into<f64>>(
        values: &[T],
        missing: &mut Option<Vec<bool>>,
    ) {
        // A sum is NaN if a term is. Many sums side by side are vector code.
        const SUMS: usize = 16;
        let (rows, rest) = values.as_chunks::<SUMS>();
        let sums = rows
            .iter()
            .fold([T::default(); SUMS], |sums, row| array::from_fn(|at| sums[at] + row[at]));
        if sums.iter().chain(rest).any(|&it| it.into().is_nan()) {
            let missing = missing.get_or_insert_with(|| vec![false; values.len()]);
            missing
                .iter_mut()
                .zip(values)
                .for_each(|(flag, &value)| *flag |= value.into().is_nan());
        }
    }
    if let Some(all) = array.as_primitive_opt::<Float64Type>() {
        mark(&all.values()[rows], missing);
    } else if let Some(all) = array.as_primitive_opt::<Float32Type>() {
        mark(&all.values()[rows], missing);
    }
}

impl<'a> Slices<'a> {
    fn new(array: &'a ArrayRef, bounds: &[usize]) -> Slices<'a> {
        fn cut<'a, T>(all: &'a [T], bounds: &[usize]) -> Vec<&'a [T]> {
            bounds.array_windows().map(|&[start, end]| &all[start..end]).collect()
        }
        match array.data_type() {
            DataType::Int64 => {
                Slices::Signed(cut(array.as_primitive::<Int64Type>().values(), bounds))
            }
            DataType::UInt64 => {
                Slices::Unsigned(cut(array.as_primitive::<UInt64Type>().values(), bounds))
            }
            DataType::Float32 => {
                Slices::Float(cut(array.as_primitive::<Float32Type>().values(), bounds))
            }
            DataType::Float64 => {
                Slices::Double(cut(array.as_primitive::<Float64Type>().values(), bounds))
            }
            _ => {
                let text = texts(array);
                let list = |&[start, end]: &[usize; 2]| (start..end).map(&text).collect();
                Slices::Text(bounds.array_windows().map(list).collect())
            }
        }
    }
}
