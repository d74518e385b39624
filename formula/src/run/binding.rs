//! Checks a batch against the schema. What passes may be read through raw addresses.

use dsvm_compiler::host::FieldKind;

use super::lent::lists_of_field;
use super::text::text_place;
use crate::batch::{Collection, Column, Data, Rows, TextForm};
use crate::graph::Interval;
use crate::schema::{Input, InputId};
use crate::source::Outline;
use crate::{Batch, Schema, Scope, ScoreError, Shape, Type, Value, limits};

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
    /// The list or the map at this position among the batch's inputs.
    Collection {
        position: usize,
        mask: Option<usize>,
    },
    Field,
}

/// Gives each `param` the batch's value, or else its default.
pub fn bind_params(
    outline: &Outline,
    batch: &Batch<'_>,
    values: &mut Vec<f64>,
) -> Result<(), ScoreError> {
    values.clear();
    values.extend(outline.params().map(|param| param.default));
    for (name, value) in batch.inputs.iter().filter(|_| outline.params().len() > 0) {
        let Some(position) = outline.param_position(name) else { continue };
        values[position] = match value.data {
            Data::Missing => continue,
            Data::Integer(integer) => integer as f64,
            Data::Real(real) => real,
            _ => {
                return Err(ScoreError::Batch(format!(
                    "the `param` `{name}` must be one number, not {value:?}"
                )));
            }
        };
    }
    Ok(())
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
    for (position, &(name, ref value)) in batch.inputs.iter().enumerate() {
        let is_in_order = schema.inputs().get(position).is_some_and(|input| input.name == name);
        let Some(id) = is_in_order.then_some(InputId(position)).or_else(|| schema.id(name)) else {
            continue;
        };
        let checked = match schema.input(id) {
            input if input.shape == Shape::Single => check(schema, input, value, batch.len),
            input => check_collection(input, (position, value), batch.len),
        };
        let problem = match (bound[id.0], checked) {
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
            (_, checked) => matches!(
                checked,
                Bound::Missing
                    | Bound::Column { mask: Some(_), .. }
                    | Bound::Collection { mask: Some(_), .. }
            ),
        };
        if input.shape != Shape::Single {
            let collection = match bound[id.0] {
                Bound::Collection { position, .. } => batch.inputs[position].1.data.as_collection(),
                _ => lists_of_field(schema, input, batch).map(Collection::List),
            };
            // SAFETY: it has been bound, so it has a list for each item that it counts.
            let check = |it| unsafe { check_lists(&it, schema.is_foreign) };
            collection
                .map_or(Ok(()), check)
                .map_err(|problem| ScoreError::Batch(format!("`{}` {problem}", input.name)))?;
        } else if schema.is_foreign && input.ty == Type::Text {
            // SAFETY: the statement above has bound it, or returned.
            unsafe { check_foreign_text(schema, input, bound[id.0], batch) }?;
        }
    }
    Ok(has_missing)
}

fn check(schema: &Schema, input: &Input, value: &Value<'_>, len: usize) -> Result<Bound, String> {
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

fn check_collection(
    input: &Input,
    (position, value): (usize, &Value<'_>),
    len: usize,
) -> Result<Bound, String> {
    let is_per_item = input.scope == Scope::Item;
    let fits = |it: &Collection| {
        (it.shape(), it.ty(), it.count().is_some()) == (input.shape, input.ty, is_per_item)
    };
    if input.field.is_some() {
        return Err("is a field of the items, and cannot be given apart".to_owned());
    }
    if let Data::Missing = value.data {
        return Ok(Bound::Missing);
    }
    let Some(collection) = value.data.as_collection().filter(fits) else {
        let form = if is_per_item { "for each item a" } else { "one" };
        return Err(format!("must be {form} {}, not {value:?}", input.shape.described(input.ty)));
    };
    let mut counts =
        collection.lists().iter().map(|it| it.count).chain([collection.count()]).flatten();
    if let Some(count) = counts.find(|&count| count != len) {
        return Err(format!("has {count} values for {len} items"));
    }
    match value.missing {
        Some(_) if !is_per_item => Err("is of the request, and cannot have a mask".to_owned()),
        Some(mask) if mask.len() != len => {
            Err(format!("has a mask of {} values for {len} items", mask.len()))
        }
        mask => Ok(Bound::Collection {
            position,
            mask: mask.filter(|it| has_any(it)).map(|it| it.as_ptr().expose_provenance()),
        }),
    }
}

/// Checks what Rust's types do not: that a map has a value for each key, and that C's arrays are there.
///
/// # Safety
/// It must be lent, with as many cells as it counts.
unsafe fn check_lists(collection: &Collection, is_foreign: bool) -> Result<(), String> {
    let (all, count) = (collection.lists(), collection.count());
    let [first, ..] = all else { return Ok(()) };
    if !is_foreign && all.len() == 1 && count.is_some() {
        return Ok(());
    }
    if let Rows::Cells { .. } = first.rows
        && is_foreign
    {
        check_array(first.address, 1, count.unwrap_or(1))?;
    }
    for item in 0..count.unwrap_or(1) {
        // SAFETY: the caller vouches for the cells, and each array is checked before it is read.
        let check = || unsafe {
            for elements in all.iter().map(|lists| lists.of(item)) {
                if elements.len > limits::ITEMS {
                    return Err("has a negative or huge length".to_owned());
                }
                if elements.len != first.of(item).len {
                    return Err(format!(
                        "has {} values for {} keys",
                        elements.len,
                        first.of(item).len
                    ));
                }
                check_array(elements.address, elements.ty.align(), elements.len)?;
                let is_bad = |at| matches!(elements.text_place(at), (0, 1..) | (_, 0x8000_0000..));
                if elements.ty == Type::Text
                    && elements.text == TextForm::Foreign
                    && (0..elements.len).any(is_bad)
                {
                    return Err("has text that is null or of a negative length".to_owned());
                }
            }
            Ok(())
        };
        check().map_err(|problem| {
            if count.is_some() { format!("{problem}, for item {item}") } else { problem }
        })?;
    }
    Ok(())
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
