//! The two interpreters, which share one stack.
//!
//! | Module | Runs | Job |
//! |---|---|---|
//! | [`switch`] | The bytecode's words | Cold code, counting, and the definition that every tier is tested against |
//! | [`threaded`] | A translation of them | Hot code, where no machine code will come |
//!
//! Neither checks what the verifier has proved, and calls within either take none of the native stack.

mod frame;
mod memory;
mod roots;
mod stack;
mod switch;
mod threaded;

use dsvm_compiler::bytecode::FunctionId;

use self::frame::Frame;
pub use self::memory::load;
pub use self::roots::for_each_frame;
pub use self::stack::Stack;
pub use self::threaded::{Dispatcher, Position, Translations};
use crate::machine::{Failed, Machine};
use crate::tiering::Entry;

/// Calls `function` from outside the interpreters, above whatever is on their stack.
///
/// # Safety
/// `window` must hold valid arguments for `function`, and have room for its results. The thread must
/// be on the machine's native stack.
pub unsafe fn call(
    machine: &Machine,
    function: FunctionId,
    window: &mut [u64],
) -> Result<(), Failed> {
    let callee = &machine.functions[function.index()];
    let entry = callee.count_call(machine);
    if let Some(Entry::Native(code)) = entry {
        // SAFETY: this is the function's own code, and the caller vouches for the window.
        return unsafe { machine.call_native(code, window.as_mut_ptr()) };
    }
    let signature = &machine.program.module.function(function).signature;
    let (arguments, results) = (signature.params.len(), signature.results.len());
    let free = machine.stack.free();
    let top = Frame { registers: free.registers, record: free.records };
    // SAFETY: the new frame has room for its parameters and its results, as the verifier checked,
    // and gets valid arguments before it runs.
    unsafe {
        let frame = top.push_checked(machine, callee, free.registers, Position::outside())?;
        free.registers.copy_from_nonoverlapping(window[..arguments].as_ptr(), arguments);
        let outcome = match entry {
            Some(_) => threaded::run(machine, frame, callee.threaded.get()),
            None => switch::run(machine, frame),
        };
        machine.stack.set_free(free);
        free.registers.copy_to_nonoverlapping(window[..results].as_mut_ptr(), results);
        outcome
    }
}
