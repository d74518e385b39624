//! Calls between the interpreter and machine code.

use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering;

use dsvm_compiler::bytecode::FunctionId;
use dsvm_jit::RegisterArguments;
use dsvm_jit::abi::{CodeAddress, Context, SavedArguments, Status, TrapKind};
use smallvec::SmallVec;

use super::{Failed, Machine};
use crate::tiering::Entry;
use crate::{ErrorKind, RuntimeError, interpreter};

/// Stack below a script's limit, for the host functions that it calls from there: as much as a
/// main thread usually has.
pub const HOST_HEADROOM: usize = 8 << 20;

/// Each call from machine code into the interpreter takes far more stack than a call within one
/// tier. Past this many in progress, the callee is compiled at once, so that how deep a script can
/// recurse does not depend on the timing of the background thread.
const MOST_INTERPRETER_NESTING: u32 = 32;

impl Machine {
    /// An address in the caller's frame, if that is on the instance's own native stack.
    #[inline(always)]
    pub(super) fn native_position(&self) -> Option<usize> {
        let marker = 0_u8;
        Some((&raw const marker).addr()).filter(|position| self.native.contains(position))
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
        let top = if self.native_position().is_some() { 0 } else { self.native.end };
        // SAFETY: the program keeps its code mapped, and the caller vouches for the rest. Either
        // this is the stack that the limit guards, or `reenter` has seen to it that nothing is on it.
        let has_failed = unsafe { dsvm_jit::enter(window, frame, self.context(), entry, top) };
        if has_failed { Err(Failed) } else { Ok(()) }
    }

    /// Calls a whole function's machine code, on the instance's own stack.
    ///
    /// # Safety
    /// `entry` must be code of this machine's program, and `window` must hold its arguments.
    #[inline]
    pub unsafe fn call_native(&self, entry: Entry, window: *mut u64) -> Result<(), Failed> {
        let code = match entry {
            // SAFETY: the caller's promise is the same.
            Entry::Jit(code) => return unsafe { self.enter_native(code, window, null_mut()) },
            Entry::Aot(code) => code,
        };
        // SAFETY: the program keeps the library loaded, and has filled the links of this function.
        let call = || unsafe { code(self.context(), null(), window) };
        match self.native_position() {
            Some(_) => call(),
            // As in `enter_native`, nothing is on that stack.
            None => corosensei::on_stack(&mut *self.native_stack.borrow_mut(), call),
        }
        if self.status() == Status::Running { Ok(()) } else { Err(Failed) }
    }

    /// Calls machine code with its arguments in registers. Gives its results, unless it failed.
    ///
    /// # Safety
    /// `code` must be a function of this machine's program that takes `arguments`, and no call may
    /// be in progress.
    #[inline(always)]
    pub unsafe fn call_direct(
        &self,
        code: CodeAddress,
        arguments: &RegisterArguments,
    ) -> Option<([u64; 2], f64)> {
        // SAFETY: the caller vouches for the code, and that the stack is free.
        unsafe { dsvm_jit::call(self.context(), code, self.native.end, arguments) }
    }

    /// Runs `call`, a host function's call back into the script, on the instance's own stack. That
    /// bounds recursion through the host, however small the stack of its thread.
    pub fn reenter<T>(
        &self,
        call: impl FnOnce() -> Result<T, RuntimeError>,
    ) -> Result<T, RuntimeError> {
        let Some(position) = self.native_position() else {
            let moved = |_| {
                RuntimeError::new(
                    ErrorKind::Misuse,
                    "a script can only be called back from the stack that called its host",
                )
            };
            let mut stack = self.native_stack.try_borrow_mut().map_err(moved)?;
            return corosensei::on_stack(&mut *stack, call);
        };
        if position < self.stack_limit().load(Ordering::Relaxed) {
            // SAFETY: this kind has no values.
            unsafe { self.trap(TrapKind::EntryCheck, [0; 3]) };
            return Err(self.take_error());
        }
        call()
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
