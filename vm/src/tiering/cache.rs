//! A program's machine code, which all of its instances share and which goes with it.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use dsvm_compiler::abi::CodeAddress;
use dsvm_compiler::bytecode::{self, CallGraph, FunctionId, ImportId, Instructions, Module, Pc};
use dsvm_compiler::timings::{Phase, Timings};
use dsvm_jit::abi::{CallSlot, Linkage};
use dsvm_jit::{CodeBlock, Error, MachineCode, Origin, Unit};
use foldhash::HashMap;

use super::worker::{self, Worker};
use super::{JitMode, TierEvent};
use crate::background::{Lock, Locked, delay_forks};
use crate::machine;
use crate::program::Linked;

pub struct CodeCache {
    slots: Box<[CallSlot]>,
    /// The way into each function from the interpreter, or zero. Reading it takes no lock.
    entries: Box<[AtomicUsize]>,
    /// For each function that has an entry, see [`MachineCode::ignores_float_mode`].
    ignores_float_mode: Box<[AtomicBool]>,
    units: Lock<Units>,
    /// See [`Linkage::may_collect`].
    may_collect: OnceLock<Vec<bool>>,
}

#[derive(Default)]
struct Units {
    status: HashMap<Unit, Status>,
    blocks: Vec<CodeBlock>,
    worker: Option<Arc<Worker>>,
}

impl Drop for Units {
    fn drop(&mut self) {
        // Telling a debugger takes a lock.
        let _delay = delay_forks();
        self.blocks.clear();
    }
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
            ignores_float_mode: module.function_ids().map(|_| AtomicBool::new(false)).collect(),
            units: Lock::default(),
            may_collect: OnceLock::new(),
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

    pub fn ignores_float_mode(&self, function: FunctionId) -> bool {
        self.ignores_float_mode[function.index()].load(Ordering::Relaxed)
    }

    fn units(&self) -> Locked<'_, Units> {
        let mut units = self.units.lock();
        // After a fork, what was queued has to be asked for again.
        if units.worker.take_if(|worker| !worker.is_here()).is_some() {
            units.status.retain(|_, status| *status != Status::Queued);
        }
        units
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
        // A fork must not copy the cell while another thread is filling it.
        let delay = delay_forks();
        let may_collect = self.code.may_collect.get_or_init(|| {
            let may_collect = |import: ImportId| self.imports[import.index()].may_collect;
            CallGraph::new(&self.module).reaches_import(&self.module, may_collect)
        });
        drop(delay);
        Linkage {
            may_collect,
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
            self.compile_together(self.module.function_ids());
        }
    }

    /// Compiles those of `functions` that have no machine code, on this thread.
    pub fn compile_together(&self, functions: impl Iterator<Item = FunctionId>) {
        let is_needed = |&id: &FunctionId| {
            self.ahead_of_time.entry(id).is_none() && self.code.entry(id).is_none()
        };
        self.compile(functions.filter(is_needed).map(whole));
    }

    pub fn functions_starting(&self, prefix: &str) -> impl Iterator<Item = FunctionId> {
        self.module
            .function_ids()
            .filter(move |&id| self.module.function(id).name.starts_with(prefix))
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
        units.worker = units.worker.take().or_else(worker::shared);
        let job = (Arc::downgrade(self), unit);
        if !units.worker.as_ref().is_some_and(|worker| worker.send(job)) {
            drop(units);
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
        let map = || {
            let _delay = delay_forks();
            CodeBlock::map(&pieces, origin, policy.perf_map.as_deref())
        };
        let (block, entries) = match self.guarded(|timings| timings.time(Phase::JitMap, map)) {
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
            let function = self.module.function(unit.function);
            for &back_edge in code.scalar_loops().iter().filter(|_| function.has_disjoint_spans) {
                policy.notify(|| TierEvent::ScalarLoop {
                    function: function.name.clone(),
                    line: self.sources.line(function.span_at(back_edge)),
                });
            }
        }
        let mut units = self.code.units();
        units.blocks.push(block);
        for (&(unit, ref code, _), entries) in compiled.iter().zip(entries) {
            units.status.insert(unit, Status::Ready(entries.from_window));
            if unit.entry_loop.is_none() {
                self.code.ignores_float_mode[unit.function.index()]
                    .store(code.ignores_float_mode(), Ordering::Relaxed);
                self.code.slots[unit.function.index()].redirect(entries.from_code);
                self.code.entries[unit.function.index()]
                    .store(entries.from_window.0, Ordering::Release);
            }
        }
    }

    fn generate(&self, unit: Unit) -> Option<(Unit, MachineCode, Duration)> {
        let start = Instant::now();
        let compile = |timings: &mut Timings| {
            #[cfg(all(test, target_arch = "x86_64"))]
            assert_ne!(self.module.function(unit.function).name, tests::PANICS_THE_JIT);
            dsvm_jit::compile(self.linkage(), unit, timings)
        };
        let code = self.guarded(compile).map_err(|error| self.give_up(unit, error.to_string()));
        Some((unit, code.ok()?, start.elapsed()))
    }

    /// A fault in the JIT must cost speed and nothing else. It changes nothing that is shared.
    fn guarded<T>(&self, work: impl FnOnce(&mut Timings) -> Result<T, Error>) -> Result<T, Error> {
        panic::catch_unwind(AssertUnwindSafe(|| self.timed(work)))
            .unwrap_or_else(|_| Err(Error::Internal("the JIT panicked".to_owned())))
    }

    fn give_up(&self, unit: Unit, reason: String) {
        self.translate_if_long([unit.function]);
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

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use std::sync::mpsc;

    use crate::{Engine, Instance, Tier};

    pub const PANICS_THE_JIT: &str = "cursed";

    #[test]
    fn a_panic_of_the_compiler_costs_one_function_its_speed() {
        let (sender, events) = mpsc::channel();
        let mut engine = Engine::new();
        engine.on_tier_event(move |event| _ = sender.send(event.to_string()));
        let source = "int cursed(int n) { return n + 1; } int fine(int n) { return n + 1; }";
        let program = engine.compile("a.ds", source).unwrap();
        let mut instance = Instance::new(&program).unwrap();
        for (name, event) in [("cursed", "the JIT panicked"), ("fine", "compiled fine")] {
            let function = program.function::<(i32,), i32>(name).unwrap();
            let mut calls = || (0..500).all(|n| instance.call(&function, (n,)).unwrap() == n + 1);
            assert!(calls() && events.recv().unwrap().contains(event) && calls());
        }
        assert_eq!(instance.counts()[0].tier, Tier::Interpreter);
    }
}
