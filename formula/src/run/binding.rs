//! Checks a batch against the schema. What passes may be read through raw addresses.

use dsvm_compiler::host::FieldKind;

use crate::batch::{Column, Data};
use crate::graph::Sort;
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

/// With no early exit, this is vector code.
fn has_any(flags: &[bool]) -> bool {
    flags.iter().fold(false, |any, &flag| any | flag)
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
        (Type::Bool, Data::Integer(value @ (0 | 1)))
        | (Type::U32, Data::Integer(value @ 0..=0xffff_ffff)) => value as u64,
        (Type::U32, _) => return None,
        (_, Data::Integer(value)) if Sort::of(ty).holds(value) => {
            ty.in_memory().normalize(value as u64).filter(|&kept| kept == value as u64)?
        }
        _ => return None,
    };
    Some([bits, 0])
}

/// The text that an input has for one item.
///
/// # Safety
/// `bound` must be what [`bind`] made of `batch` for `input`, which is text, and `item` within it.
pub unsafe fn text_at(
    schema: &Schema,
    input: &Input,
    bound: Bound,
    batch: &Batch<'_>,
    item: usize,
) -> String {
    let at = |address: usize| std::ptr::with_exposed_provenance::<u8>(address);
    // SAFETY: `bind` checked that the batch's memory is laid out as the schema says.
    unsafe {
        let word = |address: usize| at(address).cast::<usize>().read_unaligned();
        let (address, length) = match (bound, &input.field, schema.record.zip(batch.records)) {
            (Bound::Value([address, length]), ..) => (address as usize, length as usize),
            (Bound::Column { address, .. }, ..) => {
                schema.text_cell.map(|offset| word(address + 16 * item + offset as usize)).into()
            }
            (_, Some(field), Some((record, (start, _)))) => {
                let start = start + item * record.size as usize;
                let address = word(start + field.offset as usize);
                let length = match &field.kind {
                    FieldKind::Length { offset, ty } => {
                        let mut length = 0_usize;
                        let size = ty.scalar_size().unwrap_or(0) as usize;
                        (&raw mut length)
                            .cast::<u8>()
                            .copy_from(at(start + *offset as usize), size);
                        length
                    }
                    _ if address == 0 => 0,
                    _ => std::ffi::CStr::from_ptr(at(address).cast()).count_bytes(),
                };
                (address, length)
            }
            _ => (0, 0),
        };
        let bytes =
            if address == 0 { &[] } else { std::slice::from_raw_parts(at(address), length) };
        String::from_utf8_lossy(bytes).into_owned()
    }
}
