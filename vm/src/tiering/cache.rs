//! A program's machine code, which all of its instances share and which goes with it.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use dsvm_compiler::bytecode::{self, FunctionId, Instructions, Module, Pc};
use dsvm_compiler::timings::Phase;
use dsvm_jit::abi::{CallSlot, CodeAddress, Linkage};
use dsvm_jit::{CodeBlock, MachineCode, Origin, Unit};
use foldhash::HashMap;

use super::worker::Worker;
use super::{JitMode, TierEvent};
use crate::machine;
use crate::program::Linked;

pub struct CodeCache {
    slots: Box<[CallSlot]>,
    /// The way into each function from the interpreter, or zero. Reading it takes no lock.
    entries: Box<[AtomicUsize]>,
    units: Mutex<Units>,
    worker: OnceLock<Option<Arc<Worker>>>,
}

#[derive(Default)]
struct Units {
    status: HashMap<Unit, Status>,
    blocks: Vec<CodeBlock>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Queued,
    Ready(CodeAddress),
    Failed,
}

impl CodeCache {
    pub fn new(module: &Module) -> CodeCache {
        CodeCache {
            slots: module.function_ids().map(CallSlot::new).collect(),
            entries: module.function_ids().map(|_| AtomicUsize::new(0)).collect(),
            units: Mutex::default(),
            worker: OnceLock::new(),
        }
    }

    /// The machine code of `function`, if it has any.
    #[inline]
    pub fn entry(&self, function: FunctionId) -> Option<CodeAddress> {
        let address = self.entries[function.index()].load(Ordering::Acquire);
        (address != 0).then_some(CodeAddress(address))
    }

    /// The same, for a caller that passes the arguments in registers.
    pub fn direct_entry(&self, function: FunctionId) -> Option<CodeAddress> {
        self.entry(function).map(|_| self.slots[function.index()].code())
    }

    fn units(&self) -> MutexGuard<'_, Units> {
        self.units.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn status(&self, unit: Unit) -> Option<Status> {
        self.units().status.get(&unit).copied()
    }
}

pub(super) fn whole(function: FunctionId) -> Unit {
    Unit { function, entry_loop: None }
}

impl Linked {
    pub fn linkage(&self) -> Linkage<'_> {
        Linkage {
            module: &self.module,
            slots: &self.code.slots,
            imports: &self.imports,
            ahead_of_time: &self.ahead_of_time.entries,
            options: self.settings.tiers.options,
            raise: machine::raise_from_native,
        }
    }

    pub fn compile_if_eager(&self) {
        if matches!(self.settings.tiers.mode, JitMode::Eager | JitMode::Debug) {
            let is_needed = |&id: &FunctionId| self.ahead_of_time.entry(id).is_none();
            self.compile(self.module.function_ids().filter(is_needed).map(whole));
        }
    }

    /// Compiles `function` on this thread, unless that is already settled.
    pub fn compile_now(&self, function: FunctionId) {
        if self.ahead_of_time.entry(function).is_none() {
            self.settle(whole(function));
        }
    }

    /// Another thread may be at the same work. Doing it twice is harmless, and needs no waiting.
    fn settle(&self, unit: Unit) {
        if matches!(self.code.status(unit), None | Some(Status::Queued)) {
            self.compile([unit]);
        }
    }

    /// Has `unit` compiled, unless someone has asked already.
    pub(super) fn request(self: &Arc<Self>, unit: Unit) {
        if !self.settings.tiers.tuning.in_background {
            return self.settle(unit);
        }
        let mut units = self.code.units();
        if units.status.contains_key(&unit) {
            return;
        }
        units.status.insert(unit, Status::Queued);
        drop(units);
        let worker = self.code.worker.get_or_init(Worker::shared).as_ref();
        if !worker.is_some_and(|worker| worker.submit(self, unit)) {
            self.compile([unit]);
        }
    }

    /// Compiles `units` and maps them together.
    pub(super) fn compile(&self, units: impl IntoIterator<Item = Unit>) {
        let compiled: Vec<_> = units.into_iter().filter_map(|unit| self.generate(unit)).collect();
        if compiled.is_empty() {
            return;
        }
        let pieces: Vec<_> = compiled.iter().map(|(_, code, _)| code).collect();
        let policy = &self.settings.tiers;
        let origin = Origin {
            module: &self.module,
            sources: &self.sources,
            is_for_debugging: policy.options.is_for_debugging,
        };
        let map = || CodeBlock::map(&pieces, origin, policy.perf_map.as_deref());
        let (block, entries) = match self.timed(|timings| timings.time(Phase::JitMap, map)) {
            Ok(mapped) => mapped,
            Err(error) => {
                return compiled
                    .iter()
                    .for_each(|&(unit, ..)| self.give_up(unit, error.to_string()));
            }
        };
        // Told first, so that no observer hears of an entry before the compilation.
        for (unit, code, time) in &compiled {
            self.settings.tiers.notify(|| TierEvent::Compiled {
                function: self.module.function(unit.function).name.clone(),
                loop_line: unit.entry_loop.map(|header| self.loop_line(unit.function, header)),
                bytes: code.size(),
                time: *time,
            });
        }
        let mut units = self.code.units();
        units.blocks.push(block);
        for (&(unit, ..), entries) in compiled.iter().zip(entries) {
            units.status.insert(unit, Status::Ready(entries.from_window));
            if unit.entry_loop.is_none() {
                self.code.slots[unit.function.index()].redirect(entries.from_code);
                self.code.entries[unit.function.index()]
                    .store(entries.from_window.0, Ordering::Release);
            }
        }
    }

    fn generate(&self, unit: Unit) -> Option<(Unit, MachineCode, Duration)> {
        let start = Instant::now();
        // A fault in the JIT must cost speed and nothing else. It changes nothing that is shared.
        let compile = || self.timed(|timings| dsvm_jit::compile(self.linkage(), unit, timings));
        let reason = match panic::catch_unwind(AssertUnwindSafe(compile)) {
            Ok(Ok(code)) => return Some((unit, code, start.elapsed())),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "internal error: the JIT panicked".to_owned(),
        };
        self.give_up(unit, reason);
        None
    }

    fn give_up(&self, unit: Unit, reason: String) {
        self.code.units().status.insert(unit, Status::Failed);
        let function = &self.module.function(unit.function).name;
        self.settings
            .tiers
            .notify(|| TierEvent::NotCompiled { function: function.clone(), reason });
    }

    /// The line of the test that repeats the loop at `header`.
    pub(super) fn loop_line(&self, function: FunctionId, header: Pc) -> usize {
        let function = self.module.function(function);
        let body: Vec<_> = Instructions::new(&function.code, header).collect();
        let last = bytecode::loops(&body)
            .iter()
            .find(|it| it.header == header)
            .map_or(header, |it| it.last);
        self.sources.line(function.span_at(last))
    }
}
