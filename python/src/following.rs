//! Formulas that follow a workbench.

use std::path::PathBuf;
use std::time::Duration;

use dsvm::Engine;
use dsvm::background::Lock;
use dsvm_columns::{Conformed, Declared, Failure, Irregularities, numbers};
use dsvm_follow::{Follow, Status};
use dsvm_formula::{Batch, Schema, Scope, Scorer, Settings, Shape, Type};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::data::{Frame, about, new_doubles, one_value, place};
use crate::errors::{FollowError, raised, refused};
use crate::formulas::{Scored, scored};

/// Python's `Workbench`.
#[derive(FromPyObject)]
pub struct Workbench {
    url: String,
    token: String,
    host: Option<String>,
    interval: f64,
    certificates: Option<String>,
}

/// The name in the workbench, the file to keep it in, and any text to start with.
pub type Wanted = (String, PathBuf, Option<String>);

impl Workbench {
    pub fn follow(&self, (name, file, start_with): Wanted) -> PyResult<Follow> {
        let interval = Duration::try_from_secs_f64(self.interval).ok().filter(|it| !it.is_zero());
        let interval =
            interval.ok_or_else(|| refused("the interval must be some seconds, above 0"))?;
        let mut follow = Follow::new(&self.url, &self.token, &name, file).interval(interval);
        if let Some(host) = &self.host {
            follow = follow.host(host);
        }
        if let Some(pem) = &self.certificates {
            follow = follow.trust_certificates(pem.as_bytes());
        }
        if let Some(source) = start_with {
            follow = follow.or_start_with(&source);
        }
        Ok(follow)
    }
}

pub fn not_started(error: dsvm_follow::FollowError) -> PyErr {
    FollowError::new_err(error.to_string())
}

pub fn status_json(status: &Status) -> String {
    serde_json::json!(status).to_string()
}

/// Its name, whether each item has one, and the names of its type and of what that holds.
type Declaration = (String, bool, Vec<String>);

fn declared((name, is_of_item, types): Declaration) -> PyResult<Declared> {
    let scalar = |ty: &str| match ty {
        "bool" => Some(Type::Bool),
        "int" | "int64" => Some(Type::I64),
        "float32" => Some(Type::F32),
        "float" | "float64" => Some(Type::F64),
        "str" => Some(Type::Text),
        _ => None,
    };
    let element = |ty: &str| scalar(ty).filter(|&it| it != Type::Bool);
    let found = match Vec::from_iter(types.iter().map(String::as_str))[..] {
        [ty] => scalar(ty).map(|ty| (Shape::Single, ty)),
        ["list", ty] => element(ty).map(|ty| (Shape::List, ty)),
        ["dict", key @ ("int" | "str"), ty] => {
            scalar(key).map(|key| Shape::Map { key }).zip(element(ty))
        }
        _ => None,
    };
    let (shape, ty) = found.ok_or_else(|| {
        refused(format!(
            "the type of `{name}` must be float, int, bool or str, or a list or a dict of those"
        ))
    })?;
    Ok(Declared { name, scope: if is_of_item { Scope::Item } else { Scope::Request }, shape, ty })
}

#[pyclass(frozen, module = "dsvm._native")]
pub struct Followed {
    running: dsvm_formula::Followed,
    inputs: Vec<Declared>,
    idle_scorers: Lock<Vec<Scorer>>,
}

impl Followed {
    /// The batch, and its length. An input that is not given fails only the versions that need it.
    fn batch(
        &self,
        frame: &Frame<'_>,
        request: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<(Conformed<'_>, usize)> {
        let (mut batch, mut len) = (Conformed::default(), None);
        for input in self.inputs.iter().filter(|it| it.scope == Scope::Item) {
            let Some(column) = frame.column(&input.name)? else { continue };
            let (name, own, usual) = (&input.name, column.len(), *len.get_or_insert(column.len()));
            if own != usual {
                return Err(refused(format!(
                    "the column `{name}` has {own} values, and the others have {usual}"
                )));
            }
            column.joined().and_then(|values| batch.add(input, &values, &place)).map_err(raised)?;
        }
        for (name, value) in request.into_iter().flatten() {
            let name: String = name.extract()?;
            let values =
                one_value(&value).map_err(|error| about(value.py(), "input", &name, error))?;
            match self.inputs.iter().find(|it| it.name == name) {
                Some(input) if input.scope == Scope::Request => {
                    batch.add(input, &values, &place).map_err(raised)?
                }
                None if let Ok(all) = numbers(&values) => {
                    batch.params.push((name, Some(all[0]).filter(|it| !it.is_nan())));
                }
                _ => {
                    return Err(refused(format!(
                        "`{name}` was not declared as an input of the request"
                    )));
                }
            }
        }
        Ok((batch, len.map_or_else(|| frame.len(), Ok)?))
    }
}

#[pymethods]
impl Followed {
    #[new]
    fn new(
        py: Python<'_>,
        workbench: Workbench,
        wanted: Wanted,
        inputs: Vec<Declaration>,
    ) -> PyResult<Followed> {
        let inputs: Vec<_> = inputs.into_iter().map(declared).collect::<PyResult<_>>()?;
        let schema = inputs
            .iter()
            .fold(Schema::new(), |all, it| all.input_of(&it.name, it.scope, it.shape, it.ty));
        let follow = workbench.follow(wanted)?;
        let start =
            || dsvm_formula::Followed::start(follow, &Engine::new(), &schema, Settings::default());
        Ok(Followed {
            running: py.detach(start).map_err(not_started)?,
            inputs,
            idle_scorers: Lock::default(),
        })
    }

    fn status(&self) -> String {
        status_json(&self.running.status())
    }

    /// The scores, the versions that gave them, and the reason for any fallback.
    fn score<'py>(
        &self,
        frame: &Bound<'py, PyAny>,
        request: Option<&Bound<'py, PyDict>>,
        overlay: Option<&str>,
        user: Option<&str>,
    ) -> PyResult<(Scored<'py>, Vec<String>, Option<String>)> {
        let (py, (conformed, len)) = (frame.py(), self.batch(&Frame::new(frame)?, request)?);
        let mut scorer = self.idle_scorers.lock().pop().unwrap_or_default();
        let own = &mut scorer;
        let outcome = py.detach(|| {
            let lent = conformed.lend(len);
            let inputs = lent.inputs();
            match (user, Batch::new(len, &inputs)) {
                (Some(user), batch) => self.running.score_user(own, user, &batch),
                (None, batch) => self.running.score(own, overlay, &batch),
            }
        });
        let result = outcome.map_err(|error| raised(Failure::of_batch(&error, 0, &place)))?;
        let (scores, mut found) = (&result.scores, Irregularities::default());
        found.note(scores, 0);
        let (arrays, ()) = new_doubles(py, [scores.outputs().len(), len], |targets| {
            targets
                .into_iter()
                .zip(scores.outputs())
                .for_each(|(it, output)| it.copy_from_slice(output.values()));
            Ok(())
        })?;
        let answer = (
            scored(py, scores.outputs().map(|it| it.name()), arrays, found),
            result.versions().map(str::to_owned).collect(),
            result.fallback.as_ref().map(ToString::to_string),
        );
        self.idle_scorers.lock().push(scorer);
        Ok(answer)
    }
}
