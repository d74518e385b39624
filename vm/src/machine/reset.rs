//! Returning an instance to the state in which it starts, with the memory that it already has.

use std::sync::Arc;

use super::{Machine, OwnedMachine};
use crate::RuntimeError;

impl OwnedMachine {
    /// Starts again, in the current version. If this fails, it is tried again before the next call.
    pub fn reset(&mut self) -> Result<(), RuntimeError> {
        let current = (self.epoch.get() != self.versions.epoch()).then(|| self.versions.current());
        match &current {
            Some(current) if !Arc::ptr_eq(&current.lineage, &self.lineage) => {
                let next = OwnedMachine::sharing_signal(self, current)?;
                next.connect_signal();
                next.take_surroundings_from(self);
                *self = next;
            }
            _ => {
                // SAFETY: the globals are this machine's, and `&mut self` shows that no call is running.
                unsafe { self.globals.write_bytes(0, self.program.module.globals_bytes as usize) };
                self.set_initial_globals();
                self.frozen.take();
                self.clear_memory();
            }
        }
        current.inspect(|current| self.follow(current));
        // Should an initialiser fail or panic, these stay as they are.
        let epoch = self.epoch.replace(0);
        self.needs_reset.set(true);
        self.initialize()?;
        self.needs_reset.set(false);
        self.epoch.set(epoch);
        Ok(())
    }
}

impl Machine {
    /// Gives the globals, which are all zeros, those first values that need no code.
    pub(super) fn set_initial_globals(&self) {
        for (offset, bytes) in &self.program.module.initial_globals {
            // SAFETY: the verifier checked that each run lies among the globals.
            unsafe { self.globals.add(*offset as usize).copy_from(bytes.as_ptr(), bytes.len()) };
        }
    }
}
