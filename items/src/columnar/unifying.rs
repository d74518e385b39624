//! One type for a column that the files of a log keep in several.
//!
//! pandas writes integers as floats in a part where one is missing, and a part with none at all has no type.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, LargeStringArray, new_null_array};
use arrow_schema::DataType;
use dsvm_columns::{Cell, is_text, may_be_long_integer, numbers, texts};

pub fn common_type(first: &DataType, second: &DataType) -> Option<DataType> {
    let both = |holds: fn(&DataType) -> bool| holds(first) && holds(second);
    Some(match (first, second) {
        _ if first == second => first.clone(),
        (DataType::Null, other) | (other, DataType::Null) => other.clone(),
        (DataType::UInt64, _) | (_, DataType::UInt64) => return None,
        _ if both(is_text) => DataType::LargeUtf8,
        _ if both(DataType::is_integer) => DataType::Int64,
        _ if both(|ty| ty.is_integer() || ty.is_floating()) => DataType::Float64,
        _ => return None,
    })
}

/// `ty` must be [common](common_type) to that of `array` and some other.
pub fn converted(array: ArrayRef, ty: &DataType) -> Result<ArrayRef, String> {
    let nulls = array.nulls().cloned();
    Ok(match (array.data_type(), ty) {
        (own, _) if own == ty => array,
        (DataType::Null, _) => new_null_array(ty, array.len()),
        (_, DataType::LargeUtf8) => {
            let text = texts(&array);
            let all = (0..array.len()).map(|row| array.is_valid(row).then(|| text(row)));
            Arc::new(LargeStringArray::from_iter(all))
        }
        (_, DataType::Int64) => Arc::new(Int64Array::new(
            numbers(&array)?.into_iter().map(|it| it as i64).collect(),
            nulls,
        )),
        _ => {
            let integers = array.as_primitive_opt::<Int64Type>().into_iter().flatten().flatten();
            if let Some(long) =
                integers.into_iter().find(|&it| may_be_long_integer(Cell::Integer(it.into())))
            {
                return Err(format!(
                    "another file has floats in it, and a float cannot hold {long}"
                ));
            }
            Arc::new(Float64Array::new(numbers(&array)?.into(), nulls))
        }
    })
}
