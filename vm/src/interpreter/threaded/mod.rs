//! The threaded interpreter, which runs hot code where no machine code will come.
//!
//! [`translate`] turns a function into *threaded code*: a row of [`operations`], each with the address
//! of the Rust function that performs it. It counts nothing, and never hands a running call on.

mod cursor;
mod dispatch;
mod operations;
#[cfg(test)]
mod tests;
mod translate;

use self::cursor::Cursor;
pub use self::dispatch::{Dispatcher, Position};
pub use self::translate::Translations;
use super::frame::Frame;
use crate::machine::{Failed, Machine};

/// Runs the call of `frame` to its end, and pops it. Its results are then in its first registers.
///
/// # Safety
/// `frame` must be live and the innermost, and its caller not be threaded code. `position` must be the
/// start of its function's threaded code or of a loop in that, and the frame be as the bytecode has it there.
#[inline]
pub unsafe fn run(machine: &Machine, frame: Frame, position: Position) -> Result<(), Failed> {
    let cursor = Cursor::new(position, frame.registers, machine.context(), frame.record);
    // SAFETY: at those places the translation expects no last result, so the cursor is valid.
    unsafe { machine.dispatcher.run(cursor) }
}
