//! The interpreter: the first tier, the reference for the others, and the fallback.
//!
//! It does not run bytecode as it is stored. At a function's first call, [`translate`] turns that
//! into *threaded code*: a row of [`operations`], each with the address of the Rust function that
//! performs it. It checks nothing that the verifier has proved, and script calls take none of the
//! thread's stack.

mod cursor;
mod dispatch;
mod memory;
mod operations;
mod roots;
mod stack;
#[cfg(test)]
mod tests;
mod translate;

use dsvm_compiler::bytecode::FunctionId;

use self::cursor::Cursor;
pub use self::dispatch::{Dispatcher, Position};
pub use self::memory::load;
use self::operations::calls::count_call;
pub use self::operations::calls::{outside, untranslated};
pub use self::roots::for_each_frame;
use self::stack::Footprint;
pub use self::stack::Stack;
pub use self::translate::Translations;
use crate::machine::{Failed, Machine};

/// Calls `function` from outside the interpreter, above whatever is on its stack.
///
/// # Safety
/// `window` must hold valid arguments for `function`, and have room for its results. The thread must
/// be on the machine's native stack.
pub unsafe fn call(
    machine: &Machine,
    function: FunctionId,
    window: &mut [u64],
) -> Result<(), Failed> {
    let state = &machine.functions[function.index()];
    if let Some(entry) = count_call(machine, state) {
        // SAFETY: this is the function's own code, and the caller vouches for the window.
        return unsafe { machine.call_native(entry, window.as_mut_ptr()) };
    }
    let free = machine.stack.free();
    let mut cursor = Cursor::new(outside(), free.registers, machine.context(), free.records);
    let function = machine.program.module.function(function);
    let footprint = Footprint::of(function);
    let (arguments, results) = (function.signature.params.len(), function.signature.results.len());
    // SAFETY: the new frame has room for its parameters and its results, as the verifier checked.
    // With valid arguments in it, the cursor is valid.
    unsafe {
        if !cursor.may_enter(free.registers, footprint) {
            cursor.make_room(free.registers, footprint)?;
        }
        cursor.enter(state, free.registers, footprint);
        free.registers.copy_from_nonoverlapping(window[..arguments].as_ptr(), arguments);
        let outcome = machine.dispatcher.run(cursor);
        machine.stack.set_free(free);
        free.registers.copy_to_nonoverlapping(window[..results].as_mut_ptr(), results);
        outcome
    }
}
