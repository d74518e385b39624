//! How the command fails: what it says, and its exit code.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use dsvm::{Diagnostics, RuntimeError};

/// `EX_DATAERR` and `EX_SOFTWARE` of `sysexits.h`.
const REFUSED: u8 = 65;
const RUN_TIME_ERROR: u8 = 70;
/// As clap exits.
const BAD_USAGE: u8 = 2;

pub enum Failure {
    /// The options do not go together.
    Usage(String),
    /// The input is unusable, for a reason that has no place in it.
    Refused(String),
    Diagnosed(Diagnostics),
    RunTime(RuntimeError),
    Scoring(String),
    Output(io::Error),
    /// This file could not be made.
    File(PathBuf, io::Error),
}

impl From<dsvm_columns::Failure> for Failure {
    fn from(failure: dsvm_columns::Failure) -> Failure {
        match failure {
            dsvm_columns::Failure::Refused(reason) => Failure::Refused(reason),
            dsvm_columns::Failure::Diagnosed(diagnostics) => Failure::Diagnosed(diagnostics),
            dsvm_columns::Failure::Scoring(reason) => Failure::Scoring(reason),
        }
    }
}

impl Failure {
    pub fn report(self) -> ExitCode {
        // The reader has all that it wants, as `head` does.
        if self.is_closed_pipe() {
            return ExitCode::SUCCESS;
        }
        say(self.text());
        ExitCode::from(match self {
            Failure::Usage(_) => BAD_USAGE,
            Failure::Refused(_) | Failure::Diagnosed(_) => REFUSED,
            Failure::RunTime(_) | Failure::Scoring(_) => RUN_TIME_ERROR,
            Failure::Output(_) | Failure::File(..) => RUN_TIME_ERROR,
        })
    }

    /// In ANSI colours.
    pub fn text(&self) -> String {
        match self {
            Failure::Usage(reason) | Failure::Scoring(reason) | Failure::Refused(reason) => {
                format!("error: {reason}")
            }
            Failure::Diagnosed(diagnostics) => format!("{diagnostics:#}"),
            Failure::RunTime(error) => error.report(true),
            Failure::File(path, error) => {
                format!("error: cannot write {}: {error}", path.display())
            }
            Failure::Output(error) => format!("error: cannot write output: {error}"),
        }
    }

    fn is_closed_pipe(&self) -> bool {
        let error = match self {
            Failure::Output(error) => Some(error),
            Failure::RunTime(error) => {
                std::error::Error::source(error).and_then(|source| source.downcast_ref())
            }
            _ => None,
        };
        error.is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe)
    }
}

/// Writes to standard output.
pub fn print(text: &str) -> Result<(), Failure> {
    io::stdout().write_all(text.as_bytes()).map_err(Failure::Output)
}

pub fn warn(text: impl Display) {
    say(format_args!("warning: {text}"));
}

/// Writes a line to standard error, in colour only where that is wanted.
pub fn say(text: impl Display) {
    // If standard error is closed, there is nobody left to tell.
    let _ = anstream::stderr().write_all(format!("{text}\n").as_bytes());
}
