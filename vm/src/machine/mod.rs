//! The state that both tiers share while an instance runs.
//!
//! Machine code and host functions reach a [`Machine`] through a raw pointer, while the
//! interpreter further up the stack holds a reference. So there are only ever shared references
//! to it, and whatever changes is in a cell.

mod failure;
mod memory;
mod native;
mod owner;
mod stop;

use std::cell::{Cell, RefCell, UnsafeCell};
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use corosensei::stack::DefaultStack;
use dsvm_compiler::bytecode::FunctionId;
use dsvm_jit::abi::Context;

pub use failure::raise_from_native;
pub use owner::OwnedMachine;
pub use stop::StopSignal;

use self::failure::Failure;
use self::memory::Memory;
use crate::RuntimeError;
use crate::interpreter::{self, Stack};
use crate::program::Linked;
use crate::tiering::Heat;

/// A call has failed, and the machine holds the reason.
#[derive(Clone, Copy, Debug)]
pub struct Failed;

#[repr(C)]
pub struct Machine {
    /// First, so that a pointer to it is a pointer to the machine.
    context: UnsafeCell<Context>,
    pub program: Arc<Linked>,
    /// [`Context::GLOBALS_OFFSET`] bytes after the start of this struct.
    pub globals: *mut u8,
    pub functions: Box<[FunctionState]>,
    pub stack: Stack,
    pub output: RefCell<Output>,
    native_stack: DefaultStack,
    /// The [`Context::stack_limit`] while no stop is requested.
    native_limit: AtomicUsize,
    /// Where machine code starts on its stack, or null while it is running there.
    native_top: Cell<*mut u8>,
    /// How many calls from machine code into the interpreter are in progress.
    interpreter_nesting: Cell<u32>,
    failure: RefCell<Option<Failure>>,
    memory: Memory,
    /// Copied from the settings, as every allocation looks at it.
    always_collects: bool,
}

/// What the interpreter needs to call a function, in one place.
pub struct FunctionState {
    pub id: FunctionId,
    pub code: *const u32,
    pub register_count: usize,
    pub frame_bytes: usize,
    pub heat: Heat,
}

pub struct Output {
    pub sink: Box<dyn Write + Send>,
    /// Holds the text of one `printf`.
    pub line: Vec<u8>,
}

impl Machine {
    /// # Safety
    /// `context` must come from [`Machine::context`] of a machine that outlives `'a`.
    #[inline]
    pub unsafe fn from_context<'a>(context: *mut Context) -> &'a Machine {
        // SAFETY: the context is the first field of a `repr(C)` machine, which the caller vouches for.
        unsafe { &*context.cast() }
    }

    /// The context, as a pointer that may reach the whole machine and the globals.
    #[inline]
    pub fn context(&self) -> *mut Context {
        self.globals.wrapping_sub(Context::GLOBALS_OFFSET).cast()
    }

    /// Calls a function from the host, in whichever tier it has reached.
    ///
    /// # Safety
    /// `window` must hold valid arguments for `function`, and have room for its results.
    #[inline]
    pub unsafe fn call(
        &self,
        function: FunctionId,
        window: &mut [u64],
    ) -> Result<(), RuntimeError> {
        let outcome = match self.program.code.entry(function) {
            // SAFETY: this is the function's own code, and the caller vouches for the window.
            Some(entry) => unsafe {
                self.enter_native(entry, window.as_mut_ptr(), std::ptr::null_mut())
            },
            // SAFETY: likewise.
            None => unsafe { interpreter::call(self, function, window) },
        };
        if self.memory.wants_clean_stacks.get() {
            self.clean_stacks();
        }
        outcome.map_err(|Failed| self.take_error())
    }
}
