//! A failure on its way out of the script: its cause, and the frames that it has left.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use dsvm_compiler::bytecode::{FunctionId, Pc};
use dsvm_compiler::source::Span;
use dsvm_jit::abi::{Context, TrapKind};

use super::{Failed, Machine};
use crate::{ErrorKind, RuntimeError, StackFrame};

/// How many distinct frames are kept at each end of a deep stack.
const INNERMOST: usize = 24;
const OUTERMOST: usize = 8;

pub struct Failure {
    cause: Cause,
    frames: VecDeque<Frame>,
    omitted: usize,
}

enum Cause {
    Error(RuntimeError),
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
        self.failure.replace(Some(Failure { cause, frames: VecDeque::new(), omitted: 0 }));
        Failed
    }

    /// Begins a failure for a check that did not hold, in either tier.
    ///
    /// # Safety
    /// `values` must be as `kind` describes them.
    #[cold]
    pub unsafe fn trap(&self, kind: TrapKind, values: [u64; 3]) -> Failed {
        let [first, second, third] = values.map(|value| value as i64);
        let (kind, message) = match kind {
            TrapKind::Propagated => return Failed,
            TrapKind::LoopCheck => {
                self.take_stop_request();
                (ErrorKind::Stopped, STOPPED.to_owned())
            }
            TrapKind::EntryCheck if self.take_stop_request() => {
                (ErrorKind::Stopped, STOPPED.to_owned())
            }
            TrapKind::EntryCheck => {
                let limit = self.program.settings.stack_bytes;
                (ErrorKind::StackOverflow, format!("stack overflow: the limit is {limit} bytes"))
            }
            TrapKind::DivisionByZero => {
                (ErrorKind::DivisionByZero, format!("division of {first} by zero"))
            }
            TrapKind::UnsignedDivisionByZero => {
                (ErrorKind::DivisionByZero, format!("division of {} by zero", values[0]))
            }
            TrapKind::NullPointer => (ErrorKind::NullPointer, "the pointer is null".to_owned()),
            TrapKind::Index => {
                (ErrorKind::OutOfRange, format!("index {first} of length {second} is out of range"))
            }
            TrapKind::Slice => (
                ErrorKind::OutOfRange,
                format!("slice from {first} to {second} of length {third} is out of range"),
            ),
            TrapKind::Assertion if second == 0 => {
                (ErrorKind::Assertion, "assertion failed".to_owned())
            }
            TrapKind::Assertion => {
                // SAFETY: the caller passes the two registers of a live `string_view`.
                let text = unsafe { crate::printf::text(values[0], values[1]) };
                (
                    ErrorKind::Assertion,
                    format!("assertion failed: {}", String::from_utf8_lossy(text)),
                )
            }
        };
        self.begin_failure(Cause::Error(RuntimeError::new(kind, message)))
    }

    /// Runs a host function. Its error or panic becomes a failure, which the calling code sees.
    #[inline]
    pub fn guard_host<T>(&self, host: impl FnOnce() -> Result<T, RuntimeError>) -> Option<T> {
        // The script's state is sound at every call, and the panic goes on in the host.
        let cause = match panic::catch_unwind(AssertUnwindSafe(host)) {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(error)) => Cause::Error(error),
            Err(payload) => Cause::Panic(payload),
        };
        self.begin_failure(cause);
        self.set_host_failed(true);
        None
    }

    #[inline]
    pub fn has_host_failed(&self) -> bool {
        // SAFETY: only this thread touches the field, and never through a reference.
        unsafe { (*self.context.get()).host_failed }
    }

    fn set_host_failed(&self, has_failed: bool) {
        // SAFETY: as in `has_host_failed`.
        unsafe { (*self.context.get()).host_failed = has_failed };
    }

    /// Notes that the failure has left `function`, from the instruction that holds `pc`.
    pub fn leave_frame(&self, function: FunctionId, pc: Pc) {
        let mut failure = self.failure.borrow_mut();
        let Some(Failure { frames, omitted, .. }) = &mut *failure else { return };
        let code = self.program.module.function(function);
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
        self.set_host_failed(false);
        let Failure { cause, frames, omitted } =
            self.failure.take().expect("`Failed` comes with a failure");
        let mut error = match cause {
            Cause::Error(error) => error,
            Cause::Panic(payload) => panic::resume_unwind(payload),
        };
        let span = |frame: &Frame| self.program.module.function(frame.function).span_at(frame.pc);
        error.0.place =
            frames.front().map(|innermost| (Arc::clone(&self.program.sources), span(innermost)));
        error.0.stack = frames.iter().map(|frame| self.describe(frame, span(frame))).collect();
        error.0.omitted = (omitted > 0).then_some((omitted, INNERMOST));
        error
    }

    fn describe(&self, frame: &Frame, span: Span) -> StackFrame {
        let file = self.program.sources.file(span);
        let (line, column) = file.line_and_column(span);
        let function = self.program.module.function(frame.function).name.clone();
        StackFrame { function, file: file.name().to_owned(), line, column, repeats: frame.repeats }
    }
}

const STOPPED: &str = "the script was stopped";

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
    if kind != TrapKind::EntryCheck {
        machine.leave_frame(function, pc);
    }
}
