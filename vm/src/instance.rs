//! One thread's use of a program.

use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;

use crate::machine::{OwnedMachine, StopSignal};
use crate::{Arguments, ErrorKind, Function, Program, RuntimeError, Value};

/// A program's globals and stack. It can move between threads, and is used by one at a time.
pub struct Instance {
    machine: OwnedMachine,
}

/// How one function has been run by one instance.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionCounts {
    /// The function's name.
    pub name: String,
    /// The calls that the interpreter began.
    pub interpreted_calls: u64,
    /// The turns of its loops in the interpreter.
    pub interpreted_turns: u64,
    /// How often a running call moved to machine code in the middle of a loop.
    pub loop_entries: u64,
    /// Whether later calls run as machine code.
    pub is_compiled: bool,
}

impl Instance {
    /// An instance whose globals have their initial values. Fails if those exceed the memory limit.
    pub fn new(program: &Program) -> Result<Instance, RuntimeError> {
        let machine = OwnedMachine::new(Arc::clone(&program.0))?;
        if let Some(initializer) = program.0.module.initializer {
            // SAFETY: the verifier checked that it takes and returns nothing.
            unsafe { machine.call(initializer, &mut []) }?;
        }
        Ok(Instance { machine })
    }

    /// Calls `function`, which must belong to this instance's program.
    #[inline]
    pub fn call<A: Arguments, R: Value>(
        &mut self,
        function: &Function<A, R>,
        arguments: A,
    ) -> Result<R, RuntimeError> {
        if !Arc::ptr_eq(&function.program, &self.machine.program) {
            return Err(RuntimeError::new(
                ErrorKind::WrongProgram,
                "the function belongs to another program",
            ));
        }
        let mut window = arguments.into_window();
        // SAFETY: the function is this program's, and `Program::function` matched its type to `A`
        // and `R`. `&mut self` shows that no other call is running.
        unsafe { self.machine.call(function.id, window.as_mut()) }?;
        Ok(R::from_register(window.as_mut()[0]))
    }

    /// Sends what the script prints to `output`.
    pub fn set_output(&mut self, output: impl Write + Send + 'static) {
        self.machine.output.borrow_mut().sink = Box::new(output);
    }

    /// Flushes the script's output.
    pub fn flush_output(&mut self) -> io::Result<()> {
        self.machine.output.borrow_mut().sink.flush()
    }

    /// A handle with which any thread can stop this instance's calls.
    pub fn stop_handle(&self) -> StopHandle {
        StopHandle(self.machine.stop_signal())
    }

    /// How each function has been run so far.
    pub fn counts(&self) -> Vec<FunctionCounts> {
        let program = &self.machine.program;
        let counts = self.machine.functions.iter().map(|state| FunctionCounts {
            name: program.module.function(state.id).name.clone(),
            interpreted_calls: state.heat.calls.get(),
            interpreted_turns: state.heat.turns.get(),
            loop_entries: state.heat.loop_entries.get(),
            is_compiled: program.code.entry(state.id).is_some(),
        });
        counts.collect()
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Instance").finish_non_exhaustive()
    }
}

/// Stops an [`Instance`] from any thread.
///
/// ```
/// # use dsvm::{Engine, ErrorKind, Instance};
/// let program = Engine::new().compile("a.ds", "void spin() { for (;;) {} }")?;
/// let mut instance = Instance::new(&program)?;
/// let handle = instance.stop_handle();
/// std::thread::spawn(move || handle.stop());
///
/// let error = instance.call(&program.function::<(), ()>("spin")?, ()).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Stopped);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct StopHandle(Arc<StopSignal>);

impl StopHandle {
    /// Makes the running call fail with [`ErrorKind::Stopped`] at its next call or turn of a loop.
    /// If it ends first, or none is running, the request waits for a later call.
    pub fn stop(&self) {
        self.0.set(true);
    }

    /// Withdraws a request that has not stopped a call yet.
    pub fn withdraw(&self) {
        self.0.set(false);
    }
}
