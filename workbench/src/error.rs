//! Why a request fails.

use dsvm::Diagnostics;
use serde::{Deserialize, Serialize};

use crate::publishing::Consequences;

pub type Outcome<T> = Result<T, Error>;

#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    /// The request makes no sense.
    #[error("{0}")]
    Invalid(String),
    /// The caller is known, and may not do this.
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    /// What was to be tried or published has a fault.
    #[error("{0}")]
    Refused(String),
    /// The same, with its place.
    #[error(transparent)]
    #[serde(skip)]
    Diagnosed(#[from] Diagnostics),
    /// The change is possible, once its author has seen these.
    #[error("{0}")]
    Unconfirmed(Consequences),
    #[error("{name} is at version {latest} now: someone has published since you began")]
    Conflict { name: String, latest: u64 },
    #[error("{0}; try again in a moment")]
    Busy(String),
    /// The fault is the workbench's own, or its database's.
    #[error("{0}")]
    Internal(String),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Error {
        Error::Internal(format!("the database failed: {error}"))
    }
}

impl From<dsvm_columns::Failure> for Error {
    fn from(failure: dsvm_columns::Failure) -> Error {
        match failure {
            dsvm_columns::Failure::Diagnosed(diagnostics) => diagnostics.into(),
            other => Error::Refused(other.to_string()),
        }
    }
}

impl Error {
    pub fn bug(cause: impl std::fmt::Display) -> Error {
        Error::Internal(format!("the workbench has a bug; please report it: {cause}"))
    }
}
