//! Calls between the interpreter and machine code.

use std::ops::Range;

use corosensei::stack::Stack as _;
use dsvm_compiler::bytecode::FunctionId;
use dsvm_jit::abi::{CodeAddress, Context, SavedArguments};
use smallvec::SmallVec;

use super::{Failed, Machine};
use crate::interpreter;

/// Stack below a script's limit, for the host functions that it calls from there: as much as a
/// main thread usually has.
pub const HOST_HEADROOM: usize = 8 << 20;

/// Each call from machine code into the interpreter takes far more stack than a call within one
/// tier. Past this many in progress, the callee is compiled at once, so that how deep a script can
/// recurse does not depend on the timing of the background thread.
const MOST_INTERPRETER_NESTING: u32 = 32;

impl Machine {
    /// The stack that machine code runs on, without its guard page.
    pub(super) fn native_addresses(&self) -> Range<usize> {
        let top = self.native_stack.base().get();
        top - self.program.settings.stack_bytes - HOST_HEADROOM..top
    }

    /// Runs machine code on the instance's own stack.
    ///
    /// # Safety
    /// `entry` must be code of this machine's program, and `window` and `frame` what it expects.
    #[inline]
    pub unsafe fn enter_native(
        &self,
        entry: CodeAddress,
        window: *mut u64,
        frame: *mut u8,
    ) -> Result<(), Failed> {
        let top = self.native_top.replace(std::ptr::null_mut());
        // SAFETY: the program keeps its code mapped, and the caller vouches for the rest. `top` is
        // that of the stack that the limit guards, or null if an outer call has moved there.
        let has_failed = unsafe { dsvm_jit::enter(window, frame, self.context(), entry, top) };
        self.native_top.set(top);
        if has_failed { Err(Failed) } else { Ok(()) }
    }
}

/// See [`Context::interpret`].
pub(super) unsafe extern "C" fn interpret(
    context: *mut Context,
    function: FunctionId,
    saved: *mut SavedArguments,
) -> bool {
    // SAFETY: the JIT's stub passes the running context, and the arguments that it has just saved.
    let (machine, saved) = unsafe { (Machine::from_context(context), &mut *saved) };
    let module = &machine.program.module;
    let results = &module.function(function).signature.results;
    // SAFETY: the stub took `function` from the slot through which these arguments were passed.
    let mut window: SmallVec<[u64; 16]> = unsafe { saved.values(module, function) }.collect();
    window.resize(window.len().max(results.len()), 0);

    let nesting = machine.interpreter_nesting.get();
    if nesting >= MOST_INTERPRETER_NESTING {
        machine.program.compile_now(function);
    }
    machine.interpreter_nesting.set(nesting + 1);
    // SAFETY: verified code made the arguments, and the window has room for the results.
    let outcome = unsafe { interpreter::call(machine, function, &mut window) };
    machine.interpreter_nesting.set(nesting);

    for (index, (&class, &bits)) in results.iter().zip(&window).enumerate() {
        saved.set_result(index, class, bits);
    }
    outcome.is_err()
}
