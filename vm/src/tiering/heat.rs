//! Counting one instance's calls and loop iterations, and choosing a faster tier when they pass a mark.

use std::cell::Cell;
use std::sync::Arc;

use dsvm_compiler::abi::{CodeAddress, WindowFn};
use dsvm_compiler::bytecode::{FunctionId, Pc};
use dsvm_jit::Unit;

use super::TierEvent;
use super::cache::{Status, whole};
use crate::program::Linked;

const NEVER: u64 = u64::MAX;

/// How many calls or iterations pass between looks for code that is being compiled. It is prime, so
/// that the looks do not fall into step with a loop.
const LOOK_INTERVAL: u64 = 61;

/// Where a call goes, if not to the switch interpreter.
#[derive(Clone, Copy)]
pub enum Entry {
    Threaded,
    Native(NativeEntry),
}

/// The way into a function's machine code.
#[derive(Clone, Copy)]
pub enum NativeEntry {
    Jit(CodeAddress),
    Aot(WindowFn),
}

/// Where a running call goes on from a loop's header.
pub enum LoopEntry {
    Threaded,
    Jit(CodeAddress),
}

/// One function's counts. The switch interpreter compares each with its mark, and nothing more.
#[derive(Default)]
pub struct Heat {
    pub calls: Cell<u64>,
    call_mark: Cell<u64>,
    pub iterations: Cell<u64>,
    iteration_mark: Cell<u64>,
    pub loop_entries: Cell<u64>,
    /// The count of iterations from which another loop may be compiled. It doubles each time, which
    /// bounds the work for a function of many loops.
    next_loop_request: Cell<u64>,
    /// The latest unit that was asked for because of iterations.
    awaited: Cell<Option<Unit>>,
    allows_machine_code: Cell<bool>,
    ahead_of_time: Option<WindowFn>,
}

impl Heat {
    pub fn new(program: &Linked, function: FunctionId, allows_machine_code: bool) -> Heat {
        let heat = Heat {
            next_loop_request: Cell::new(program.settings.tiers.tuning.loop_turns),
            ahead_of_time: program.ahead_of_time.entry(function),
            ..Heat::default()
        };
        heat.allow_machine_code(program, allows_machine_code);
        heat
    }

    pub fn allow_machine_code(&self, program: &Linked, is_allowed: bool) {
        self.allows_machine_code.set(is_allowed);
        // The next call looks, as another instance may have had the function compiled.
        self.call_mark.set(0);
        self.iteration_mark.set(program.settings.tiers.tuning.loop_turns);
    }

    /// Whether the JIT may yet be asked for the function.
    fn may_request(&self, program: &Linked) -> bool {
        self.allows_machine_code.get() && program.settings.tiers.compiles_what_is_hot()
    }

    /// Counts a call, unless a faster tier takes it.
    #[inline]
    pub fn count_call(&self, program: &Arc<Linked>, function: FunctionId) -> Option<Entry> {
        if self.calls.get() >= self.call_mark.get()
            && let Some(entry) = self
                .machine_code(program, function)
                .or_else(|| self.at_call_mark(program, function))
        {
            return Some(entry);
        }
        self.calls.update(|calls| calls + 1);
        None
    }

    #[inline]
    fn machine_code(&self, program: &Linked, function: FunctionId) -> Option<Entry> {
        let compiled = || program.code.entry(function).map(NativeEntry::Jit);
        let entry = self.ahead_of_time.map(NativeEntry::Aot).or_else(compiled);
        entry.filter(|_| self.allows_machine_code.get()).map(Entry::Native)
    }

    #[cold]
    fn at_call_mark(&self, program: &Arc<Linked>, function: FunctionId) -> Option<Entry> {
        let tuning = program.settings.tiers.tuning;
        let calls = self.calls.get();
        let has_hot_loops = self.iterations.get() >= tuning.loop_turns && tuning.calls != NEVER;
        if calls < tuning.calls && !has_hot_loops {
            self.call_mark.set(tuning.calls);
            return None;
        }
        if !self.may_request(program) {
            return Some(Entry::Threaded);
        }
        program.request(whole(function));
        self.call_mark.set(match program.code.status(whole(function)) {
            Some(Status::Failed) => return Some(Entry::Threaded),
            // A call with hot loops is long, so a look at each costs little.
            Some(Status::Queued) if !has_hot_loops => calls + LOOK_INTERVAL,
            _ => 0,
        });
        self.machine_code(program, function)
    }

    /// Counts an iteration, and says whether [`Heat::at_iteration_mark`] is due.
    #[inline(always)]
    pub fn count_iteration(&self) -> bool {
        self.iterations.update(|iterations| iterations + 1);
        self.iterations.get() >= self.iteration_mark.get()
    }

    /// The faster code in which a call can go on from the loop at `header`, if there is any yet.
    #[cold]
    pub fn at_iteration_mark(
        &self,
        program: &Arc<Linked>,
        function: FunctionId,
        header: Pc,
    ) -> Option<LoopEntry> {
        let policy = &program.settings.tiers;
        let iterations = self.iterations.get();
        self.iteration_mark.set(iterations + LOOK_INTERVAL.min(policy.tuning.loop_turns));
        self.call_mark.set(0);
        if !self.may_request(program) {
            return Some(LoopEntry::Threaded);
        }

        let unit = Unit { function, entry_loop: Some(header) };
        let is_waiting =
            self.awaited.get().is_some_and(|it| program.code.status(it) == Some(Status::Queued));
        if iterations >= self.next_loop_request.get() && !is_waiting {
            // What has been called before will be again, and then all of it is wanted first.
            let wants_whole = self.calls.get() > 1
                && policy.tuning.calls != NEVER
                && self.awaited.get().is_none();
            let wanted = if wants_whole { whole(function) } else { unit };
            self.awaited.set(Some(wanted));
            self.next_loop_request.set(iterations.saturating_mul(2));
            program.request(wanted);
        }

        let entry = match program.code.status(unit)? {
            Status::Queued => return None,
            Status::Failed => return Some(LoopEntry::Threaded),
            Status::Ready(entry) => entry,
        };
        self.loop_entries.update(|entries| entries + 1);
        policy.notify(|| TierEvent::EnteredLoop {
            function: program.module.function(function).name.clone(),
            line: program.loop_line(function, header),
        });
        Some(LoopEntry::Jit(entry))
    }
}
