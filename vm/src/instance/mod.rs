//! One thread's use of a program.

mod direct;
mod shortcuts;
mod stop_handle;

use std::any::Any;
use std::fmt;
use std::io::{self, Write};
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::Instant;

use dsvm_compiler::abi::CodeAddress;

use self::direct::DirectArguments;
use self::shortcuts::Shortcuts;
pub use self::stop_handle::StopHandle;
use crate::host::{Arguments, Callback, LendsAll, Native, Outcome};
use crate::interpreter::Position;
use crate::machine::{ForeignCode, Machine, OwnedMachine};
use crate::program::{Export, ExportKey, Versions};
use crate::{ErrorKind, Function, Phase, Program, RuntimeError, Tier};

/// A program's globals, heap and stack. It can move between threads, and is used by one at a time.
pub struct Instance {
    machine: OwnedMachine,
    versions: Arc<Versions>,
    /// For calls whose arguments are in registers, and for those of the low-level API.
    shortcuts: (Shortcuts<CodeAddress>, Shortcuts<ForeignCode>),
    deadline: Option<Instant>,
    /// Whether time ran out in the last attempt to change over to a new version.
    was_late_to_change_over: bool,
    assumes_float_mode: bool,
}

/// How one function has been run by one instance.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionCounts {
    /// The function's name.
    pub name: String,
    /// The calls that began in the switch interpreter. No other tier counts.
    pub interpreted_calls: u64,
    /// The iterations of its loops in the switch interpreter.
    pub interpreted_turns: u64,
    /// Whether it is hot and no machine code will come, so that later calls run as threaded code.
    pub is_threaded: bool,
    /// How often a running call moved to machine code in the middle of a loop.
    pub loop_entries: u64,
    /// What has code for later calls.
    pub tier: Tier,
}

impl Instance {
    /// An instance whose globals have their initial values. Fails if an initialiser does, or if
    /// they exceed the memory limit or the timeout.
    pub fn new(program: &Program) -> Result<Instance, RuntimeError> {
        let versions = Arc::clone(&program.0);
        let machine = OwnedMachine::start(&versions)?;
        Ok(Instance {
            machine,
            versions,
            shortcuts: Default::default(),
            deadline: None,
            was_late_to_change_over: false,
            assumes_float_mode: false,
        })
    }

    /// Calls `function`, which must belong to this instance's program.
    ///
    /// What `arguments` borrow is lent to the script for this call, and is not copied. Once the
    /// function is compiled, a call takes no lock and allocates nothing.
    #[inline]
    pub fn call<A, R, B>(
        &mut self,
        function: &Function<A, R>,
        arguments: B,
    ) -> Result<R, RuntimeError>
    where
        A: Arguments,
        R: Outcome,
        B: LendsAll<A>,
    {
        self.call_numbered(function, None, arguments)
    }

    /// Calls a function of the script's that the host holds, which must be this instance's.
    #[inline]
    pub fn invoke<A: Arguments, R: Outcome>(
        &mut self,
        Callback { function, held }: &Callback<A, R>,
        arguments: impl LendsAll<A>,
    ) -> Result<R, RuntimeError> {
        self.machine.check_holds(held)?;
        self.call_numbered(function, Some(held.number), arguments)
    }

    /// The same, with `state` as for [`Instance::call_with`].
    #[inline]
    pub fn invoke_with<A: Arguments, R: Outcome>(
        &mut self,
        state: &mut impl Any,
        callback: &Callback<A, R>,
        arguments: impl LendsAll<A>,
    ) -> Result<R, RuntimeError> {
        self.with_state(state, |instance| instance.invoke(callback, arguments))
    }

    /// Calls `function` with `arguments`, and before them the `number` of a held function.
    #[inline(always)]
    fn call_numbered<A: Arguments, R: Outcome>(
        &mut self,
        function: &Function<A, R>,
        number: Option<i64>,
        mut arguments: impl LendsAll<A>,
    ) -> Result<R, RuntimeError> {
        if let Some(code) = self.shortcuts.0.get(function.key)
            && self.is_ready()
        {
            let (machine, mut direct) = (&*self.machine, DirectArguments::default());
            let _pins = (A::ANY_IS_COPIED || R::MEMORY.is_some()).then(|| machine.pins());
            let place = Function::<A, R>::begin_call(machine, number, &mut direct)?;
            arguments.pass(machine, &mut direct)?;
            if !direct.do_not_fit {
                // SAFETY: the shortcut is this machine's code for the export, which was requested with
                // these types, and `Lends` vouches for the values. `&mut self` shows that no other call
                // is running. The result is taken before anything else can allocate.
                return unsafe {
                    let registers = match (machine.call_direct(code, &direct.registers), place) {
                        (None, _) => return Err(machine.take_error()),
                        (_, Some(place)) => [place.0, 0],
                        (Some((integers, _)), _) if R::Native::INTEGERS > 0 => integers,
                        (Some((_, float)), _) => [float.to_bits(), 0],
                    };
                    R::take(machine, Native::from_registers(registers))
                };
            }
        }
        self.call_slowly(function, number, arguments)
    }

    /// The machine and the code of the export `key`, if that can be called with no more ado.
    #[inline(always)]
    pub(crate) fn foreign_shortcut(&self, key: ExportKey) -> Option<(&Machine, ForeignCode)> {
        self.shortcuts.1.get(key).filter(|_| self.is_ready()).map(|code| (&*self.machine, code))
    }

    /// Lets calls from a C host take the thread's floating-point mode for the default, as Rust's do.
    #[doc(hidden)]
    pub fn assume_default_float_mode(&mut self) {
        (self.assumes_float_mode, self.shortcuts) = (true, Default::default());
    }

    pub(crate) fn machine(&self) -> &Machine {
        &self.machine
    }

    /// Whether a call may take a shortcut.
    #[inline(always)]
    fn is_ready(&self) -> bool {
        self.machine.epoch.get() == self.versions.epoch() && !self.machine.is_asked_to_stop()
    }

    /// As [`Instance::call`], with `state` for the host functions that take a [`State`](crate::State).
    ///
    /// ```
    /// # use dsvm::{Engine, Instance, State};
    /// let mut engine = Engine::new();
    /// engine.register("note", |mut notes: State<Vec<String>>, text: &str| notes.push(text.to_owned()))?;
    /// let program = engine.compile("a.ds", "void f(int n) { note(string(n)); }")?;
    ///
    /// let mut notes = Vec::<String>::new();
    /// Instance::new(&program)?.call_with(&mut notes, &program.function::<(i32,), ()>("f")?, (7,))?;
    /// assert_eq!(notes, ["7"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn call_with<A: Arguments, R: Outcome>(
        &mut self,
        state: &mut impl Any,
        function: &Function<A, R>,
        arguments: impl LendsAll<A>,
    ) -> Result<R, RuntimeError> {
        self.with_state(state, |instance| instance.call(function, arguments))
    }

    #[inline]
    pub(crate) fn with_state<T>(
        &mut self,
        state: &mut dyn Any,
        call: impl FnOnce(&mut Instance) -> T,
    ) -> T {
        /// Forgets the state, also when a host function's panic passes.
        struct Lent<'a>(&'a mut Instance);

        impl Drop for Lent<'_> {
            fn drop(&mut self) {
                self.0.machine.state.set(None);
            }
        }

        self.machine.state.set(Some(NonNull::from(state)));
        call(Lent(self).0)
    }

    #[cold]
    #[inline(never)]
    fn call_slowly<A: Arguments, R: Outcome>(
        &mut self,
        function: &Function<A, R>,
        number: Option<i64>,
        arguments: impl LendsAll<A>,
    ) -> Result<R, RuntimeError> {
        self.run(&function.export, |machine| {
            function.call_through_window(machine, number, arguments)
        })
    }

    /// Brings the instance up to date, then runs `call`, which calls `export`.
    pub(crate) fn run<T>(
        &mut self,
        export: &Export,
        call: impl FnOnce(&Machine) -> Result<T, RuntimeError>,
    ) -> Result<T, RuntimeError> {
        if self.machine.is_asked_to_stop() {
            self.machine.signal.begin_call();
        }
        if self.machine.epoch.get() != self.versions.epoch() {
            self.catch_up()?;
        }
        let timeout = self.machine.program.settings.deadline_from_now();
        if timeout.is_some() {
            self.machine.signal.set_deadline(timeout.into_iter().chain(self.deadline).min());
        }
        let program = &self.machine.program;
        let start = program.settings.times_calls.then(Instant::now);
        let outcome = call(&self.machine);
        self.machine.end_loans();
        start.inspect(|start| program.timings().record(Phase::Run, start.elapsed()));
        if timeout.is_some() {
            self.machine.signal.set_deadline(self.deadline);
        } else if start.is_none() {
            self.shortcuts.0.set(export.key, self.machine.direct_code(export));
            let mut foreign = self.machine.foreign_code(export);
            foreign.iter_mut().for_each(|code| code.ignores_float_mode |= self.assumes_float_mode);
            self.shortcuts.1.set(export.key, foreign);
        }
        outcome
    }

    /// Changing over to a new version is under the time limits once. If they ended every attempt, a
    /// short deadline would keep the instance from ever serving again.
    fn catch_up(&mut self) -> Result<(), RuntimeError> {
        self.shortcuts = Default::default();
        let timeout = self.machine.program.settings.deadline_from_now();
        let deadline = timeout.into_iter().chain(self.deadline).min();
        self.machine.signal.set_deadline(deadline.filter(|_| !self.was_late_to_change_over));
        let outcome = self.machine.catch_up();
        self.was_late_to_change_over =
            outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Timeout);
        self.machine.signal.set_deadline(self.deadline);
        outcome
    }

    /// Returns to the state of a new instance, far more cheaply than making one.
    ///
    /// Every global gets its initial value, in the program's current version, and all objects are freed.
    /// Each [`Callback`] and the deadline are gone. The output and any [`StopHandle`] stay. If an
    /// initialiser fails, so does this, and the next call starts by trying again.
    ///
    /// ```
    /// # use dsvm::{Engine, Instance};
    /// let program = Engine::new().compile("a.ds", "int count = 10; int next() { return ++count; }")?;
    /// let (next, mut instance) = (program.function::<(), i32>("next")?, Instance::new(&program)?);
    /// assert_eq!((instance.call(&next, ())?, instance.call(&next, ())?), (11, 12));
    /// instance.reset()?;
    /// assert_eq!(instance.call(&next, ())?, 11);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reset(&mut self) -> Result<(), RuntimeError> {
        if self.machine.epoch.get() != self.versions.epoch() {
            self.shortcuts = Default::default();
        }
        self.deadline = None;
        let timeout = self.machine.program.settings.deadline_from_now();
        self.between_calls(timeout, OwnedMachine::reset)
    }

    /// Runs `work`, which a request to stop that came too late for its call does not reach.
    fn between_calls(
        &mut self,
        deadline: Option<Instant>,
        work: impl FnOnce(&mut OwnedMachine) -> Result<(), RuntimeError>,
    ) -> Result<(), RuntimeError> {
        let signal = Arc::clone(&self.machine.signal);
        let paused = signal.pause();
        signal.set_deadline(deadline);
        let outcome = work(&mut self.machine);
        signal.set_deadline(self.deadline);
        signal.resume(paused);
        outcome
    }

    /// The bytes that the globals and the heap take now. That includes garbage, until it is
    /// [collected](Instance::collect).
    pub fn memory_in_use(&self) -> usize {
        self.machine.memory_in_use()
    }

    /// Frees all that the script can no longer reach. An instance does so by itself as it allocates, so
    /// this only chooses the moment, such as the end of a frame. A stop that arrives meanwhile ends it early.
    pub fn collect(&mut self) {
        // Being stopped frees nothing, and harms nothing.
        let _ = self.between_calls(None, |machine| machine.collect_now());
    }

    /// Makes calls fail with [`ErrorKind::Timeout`] from `deadline` on, until it is set again.
    ///
    /// One deadline can cover all the calls for a request, and adds nothing to their cost.
    pub fn set_deadline(&mut self, deadline: impl Into<Option<Instant>>) {
        self.deadline = deadline.into();
        self.machine.signal.set_deadline(self.deadline);
    }

    /// Sends what the script prints to `output`.
    pub fn set_output(&mut self, output: impl Write + Send + 'static) {
        self.machine.output.borrow_mut().sink = Box::new(output);
    }

    /// Flushes the script's output. What its initialisers printed waits for this, or for its next print.
    pub fn flush_output(&mut self) -> io::Result<()> {
        let output = &mut *self.machine.output.borrow_mut();
        output.write_early().and_then(|()| output.sink.flush())
    }

    /// A handle with which any thread can stop this instance's calls.
    pub fn stop_handle(&self) -> StopHandle {
        StopHandle::new(&self.machine.signal)
    }

    /// How each function has been run since the last reload.
    pub fn counts(&self) -> Vec<FunctionCounts> {
        let program = &self.machine.program;
        let counts = self.machine.functions.iter().map(|state| FunctionCounts {
            name: program.module.function(state.id).name.clone(),
            interpreted_calls: state.heat.calls.get(),
            interpreted_turns: state.heat.iterations.get(),
            is_threaded: state.threaded.get() != Position::NONE,
            loop_entries: state.heat.loop_entries.get(),
            tier: match (program.ahead_of_time.entry(state.id), program.code.entry(state.id)) {
                (Some(_), _) => Tier::Aot,
                (_, Some(_)) => Tier::Jit,
                (None, None) => Tier::Interpreter,
            },
        });
        counts.collect()
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Instance").finish_non_exhaustive()
    }
}
