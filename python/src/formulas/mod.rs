//! Loading, scoring and explaining.

mod files;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use dsvm::Engine;
use dsvm::background::Lock;
use dsvm_columns::{Failure, Irregularities, Loader, USUAL_ID_COLUMNS, Workers, batches};
use dsvm_formula::Source;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use self::files::{Keeper, Kept};
use crate::data::{Feed, Frame, Whole, new_doubles, place};
use crate::errors::{raised, refused, warn};
use crate::interrupt::interruptibly;

/// With no script, this many rows take no longer than Ctrl-C may wait.
const FEW_ROWS: usize = 20_000;

/// The name and the text of a file.
type Text = (String, String);

/// Which outputs a loader is for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Outputs {
    Usual,
    Named(Vec<String>),
    Ranking(Option<String>),
}

#[pyclass(frozen, module = "dsvm._native")]
pub struct Formulas {
    /// The base, and then its overlays.
    texts: Vec<Text>,
    pub base: Source,
    pub source: Source,
    keeper: Keeper,
    files: Kept,
    loaders: Lock<HashMap<Outputs, Arc<Loader>>>,
}

impl Formulas {
    fn read(texts: Vec<Text>, keeper: Keeper, base: Option<&Source>) -> Result<Formulas, Failure> {
        let (name, text) = &texts[0];
        let parse = || Source::parse(Engine::new().set_resolver(keeper.clone()), name, text);
        let base = base.cloned().map_or_else(parse, Ok)?;
        let layers: Vec<_> = texts[1..].iter().map(|(name, text)| (&**name, &**text)).collect();
        let source = if layers.is_empty() { base.clone() } else { base.with_layers(&layers)? };
        Ok(Formulas { texts, base, source, files: keeper.kept(), keeper, loaders: Lock::default() })
    }

    pub fn loader(&self, outputs: Outputs) -> PyResult<Arc<Loader>> {
        if let Some(known) = self.loaders.lock().get(&outputs) {
            return Ok(Arc::clone(known));
        }
        let source = match &outputs {
            Outputs::Usual => self.source.clone(),
            Outputs::Named(names) => self
                .source
                .with_outputs(&Vec::from_iter(names.iter().map(String::as_str)))
                .map_err(raised)?,
            Outputs::Ranking(name) => {
                dsvm_offline::ranking_only(&self.source, name.as_deref()).map_err(raised)?
            }
        };
        Ok(Arc::clone(self.loaders.lock().entry(outputs).or_insert(Arc::new(Loader::new(&source)))))
    }

    fn feed(
        &self,
        frame: &Frame<'_>,
        loader: Arc<Loader>,
        request: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Feed> {
        Feed::new(frame, vec![loader], (request, &[&self.source, &self.base]))
    }
}

/// Runs `work` so that Ctrl-C stops the `workers`.
pub fn run<T: Send>(
    py: Python<'_>,
    (workers, is_short): (&Workers, bool),
    work: impl FnOnce() -> Result<T, Failure> + Send,
) -> PyResult<T> {
    interruptibly(py, is_short, || workers.stop.request(), work)?.map_err(raised)
}

/// The name of a column that says it holds request ids.
pub fn usual_id_column(frame: &Frame<'_>) -> PyResult<Option<&'static str>> {
    for name in USUAL_ID_COLUMNS {
        if frame.has(name)? {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

fn warn_of_unused_ids(py: Python<'_>, frame: &Frame<'_>) -> PyResult<()> {
    let Some(column) = usual_id_column(frame)? else { return Ok(()) };
    warn(
        py,
        format!("all rows count as one request; pass request_id=\"{column}\" to keep them apart"),
    )
}

/// Each output's name, its values, its missing rows and its long integers; and the dropped rows.
pub type Scored<'py> = (Vec<(String, Bound<'py, PyAny>, Rows<'py>, Vec<(usize, i128)>)>, Rows<'py>);

/// Positions, as 64-bit integers.
pub type Rows<'py> = Bound<'py, PyBytes>;

fn rows<'py>(py: Python<'py>, positions: &[usize]) -> Rows<'py> {
    PyBytes::new(py, &Vec::from_iter(positions.iter().flat_map(|&it| (it as u64).to_ne_bytes())))
}

pub fn scored<'py, 'a>(
    py: Python<'py>,
    names: impl Iterator<Item = &'a str>,
    arrays: Vec<Bound<'py, PyAny>>,
    found: Irregularities,
) -> Scored<'py> {
    let outputs = names.zip(arrays).zip(found.outputs).map(|((name, values), it)| {
        (name.to_owned(), values, rows(py, &it.missing), it.long_integers)
    });
    (outputs.collect(), rows(py, &found.dropped))
}

#[pymethods]
impl Formulas {
    #[new]
    fn new(py: Python<'_>, name: String, text: String) -> PyResult<Formulas> {
        py.detach(|| Formulas::read(vec![(name, text)], Keeper::default(), None)).map_err(raised)
    }

    fn with_overlays(&self, py: Python<'_>, overlays: Vec<Text>) -> PyResult<Formulas> {
        let texts = [&self.texts[..], &overlays].concat();
        py.detach(|| Formulas::read(texts, self.keeper.clone(), Some(&self.base))).map_err(raised)
    }

    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        postcard::to_allocvec(&(&self.texts, &self.files))
            .map_err(|error| refused(error.to_string()))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Formulas> {
        let parts =
            postcard::from_bytes::<(Vec<Text>, Kept)>(bytes).ok().filter(|it| !it.0.is_empty());
        let (texts, files) = parts.ok_or_else(|| refused("these pickled formulas are damaged"))?;
        py.detach(|| Formulas::read(texts, Keeper::from(files), None)).map_err(raised)
    }

    #[getter]
    fn name(&self) -> &str {
        self.source.name()
    }

    #[getter]
    fn outputs(&self) -> Vec<&str> {
        self.source.outputs().collect()
    }

    #[getter]
    fn inputs(&self) -> Vec<String> {
        self.source.needs().iter().map(|need| need.name().to_owned()).collect()
    }

    #[getter]
    fn params(&self) -> Vec<(&str, f64, Option<[f64; 2]>)> {
        self.source.params().map(|it| (it.name, it.default, it.range)).collect()
    }

    fn uses_batch_functions(&self, outputs: Option<Vec<String>>) -> PyResult<bool> {
        Ok(self.loader(outputs.map_or(Outputs::Usual, Outputs::Named))?.uses_batch_functions())
    }

    fn score<'py>(
        &self,
        frame: &Bound<'py, PyAny>,
        request: Option<&Bound<'py, PyDict>>,
        request_id: Option<&str>,
        outputs: Option<Vec<String>>,
        threads: Option<NonZeroUsize>,
    ) -> PyResult<Scored<'py>> {
        let (py, frame) = (frame.py(), Frame::new(frame)?);
        let loader = self.loader(outputs.map_or(Outputs::Usual, Outputs::Named))?;
        let feed = self.feed(&frame, Arc::clone(&loader), request)?;
        let ids = request_id.map(|name| feed.beside(&frame, name, "request_id")).transpose()?;
        if loader.uses_batch_functions() && ids.is_none() {
            warn_of_unused_ids(py, &frame)?;
        }
        let (workers, names) = (Workers::new(threads), loader.source().outputs());
        let (arrays, found) = new_doubles(py, [names.len(), feed.len], |targets| {
            run(py, (&workers, feed.len <= FEW_ROWS && !self.files.has_script), || {
                match loader.uses_batch_functions() {
                    true => score_requests(&feed.whole(ids.as_ref(), None)?, targets, &workers),
                    false => score_chunks(&feed, targets, &workers),
                }
            })
        })?;
        Ok(scored(py, names, arrays, found))
    }

    /// As text, and as JSON.
    fn explain(
        &self,
        frame: &Bound<'_, PyAny>,
        row: isize,
        request: Option<&Bound<'_, PyDict>>,
        request_id: Option<&str>,
    ) -> PyResult<(String, String)> {
        let (py, frame, loader) = (frame.py(), Frame::new(frame)?, self.loader(Outputs::Usual)?);
        let feed = self.feed(&frame, Arc::clone(&loader), request)?;
        let wanted = usize::try_from(row)
            .ok()
            .or_else(|| feed.len.checked_add_signed(row))
            .filter(|&it| it < feed.len);
        let wanted =
            wanted.ok_or_else(|| refused(format!("there is no row {row} among {}", feed.len)))?;
        let ids = request_id.map(|name| feed.beside(&frame, name, "request_id")).transpose()?;
        if loader.uses_batch_functions() && ids.is_none() {
            warn_of_unused_ids(py, &frame)?;
        }
        let workers = Workers::new(None);
        let explanation = run(py, (&workers, false), || {
            let whole = feed.whole(ids.as_ref(), None)?;
            let row = whole.origins.iter().flatten().position(|&it| it == wanted).unwrap_or(wanted);
            let request =
                whole.requests[whole.requests.partition_point(|rows| rows.end <= row)].clone();
            whole.versions[0].explain(workers.scorer(), (request, row), &|row| whole.place(row))
        })?;
        Ok((explanation.to_string(), explanation.to_json()))
    }
}

fn score_chunks(
    feed: &Feed,
    mut targets: Vec<&mut [f64]>,
    workers: &Workers,
) -> Result<Irregularities, Failure> {
    let mut all = Irregularities::default();
    feed.for_each_chunk(|rows, columns| {
        let own = targets.iter_mut().map(|target| &mut target[rows.clone()]).collect();
        all.append(
            columns
                .score_into(own, &batches(rows.len()), workers, &|row| place(rows.start + row))?,
            rows.start,
        );
        Ok(())
    })?;
    Ok(all)
}

/// The results go back into the order of the frame.
fn score_requests(
    whole: &Whole,
    mut targets: Vec<&mut [f64]>,
    workers: &Workers,
) -> Result<Irregularities, Failure> {
    let own = targets.iter_mut().map(|target| &mut **target).collect();
    let mut found =
        whole.versions[0].score_into(own, &whole.requests, workers, &|row| whole.place(row))?;
    let Some(origins) = &whole.origins else { return Ok(found) };
    for target in targets {
        let by_request = target.to_vec();
        origins.iter().zip(by_request).for_each(|(&origin, value)| target[origin] = value);
    }
    let of_outputs = found.outputs.iter_mut().flat_map(|it| {
        it.missing.iter_mut().chain(it.long_integers.iter_mut().map(|it| &mut it.0))
    });
    found.dropped.iter_mut().chain(of_outputs).for_each(|row| *row = origins[*row]);
    Ok(found)
}
