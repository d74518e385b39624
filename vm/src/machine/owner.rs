//! Making a machine, in one mapping with its globals.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::io;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use dsvm_compiler::abi::{Context, Status};
use memmap2::MmapMut;

use super::{FunctionState, Machine, Memory, NativeStack, Output, StopSignal, failure, native};
use crate::interpreter::{Dispatcher, Position, Stack};
use crate::process::float_mode;
use crate::program::{Current, Versions};
use crate::tiering::Heat;
use crate::{ErrorKind, RuntimeError};

const _: () = assert!(size_of::<Machine>() <= Context::GLOBALS_OFFSET);

pub struct OwnedMachine {
    machine: NonNull<Machine>,
    _mapping: MmapMut,
}

// SAFETY: the machine's raw pointers lead into memory that it or its `Send + Sync` program owns,
// its output is `Send`, and between calls nothing in it belongs to a thread.
unsafe impl Send for OwnedMachine {}

impl OwnedMachine {
    /// A machine that has no globals initialised, and that nothing can stop yet.
    pub(super) fn new(
        versions: &Arc<Versions>,
        current: &Current,
    ) -> Result<OwnedMachine, RuntimeError> {
        OwnedMachine::with_signal(versions, current, Arc::default())
    }

    /// The same, to take the place of `other`.
    pub(super) fn sharing_signal(
        other: &Machine,
        current: &Current,
    ) -> Result<OwnedMachine, RuntimeError> {
        OwnedMachine::with_signal(&other.versions, current, Arc::clone(&other.signal))
    }

    fn with_signal(
        versions: &Arc<Versions>,
        current: &Current,
        signal: Arc<StopSignal>,
    ) -> Result<OwnedMachine, RuntimeError> {
        let program = &current.linked;
        let (globals, limit) =
            (program.module.globals_bytes as usize, program.settings.memory_bytes);
        if globals > limit {
            let message = format!(
                "out of memory: the globals take {globals} bytes, and the limit is {limit}"
            );
            return Err(RuntimeError::new(ErrorKind::OutOfMemory, message));
        }
        let machine =
            OwnedMachine::map(versions, current, signal).map_err(RuntimeError::cannot_map)?;
        machine.set_initial_globals();
        machine.fit_stacks(0);
        Ok(machine)
    }

    fn map(
        versions: &Arc<Versions>,
        current: &Current,
        signal: Arc<StopSignal>,
    ) -> io::Result<OwnedMachine> {
        let program = Arc::clone(&current.linked);
        let module = &program.module;
        let mut mapping =
            MmapMut::map_anon(Context::GLOBALS_OFFSET + module.globals_bytes as usize)?;
        let start = NonNull::from(&mut mapping[..]).cast::<Machine>();

        let stack_bytes = program.settings.stack_bytes;
        let native_stack = NativeStack::new(stack_bytes)?;
        let functions =
            module.function_ids().zip(&module.functions).map(|(id, function)| FunctionState {
                id,
                threaded: Cell::new(Position::NONE),
                register_count: function.register_count as usize,
                heat: Heat::new(&program, id, current.is_jit_enabled),
            });
        let machine = Machine {
            context: UnsafeCell::new(Context {
                stack_limit: AtomicUsize::new(native_stack.top()),
                stop: AtomicUsize::new(0),
                status: Status::Running,
                trap_values: [0; 3],
                roots: std::ptr::null(),
                grow_stack: native::grow_stack,
                host_float_mode: float_mode::DEFAULT,
                script_float_mode: float_mode::DEFAULT,
                record_failure: failure::record_from_native,
                links: program.ahead_of_time.links.as_ptr(),
                interpret: native::interpret,
            }),
            globals: start.as_ptr().cast::<u8>().wrapping_add(Context::GLOBALS_OFFSET),
            lineage: Arc::clone(&current.lineage),
            frozen: RefCell::default(),
            functions: functions.collect(),
            stack: Stack::new(stack_bytes)?,
            dispatcher: Dispatcher::default(),
            output: RefCell::new(Output {
                sink: Box::new(io::stdout()),
                line: Vec::new(),
                early: Vec::new(),
                is_initializing: true,
            }),
            #[cfg(feature = "regex")]
            patterns: RefCell::default(),
            native_stack,
            is_jit_enabled: Cell::new(current.is_jit_enabled),
            exports: RefCell::default(),
            epoch: Cell::new(current.epoch),
            refused_epoch: Cell::new(0),
            has_loans: Cell::new(false),
            needs_reset: Cell::new(false),
            state: Cell::new(None),
            owner: RefCell::default(),
            versions: Arc::clone(versions),
            signal,
            interpreter_nesting: Cell::new(0),
            failure: RefCell::new(None),
            memory: Memory::default(),
            always_collects: program.settings.always_collects,
            program,
        };
        // SAFETY: the mapping is aligned to a page, and the assertion above leaves room for it.
        unsafe { start.write(machine) };
        Ok(OwnedMachine { machine: start, _mapping: mapping })
    }

    /// Lets stops and deadlines reach this machine, in place of any other.
    pub(super) fn connect_signal(&self) {
        // SAFETY: `drop` below disconnects the signal before the machine goes.
        unsafe { self.signal.connect(self) };
    }
}

impl Deref for OwnedMachine {
    type Target = Machine;

    #[inline]
    fn deref(&self) -> &Machine {
        // SAFETY: `new` wrote it into the mapping that `self` keeps.
        unsafe { self.machine.as_ref() }
    }
}

impl Drop for OwnedMachine {
    fn drop(&mut self) {
        self.signal.disconnect(self);
        // SAFETY: `new` wrote it, nothing else drops it, and the mapping goes only after this.
        unsafe { self.machine.drop_in_place() };
    }
}
