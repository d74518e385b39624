//! A compiled script, and calls of its functions.

mod values;

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use dsvm::background::Lock;
use dsvm::foreign::Handle;
use dsvm::{Engine, Files, Instance, Program, RuntimeError};
use dsvm_columns::suggestion;
use dsvm_compiler::host::HostSignature;
use dsvm_follow::Follower;
use pyo3::exceptions::{PyAttributeError, PyRuntimeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyTuple;

use self::values::Call;
use crate::errors::{RunError, raised, refused, warn};
use crate::following::{Wanted, Workbench, not_started, status_json};
use crate::interrupt::interruptibly;

#[pyclass(frozen, module = "dsvm._native")]
pub struct Script {
    program: Program,
    /// Calls from several threads take turns.
    instance: Mutex<Instance>,
    functions: Lock<HashMap<String, Arc<Overloads>>>,
    follower: Option<Follower>,
}

struct Overloads {
    handles: Vec<Handle>,
    is_short: bool,
}

/// `sys.stdout`, which a notebook replaces.
struct Printer;

impl Write for Printer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let print = |py: Python<'_>| {
            py.import("sys")?
                .getattr("stdout")?
                .call_method1("write", (String::from_utf8_lossy(bytes),))
                .map(drop)
        };
        Python::attach(print).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn failed(error: RuntimeError) -> PyErr {
    RunError::new_err(error.report(false))
}

fn engine(timeout: Option<f64>, memory_limit: Option<usize>) -> PyResult<Engine> {
    let timeout = timeout.map(Duration::try_from_secs_f64).transpose();
    let mut engine = Engine::new();
    engine.allow_output();
    engine.set_timeout(timeout.map_err(|_| refused("the timeout must be a number of seconds"))?);
    memory_limit.inspect(|&bytes| _ = engine.set_memory_limit(bytes));
    Ok(engine)
}

impl Script {
    fn start(py: Python<'_>, program: Program, follower: Option<Follower>) -> PyResult<Script> {
        let mut instance = py.detach(|| Instance::new(&program)).map_err(failed)?;
        instance.set_output(Printer);
        Ok(Script { program, instance: Mutex::new(instance), functions: Lock::default(), follower })
    }

    fn overloads(&self, name: &str) -> PyResult<Arc<Overloads>> {
        if let Some(known) = self.functions.lock().get(name) {
            return Ok(Arc::clone(known));
        }
        let all = self.program.foreign_functions();
        if all.iter().all(|it| it.0 != name) {
            let help = suggestion(name, all.iter().map(|it| &*it.0));
            return Err(PyAttributeError::new_err(format!(
                "the script has no function `{name}`{help}"
            )));
        }
        let signatures = all
            .into_iter()
            .filter(|it| it.0 == name)
            .filter_map(|it| it.1.filter(values::can_call));
        let handle = |signature: HostSignature| {
            // SAFETY: `Call` keeps each list just as `operations` describes.
            unsafe { self.program.foreign_function_described(name, signature, values::operations) }
        };
        let handles: Vec<_> = signatures
            .map(handle)
            .collect::<Result<_, _>>()
            .map_err(|it| refused(it.to_string()))?;
        if handles.is_empty() {
            return Err(PyTypeError::new_err(format!(
                "Python cannot call `{name}`; it passes and gets only numbers, text, and arrays and lists of numbers"
            )));
        }
        // A later version may have a loop.
        let is_short = self.follower.is_none() && self.program.foreign_is_straight(name);
        let overloads = Arc::new(Overloads { handles, is_short });
        Ok(Arc::clone(self.functions.lock().entry(name.to_owned()).or_insert(overloads)))
    }
}

#[pymethods]
impl Script {
    #[new]
    fn new(
        py: Python<'_>,
        name: &str,
        text: &str,
        timeout: Option<f64>,
        memory_limit: Option<usize>,
    ) -> PyResult<Script> {
        let mut engine = engine(timeout, memory_limit)?;
        engine.set_resolver(Files::anywhere());
        let program = py.detach(|| engine.compile(name, text)).map_err(raised)?;
        if !program.warnings().is_empty() {
            warn(py, program.warnings().to_string())?;
        }
        Script::start(py, program, None)
    }

    #[staticmethod]
    fn following(
        py: Python<'_>,
        workbench: Workbench,
        wanted: Wanted,
        timeout: Option<f64>,
        memory_limit: Option<usize>,
    ) -> PyResult<Script> {
        let (engine, follow) = (engine(timeout, memory_limit)?, workbench.follow(wanted)?);
        let (program, follower) = py.detach(|| follow.script(&engine)).map_err(not_started)?;
        Script::start(py, program, Some(follower))
    }

    fn status(&self) -> String {
        status_json(&self.follower.as_ref().map(Follower::status).unwrap_or_default())
    }

    #[getter]
    fn functions(&self) -> Vec<String> {
        let mut names: Vec<_> = self
            .program
            .foreign_functions()
            .into_iter()
            .filter(|it| it.1.as_ref().is_some_and(values::can_call))
            .map(|it| it.0)
            .collect();
        names.sort();
        names.dedup();
        names
    }

    /// Raises unless Python can call it.
    fn look_up(&self, name: &str) -> PyResult<()> {
        self.overloads(name).map(drop)
    }

    #[pyo3(signature = (name, *arguments))]
    fn call<'py>(
        &self,
        name: &str,
        arguments: &Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, overloads) = (arguments.py(), self.overloads(name)?);
        let (handle, mut call) = Call::for_best_of(name, &overloads.handles, arguments)?;
        let mut instance =
            self.instance.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        let (stop, own, window) = (instance.stop_handle(), &mut *instance, &mut call.window[..]);
        let work = || {
            // SAFETY: `Call` has made the window for this handle, and keeps all that it points to.
            let outcome = unsafe { own.call_foreign(&mut (), handle, window) };
            (outcome, own.flush_output())
        };
        let outcome = interruptibly(py, overloads.is_short, || stop.stop(), work);
        stop.withdraw();
        let (outcome, flushed) = outcome?;
        outcome.map_err(failed)?;
        flushed.map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        // SAFETY: the call has succeeded, and the lock keeps its result in the script's memory as it is.
        unsafe { call.finish(py, &handle.signature().result) }
    }
}
