//! The columns and the request of one call, for one or several sets of formulas.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use dsvm_columns::{
    Columns, Failure, Grouping, Ids, Input, Loader, arrays, check_settings, numbers,
};
use dsvm_formula::{Scope, Source};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::{Chunked, Frame, about, one_value};
use crate::errors::refused;

/// It holds nothing that needs the GIL.
pub struct Feed {
    pub len: usize,
    columns: Vec<Chunked>,
    versions: Vec<Version>,
    /// Those of all the frame's columns, if the formulas have yet to be loaded for any types.
    names: Vec<String>,
}

struct Version {
    loader: Arc<Loader>,
    /// One for each need.
    supplies: Vec<Option<Supply>>,
    params: Vec<(String, Option<f64>)>,
}

enum Supply {
    /// A position among the feed's columns.
    Column(usize),
    Request(ArrayRef),
}

/// All rows at once, with those of each request together.
pub struct Whole {
    /// For each set of formulas.
    pub versions: Vec<Columns>,
    pub requests: Vec<Range<usize>>,
    pub ids: Option<Ids>,
    pub labels: Vec<f64>,
    /// Where each row is in the frame, unless that is just where it is here.
    pub origins: Option<Vec<usize>>,
}

impl Whole {
    pub fn origin(&self, row: usize) -> usize {
        self.origins.as_ref().map_or(row, |all| all[row])
    }

    pub fn place(&self, row: usize) -> String {
        place(self.origin(row))
    }
}

/// Python counts from 0.
pub fn place(row: usize) -> String {
    format!("row {row}")
}

impl Feed {
    /// A value of the `request` must be for one of the `loaders`, or else for one of the `relatives`.
    pub fn new(
        frame: &Frame<'_>,
        loaders: Vec<Arc<Loader>>,
        (request, relatives): (Option<&Bound<'_, PyDict>>, &[&Source]),
    ) -> PyResult<Feed> {
        let mut settings = Vec::new();
        for (name, value) in request.into_iter().flatten() {
            let name: String = name.extract()?;
            let is_read = |it: &Arc<Loader>| {
                it.needs().iter().any(|it| it.name() == name)
                    || it.source().params().any(|it| it.name == name)
            };
            if !loaders.iter().any(is_read) {
                let sources: Vec<_> =
                    loaders.iter().map(|it| it.source()).chain(relatives.iter().copied()).collect();
                check_settings(&[&name], &sources)
                    .map_err(|(name, problem)| refused(format!("input `{name}`: {problem}")))?;
            }
            let array =
                one_value(&value).map_err(|error| about(value.py(), "input", &name, error))?;
            settings.push((name, array));
        }

        let (mut columns, mut versions, mut known) = (Vec::new(), Vec::new(), Vec::<String>::new());
        for loader in loaders {
            let mut supplies = Vec::with_capacity(loader.needs().len());
            for name in loader.needs().iter().map(|need| need.name()) {
                supplies.push(match settings.iter().find(|it| it.0 == name) {
                    Some(_) if frame.has(name)? => {
                        return Err(refused(format!(
                            "`{name}` is a column, so the request cannot give it"
                        )));
                    }
                    Some((_, value)) => Some(Supply::Request(Arc::clone(value))),
                    None if let Some(at) =
                        known.iter().position(|it| it == name).filter(|_| !versions.is_empty()) =>
                    {
                        Some(Supply::Column(at))
                    }
                    None => frame.column(name)?.map(|column| {
                        known.push(name.to_owned());
                        columns.push(column);
                        Supply::Column(columns.len() - 1)
                    }),
                });
            }
            let params = params_of(loader.source(), &settings)?;
            versions.push(Version { loader, supplies, params });
        }
        let len = columns.first().map_or_else(|| frame.len(), |it| Ok(it.len()))?;
        if let Some(odd) = columns.iter().position(|column| column.len() != len) {
            let (first, name, own) = (&known[0], &known[odd], columns[odd].len());
            return Err(refused(format!(
                "the column `{name}` has {own} values, and `{first}` has {len}"
            )));
        }
        let wants_names =
            |it: &Version| !it.loader.has_loaded() || it.supplies.iter().any(Option::is_none);
        let names = if versions.iter().any(wants_names) { frame.names()? } else { Vec::new() };
        Ok(Feed { len, columns, versions, names })
    }

    /// A further column, such as that of the ids, which the user has named with `argument`.
    pub fn beside(&self, frame: &Frame<'_>, name: &str, argument: &str) -> PyResult<Chunked> {
        let column = frame.required(name, argument)?;
        if column.len() != self.len {
            return Err(refused(format!(
                "the column `{name}` has {} values, and the others have {}",
                column.len(),
                self.len
            )));
        }
        Ok(column)
    }

    fn load(
        &self,
        version: &Version,
        column: impl Fn(usize) -> ArrayRef,
        places: dsvm_columns::Places<'_>,
    ) -> Result<Columns, Failure> {
        let input = |supply: &Supply| match supply {
            &Supply::Column(at) => Input::new(Scope::Item, column(at)),
            Supply::Request(value) => Input::new(Scope::Request, Arc::clone(value)),
        };
        let inputs = version.supplies.iter().map(|it| it.as_ref().map(input)).collect();
        let mut columns = version.loader.load(inputs, || self.names.clone(), places)?;
        columns.params.clone_from(&version.params);
        Ok(columns)
    }

    /// Calls `visit` with the first formulas' inputs for each range of rows that is in one chunk of every column.
    pub fn for_each_chunk(
        &self,
        mut visit: impl FnMut(Range<usize>, Columns) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let mut ends: Vec<_> = self
            .columns
            .iter()
            .flat_map(Chunked::ends)
            .filter(|&end| end > 0)
            .chain([self.len])
            .collect();
        ends.sort_unstable();
        ends.dedup();
        let parts: Vec<_> =
            ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end)..end)).collect();
        let arrays: Vec<_> = self.columns.iter().map(|column| column.cut(&parts)).collect();
        parts.into_iter().enumerate().try_for_each(|(part, rows)| {
            let column = |at: usize| Arc::clone(&arrays[at][part]);
            let columns = self.load(&self.versions[0], column, &|row| place(rows.start + row))?;
            visit(rows, columns)
        })
    }

    /// With no `ids` all rows are one request. It copies a column that is in chunks, or out of order.
    pub fn whole(&self, ids: Option<&Chunked>, labels: Option<&Chunked>) -> Result<Whole, Failure> {
        let grouping = ids
            .map(|ids| Ok::<_, Failure>(Ids::new(&ids.joined()?, &place)?.grouping()))
            .transpose()?;
        let Grouping { order, requests } = grouping.unwrap_or_else(|| Grouping {
            order: None,
            requests: std::iter::once(0..self.len).collect(),
        });
        let arranged = |column: &Chunked| match &order {
            Some(order) => arrays::gather(&column.joined()?, order).map_err(Failure::Refused),
            None => column.joined(),
        };
        let labels = labels.map(|it| {
            numbers(&arranged(it)?).map_err(|it| Failure::Refused(format!("the label: {it}")))
        });
        let mut whole = Whole {
            versions: Vec::new(),
            requests,
            ids: ids.map(|ids| Ids::new(&arranged(ids)?, &place)).transpose()?,
            labels: labels.transpose()?.unwrap_or_default(),
            origins: order.as_ref().map(|runs| runs.iter().cloned().flatten().collect()),
        };
        let arrays: Vec<_> = self.columns.iter().map(arranged).collect::<Result<_, _>>()?;
        let load =
            |version| self.load(version, |at| Arc::clone(&arrays[at]), &|row| whole.place(row));
        whole.versions = self.versions.iter().map(load).collect::<Result<_, _>>()?;
        Ok(whole)
    }
}

fn params_of(
    source: &Source,
    settings: &[(String, ArrayRef)],
) -> PyResult<Vec<(String, Option<f64>)>> {
    let param = |(name, value): &(String, ArrayRef)| {
        let values = numbers(value)
            .map_err(|_| refused(format!("the `param` `{name}` must be one number")))?;
        Ok((name.clone(), Some(values[0]).filter(|it| !it.is_nan())))
    };
    settings
        .iter()
        .filter(|it| source.params().any(|param| param.name == it.0))
        .map(param)
        .collect()
}
