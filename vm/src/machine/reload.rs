//! Moving an instance to a new version of its program, between two calls.

use std::sync::Arc;

use super::{Machine, OwnedMachine};
use crate::program::{Current, Versions};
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
        self.clean_stacks();
        let current = self.versions.current();
        let mut outcome = Ok(());
        if !Arc::ptr_eq(&current.linked, &self.program) {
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
        if let Err(error) = next.with_roots(self.global_roots(), || next.initialize()) {
            self.connect_signal();
            self.take_memory_from(&next);
            return Err(error);
        }

        let (new, old) = (&next.program.module, &self.program.module);
        for (new_global, old_global) in new.globals_kept_from(old) {
            let size = new.outline(new_global.ty).size as usize;
            // SAFETY: each lies within its own machine's globals, and they have the same type.
            unsafe {
                next.globals
                    .add(new_global.offset as usize)
                    .copy_from(self.globals.add(old_global.offset as usize), size)
            };
        }
        next.adopt_text_of(old);
        next.output.swap(&self.output);
        next.state.set(self.state.get());
        Ok(next)
    }
}

impl Machine {
    fn initialize(&self) -> Result<(), RuntimeError> {
        // SAFETY: the verifier checked that it takes and returns nothing.
        self.program
            .module
            .initializer
            .map_or(Ok(()), |initializer| unsafe { self.call(initializer, &mut []) })
    }

    fn follow(&self, current: &Current) {
        self.epoch.set(current.epoch);
        if self.is_jit_enabled.replace(current.is_jit_enabled) != current.is_jit_enabled {
            for function in &self.functions {
                function.heat.set_marks(&self.program.settings.tiers, current.is_jit_enabled);
            }
        }
    }
}
