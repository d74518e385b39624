//! Calls between the interpreter and machine code.

use std::ffi::c_void;
use std::io;
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering;

use dsvm_compiler::abi::{CodeAddress, Context, Status};
use dsvm_compiler::bytecode::FunctionId;
use dsvm_jit::RegisterArguments;
use dsvm_jit::abi::SavedArguments;
use smallvec::SmallVec;

use super::{Failed, Machine};
use crate::tiering::NativeEntry;
use crate::{ErrorKind, RuntimeError, interpreter};

/// Each call from machine code into the interpreter takes far more stack than a call within one
/// tier. Past this many in progress, the callee is compiled at once, so that how deep a script can
/// recurse does not depend on the timing of the background thread.
const MOST_INTERPRETER_NESTING: u32 = 32;

impl Machine {
    /// Runs machine code.
    ///
    /// # Safety
    /// `entry` must be code of this machine's program, and `window` and `frame` what it expects.
    /// The thread must be on the machine's native stack.
    #[inline]
    pub unsafe fn enter_native(
        &self,
        entry: CodeAddress,
        window: *mut u64,
        frame: *mut u8,
    ) -> Result<(), Failed> {
        // SAFETY: the program keeps its code mapped, and the caller vouches for the rest.
        let has_failed = unsafe { dsvm_jit::enter(window, frame, self.context(), entry) };
        if has_failed { Err(Failed) } else { Ok(()) }
    }

    /// Calls a whole function's machine code.
    ///
    /// # Safety
    /// As for [`Self::enter_native`]. `window` must hold the function's arguments.
    #[inline]
    pub unsafe fn call_native(&self, entry: NativeEntry, window: *mut u64) -> Result<(), Failed> {
        match entry {
            // SAFETY: the caller's promise is the same.
            NativeEntry::Jit(code) => unsafe { self.enter_native(code, window, null_mut()) },
            NativeEntry::Aot(code) => {
                // SAFETY: the program keeps the library loaded, and has filled this function's links.
                unsafe { code(self.context(), null(), window) };
                if self.status() == Status::Running { Ok(()) } else { Err(Failed) }
            }
        }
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
        unsafe { dsvm_jit::call(self.context(), code, self.native_stack.top(), arguments) }
    }

    /// Runs `call`, a host function's call back into the script. The instance's own stack bounds
    /// recursion through the host, however small the stack of its thread.
    pub fn reenter<T>(
        &self,
        call: impl FnOnce() -> Result<T, RuntimeError>,
    ) -> Result<T, RuntimeError> {
        if self.native_stack.depth().is_none() {
            let message = "a script can only be called back from the stack that called its host";
            return Err(RuntimeError::new(ErrorKind::Misuse, message));
        }
        self.check_native_stack().map_err(|Failed| self.take_error())?;
        call()
    }

    /// The stack check of machine code, for a path that recurses through Rust.
    pub fn check_native_stack(&self) -> Result<(), Failed> {
        let depth = self.native_stack.depth().unwrap_or(0);
        if self.native_stack.top() - depth < self.stack_limit().load(Ordering::Relaxed) {
            self.grow_native_stack(depth)?;
        }
        Ok(())
    }

    fn grow_native_stack(&self, bytes: usize) -> Result<(), Failed> {
        self.grow_stack(bytes, || self.native_stack.commit(bytes))?;
        self.update_stack_limit();
        Ok(())
    }

    /// Follows a failed stack check, in any tier: has `commit` make `bytes` of a stack usable, unless
    /// that is too much or the check failed because of a request to stop.
    #[cold]
    pub fn grow_stack(
        &self,
        bytes: usize,
        commit: impl FnOnce() -> io::Result<()>,
    ) -> Result<(), Failed> {
        let outcome = match self.stack.allowed() {
            _ if self.is_asked_to_stop() => Err(self.stopped()),
            allowed if bytes <= allowed => commit().map_err(RuntimeError::cannot_map),
            allowed => {
                let limit = match allowed < self.program.settings.stack_bytes {
                    true => "the memory limit leaves",
                    false => "the limit is",
                };
                let message = format!("stack overflow: {limit} {allowed} bytes");
                Err(RuntimeError::new(ErrorKind::StackOverflow, message))
            }
        };
        outcome.map_err(|error| self.fail(error))
    }
}

/// See [`Context::grow_stack`].
pub(super) unsafe extern "C" fn grow_stack(context: *mut Context, down_to: usize) -> bool {
    // SAFETY: machine code passes its own context.
    let machine = unsafe { Machine::from_context(context) };
    // For a huge frame, the subtraction that gave the address may have wrapped.
    let bytes = machine.native_stack.top().checked_sub(down_to).unwrap_or(usize::MAX);
    machine.grow_native_stack(bytes).is_err()
}

/// See [`Context::interpret`].
pub(super) unsafe extern "C" fn interpret(
    context: *mut Context,
    function: FunctionId,
    saved: *mut c_void,
) -> bool {
    // SAFETY: the JIT's stub passes the running context, and the arguments that it has just saved.
    let (machine, saved) =
        unsafe { (Machine::from_context(context), &mut *saved.cast::<SavedArguments>()) };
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
    // SAFETY: verified code made the arguments, on the native stack, and there is room for the results.
    let outcome = unsafe { interpreter::call(machine, function, &mut window) };
    machine.interpreter_nesting.set(nesting);

    for (index, (&class, &bits)) in results.iter().zip(&window).enumerate() {
        saved.set_result(index, class, bits);
    }
    outcome.is_err()
}
