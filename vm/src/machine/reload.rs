//! Moving an instance to a new version of its program, between two calls.

use std::sync::Arc;

use dsvm_compiler::conversion::{Plans, Purpose};
use dsvm_compiler::symbols::Global;

use super::{Machine, OwnedMachine};
use crate::host::Address;
use crate::interpreter::Position;
use crate::program::{Current, Versions, namesakes};
use crate::services::Converter;
use crate::{ErrorKind, RuntimeError};

impl OwnedMachine {
    /// A machine for the current version, with its globals initialised.
    pub fn start(versions: &Arc<Versions>) -> Result<OwnedMachine, RuntimeError> {
        let current = versions.current();
        let machine = OwnedMachine::new(versions, &current)?;
        machine.connect_signal();
        let deadline =
            current.linked.module.initializer.and(current.linked.settings.deadline_from_now());
        machine.signal.set_deadline(deadline);
        machine.initialize()?;
        machine.signal.set_deadline(None);
        machine.follow(&current);
        Ok(machine)
    }

    /// Takes up whatever has changed since the last call. If it fails, it keeps the old version.
    pub fn catch_up(&mut self) -> Result<(), RuntimeError> {
        if self.needs_reset.get() {
            return self.reset();
        }
        self.clean_stacks();
        let current = self.versions.current();
        let mut outcome = Ok(());
        if !Arc::ptr_eq(&current.lineage, &self.lineage) {
            outcome = self.successor(&current).map(|next| *self = next);
        }
        // Being stopped is no verdict on the new version, so the next call tries again.
        if outcome
            .as_ref()
            .is_err_and(|error| matches!(error.kind(), ErrorKind::Stopped | ErrorKind::Timeout))
        {
            return outcome;
        }
        self.follow(&current);
        // The old version goes on serving, so once is enough to say so.
        if outcome.is_err() && self.refused_epoch.replace(current.epoch) == current.epoch {
            return Ok(());
        }
        outcome.map_err(|error| {
            let message =
                format!("this instance keeps the old version of the script: {}", error.message());
            RuntimeError::new(error.kind(), message)
        })
    }

    fn successor(&self, current: &Current) -> Result<OwnedMachine, RuntimeError> {
        self.make_room_for_globals(current.linked.module.globals_bytes)?;
        let next = OwnedMachine::sharing_signal(self, current)?;
        next.take_memory_from(self);
        next.connect_signal();
        let take_over = || next.initialize().and_then(|()| next.keep_globals_of(self));
        if let Err(error) = next.with_roots(self.global_roots(), take_over) {
            self.connect_signal();
            self.take_memory_from(&next);
            return Err(error);
        }
        next.adopt_text_of(&self.program.module);
        next.take_surroundings_from(self);
        Ok(next)
    }
}

impl Machine {
    /// Takes over what the host has given `other`.
    pub(super) fn take_surroundings_from(&self, other: &Machine) {
        std::mem::swap(&mut self.output.borrow_mut().sink, &mut other.output.borrow_mut().sink);
        self.state.set(other.state.get());
        self.owner.replace(other.owner.borrow().clone());
    }

    pub(super) fn initialize(&self) -> Result<(), RuntimeError> {
        if let Some(initializer) = self.program.module.initializer {
            // SAFETY: the verifier checked that it takes and returns nothing.
            let outcome = unsafe { self.call(initializer, &mut []) };
            self.end_loans();
            outcome?;
        }
        self.output.borrow_mut().is_initializing = false;
        Ok(())
    }

    /// Gives each global whose lineage is unbroken the value that it has in `old`.
    fn keep_globals_of(&self, old: &Machine) -> Result<(), RuntimeError> {
        let modules = [&*old.program.module, &*self.program.module];
        let mut kept = namesakes(modules);
        kept.retain(|&[from, to]| old.lineage[from] == self.lineage[to]);
        let kept: Vec<_> = kept
            .into_iter()
            .map(|[from, to]| [&modules[0].globals[from], &modules[1].globals[to]])
            .collect();
        let (plans, ids) =
            Plans::new(modules, kept.iter().map(|pair| pair.map(|it| it.ty)), Purpose::Migrate);
        let mut converter = Converter::new(self, &plans, None);
        let address = |machine: &Machine, global: &Global| {
            Address(machine.globals.expose_provenance() as u64 + u64::from(global.offset))
        };
        self.native_stack.run(|| {
            for ([from, to], plan) in kept.into_iter().zip(ids) {
                let plan = plan.expect("a migration always has a plan");
                let (from, size, to) =
                    (address(old, from), modules[1].outline(to.ty).size, address(self, to));
                // SAFETY: each global lies in its own machine, and has the type that it was planned
                // with. The caller has made both machines' globals roots.
                unsafe {
                    to.pointer::<u8>().write_bytes(0, size as usize);
                    converter.convert(plan, from, to)?;
                }
            }
            Ok(())
        })
    }

    pub(super) fn follow(&self, current: &Current) {
        self.epoch.set(current.epoch);
        if self.is_jit_enabled.replace(current.is_jit_enabled) != current.is_jit_enabled {
            for function in &self.functions {
                function.threaded.set(Position::NONE);
                function.heat.allow_machine_code(&self.program, current.is_jit_enabled);
            }
        }
    }
}
