//! Checks a batch against the schema. What passes may be read through raw addresses.

use dsvm_compiler::host::FieldKind;

use super::text::text_place;
use crate::batch::{Column, Data};
use crate::graph::Interval;
use crate::schema::{Input, InputId};
use crate::{Batch, Schema, Scope, ScoreError, Type, Value, limits};

/// One input of the batch at hand.
#[derive(Clone, Copy, Default)]
pub enum Bound {
    #[default]
    Absent,
    /// For a request, or for all of a column.
    Missing,
    /// As the frame holds it.
    Value([u64; 2]),
    Column {
        address: usize,
        mask: Option<usize>,
    },
    Field,
}

/// Fills `bound`, which has a place for each input of `schema`. Returns whether any of the `needed`
/// may be missing.
pub fn bind(
    schema: &Schema,
    needed: &[InputId],
    batch: &Batch<'_>,
    bound: &mut Vec<Bound>,
) -> Result<bool, ScoreError> {
    let refuse = |problem: String| Err(ScoreError::Batch(problem));
    if batch.len > limits::ITEMS {
        return refuse(format!("a batch has at most {} items", limits::ITEMS));
    }
    bound.clear();
    bound.resize(schema.inputs().len(), Bound::Absent);
    for (position, &(name, value)) in batch.inputs.iter().enumerate() {
        let is_in_order = schema.inputs().get(position).is_some_and(|input| input.name == name);
        let Some(id) = is_in_order.then_some(InputId(position)).or_else(|| schema.id(name)) else {
            continue;
        };
        let problem = match (bound[id.0], check(schema, schema.input(id), value, batch.len)) {
            (Bound::Absent, Ok(checked)) => {
                bound[id.0] = checked;
                continue;
            }
            (_, Err(problem)) => problem,
            _ => "is given twice".to_owned(),
        };
        return refuse(format!("`{name}` {problem}"));
    }

    let has_records =
        schema.record.map(|record| record.identity) == batch.records.map(|records| records.1);
    if let Some((record, (address, _))) = schema.record.zip(batch.records).filter(|_| has_records) {
        check_array(address, record.align as usize, batch.len)
            .map_err(|problem| ScoreError::Batch(format!("the array of items {problem}")))?;
    }
    let mut has_missing = false;
    for &id in needed {
        let input = schema.input(id);
        has_missing |= match (&input.field, bound[id.0]) {
            (Some(field), _) if has_records => {
                bound[id.0] = Bound::Field;
                field.missing.is_some()
            }
            (Some(_), _) => {
                return refuse(format!(
                    "`{}` is a field, and the batch is not of the schema's struct",
                    input.name
                ));
            }
            (_, Bound::Absent) => return refuse(format!("the batch has no `{}`", input.name)),
            (_, checked) => matches!(checked, Bound::Missing | Bound::Column { mask: Some(_), .. }),
        };
        if schema.is_foreign && input.ty == Type::Text {
            // SAFETY: the statement above has bound it, or returned.
            unsafe { check_foreign_text(schema, input, bound[id.0], batch) }?;
        }
    }
    Ok(has_missing)
}

fn check(schema: &Schema, input: &Input, value: Value<'_>, len: usize) -> Result<Bound, String> {
    let wrong = || {
        let form = if input.scope == Scope::Item { "a column of" } else { "one" };
        format!("must be {form} {}, not {value:?}", input.ty)
    };
    match (input.scope, value.data) {
        _ if input.field.is_some() => {
            Err("is a field of the items, and cannot be given apart".to_owned())
        }
        (_, Data::Missing) => Ok(Bound::Missing),
        (Scope::Item, Data::Column(column @ Column { ty, address, .. })) if ty == input.ty => {
            if column.len != len {
                return Err(format!("has {} values for {len} items", column.len));
            }
            if let Some(mask) = value.missing.filter(|mask| mask.len() != len) {
                return Err(format!("has a mask of {} values for {len} items", mask.len()));
            }
            if ty == Type::Text && column.is_foreign != schema.is_foreign {
                return Err(wrong());
            }
            check_array(address, ty.align(), len)?;
            let mask = value.missing.filter(|missing| has_any(missing));
            Ok(Bound::Column { address, mask: mask.map(|mask| mask.as_ptr().expose_provenance()) })
        }
        (Scope::Request, data) if value.missing.is_none() => {
            request_value(input.ty, data).map(Bound::Value).ok_or_else(wrong)
        }
        (Scope::Request, _) => Err("is of the request, and cannot have a mask".to_owned()),
        _ => Err(wrong()),
    }
}

/// A slice of Rust's always passes, and an array of C's may not.
fn check_array(address: usize, align: usize, len: usize) -> Result<(), String> {
    match (address, len) {
        (_, 0) => Ok(()),
        (0, _) => Err(format!("is null, for {len} items")),
        _ if !address.is_multiple_of(align) => Err(format!("is not aligned to {align} bytes")),
        _ => Ok(()),
    }
}

/// A kernel reads the text of missing items too, so theirs is checked like any other.
///
/// # Safety
/// `bound` must be what [`bind`] made of `batch` for `input`, which is text.
unsafe fn check_foreign_text(
    schema: &Schema,
    input: &Input,
    bound: Bound,
    batch: &Batch<'_>,
) -> Result<(), ScoreError> {
    let has_lengths = match &input.field {
        Some(field) => field.kind != FieldKind::Terminated,
        None => matches!(bound, Bound::Column { .. }),
    };
    if !has_lengths {
        return Ok(());
    }
    for item in 0..batch.len {
        // SAFETY: the caller vouches for `bound`, and the loop keeps within the batch.
        let problem = match unsafe { text_place(schema, input, bound, batch, item) } {
            (_, length) if length > i32::MAX as usize => "has a negative or huge length",
            (0, 1..) => "is null but has a length",
            _ => continue,
        };
        return Err(ScoreError::Batch(format!("`{}` {problem}, for item {item}", input.name)));
    }
    Ok(())
}

/// With no early exit, this is vector code.
fn has_any(flags: &[u8]) -> bool {
    flags.iter().fold(0, |any, &flag| any | flag) != 0
}

fn request_value(ty: Type, data: Data<'_>) -> Option<[u64; 2]> {
    let bits = match (ty, data) {
        (Type::Text, Data::Text(text)) => {
            return Some([text.as_ptr().expose_provenance() as u64, text.len() as u64]);
        }
        (Type::F32 | Type::F64, Data::Integer(value)) => {
            return request_value(ty, Data::Real(value as f64));
        }
        (Type::F32, Data::Real(value)) => f64::from(value as f32).to_bits(),
        (Type::F64, Data::Real(value)) => value.to_bits(),
        (_, Data::Real(value)) if value.fract() == 0.0 => {
            return request_value(ty, Data::Integer(value as i128));
        }
        (Type::Bool, Data::Integer(value @ (0 | 1))) => value as u64,
        (_, Data::Integer(value)) if Interval::of(ty)?.contains(value) => value as u64,
        _ => return None,
    };
    Some([bits, 0])
}
