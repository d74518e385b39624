//! Errors of binding and of running.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use dsvm_compiler::diagnostic::Diagnostic;
use dsvm_compiler::host::Refusal;
use dsvm_compiler::source::{SourceMap, Span};

use crate::Diagnostics;

pub(crate) type BoxedError = Box<dyn Error + Send + Sync>;

/// A name could not be registered, or a function could not be looked up.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BindingError {
    /// The name is not one that a script could write.
    #[error("`{0}` is not a valid name")]
    InvalidName(String),
    /// The name is taken or, for a function, the name with these parameters.
    #[error("`{0}` is already registered")]
    AlreadyRegistered(String),
    /// A declaration is malformed, or scripts could not use it safely.
    #[error("{0}")]
    Invalid(String),
    /// The script has no function of that name.
    #[error("the script has no function `{0}`")]
    NoSuchFunction(String),
    /// The script's function has another type.
    #[error("`{name}` is `{found}` in the script, not `{expected}`")]
    WrongSignature {
        /// The function's name.
        name: String,
        /// The type that the host asked for.
        expected: String,
        /// The type in the script.
        found: String,
    },
}

impl From<Refusal> for BindingError {
    fn from(refusal: Refusal) -> BindingError {
        match refusal {
            Refusal::InvalidName(name) => BindingError::InvalidName(name),
            Refusal::Conflict(name) => BindingError::AlreadyRegistered(name),
            Refusal::Invalid(reason) => BindingError::Invalid(reason),
        }
    }
}

/// Why a new version of a program was refused. The old one goes on serving.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReloadError {
    /// Its file could not be read.
    #[error("cannot read the script: {0}")]
    Read(#[from] std::io::Error),
    /// It does not compile.
    #[error(transparent)]
    Compile(#[from] Diagnostics),
    /// Its globals cannot be initialised.
    #[error(transparent)]
    Start(#[from] RuntimeError),
    /// It lacks a function for which the host has a handle.
    #[error(transparent)]
    Function(#[from] BindingError),
    /// A global cannot keep its value. See [`Engine::allow_state_reset`](crate::Engine::allow_state_reset).
    #[error("{0}. To start again from the initialiser, edit that, or let the host allow a reset")]
    State(String),
}

/// What kind of thing went wrong in a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An integer was divided by zero.
    DivisionByZero,
    /// A null pointer was followed.
    NullPointer,
    /// An index or a slice was out of range.
    OutOfRange,
    /// An `assert` did not hold.
    Assertion,
    /// A map has no such key.
    MissingKey,
    /// Text is not what an operation needs: a number, say, or UTF-8.
    InvalidText,
    /// A `throw` that nothing caught.
    Thrown,
    /// The script's stack is full.
    StackOverflow,
    /// The memory limit is reached, or the system has no more.
    OutOfMemory,
    /// A [`StopHandle`](crate::StopHandle) stopped the call.
    Stopped,
    /// The deadline has passed.
    Timeout,
    /// A host function was passed the same memory twice, once for writing.
    Overlap,
    /// A host function returned an error, which is the [`source`](Error::source).
    Host,
    /// A host function returned a [`Halt`](crate::Halt).
    Halted,
    /// Output could not be written. The [`source`](Error::source) is the [`std::io::Error`].
    Output,
    /// The host made a mistake, such as calling a function of another program.
    Misuse,
}

impl ErrorKind {
    /// Whether a script's `catch` takes it.
    pub(crate) fn is_catchable(self) -> bool {
        use ErrorKind::*;
        !matches!(self, StackOverflow | OutOfMemory | Stopped | Timeout | Halted | Output | Misuse)
    }
}

/// One call that was in progress when an error arose.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StackFrame {
    /// The name of the function.
    pub function: String,
    /// The name of its file.
    pub file: String,
    /// The line that it had reached, counted from 1.
    pub line: usize,
    /// The column, counted in characters from 1.
    pub column: usize,
    /// How many times in a row this frame stands in the stack: more than once in recursion.
    pub repeats: usize,
}

/// A call that failed. The instance can be used again.
///
/// ```
/// # use dsvm::{Engine, ErrorKind, Instance};
/// let program = Engine::new().compile("a.ds", "int v[9]; int at(int i) { return v[i]; }")?;
/// let at = program.function::<(i32,), i32>("at")?;
/// let error = Instance::new(&program)?.call(&at, (9,)).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::OutOfRange);
/// assert_eq!(error.to_string(), "index 9 of length 9 is out of range\n  at at (a.ds:1:34)");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct RuntimeError(pub(crate) Box<Details>);

pub(crate) struct Details {
    pub kind: ErrorKind,
    pub message: String,
    pub source: Option<BoxedError>,
    pub stack: Vec<StackFrame>,
    /// How many frames are left out of a very deep stack, and before which of those that are kept.
    pub omitted: Option<(usize, usize)>,
    /// The source of the innermost frame.
    pub place: Option<(Arc<SourceMap>, Span)>,
}

impl RuntimeError {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> RuntimeError {
        let (message, stack) = (message.into(), Vec::new());
        RuntimeError(Box::new(Details {
            kind,
            message,
            source: None,
            stack,
            omitted: None,
            place: None,
        }))
    }

    #[cold]
    pub(crate) fn bad_slice(start: i64, end: i64, length: i64) -> RuntimeError {
        RuntimeError::new(
            ErrorKind::OutOfRange,
            format!("slice from {start} to {end} of length {length} is out of range"),
        )
    }

    pub(crate) fn cannot_map(error: std::io::Error) -> RuntimeError {
        RuntimeError::new(
            ErrorKind::OutOfMemory,
            format!("cannot map memory for the script: {error}"),
        )
    }

    pub(crate) fn caused_by(mut self, source: BoxedError) -> RuntimeError {
        self.0.source = Some(source);
        self
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause with its values, without the stack.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The script's calls, innermost first. Of a very deep stack, only the two ends are kept.
    pub fn stack(&self) -> &[StackFrame] {
        &self.0.stack
    }

    /// The message above the underlined source, then the stack; in ANSI colours if `styled`.
    pub fn report(&self, styled: bool) -> String {
        let heading = match &self.0.place {
            Some((sources, span)) => {
                Diagnostic::error(*span, self.message()).render(sources, styled)
            }
            None => format!("error: {}", self.message()),
        };
        format!("{heading}{}", fmt::from_fn(|f| self.write_stack(f)))
    }

    fn write_stack(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, frame) in self.stack().iter().enumerate() {
            if let Some((count, _)) = self.0.omitted.filter(|omitted| omitted.1 == position) {
                write!(f, "\n  ... {count} more calls")?;
            }
            write!(
                f,
                "\n  at {} ({}:{}:{})",
                frame.function, frame.file, frame.line, frame.column
            )?;
            if frame.repeats > 1 {
                write!(f, ", {} times", frame.repeats)?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for RuntimeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        self.write_stack(f)
    }
}

impl fmt::Debug for RuntimeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl Error for RuntimeError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}
