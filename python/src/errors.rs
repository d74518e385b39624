//! Failures as exceptions, with the messages that the command gives.

use dsvm_columns::Failure;
use pyo3::prelude::*;

pyo3::import_exception!(dsvm._errors, CompileError);
pyo3::import_exception!(dsvm._errors, DataError);
pyo3::import_exception!(dsvm._errors, FollowError);
pyo3::import_exception!(dsvm._errors, RunError);

pub fn raised(failure: impl Into<Failure>) -> PyErr {
    match failure.into() {
        Failure::Refused(message) => DataError::new_err(message),
        Failure::Diagnosed(diagnostics) => CompileError::new_err(diagnostics.to_string()),
        Failure::Scoring(message) => RunError::new_err(message),
    }
}

pub fn refused(message: impl Into<String>) -> PyErr {
    DataError::new_err(message.into())
}

pub fn warn(py: Python<'_>, message: String) -> PyResult<()> {
    // The second frame is the user's, past the package's own method.
    py.import("warnings")?.call_method1("warn", (message, py.None(), 2)).map(drop)
}
