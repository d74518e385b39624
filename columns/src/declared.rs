//! Inputs whose types a host has declared, so that formulas can be loaded before there is any data.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{Array, ArrayRef, BooleanArray, Float32Array, Float64Array, Int64Array};
use dsvm_formula::{Scope, Shape, Type};

use crate::lending::{Lent, Nan, Part};
use crate::typed::{Expected, Layout, Typed, numbers, type_of};
use crate::{Failure, Places};

/// Its types are among `Bool`, `I64`, `F32`, `F64` and `Text`.
pub struct Declared {
    pub name: String,
    pub scope: Scope,
    pub shape: Shape,
    pub ty: Type,
}

/// The data of one batch, in the declared types.
#[derive(Default)]
pub struct Conformed<'a> {
    inputs: Vec<(&'a Declared, Typed)>,
    pub params: Vec<(String, Option<f64>)>,
}

impl<'a> Conformed<'a> {
    pub fn add(
        &mut self,
        input: &'a Declared,
        values: &ArrayRef,
        places: Places<'_>,
    ) -> Result<(), Failure> {
        let typed = Typed::new(values, Expected::declared(input.shape, input.ty), places);
        let typed = typed.and_then(|typed| conform(typed, input));
        let refusal = |problem| Failure::Refused(format!("input `{}`: {problem}", input.name));
        self.inputs.push((input, typed.map_err(refusal)?));
        Ok(())
    }

    pub fn lend(&self, len: usize) -> Lent<'_> {
        let parts = self.inputs.iter();
        let parts =
            parts.map(|(it, typed)| (&*it.name, Part::new(typed, it.scope, 0..len, Nan::Marked)));
        Lent { parts: parts.collect(), params: &self.params }
    }
}

fn conform(
    Typed { nulls, layout }: Typed,
    &Declared { shape, ty, .. }: &Declared,
) -> Result<Typed, String> {
    let layout = match (layout, shape) {
        (Layout::Single(values), Shape::Single) => Layout::Single(converted(&values, ty)?),
        (Layout::Matrix(values, width), Shape::List) if matches!(ty, Type::F32 | Type::F64) => {
            Layout::Matrix(converted(&values, ty)?, width)
        }
        (Layout::Collections(bounds, parts), Shape::List) if parts.len() == 1 => {
            Layout::Collections(bounds, vec![converted(&parts[0], ty)?])
        }
        (Layout::Collections(bounds, parts), Shape::Map { key }) if parts.len() == 2 => {
            Layout::Collections(bounds, vec![converted(&parts[0], key)?, converted(&parts[1], ty)?])
        }
        _ => return Err("it does not have the type that was declared".to_owned()),
    };
    Ok(Typed { nulls, layout })
}

fn converted(array: &ArrayRef, wanted: Type) -> Result<ArrayRef, String> {
    let nulls = array.nulls().cloned();
    Ok(match (type_of(array), wanted) {
        (found, _) if found == Some(wanted) => Arc::clone(array),
        (_, Type::Text) => return Err("it is numbers, and was declared as text".to_owned()),
        (_, Type::F64) => Arc::new(Float64Array::new(numbers(array)?.into(), nulls)),
        (_, Type::F32) => Arc::new(Float32Array::new(
            numbers(array)?.into_iter().map(|it| it as f32).collect(),
            nulls,
        )),
        (Some(Type::F32 | Type::F64), _) => {
            return Err("it has fractions, and was declared otherwise".to_owned());
        }
        (_, Type::Bool) => {
            let all = numbers(array)?;
            if all.iter().any(|it| it.abs() > 1.0 || *it < 0.0) {
                return Err(
                    "it has numbers other than 0 and 1, and was declared as `bool`".to_owned()
                );
            }
            Arc::new(BooleanArray::new(all.iter().map(|&it| it == 1.0).collect(), nulls))
        }
        (Some(Type::U64), _) => {
            let signed = array.as_primitive::<UInt64Type>().try_unary(i64::try_from);
            let signed: Int64Array = signed.map_err(|_| "it has an integer of 2^63 or more")?;
            Arc::new(signed)
        }
        // Narrower integers are exact as doubles.
        _ => Arc::new(Int64Array::new(
            numbers(array)?.into_iter().map(|it| it as i64).collect(),
            nulls,
        )),
    })
}
