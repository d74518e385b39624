//! Comparing, evaluating and tuning. Each gives its report as text and as JSON.

use std::num::NonZeroUsize;
use std::str::FromStr;

use dsvm::background::Lock;
use dsvm_columns::{RequestId, Workers};
use dsvm_offline::{Comparison, Conventions, Judged, Plan, Progress, Search, arm_names};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::data::{Feed, Frame, Whole};
use crate::errors::{raised, refused};
use crate::formulas::{Formulas, Outputs, run, usual_id_column};

/// What `evaluate` and `tune` are told of a log. It is a `Log` of `dsvm/_formulas.py`.
#[derive(FromPyObject)]
pub struct Log<'py> {
    frame: Bound<'py, PyAny>,
    request_id: String,
    label: String,
    request: Option<Bound<'py, PyDict>>,
    output: Option<String>,
    threads: Option<NonZeroUsize>,
}

impl Log<'_> {
    /// Calls `work` with all rows, without the GIL.
    fn judge<T: Send>(
        &self,
        arms: &[&Formulas],
        work: impl FnOnce(
            &[dsvm_columns::Columns],
            Judged<'_>,
            &Workers,
        ) -> Result<T, dsvm_columns::Failure>
        + Send,
    ) -> PyResult<T> {
        let (frame, workers) = (Frame::new(&self.frame)?, Workers::new(self.threads));
        let loaders = arms
            .iter()
            .map(|it| it.loader(Outputs::Ranking(self.output.clone())))
            .collect::<PyResult<_>>()?;
        let relatives: Vec<_> = arms.iter().flat_map(|it| [&it.source, &it.base]).collect();
        let feed = Feed::new(&frame, loaders, (self.request.as_ref(), &relatives))?;
        let (ids, labels) = (
            feed.beside(&frame, &self.request_id, "request_id")?,
            feed.beside(&frame, &self.label, "label")?,
        );
        run(self.frame.py(), (&workers, false), || {
            let mut whole = feed.whole(Some(&ids), Some(&labels))?;
            let labels = std::mem::take(&mut whole.labels);
            let Whole { versions, requests, ids, .. } = &whole;
            let ids = ids.as_ref().expect("they were given");
            work(
                versions,
                Judged { requests, ids, labels, places: &|row| whole.place(row) },
                &workers,
            )
        })
    }
}

fn one_of<T: FromStr + strum::VariantNames>(argument: &str, name: &str) -> PyResult<T> {
    name.parse().map_err(|_| {
        refused(format!("{argument} must be one of {}, not {name:?}", T::VARIANTS.join(", ")))
    })
}

fn conventions([gain, ties, no_positives]: [String; 3]) -> PyResult<Conventions> {
    Ok(Conventions {
        gain: one_of("gain", &gain)?,
        ties: one_of("ties", &ties)?,
        no_positives: one_of("no_positives", &no_positives)?,
    })
}

#[pyfunction]
pub fn compare(
    versions: [Bound<'_, Formulas>; 2],
    frame: &Bound<'_, PyAny>,
    request: Option<&Bound<'_, PyDict>>,
    request_id: Option<&str>,
    top: NonZeroUsize,
    threads: Option<NonZeroUsize>,
) -> PyResult<(Vec<String>, String, String)> {
    let (py, frame, [old, new]) =
        (frame.py(), Frame::new(frame)?, versions.each_ref().map(Bound::get));
    let loaders = vec![old.loader(Outputs::Usual)?, new.loader(Outputs::Usual)?];
    let (feed, workers) =
        (Feed::new(&frame, loaders, (request, &[&old.base, &new.base]))?, Workers::new(threads));
    let id_column = request_id.or(usual_id_column(&frame)?);
    let ids = id_column.map(|name| feed.beside(&frame, name, "request_id")).transpose()?;
    run(py, (&workers, false), || {
        let whole = feed.whole(ids.as_ref(), None)?;
        let (both, places) = ([&whole.versions[0], &whole.versions[1]], &|row| whole.place(row));
        let comparison = Comparison::new(both, (&whole.requests, top.get()), &workers, places)?;
        let changes =
            new.source.changes_from(&old.source).iter().map(ToString::to_string).collect();
        Ok((
            changes,
            comparison.describe(id_column, places),
            comparison.to_json(|row| whole.origin(row)).to_string(),
        ))
    })
}

/// Spark keeps one for each partition, and merges them.
#[pyclass(module = "dsvm._native")]
pub struct Evaluation(Option<dsvm_offline::Evaluation>);

/// The metrics, the arms, and each request's id with its values.
type PerRequest = (Vec<String>, Vec<String>, Vec<(Py<PyAny>, Vec<f64>)>);

fn ended() -> PyErr {
    refused("this evaluation has ended")
}

impl Evaluation {
    fn open(&mut self) -> PyResult<&mut dsvm_offline::Evaluation> {
        self.0.as_mut().ok_or_else(ended)
    }
}

#[pymethods]
impl Evaluation {
    #[new]
    fn new(
        overlays: Vec<String>,
        metrics: Vec<String>,
        names: [String; 3],
        worst: usize,
        keeps_requests: bool,
    ) -> PyResult<Evaluation> {
        if metrics.is_empty() {
            return Err(refused("no metric is asked for"));
        }
        let arms =
            arm_names(&Vec::from_iter(overlays.iter().map(String::as_str))).map_err(raised)?;
        let metrics =
            metrics.iter().map(|it| it.parse().map_err(refused)).collect::<PyResult<_>>()?;
        let plan = Plan { arms, metrics, conventions: conventions(names)?, worst, keeps_requests };
        Ok(Evaluation(Some(dsvm_offline::Evaluation::new(plan))))
    }

    fn add(&mut self, arms: Vec<Bound<'_, Formulas>>, log: Log<'_>) -> PyResult<()> {
        let evaluation = self.open()?;
        log.judge(&Vec::from_iter(arms.iter().map(Bound::get)), |arms, log, workers| {
            evaluation.add(arms, log, workers)
        })
    }

    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        let evaluation = self.0.as_ref().ok_or_else(ended)?;
        if evaluation.is_pooled() {
            return Err(refused(
                "auc ranks all items of the log together, so it cannot be found by request; gauc can",
            ));
        }
        postcard::to_allocvec(evaluation).map_err(|error| refused(error.to_string()))
    }

    fn merge(&mut self, bytes: &[u8]) -> PyResult<()> {
        self.open()?
            .merge(postcard::from_bytes(bytes).map_err(|error| refused(error.to_string()))?);
        Ok(())
    }

    fn finish(&mut self, py: Python<'_>) -> PyResult<(String, String, PerRequest)> {
        let evaluation = self.0.take().ok_or_else(ended)?;
        let report = py.detach(|| evaluation.report()).map_err(raised)?;
        let (text, json, plan) =
            (report.to_string(), report.to_json().to_string(), report.evaluation.plan().clone());
        let request = |(id, values)| match id {
            RequestId::Integer(id) => Ok((id.into_py_any(py)?, values)),
            RequestId::Text(id) => Ok((id.into_py_any(py)?, values)),
        };
        let requests =
            report.evaluation.per_request.into_iter().map(request).collect::<PyResult<_>>()?;
        Ok((
            text,
            json,
            (plan.metrics.iter().map(ToString::to_string).collect(), plan.arms, requests),
        ))
    }
}

/// Also gives the overlay. If `progress` raises, that ends the search.
#[pyfunction]
pub fn tune(
    formulas: &Formulas,
    log: Log<'_>,
    goal: (String, [String; 3]),
    search: (u64, f64, NonZeroUsize),
    progress: Option<Py<PyAny>>,
) -> PyResult<(String, String, String)> {
    let ((metric, names), (seed, holdout, effort)) = (goal, search);
    let search = Search {
        metric: metric.parse().map_err(refused)?,
        conventions: conventions(names)?,
        seed,
        holdout,
        effort,
    };
    let raised_by_progress = Lock::new(None);
    let outcome = log.judge(&[formulas], |arms, log, workers| {
        let report = &mut |Progress { tried, requests, best }| {
            let Some(progress) = &progress else { return };
            if let Err(error) =
                Python::attach(|py| progress.call1(py, (tried, requests, best)).map(drop))
            {
                raised_by_progress.lock().get_or_insert(error);
                workers.stop.request();
            }
        };
        dsvm_offline::tune(&arms[0], log, &search, workers, report)
    });
    let tuning = raised_by_progress.lock().take().map_or(outcome, Err)?;
    Ok((tuning.to_string(), tuning.to_json().to_string(), tuning.overlay()))
}
