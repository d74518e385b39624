//! Why a request fails.

use dsvm::Diagnostics;

pub type Outcome<T> = Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request makes no sense.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    /// What was to be tried or published has a fault.
    #[error("{0}")]
    Refused(String),
    /// The same, with its place.
    #[error(transparent)]
    Diagnosed(#[from] Diagnostics),
    #[error("{name} is at version {latest} now: someone has published since you began")]
    Conflict { name: String, latest: u64 },
    #[error("too many scripts are running; try again in a moment")]
    Busy,
    #[error("the database failed: {0}")]
    Database(#[from] rusqlite::Error),
}

impl From<dsvm_items::Failure> for Error {
    fn from(failure: dsvm_items::Failure) -> Error {
        match failure {
            dsvm_items::Failure::Refused(reason) => Error::Refused(reason),
            dsvm_items::Failure::Diagnosed(diagnostics) => diagnostics.into(),
        }
    }
}

impl Error {
    /// Says of a fault what it stands in the way of.
    pub fn within(self, context: impl std::fmt::Display) -> Error {
        match self {
            Error::Database(_) => self,
            _ => Error::Refused(format!("{context}:\n{self}")),
        }
    }
}
