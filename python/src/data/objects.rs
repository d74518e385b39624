//! Python's own numbers, text, lists and dictionaries, which are copied.

use std::borrow::Cow;

use arrow_array::{ArrayRef, new_null_array};
use arrow_schema::DataType;
use dsvm_columns::{Cell, Seen, arrays};
use dsvm_formula::Type;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyString};

use super::helper;
use crate::errors::refused;

pub fn is_scalar(value: &Bound<'_, PyAny>) -> bool {
    value.is_instance_of::<PyInt>()
        || value.is_instance_of::<PyFloat>()
        || value.is_instance_of::<PyString>()
        || value.is_none()
}

fn plain<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    if is_scalar(value) { Ok(value.clone()) } else { helper(value.py(), "plain")?.call1((value,)) }
}

pub fn array(values: &[Bound<'_, PyAny>]) -> PyResult<ArrayRef> {
    let values: Vec<_> = values.iter().map(plain).collect::<PyResult<_>>()?;
    let Some(first) = values.iter().find(|it| !is_scalar(it)) else {
        return scalars(&values, Cell::Missing);
    };
    let is_map = first.is_instance_of::<PyDict>();
    let (mut firsts, mut seconds, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
    for value in &values {
        let before = firsts.len();
        match (value.cast::<PyList>(), value.cast::<PyDict>()) {
            (Ok(list), _) if !is_map => firsts.extend(list),
            (_, Ok(map)) if is_map => {
                firsts.extend(map.keys());
                seconds.extend(map.values());
            }
            _ if is_scalar(value) && matches!(cell(value, Cell::Missing)?, Cell::Missing) => {
                lengths.push(None);
                continue;
            }
            _ => return Err(refused("it mixes lists, maps and single values")),
        }
        lengths.push(Some(firsts.len() - before));
    }
    let parts = |parts: Vec<_>| {
        scalars(&parts.iter().map(plain).collect::<PyResult<Vec<_>>>()?, Cell::Real(f64::NAN))
    };
    let (firsts, seconds) = (parts(firsts)?, is_map.then(|| parts(seconds)).transpose()?);
    if is_map && firsts.logical_null_count() > 0 {
        return Err(refused("a list or a map cannot hold a missing value"));
    }
    arrays::collections(firsts, seconds, &lengths).map_err(refused)
}

fn cell<'a>(value: &'a Bound<'_, PyAny>, nan: Cell<'a>) -> PyResult<Cell<'a>> {
    if let Ok(float) = value.cast::<PyFloat>() {
        return Ok(if float.value().is_nan() { nan } else { Cell::Real(float.value()) });
    }
    if let Ok(text) = value.cast::<PyString>() {
        return text.to_str().map(Cell::Text).map_err(|error| refused(error.to_string()));
    }
    if !is_scalar(value) {
        return Err(refused("a list or a map cannot hold another"));
    }
    if value.is_none() {
        return Ok(Cell::Missing);
    }
    let integer =
        value.extract::<i64>().map(i128::from).or_else(|_| value.extract::<u64>().map(i128::from));
    integer.map(Cell::Integer).map_err(|_| {
        refused(format!("{value} does not fit 64 bits; give it as text or as a float"))
    })
}

/// `nan` is what NaN stands for.
fn scalars(values: &[Bound<'_, PyAny>], nan: Cell<'static>) -> PyResult<ArrayRef> {
    let cells: Vec<_> = values.iter().map(|value| cell(value, nan)).collect::<PyResult<_>>()?;
    if cells.iter().all(|cell| matches!(cell, Cell::Missing)) {
        return Ok(new_null_array(&DataType::Null, cells.len()));
    }
    let mut seen = Seen::default();
    cells.iter().for_each(|&cell| seen.note(cell));
    let is_long = |cell: &Cell<'_>| {
        matches!(cell, Cell::Integer(_)) && dsvm_columns::may_be_long_integer(*cell)
    };
    if seen.ty() == Type::F64 && cells.iter().any(is_long) {
        return Err(refused("no type of number holds all of its values exactly"));
    }
    Ok(Cell::array(&cells, seen.ty(), Cow::Borrowed))
}
