//! The state that all tiers share while an instance runs.
//!
//! Machine code and host functions reach a [`Machine`] through a raw pointer, while the
//! interpreter further up the stack holds a reference. So there are only ever shared references
//! to it, and whatever changes is in a cell.

mod deadline;
mod exports;
mod failure;
mod held;
mod memory;
mod native;
mod native_stack;
mod objects;
mod owner;
mod reload;
mod reset;
mod roots;
mod stop;

use std::any::Any;
use std::cell::{Cell, RefCell, UnsafeCell};
use std::io::Write;
use std::ptr::NonNull;
use std::sync::{Arc, Weak};

use dsvm_compiler::abi::Context;
use dsvm_compiler::bytecode::FunctionId;

pub use exports::ForeignCode;
pub use failure::raise_from_native;
pub use held::Held;
pub use objects::WeakObject;
pub use owner::OwnedMachine;
pub use stop::{HandleGeneration, StopSignal};

use self::failure::Failure;
use self::memory::Memory;
use self::native_stack::NativeStack;
use crate::RuntimeError;
use crate::interpreter::{self, Dispatcher, Position, Stack};
use crate::process::float_mode;
use crate::program::{Linked, Resolved, Versions};
use crate::services::Frozen;
use crate::tiering::{Entry, Heat};

/// A call has failed, and the machine holds the reason.
#[derive(Clone, Copy, Debug)]
pub struct Failed;

#[repr(C)]
pub struct Machine {
    /// First, so that a pointer to it is a pointer to the machine.
    context: UnsafeCell<Context>,
    /// The `Versions::epoch` that it has caught up with, or zero to have that done again.
    pub epoch: Cell<u64>,
    /// The last epoch for whose version it had no room.
    refused_epoch: Cell<u64>,
    /// Whether the current call has been lent an object through a handle.
    has_loans: Cell<bool>,
    /// Whether its globals are only partly initialised, as a reset has failed.
    needs_reset: Cell<bool>,
    /// What the host gave the current call.
    pub state: Cell<Option<NonNull<dyn Any>>>,
    /// What stands for the instance in a C host.
    pub owner: RefCell<Option<Weak<dyn Any + Send + Sync>>>,
    pub program: Arc<Linked>,
    pub versions: Arc<Versions>,
    pub signal: Arc<StopSignal>,
    /// [`Context::GLOBALS_OFFSET`] bytes after the start of this struct.
    pub globals: *mut u8,
    /// See [`Current::lineage`](crate::program::Current::lineage).
    lineage: Arc<[u64]>,
    /// Found once the globals are initialised.
    pub frozen: RefCell<Frozen>,
    pub functions: Box<[FunctionState]>,
    pub stack: Stack,
    pub dispatcher: Dispatcher,
    pub output: RefCell<Output>,
    /// Made by the first use of a regular expression.
    #[cfg(feature = "regex")]
    pub patterns: RefCell<Option<Box<crate::services::Patterns>>>,
    native_stack: NativeStack,
    is_jit_enabled: Cell<bool>,
    /// The function for each export that has been called.
    exports: RefCell<Vec<Option<Resolved>>>,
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
    /// The start of its threaded code once calls go there, and until then [`Position::NONE`].
    pub threaded: Cell<Position>,
    pub register_count: usize,
    pub heat: Heat,
}

impl FunctionState {
    /// The tier that takes a call. Without one, the call is counted as the switch interpreter's.
    #[inline]
    pub fn count_call(&self, machine: &Machine) -> Option<Entry> {
        if self.threaded.get() != Position::NONE {
            return Some(Entry::Threaded);
        }
        let entry = self.heat.count_call(&machine.program, self.id);
        if let Some(Entry::Threaded) = entry {
            self.threaded.set(machine.program.translation(self.id).start());
        }
        entry
    }
}

pub struct Output {
    pub sink: Box<dyn Write + Send>,
    /// Holds the text of one `printf`.
    pub line: Vec<u8>,
    /// What the initialisers printed, before the host could say where output goes.
    pub early: Vec<u8>,
    pub is_initializing: bool,
}

impl Output {
    /// Passes on what the initialisers printed.
    pub fn write_early(&mut self) -> std::io::Result<()> {
        self.sink.write_all(&std::mem::take(&mut self.early))
    }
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

    /// Calls a function from outside the script, in whichever tier it has reached.
    ///
    /// # Safety
    /// `window` must hold valid arguments for `function`, and have room for its results.
    unsafe fn call(&self, function: FunctionId, window: &mut [u64]) -> Result<(), RuntimeError> {
        // SAFETY: the caller's promise is the same.
        let outcome =
            self.native_stack.run(|| unsafe { interpreter::call(self, function, window) });
        outcome.map_err(|Failed| self.take_error())
    }

    /// Has machine code call the host's C functions in the floating-point mode of this thread's host.
    pub fn adopt_host_float_mode(&self) {
        self.set_host_float_mode(float_mode::host_mode().unwrap_or(float_mode::DEFAULT));
    }

    /// Gives host functions `state`, until the result is dropped.
    #[inline(always)]
    pub fn lend_state<'a>(&'a self, state: &'a mut dyn Any) -> impl Drop + 'a {
        struct Lent<'a>(&'a Machine);

        impl Drop for Lent<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                self.0.state.set(None);
            }
        }

        self.state.set(Some(NonNull::from(state)));
        Lent(self)
    }

    #[inline(always)]
    pub fn set_host_float_mode(&self, mode: u32) {
        // SAFETY: only this thread touches the field, and never through a reference.
        unsafe { (*self.context.get()).host_float_mode = mode };
    }
}
