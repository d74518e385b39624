//! Python's tables and columns as Arrow arrays, with no copy where they lie as Arrow would have them.

mod buffers;
mod capsules;
mod feeding;
mod objects;

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use dsvm_columns::{arrays, suggestion};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;

pub use self::buffers::{Numbers, new_doubles};
pub use self::feeding::{Feed, Whole, place};
use crate::errors::refused;

/// One column, in at least one chunk.
#[derive(Clone)]
pub struct Chunked(Vec<ArrayRef>);

impl Chunked {
    pub fn len(&self) -> usize {
        self.0.iter().map(|chunk| chunk.len()).sum()
    }

    pub fn joined(&self) -> Result<ArrayRef, dsvm_columns::Failure> {
        dsvm_columns::arrays::concatenate(&self.0).map_err(dsvm_columns::Failure::Refused)
    }

    /// Where each chunk ends.
    fn ends(&self) -> impl Iterator<Item = usize> {
        self.0.iter().scan(0, |end, chunk| {
            *end += chunk.len();
            Some(*end)
        })
    }

    /// One array for each of `parts`, which lie end to end, and none of which crosses the end of a chunk.
    fn cut(&self, parts: &[Range<usize>]) -> Vec<ArrayRef> {
        if let ([only], [_]) = (&self.0[..], parts) {
            return vec![only.clone()];
        }
        let (mut chunk, mut start) = (0, 0);
        let part = |rows: &Range<usize>| {
            while start + self.0[chunk].len() < rows.end {
                (chunk, start) = (chunk + 1, start + self.0[chunk].len());
            }
            self.0[chunk].slice(rows.start - start, rows.len())
        };
        parts.iter().map(part).collect()
    }
}

/// A function of `dsvm/_frames.py`, which knows the ways of each library.
fn helper<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    MODULE
        .get_or_try_init(py, || py.import("dsvm._frames").map(Bound::unbind))?
        .bind(py)
        .getattr(name)
}

pub enum Frame<'py> {
    /// A mapping from names to columns.
    Named(Bound<'py, PyAny>),
    /// Arrays of structs, which have a field for each column.
    Arrow(Chunked),
}

impl<'py> Frame<'py> {
    pub fn new(frame: &Bound<'py, PyAny>) -> PyResult<Frame<'py>> {
        if frame.is_instance_of::<PyDict>() {
            return Ok(Frame::Named(frame.clone()));
        }
        if let Some(named) = helper(frame.py(), "by_name")?.call1((frame,))?.extract()? {
            return Ok(Frame::Named(named));
        }
        match capsules::import(frame)? {
            Some(structs) if structs.0[0].as_struct_opt().is_some() => Ok(Frame::Arrow(structs)),
            _ => Err(refused("the items must be a table, and this is one column")),
        }
    }

    pub fn names(&self) -> PyResult<Vec<String>> {
        match self {
            Frame::Named(columns) => {
                columns.try_iter()?.map(|name| Ok(name?.str()?.to_string())).collect()
            }
            Frame::Arrow(structs) => {
                Ok(structs.0[0].as_struct().fields().iter().map(|it| it.name().clone()).collect())
            }
        }
    }

    pub fn has(&self, name: &str) -> PyResult<bool> {
        match self {
            Frame::Named(columns) => columns.contains(name),
            Frame::Arrow(structs) => Ok(structs.0[0].as_struct().column_by_name(name).is_some()),
        }
    }

    /// For formulas that read no column.
    pub fn len(&self) -> PyResult<usize> {
        match self {
            Frame::Named(columns) => {
                columns.try_iter()?.next().map_or(Ok(0), |name| columns.get_item(name?)?.len())
            }
            Frame::Arrow(structs) => Ok(structs.len()),
        }
    }

    /// The column called `name`, or else the field of a column of structs that it leads to.
    pub fn column(&self, name: &str) -> PyResult<Option<Chunked>> {
        if let Some(found) = self.own_column(name)? {
            return Ok(Some(found));
        }
        for (dot, _) in name.match_indices('.') {
            let Some(structs) = self.own_column(&name[..dot])? else { continue };
            return Ok(structs
                .0
                .iter()
                .map(|it| arrays::nested(it, &name[dot + 1..]))
                .collect::<Option<_>>()
                .map(Chunked));
        }
        Ok(None)
    }

    fn own_column(&self, name: &str) -> PyResult<Option<Chunked>> {
        let structs = match self {
            Frame::Named(columns) if !columns.contains(name)? => return Ok(None),
            Frame::Named(columns) => {
                let column = chunked(&columns.get_item(name)?);
                return column
                    .map(Some)
                    .map_err(|error| about(columns.py(), "column", name, error));
            }
            Frame::Arrow(structs) => &structs.0,
        };
        let fields = structs[0].as_struct().fields().iter().enumerate();
        let mut positions = fields.filter(|it| it.1.name() == name).map(|it| it.0);
        match (positions.next(), positions.next()) {
            (Some(_), Some(_)) => {
                Err(refused(format!("two columns are called `{name}`; rename one")))
            }
            (at, _) => Ok(at.map(|at| {
                Chunked(structs.iter().map(|it| it.as_struct().column(at).clone()).collect())
            })),
        }
    }

    /// The column that the user has named with `argument`.
    pub fn required(&self, name: &str, argument: &str) -> PyResult<Chunked> {
        let Some(column) = self.column(name)? else {
            let help = suggestion(name, self.names()?.iter().map(String::as_str));
            return Err(refused(format!("there is no column `{name}` for {argument}{help}")));
        };
        Ok(column)
    }
}

/// Says which input a fault of the data is in.
pub fn about(py: Python<'_>, kind: &str, name: &str, error: PyErr) -> PyErr {
    match error.is_instance_of::<crate::errors::DataError>(py) {
        true => refused(format!("{kind} `{name}`: {}", error.value(py))),
        false => error,
    }
}

fn chunked(column: &Bound<'_, PyAny>) -> PyResult<Chunked> {
    let py = column.py();
    if let Some(array) = buffers::plain_array(column)? {
        return Ok(Chunked(vec![array]));
    }
    let prepared = helper(py, "prepared")?.call1((column,))?;
    if prepared.is_instance_of::<pyo3::types::PyList>() {
        return Ok(Chunked(vec![objects::array(&prepared.extract::<Vec<_>>()?)?]));
    }
    if let Some(chunks) = capsules::import(&prepared)? {
        return Ok(chunks);
    }
    let part = |name| prepared.getattr(name);
    let array = buffers::described_array(
        &part(intern!(py, "values"))?,
        part(intern!(py, "is_missing"))?.extract()?,
        part(intern!(py, "unit"))?.extract()?,
        part(intern!(py, "lengths"))?.extract()?,
    );
    Ok(Chunked(vec![array?]))
}

/// An input of the request, as an array of one.
pub fn one_value(value: &Bound<'_, PyAny>) -> PyResult<ArrayRef> {
    if objects::is_scalar(value) {
        return objects::array(std::slice::from_ref(value));
    }
    Ok(chunked(pyo3::types::PyList::new(value.py(), [value])?.as_any())?.0.swap_remove(0))
}
