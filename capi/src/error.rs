//! Errors, in both directions.

use std::error::Error as _;
use std::ffi::{CString, c_char, c_void};
use std::{fmt, io, ptr};

use dsvm::{BindingError, Diagnostics, ErrorKind, Halt, LoadError, ReloadError, RuntimeError};
use dsvm_formula::{SchemaError, ScoreError};

use crate::boundary::{c_string, free, utf8};
use crate::user_data::{Destroy, UserData};

/// cbindgen:ignore
pub type Result<T> = std::result::Result<T, Box<Error>>;

/// What kind of thing went wrong. Later versions may add kinds at the end.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum Kind {
    /// Nothing: the error is NULL.
    None,
    /// A script or a set of formulas does not compile.
    Compile,
    /// A name could not be registered, or could not be looked up.
    Binding,
    /// A file could not be read, or output could not be written.
    Io,
    /// The host made a mistake, such as passing NULL or calling an instance that is running.
    Misuse,
    /// A fault in dsvm itself.
    Internal,
    /// An integer was divided by zero.
    DivisionByZero,
    /// A null pointer was followed.
    NullPointer,
    /// An index, a slice or an enum's value was out of range.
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
    /// The memory limit is reached.
    OutOfMemory,
    /// A stop handle stopped the call.
    Stopped,
    /// The deadline has passed.
    Timeout,
    /// A callback returned a `dsvm_error_new`.
    Host,
    /// A callback returned a `dsvm_error_halt`.
    Halted,
    /// A reload would lose the value of a global.
    State,
}

impl From<ErrorKind> for Kind {
    fn from(kind: ErrorKind) -> Kind {
        match kind {
            ErrorKind::DivisionByZero => Kind::DivisionByZero,
            ErrorKind::NullPointer => Kind::NullPointer,
            ErrorKind::OutOfRange => Kind::OutOfRange,
            ErrorKind::Assertion => Kind::Assertion,
            ErrorKind::MissingKey => Kind::MissingKey,
            ErrorKind::InvalidText => Kind::InvalidText,
            ErrorKind::Thrown => Kind::Thrown,
            ErrorKind::StackOverflow => Kind::StackOverflow,
            ErrorKind::OutOfMemory => Kind::OutOfMemory,
            ErrorKind::Stopped => Kind::Stopped,
            ErrorKind::Timeout => Kind::Timeout,
            ErrorKind::Host => Kind::Host,
            ErrorKind::Halted => Kind::Halted,
            ErrorKind::Output => Kind::Io,
            ErrorKind::Misuse | ErrorKind::Overlap => Kind::Misuse,
            _ => Kind::Internal,
        }
    }
}

/// A failure. What is read from it lasts until it is freed.
pub struct Error {
    kind: Kind,
    message: CString,
    /// The function and the file of each frame of a script's error.
    frame_names: Vec<(CString, CString)>,
    cause: Cause,
}

enum Cause {
    Other,
    Script(RuntimeError),
    Halt(HaltReason),
}

/// What a halt carries through the script's frames.
#[derive(Debug)]
struct HaltReason {
    message: String,
    payload: UserData,
}

impl fmt::Display for HaltReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for HaltReason {}

/// One call that was in progress when an error arose.
#[repr(C)]
pub struct Frame {
    pub function: *const c_char,
    pub file: *const c_char,
    /// Counted from 1, as is the column.
    pub line: usize,
    pub column: usize,
    /// How many times in a row it stands in the stack: more than once in recursion.
    pub repeats: usize,
}

impl Error {
    pub fn new(kind: Kind, message: &str) -> Box<Error> {
        let message = c_string(message);
        Box::new(Error { kind, message, frame_names: Vec::new(), cause: Cause::Other })
    }

    /// What a script gets when a callback returns this.
    pub fn for_script(self) -> Box<dyn std::error::Error + Send + Sync> {
        match self.cause {
            Cause::Other => self.message.to_string_lossy().into(),
            Cause::Script(error) => error.into(),
            Cause::Halt(reason) => Halt::new(reason).into(),
        }
    }
}

impl From<RuntimeError> for Box<Error> {
    fn from(error: RuntimeError) -> Box<Error> {
        let names = error.stack().iter().map(|it| (c_string(&it.function), c_string(&it.file)));
        Box::new(Error {
            kind: error.kind().into(),
            message: c_string(error.message()),
            frame_names: names.collect(),
            cause: Cause::Script(error),
        })
    }
}

impl From<BindingError> for Box<Error> {
    fn from(error: BindingError) -> Box<Error> {
        Error::new(Kind::Binding, &error.to_string())
    }
}

impl From<Diagnostics> for Box<Error> {
    fn from(errors: Diagnostics) -> Box<Error> {
        Error::new(Kind::Compile, &errors.to_string())
    }
}

impl From<io::Error> for Box<Error> {
    fn from(error: io::Error) -> Box<Error> {
        Error::new(Kind::Io, &error.to_string())
    }
}

impl From<LoadError> for Box<Error> {
    fn from(error: LoadError) -> Box<Error> {
        match error {
            LoadError::Compile(errors) => errors.into(),
            LoadError::BindingsDiffer(reason) => Error::new(Kind::Binding, &reason),
            other => Error::new(Kind::Io, &other.to_string()),
        }
    }
}

impl From<ReloadError> for Box<Error> {
    fn from(error: ReloadError) -> Box<Error> {
        match error {
            ReloadError::Read(error) => error.into(),
            ReloadError::Compile(errors) => errors.into(),
            ReloadError::Start(error) => error.into(),
            ReloadError::Function(error) => error.into(),
            lost @ ReloadError::State(_) => Error::new(Kind::State, &lost.to_string()),
            other => Error::new(Kind::Internal, &other.to_string()),
        }
    }
}

impl From<SchemaError> for Box<Error> {
    fn from(error: SchemaError) -> Box<Error> {
        Error::new(Kind::Binding, &error.to_string())
    }
}

impl From<ScoreError> for Box<Error> {
    fn from(error: ScoreError) -> Box<Error> {
        let message = error.to_string();
        match error {
            ScoreError::Batch(_) | ScoreError::Lengths { .. } => Error::new(Kind::Misuse, &message),
            ScoreError::Rounded { .. } => Error::new(Kind::OutOfRange, &message),
            ScoreError::Timeout => Error::new(Kind::Timeout, &message),
            // The cause has the kind, the stack and the payload, but does not name the formula.
            ScoreError::Function { cause, .. } | ScoreError::Limit(cause) => {
                let mut error = Box::<Error>::from(cause);
                error.message = c_string(&message);
                error
            }
            _ => Error::new(Kind::Internal, &message),
        }
    }
}

/// Makes an error for a callback to return, which the script can catch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_error_new(message: *const c_char) -> Box<Error> {
    // SAFETY: the header's rules cover the text.
    match unsafe { utf8(message, "message") } {
        Ok(message) => Error::new(Kind::Host, message),
        Err(error) => error,
    }
}

/// Makes an error for a callback to return, which no script can catch. `data`, which may be NULL,
/// comes out of the failed call as `dsvm_error_payload`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_error_halt(
    message: *const c_char,
    data: *mut c_void,
    destroy: Destroy,
) -> Box<Error> {
    // SAFETY: the header's rules cover the text and the data.
    let (mut error, payload) = unsafe { (dsvm_error_new(message), UserData::new(data, destroy)) };
    // It halts even if the message is bad, which the message then says.
    let message = error.message.to_string_lossy().into_owned();
    error.kind = Kind::Halted;
    error.cause = Cause::Halt(HaltReason { message, payload });
    error
}

/// The kind, or `DSVM_KIND_NONE` for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_error_kind(error: Option<&Error>) -> Kind {
    error.map_or(Kind::None, |error| error.kind)
}

/// The message without the stack, or "" for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_error_message(error: Option<&Error>) -> *const c_char {
    error.map_or(c"".as_ptr(), |error| error.message.as_ptr())
}

/// Reads the frame at `index` of the script's stack, innermost first. False if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_error_frame(
    error: Option<&Error>,
    index: usize,
    out: Option<&mut std::mem::MaybeUninit<Frame>>,
) -> bool {
    if let Some(Error { cause: Cause::Script(cause), frame_names, .. }) = error
        && let Some((frame, (function, file))) = cause.stack().iter().zip(frame_names).nth(index)
        && let Some(out) = out
    {
        let dsvm::StackFrame { line, column, repeats, .. } = *frame;
        out.write(Frame {
            function: function.as_ptr(),
            file: file.as_ptr(),
            line,
            column,
            repeats,
        });
        return true;
    }
    false
}

/// The data of `dsvm_error_halt`, which the error still owns, or NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_error_payload(error: Option<&Error>) -> *mut c_void {
    let reason = error.and_then(|error| match &error.cause {
        Cause::Other => None,
        Cause::Script(error) => error.source()?.downcast_ref(),
        Cause::Halt(reason) => Some(reason),
    });
    reason.map_or(ptr::null_mut(), |reason| reason.payload.get())
}

/// Frees an error, with its payload.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_error_free(error: Option<Box<Error>>) {
    free(error);
}
