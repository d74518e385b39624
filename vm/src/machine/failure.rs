//! A failure on its way out of the script: its cause, and the frames that it has left.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use dsvm_compiler::abi::{Context, Status, TrapKind};
use dsvm_compiler::bytecode::{FunctionId, Pc};
use dsvm_compiler::source::Span;

use super::{Failed, Machine};
use crate::host::{Native, Pair, Return};
use crate::services::{Text, excerpt};
use crate::{ErrorKind, RuntimeError, StackFrame};

/// How many distinct frames are kept at each end of a deep stack.
const INNERMOST: usize = 24;
const OUTERMOST: usize = 8;

/// A script's own message is cut to this many bytes on its way to the host.
const LONGEST_MESSAGE: usize = 4096;

pub struct Failure {
    cause: Cause,
    frames: VecDeque<Frame>,
    omitted: usize,
}

enum Cause {
    Error(RuntimeError),
    /// A `throw` of this string.
    Thrown(Pair),
    Panic(Box<dyn Any + Send>),
}

struct Frame {
    function: FunctionId,
    pc: Pc,
    repeats: usize,
}

impl Machine {
    #[cold]
    fn begin_failure(&self, cause: Cause) -> Failed {
        self.set_status(match &cause {
            Cause::Error(error) if error.kind().is_catchable() => Status::Catchable,
            Cause::Thrown(_) => Status::Catchable,
            Cause::Error(_) | Cause::Panic(_) => Status::Fatal,
        });
        self.failure.replace(Some(Failure { cause, frames: VecDeque::new(), omitted: 0 }));
        Failed
    }

    /// Begins a failure with `error`.
    pub fn fail(&self, error: RuntimeError) -> Failed {
        self.begin_failure(Cause::Error(error))
    }

    /// Begins a failure for a check that did not hold, in either tier.
    ///
    /// # Safety
    /// `values` must be as `kind` describes them.
    #[cold]
    pub unsafe fn trap(&self, kind: TrapKind, values: [u64; 3]) -> Failed {
        let [first, second, third] = values.map(|value| value as i64);
        let text = Pair::from_registers([values[0], values[1]]);
        let error = RuntimeError::new;
        self.begin_failure(Cause::Error(match kind {
            TrapKind::Propagated => return Failed,
            TrapKind::Throw => return self.begin_failure(Cause::Thrown(text)),
            TrapKind::Polled => self.stopped(),
            TrapKind::DivisionByZero => {
                error(ErrorKind::DivisionByZero, format!("division of {first} by zero"))
            }
            TrapKind::UnsignedDivisionByZero => {
                error(ErrorKind::DivisionByZero, format!("division of {} by zero", values[0]))
            }
            TrapKind::NullPointer => {
                error(ErrorKind::NullPointer, "the pointer is null".to_owned())
            }
            TrapKind::Index => error(
                ErrorKind::OutOfRange,
                format!("index {first} of length {second} is out of range"),
            ),
            TrapKind::Audit => error(
                ErrorKind::Misuse,
                "internal error: the optimiser has assumed something false".to_owned(),
            ),
            TrapKind::Slice => RuntimeError::bad_slice(first, second, third),
            TrapKind::Invalid => {
                // SAFETY: the caller passes the two registers of live text.
                error(
                    ErrorKind::OutOfRange,
                    excerpt(unsafe { text.as_slice() }, LONGEST_MESSAGE).to_string(),
                )
            }
            TrapKind::Assertion if second == 0 => {
                error(ErrorKind::Assertion, "assertion failed".to_owned())
            }
            TrapKind::Assertion => {
                // SAFETY: the caller passes the two registers of live text.
                let message = excerpt(unsafe { text.as_slice() }, LONGEST_MESSAGE);
                error(ErrorKind::Assertion, format!("assertion failed: {message}"))
            }
        }))
    }

    /// Runs a host function or a service. Its error or panic becomes a failure, which the calling
    /// code sees. After a request to stop, it is not begun, and what it gives is not used.
    #[inline]
    pub fn guard_host<R: Return>(
        &self,
        host: impl FnOnce() -> Result<R, RuntimeError>,
    ) -> Option<R::Native> {
        let run = || {
            self.check_for_stop()?;
            let value = host()?.put(self)?;
            if R::MUST_BE_USED { Ok(value) } else { self.check_for_stop().map(|()| value) }
        };
        // The script's state is sound at every call, and the panic goes on in the host.
        match panic::catch_unwind(AssertUnwindSafe(run)) {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(error)) => self.fail_in_host(error),
            Err(payload) => self.begin_failure(Cause::Panic(payload)),
        };
        None
    }

    #[cold]
    pub fn fail_in_host(&self, error: RuntimeError) -> Failed {
        // It may be the stop itself, which a call back into the script gave the host to reword.
        let is_stop = error.kind().is_catchable() && self.is_asked_to_stop();
        self.fail(if is_stop { self.stopped() } else { error })
    }

    #[inline]
    pub fn status(&self) -> Status {
        // SAFETY: only this thread touches the field, and never through a reference.
        unsafe { (*self.context.get()).status }
    }

    fn set_status(&self, status: Status) {
        // SAFETY: as in `status`.
        unsafe { (*self.context.get()).status = status };
    }

    fn end_failure(&self) -> Failure {
        self.set_status(Status::Running);
        self.failure.take().expect("only a failure leads to a handler or to `Failed`")
    }

    /// Ends the failure that has reached a handler, and gives its message.
    pub fn catch(&self) -> Result<Text, RuntimeError> {
        match self.end_failure().cause {
            Cause::Thrown(message) => Ok(Text::view(message)),
            Cause::Error(error) => Text::copy(self, error.message().as_bytes()),
            Cause::Panic(_) => unreachable!("a panic passes every handler"),
        }
    }

    /// Notes that the failure has left `function`, from the instruction that holds `pc`.
    pub fn leave_frame(&self, function: FunctionId, pc: Pc) {
        let mut failure = self.failure.borrow_mut();
        let Some(Failure { frames, omitted, .. }) = &mut *failure else { return };
        let code = self.program.module.function(function);
        if code.is_library {
            return;
        }
        // The tiers name different words of one instruction.
        let is_same = |last: &&mut Frame| {
            last.function == function
                && (last.pc == pc || code.span_at(last.pc) == code.span_at(pc))
        };
        match frames.back_mut().filter(is_same) {
            Some(last) => last.repeats += 1,
            None => frames.push_back(Frame { function, pc, repeats: 1 }),
        }
        if frames.len() > INNERMOST + OUTERMOST {
            *omitted += frames.remove(INNERMOST).map_or(0, |frame| frame.repeats);
        }
    }

    /// Ends the failure, as an error for the host or by resuming the host's own panic.
    #[cold]
    pub fn take_error(&self) -> RuntimeError {
        let Failure { cause, frames, omitted } = self.end_failure();
        let mut error = match cause {
            Cause::Error(error) => error,
            // SAFETY: nothing is allocated, so nothing is collected, while a failure is on its way.
            Cause::Thrown(message) => RuntimeError::new(
                ErrorKind::Thrown,
                excerpt(unsafe { message.as_slice() }, LONGEST_MESSAGE),
            ),
            Cause::Panic(payload) => panic::resume_unwind(payload),
        };
        let span = |frame: &Frame| self.program.module.function(frame.function).span_at(frame.pc);
        // An error from a call back into the script has the inner frames already.
        let details = &mut *error.0;
        let innermost =
            frames.front().map(|innermost| (Arc::clone(&self.program.sources), span(innermost)));
        details.place = details.place.take().or(innermost);
        details.stack.extend(frames.iter().map(|frame| self.describe(frame, span(frame))));
        let excess = details.stack.len().saturating_sub(INNERMOST + OUTERMOST);
        let dropped: usize = (0..excess).map(|_| details.stack.remove(INNERMOST).repeats).sum();
        let omitted = omitted + dropped + details.omitted.map_or(0, |earlier| earlier.0);
        details.omitted = (omitted > 0).then_some((omitted, INNERMOST));
        error
    }

    fn describe(&self, frame: &Frame, span: Span) -> StackFrame {
        let file = self.program.sources.file(span);
        let (line, column) = file.line_and_column(span);
        let function = self.program.module.function(frame.function).name.clone();
        StackFrame { function, file: file.name().to_owned(), line, column, repeats: frame.repeats }
    }
}

/// See [`Linkage::raise`](dsvm_jit::abi::Linkage::raise).
pub unsafe extern "C" fn raise_from_native(
    context: *mut Context,
    kind: TrapKind,
    first: u64,
    second: u64,
    third: u64,
) {
    // SAFETY: machine code passes its own context, and the values for `kind`.
    unsafe { Machine::from_context(context).trap(kind, [first, second, third]) };
}

/// See [`Context::record_failure`].
pub(super) unsafe extern "C" fn record_from_native(
    context: *mut Context,
    kind: TrapKind,
    function: FunctionId,
    pc: Pc,
) {
    // SAFETY: machine code passes its own context, in which it has put the values for `kind`.
    let machine = unsafe {
        let machine = Machine::from_context(context);
        machine.trap(kind, (*context).trap_values);
        machine
    };
    machine.leave_frame(function, pc);
}
