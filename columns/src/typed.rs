//! Arrow's many types, as the few that formulas have.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, Float32Array, Float64Array, Int64Array, new_null_array,
};
use arrow_buffer::{ArrowNativeType, NullBuffer, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};
use dsvm_formula::{Need, Shape, Type};

use crate::arrays::decoded;
use crate::{Cell, Places, may_be_long_integer};

/// One input. Each array in it has a type that [`type_of`] knows.
pub struct Typed {
    pub nulls: Option<NullBuffer>,
    pub layout: Layout,
}

/// What an input is taken to be, where its data has no type: as a null, or as an empty list.
#[derive(Clone, Copy)]
pub struct Expected {
    shape: Shape,
    ty: Type,
    is_embedding: bool,
}

impl Expected {
    pub fn declared(shape: Shape, ty: Type) -> Expected {
        Expected { shape, ty, is_embedding: false }
    }

    pub fn new(need: &Need, is_compared_with_text: bool) -> Expected {
        let (shape, ty) = match need.assumed() {
            assumed if !is_compared_with_text => assumed,
            (Shape::Map { .. }, ty) => (Shape::Map { key: Type::Text }, ty),
            (shape, _) => (shape, Type::Text),
        };
        Expected { shape, ty, is_embedding: need.is_embedding() }
    }
}

pub enum Layout {
    Single(ArrayRef),
    /// Lists of floats that all have this length.
    Matrix(ArrayRef, usize),
    /// Where each list starts and the last ends; and the elements, or the keys and the values.
    Collections(Vec<usize>, Vec<ArrayRef>),
}

/// Evaluates `$body` with `$values` as the numbers of `$array`, or else gives `$other`.
macro_rules! with_numbers {
    ($array:expr, |$values:ident| $body:expr, $other:expr) => {
        $crate::typed::with_numbers!(@ $array, $values, $body, $other;
            Int8 Int8Type, Int16 Int16Type, Int32 Int32Type, Int64 Int64Type,
            UInt8 UInt8Type, UInt16 UInt16Type, UInt32 UInt32Type, UInt64 UInt64Type,
            Float32 Float32Type, Float64 Float64Type)
    };
    (@ $array:expr, $values:ident, $body:expr, $other:expr; $($variant:ident $ty:ident),*) => {
        match $array.data_type() {
            $(arrow_schema::DataType::$variant => {
                let $values = &$array.as_primitive::<arrow_array::types::$ty>().values()[..];
                $body
            })*
            _ => $other,
        }
    };
}
pub(crate) use with_numbers;

pub fn type_of(array: &dyn Array) -> Option<Type> {
    Some(match array.data_type() {
        DataType::Boolean => Type::Bool,
        DataType::Int8 => Type::I8,
        DataType::Int16 => Type::I16,
        DataType::Int32 => Type::I32,
        DataType::Int64 => Type::I64,
        DataType::UInt8 => Type::U8,
        DataType::UInt16 => Type::U16,
        DataType::UInt32 => Type::U32,
        DataType::UInt64 => Type::U64,
        DataType::Float32 => Type::F32,
        DataType::Float64 => Type::F64,
        ty if is_text(ty) => Type::Text,
        _ => return None,
    })
}

pub fn is_text(ty: &DataType) -> bool {
    matches!(ty, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View)
}

/// Whether its values are text, or else the elements of its lists or the keys of its maps.
pub fn holds_text(ty: &DataType) -> bool {
    match ty {
        DataType::Dictionary(_, values) => holds_text(values),
        DataType::List(part) | DataType::LargeList(part) | DataType::FixedSizeList(part, _) => {
            holds_text(part.data_type())
        }
        DataType::Map(entries, _) if let DataType::Struct(parts) = entries.data_type() => {
            holds_text(parts[0].data_type())
        }
        _ => is_text(ty),
    }
}

/// Each value of an array that [is text](is_text).
pub fn texts<'a>(array: &'a dyn Array) -> impl Fn(usize) -> &'a str + Send + Sync {
    let (short, long) = (array.as_string_opt::<i32>(), array.as_string_opt::<i64>());
    let views = array.as_string_view_opt();
    move |row| match (short, long, views) {
        (Some(all), ..) => all.value(row),
        (_, Some(all), _) => all.value(row),
        (.., all) => all.map_or("", |all| all.value(row)),
    }
}

/// The nearest double to each number or flag of `array`, and NaN for each null.
pub fn numbers(array: &ArrayRef) -> Result<Vec<f64>, String> {
    let array = scalars(array, Type::F64)?;
    #[allow(clippy::unnecessary_cast, reason = "it serves every type")]
    let mut all: Vec<f64> = with_numbers!(
        array,
        |values| values.iter().map(|&it| it as f64).collect(),
        match array.as_boolean_opt() {
            Some(flags) => flags.values().iter().map(f64::from).collect(),
            None => return Err("it is text, and must be numbers".to_owned()),
        }
    );
    for (number, is_valid) in all.iter_mut().zip(array.nulls().into_iter().flatten()) {
        *number = if is_valid { *number } else { f64::NAN };
    }
    Ok(all)
}

impl Typed {
    pub fn new(array: &ArrayRef, need: Expected, places: Places<'_>) -> Result<Typed, String> {
        let Expected { shape, ty, .. } = need;
        let layout = match array.data_type() {
            DataType::Null if shape != Shape::Single => {
                let (bounds, none) = (vec![0; array.len() + 1], new_null_array(&DataType::Null, 0));
                collections(bounds, &vec![none; if shape == Shape::List { 1 } else { 2 }], need)?
            }
            DataType::List(_) => {
                let lists = array.as_list::<i32>();
                collections(bounds(lists.offsets()), std::slice::from_ref(lists.values()), need)?
            }
            DataType::LargeList(_) => {
                let lists = array.as_list::<i64>();
                collections(bounds(lists.offsets()), std::slice::from_ref(lists.values()), need)?
            }
            &DataType::FixedSizeList(_, width) => {
                let (values, width) = (array.as_fixed_size_list().values(), width as usize);
                if width > 0 && values.data_type().is_floating() && values.null_count() == 0 {
                    Layout::Matrix(scalars(values, ty)?, width)
                } else {
                    let bounds = (0..=array.len()).map(|row| row * width).collect();
                    collections(bounds, std::slice::from_ref(values), need)?
                }
            }
            DataType::Map(..) => {
                let maps = array.as_map();
                collections(bounds(maps.offsets()), maps.entries().columns(), need)?
            }
            _ => {
                let values = scalars(array, ty)?;
                return Ok(Typed {
                    nulls: values.nulls().cloned(),
                    layout: Layout::Single(values),
                });
            }
        };
        let typed = Typed { nulls: array.logical_nulls(), layout };
        match typed.first_with_missing_part() {
            Some(row) => {
                Err(format!("{}: a list or a map cannot hold a missing value", places(row)))
            }
            None => Ok(typed),
        }
    }

    fn first_with_missing_part(&self) -> Option<usize> {
        let Layout::Collections(bounds, parts) = &self.layout else { return None };
        let mut masks = parts.iter().filter_map(|it| it.nulls().filter(|it| it.null_count() > 0));
        masks.find_map(|mask| {
            (0..bounds.len() - 1).find(|&row| {
                self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))
                    && (bounds[row]..bounds[row + 1]).any(|at| mask.is_null(at))
            })
        })
    }

    pub fn ty(&self) -> (Shape, Type) {
        let ty = |array: &ArrayRef| type_of(array).expect("`scalars` has made it so");
        match &self.layout {
            Layout::Single(values) => (Shape::Single, ty(values)),
            Layout::Matrix(values, _) => (Shape::List, ty(values)),
            Layout::Collections(_, parts) => match &parts[..] {
                [keys, values] => (Shape::Map { key: ty(keys) }, ty(values)),
                _ => (Shape::List, ty(&parts[0])),
            },
        }
    }
}

fn bounds<T: ArrowNativeType>(offsets: &[T]) -> Vec<usize> {
    offsets.iter().map(|offset| offset.as_usize()).collect()
}

/// Integers and flags in a collection become 64 bits wide, which spares code for each pair of types.
fn collections(
    mut bounds: Vec<usize>,
    parts: &[ArrayRef],
    need: Expected,
) -> Result<Layout, String> {
    // The parts of a slice are still those of the whole array.
    let (start, end) = (bounds[0], bounds[bounds.len() - 1]);
    bounds.iter_mut().for_each(|bound| *bound -= start);
    let Expected { shape, ty, is_embedding } = need;
    let key = if let Shape::Map { key } = shape { key } else { ty };
    let assumed = if parts.len() == 2 { [key, ty] } else { [ty; 2] };
    let widened = |(part, assumed): (&ArrayRef, Type)| -> Result<ArrayRef, String> {
        let part = scalars(&part.slice(start, end - start), assumed)?;
        Ok(match type_of(&part) {
            Some(Type::F32 | Type::F64 | Type::Text) => part,
            _ if is_embedding => {
                Arc::new(Float64Array::new(numbers(&part)?.into(), part.nulls().cloned()))
            }
            Some(Type::I64 | Type::U64) => part,
            _ => {
                let integers = numbers(&part)?.into_iter().map(|it| it as i64);
                Arc::new(Int64Array::new(integers.collect(), part.nulls().cloned()))
            }
        })
    };
    let parts: Vec<_> = parts.iter().zip(assumed).map(widened).collect::<Result<_, _>>()?;
    if parts.len() == 2 && parts[0].data_type().is_floating() {
        return Err("the keys of a map must be integers or text".to_owned());
    }
    Ok(Layout::Collections(bounds, parts))
}

/// `assumed` is the type that the formulas would give it, if no data showed another.
fn scalars(array: &ArrayRef, assumed: Type) -> Result<ArrayRef, String> {
    const DAY: i64 = 86_400;
    let per_second = |unit: &TimeUnit| match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    };
    Ok(match array.data_type() {
        // pandas makes floats of integers when one is missing, and a key must be an integer.
        DataType::Float64 if assumed == Type::I64 => {
            whole_numbers(array.as_primitive()).unwrap_or_else(|| Arc::clone(array))
        }
        _ if type_of(array).is_some() => Arc::clone(array),
        DataType::Null => {
            let ty = match assumed {
                Type::Text => DataType::LargeUtf8,
                Type::F64 => DataType::Float64,
                _ => DataType::Int64,
            };
            new_null_array(&ty, array.len())
        }
        DataType::Dictionary(..) => scalars(&decoded(array)?, assumed)?,
        DataType::Float16 => {
            let floats: Float32Array = array.as_primitive::<Float16Type>().unary(|it| it.to_f32());
            Arc::new(floats)
        }
        DataType::Date32 => seconds(array, ticks::<i32>(array).map(|days| days * DAY), 1),
        DataType::Date64 => seconds(array, ticks::<i64>(array), 1_000),
        DataType::Time32(unit) => seconds(array, ticks::<i32>(array), per_second(unit)),
        DataType::Timestamp(unit, _) | DataType::Duration(unit) | DataType::Time64(unit) => {
            seconds(array, ticks::<i64>(array), per_second(unit))
        }
        &DataType::Decimal32(_, scale) => decimals::<Decimal32Type>(array, scale),
        &DataType::Decimal64(_, scale) => decimals::<Decimal64Type>(array, scale),
        &DataType::Decimal128(_, scale) => decimals::<Decimal128Type>(array, scale),
        DataType::Struct(fields) if let Some(first) = fields.first() => {
            let field = first.name().escape_debug();
            return Err(format!("it is a struct; name a field of it, by adding `.{field}`"));
        }
        other => return Err(format!("formulas cannot read its type, {other}")),
    })
}

fn whole_numbers(floats: &Float64Array) -> Option<ArrayRef> {
    let whole = |float: Option<f64>| match float.filter(|it| !it.is_nan()) {
        None => Some(None),
        Some(float) if may_be_long_integer(Cell::Real(float)) => None,
        Some(float) => {
            ((float as i64 as f64).to_bits() == float.to_bits()).then_some(Some(float as i64))
        }
    };
    Some(Arc::new(floats.iter().map(whole).collect::<Option<Int64Array>>()?))
}

/// The integers in which a time is kept, with 0 for a null.
fn ticks<T: ArrowNativeType + Into<i64>>(array: &ArrayRef) -> impl Iterator<Item = i64> + Clone {
    let data = array.to_data();
    let all = ScalarBuffer::<T>::new(data.buffers()[0].clone(), data.offset(), data.len());
    (0..all.len()).map(move |row| if data.is_valid(row) { all[row].into() } else { 0 })
}

/// They are just what the same times are when read from text.
fn seconds(
    array: &ArrayRef,
    ticks: impl Iterator<Item = i64> + Clone,
    per_second: i64,
) -> ArrayRef {
    let nulls = array.nulls().cloned();
    if ticks.clone().all(|it| it % per_second == 0) {
        return Arc::new(Int64Array::new(ticks.map(|it| it / per_second).collect(), nulls));
    }
    let fraction = |it: i64| it.rem_euclid(per_second) as f64 / per_second as f64;
    let reals = ticks.map(|it| it.div_euclid(per_second) as f64 + fraction(it));
    Arc::new(Float64Array::new(reals.collect(), nulls))
}

fn decimals<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &ArrayRef, scale: i8) -> ArrayRef {
    let digits = || array.as_primitive::<T>().iter().map(|it| it.map_or(0, Into::into));
    let nulls = array.nulls().cloned();
    if scale == 0 && digits().all(|it: i128| i64::try_from(it).is_ok()) {
        return Arc::new(Int64Array::new(digits().map(|it| it as i64).collect(), nulls));
    }
    let nearest = |digits: i128| match scale {
        // Both are exact, so the quotient is rounded only once.
        0..=18 if !may_be_long_integer(Cell::Integer(digits)) => {
            digits as f64 / 10_u64.pow(scale as u32) as f64
        }
        _ => format!("{digits}e{}", -i32::from(scale)).parse().unwrap_or(f64::NAN),
    };
    Arc::new(Float64Array::new(digits().map(nearest).collect(), nulls))
}
