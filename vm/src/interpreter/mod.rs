//! The interpreter: the first tier, the reference for the others, and the fallback.
//!
//! It checks nothing that the verifier has proved. Script calls do not recurse in Rust, and all of
//! its state is a [`Cursor`] that stays in machine registers: whatever is out of line takes a
//! copy and gives one back.

mod calls;
mod cursor;
mod memory;
mod stack;
mod step;

use std::ops::ControlFlow;

use dsvm_compiler::bytecode::{FunctionId, Word};
use dsvm_jit::abi::TrapKind;

use self::cursor::Cursor;
pub use self::memory::load;
pub use self::stack::Stack;
use crate::machine::{Failed, Machine};

/// Why the dispatch loop ends.
#[derive(Clone, Copy)]
enum Exit {
    /// The call with which it began has returned.
    Returned,
    /// The instruction at the cursor failed.
    Failed,
    /// The call with which it began has failed in machine code, and is already in the trace.
    FailedOutside,
}

type Flow = ControlFlow<Exit>;

/// Calls `function` from outside the interpreter, above whatever is on its stack.
///
/// # Safety
/// `window` must hold valid arguments for `function`, and have room for its results.
pub unsafe fn call(
    machine: &Machine,
    function: FunctionId,
    window: &mut [u64],
) -> Result<(), Failed> {
    let state = &machine.functions[function.index()];
    if let Some(entry) = calls::count_call(machine, state) {
        // SAFETY: this is the function's own code, and the caller vouches for the window.
        return unsafe { machine.enter_native(entry, window.as_mut_ptr(), std::ptr::null_mut()) };
    }
    let free = machine.stack.free();
    let outside = Cursor::outside(free);
    let Some(cursor) = outside.pushed(machine, state, free.registers, std::ptr::null()) else {
        // SAFETY: this kind has no values.
        return Err(unsafe { machine.trap(TrapKind::EntryCheck, [0; 3]) });
    };

    let signature = &machine.program.module.function(function).signature;
    let (arguments, results) = (signature.params.len(), signature.results.len());
    // SAFETY: the new frame has room for its parameters and its results, as the verifier checked.
    // With valid arguments in it, the cursor is at the start of verified code.
    unsafe {
        free.registers.copy_from_nonoverlapping(window[..arguments].as_ptr(), arguments);
        let outcome = run(machine, cursor);
        machine.stack.set_free(free);
        free.registers.copy_to_nonoverlapping(window[..results].as_mut_ptr(), results);
        outcome
    }
}

/// # Safety
/// `cursor` must be valid, as [`Cursor`] defines it.
#[inline(never)]
unsafe fn run(machine: &Machine, mut cursor: Cursor) -> Result<(), Failed> {
    loop {
        // SAFETY: the cursor is valid at first, and every step leaves it so.
        match unsafe { cursor.step(machine, Word::NO_PREFIX) } {
            ControlFlow::Continue(()) => {}
            ControlFlow::Break(Exit::Returned) => return Ok(()),
            ControlFlow::Break(Exit::FailedOutside) => return Err(Failed),
            // SAFETY: likewise.
            ControlFlow::Break(Exit::Failed) => cursor = unsafe { cursor.unwind(machine) }?,
        }
    }
}
