//! Calling the functions that the host has looked up.

use dsvm_compiler::abi::CodeAddress;

use super::Machine;
use crate::host::{Native, Pair, Return};
use crate::program::{Export, Resolved};
use crate::services::Text;
use crate::{ErrorKind, RuntimeError};

impl Machine {
    fn resolve(&self, export: &Export) -> Result<Resolved, RuntimeError> {
        if export.key.program != self.versions.id {
            return Err(RuntimeError::new(
                ErrorKind::Misuse,
                "the function belongs to another program",
            ));
        }
        let mut known = self.exports.borrow_mut();
        let length = known.len().max(export.key.index + 1);
        known.resize(length, None);
        match &mut known[export.key.index] {
            Some(resolved) => Ok(*resolved),
            // It can be missing only if it is newer than the version that this call began in.
            unknown => match export.request.resolve(&self.program) {
                Ok(resolved) => Ok(*unknown.insert(resolved)),
                Err(error) => Err(RuntimeError::new(ErrorKind::Misuse, error.to_string())),
            },
        }
    }

    /// The machine code of `export`, if its arguments can go to that as they are.
    pub fn direct_code(&self, export: &Export) -> Option<CodeAddress> {
        let resolved = self
            .resolve(export)
            .ok()
            .filter(|it| it.kept_text == 0 && self.is_jit_enabled.get())
            .filter(|_| !self.native_stack.must_announce_switches())?;
        self.program.code.direct_entry(resolved.function)
    }

    /// # Safety
    /// `window` must hold valid arguments of the types that `export` was requested with, and have
    /// room for its results.
    pub unsafe fn call_export(
        &self,
        export: &Export,
        window: &mut [u64],
    ) -> Result<(), RuntimeError> {
        let Resolved { function, kept_text } = self.resolve(export)?;
        // Machine code with no loop and no call has no check of its own.
        self.check_for_stop()?;
        // SAFETY: `Request::resolve` matched those types to the function's, and marked each text.
        unsafe { self.with_own_text(kept_text, window, &mut |window| self.call(function, window)) }
    }

    /// Runs `call` once each text that a bit of `texts` marks has been copied to the heap.
    unsafe fn with_own_text(
        &self,
        texts: u64,
        window: &mut [u64],
        call: &mut dyn FnMut(&mut [u64]) -> Result<(), RuntimeError>,
    ) -> Result<(), RuntimeError> {
        if texts == 0 {
            return call(window);
        }
        let at = texts.trailing_zeros() as usize;
        // SAFETY: the caller vouches that live text starts at each marked register.
        unsafe {
            let copy =
                Text::copy(self, Pair::from_registers([window[at], window[at + 1]]).as_slice())?
                    .put(self)?;
            window[at] = copy.address.0;
            self.with_pinned(copy.address.0 as usize, || {
                self.with_own_text(texts & (texts - 1), window, call)
            })
        }
    }
}
