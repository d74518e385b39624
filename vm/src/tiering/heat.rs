//! Counting one instance's calls and loop turns, and acting when they pass a mark.

use std::cell::Cell;
use std::sync::Arc;

use dsvm_compiler::bytecode::{FunctionId, Pc};
use dsvm_jit::Unit;
use dsvm_jit::abi::{CodeAddress, WindowFn};

use super::cache::{Status, whole};
use super::{JitMode, Policy, TierEvent};
use crate::program::Linked;

const NEVER: u64 = u64::MAX;

/// How many calls or turns pass between looks for code that is being compiled. It is prime, so
/// that the looks do not fall into step with a loop.
const LOOK_INTERVAL: u64 = 61;

/// The way into a function's machine code.
#[derive(Clone, Copy)]
pub enum Entry {
    Jit(CodeAddress),
    Aot(WindowFn),
}

/// One function's counts. The interpreter compares each with its mark, and nothing more.
#[derive(Default)]
pub struct Heat {
    pub calls: Cell<u64>,
    pub call_mark: Cell<u64>,
    pub turns: Turns,
    pub loop_entries: Cell<u64>,
    /// The count of turns from which another loop may be compiled. It doubles each time, which
    /// bounds the work for a function of many loops.
    next_loop_request: Cell<u64>,
    /// The latest unit asked for because of turns.
    awaited: Cell<Option<Unit>>,
    ahead_of_time: Option<WindowFn>,
}

/// A count that is kept as its distance from a mark, so that a turn takes one subtraction.
#[derive(Default)]
pub struct Turns {
    mark: Cell<u64>,
    left: Cell<u64>,
}

impl Turns {
    pub fn get(&self) -> u64 {
        self.mark.get() - self.left.get()
    }

    /// Counts one, and says whether that reaches the mark. If so, a new mark must be set.
    #[inline(always)]
    pub fn count(&self) -> bool {
        self.left.update(|left| left - 1);
        self.is_at_mark()
    }

    #[inline(always)]
    pub fn is_at_mark(&self) -> bool {
        self.left.get() == 0
    }

    /// The next turn reaches a mark that has been passed already.
    pub fn set_mark(&self, mark: u64) {
        let turns = self.get();
        self.mark.set(mark.max(turns + 1));
        self.left.set(self.mark.get() - turns);
    }
}

impl Heat {
    pub fn new(program: &Linked, function: FunctionId, is_jit_enabled: bool) -> Heat {
        let policy = &program.settings.tiers;
        let heat = Heat {
            next_loop_request: Cell::new(policy.tuning.loop_turns),
            ahead_of_time: program.ahead_of_time.entry(function),
            ..Heat::default()
        };
        heat.set_marks(policy, is_jit_enabled);
        heat
    }

    /// With the JIT off, no count ever reaches its mark.
    pub fn set_marks(&self, policy: &Policy, is_jit_enabled: bool) {
        // The next call looks, as another instance may have had the function compiled.
        let may_have_code = policy.mode != JitMode::Off || self.ahead_of_time.is_some();
        self.call_mark.set(if is_jit_enabled && may_have_code { 0 } else { NEVER });
        self.turns.set_mark(if is_jit_enabled && policy.watches_heat() {
            policy.tuning.loop_turns
        } else {
            NEVER
        });
    }

    /// The machine code to call instead, if there is any, when the calls have reached their mark.
    #[inline]
    pub fn at_call_mark(&self, program: &Arc<Linked>, function: FunctionId) -> Option<Entry> {
        let jit =
            || program.code.entry(function).or_else(|| self.request_function(program, function));
        self.ahead_of_time.map(Entry::Aot).or_else(|| jit().map(Entry::Jit))
    }

    #[cold]
    fn request_function(&self, program: &Arc<Linked>, function: FunctionId) -> Option<CodeAddress> {
        let policy = &program.settings.tiers;
        let (calls, enough) = (self.calls.get(), policy.tuning.calls);
        let has_hot_loops = self.turns.get() >= policy.tuning.loop_turns && enough != NEVER;
        if !policy.watches_heat() {
            self.call_mark.set(NEVER);
        } else if calls < enough && !has_hot_loops {
            self.call_mark.set(enough);
        } else {
            program.request(whole(function));
            self.call_mark.set(match program.code.status(whole(function)) {
                Some(Status::Failed) => NEVER,
                // A call with hot loops is long, so a look at each costs little.
                Some(Status::Queued) if !has_hot_loops => calls + LOOK_INTERVAL,
                _ => 0,
            });
        }
        program.code.entry(function)
    }

    /// The machine code in which to go on, if there is any, when the turns have reached their mark
    /// at the loop `header`.
    #[cold]
    pub fn at_turn_mark(
        &self,
        program: &Arc<Linked>,
        function: FunctionId,
        header: Pc,
    ) -> Option<CodeAddress> {
        let unit = Unit { function, entry_loop: Some(header) };
        let policy = &program.settings.tiers;
        let turns = self.turns.get();
        self.turns.set_mark(turns + LOOK_INTERVAL.min(policy.tuning.loop_turns));
        if self.call_mark.get() != NEVER {
            self.call_mark.set(0);
        }

        let is_waiting =
            self.awaited.get().is_some_and(|it| program.code.status(it) == Some(Status::Queued));
        if turns >= self.next_loop_request.get() && !is_waiting {
            // What has been called before will be again, and then all of it is wanted first.
            let wants_whole = self.calls.get() > 1
                && self.call_mark.get() != NEVER
                && self.awaited.get().is_none();
            let wanted = if wants_whole { whole(function) } else { unit };
            self.awaited.set(Some(wanted));
            self.next_loop_request.set(turns.saturating_mul(2));
            program.request(wanted);
        }

        let Some(Status::Ready(entry)) = program.code.status(unit) else { return None };
        self.loop_entries.update(|entries| entries + 1);
        policy.notify(|| TierEvent::EnteredLoop {
            function: program.module.function(function).name.clone(),
            line: program.loop_line(function, header),
        });
        Some(entry)
    }
}
