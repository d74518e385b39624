//! Calling the functions that the host has looked up.

use std::num::NonZeroUsize;

use dsvm_compiler::abi::{CodeAddress, Status};
use dsvm_compiler::bytecode::FunctionId;
use dsvm_jit::RegisterArguments;

use super::Machine;
use crate::host::{Native, Pair, Return};
use crate::program::{Export, Resolved};
use crate::services::Text;
use crate::{ErrorKind, RuntimeError};

/// A function's machine code, for a C host.
#[derive(Clone, Copy)]
pub struct ForeignCode {
    /// It takes its arguments, and leaves its results, in a window.
    code: CodeAddress,
    /// The same with registers, which only the JIT's code has.
    pub direct: Option<NonZeroUsize>,
    pub ignores_float_mode: bool,
}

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

    /// The function for `export`, if a call of its machine code needs nothing before or after it.
    fn direct_target(&self, export: &Export) -> Option<FunctionId> {
        let resolved = self.resolve(export).ok().filter(|it| it.kept_text == 0)?;
        let needs_more = self.native_stack.must_announce_switches() || self.program.follows_handles;
        (self.is_jit_enabled.get() && !needs_more).then_some(resolved.function)
    }

    /// The machine code of such an `export`, which takes its arguments in registers.
    pub fn direct_code(&self, export: &Export) -> Option<CodeAddress> {
        self.program.code.direct_entry(self.direct_target(export)?)
    }

    /// The same in each form that a C host calls.
    pub fn foreign_code(&self, export: &Export) -> Option<ForeignCode> {
        let function = self.direct_target(export).filter(|_| dsvm_jit::IS_SYSTEM_V)?;
        if let Some(code) = self.program.ahead_of_time.entry(function) {
            let code = CodeAddress(code as usize);
            return Some(ForeignCode { code, direct: None, ignores_float_mode: false });
        }
        let code = self.program.code.entry(function)?;
        Some(ForeignCode {
            code,
            direct: NonZeroUsize::new(self.program.code.direct_entry(function)?.0),
            ignores_float_mode: self.program.code.ignores_float_mode(function),
        })
    }

    /// How the machine code that has just returned has ended.
    pub fn outcome(&self) -> Result<(), RuntimeError> {
        if self.status() == Status::Running { Ok(()) } else { Err(self.take_error()) }
    }

    /// Runs `code`, whose [outcome](Self::outcome) must then be taken.
    ///
    /// # Safety
    /// `code` must be this machine's, `window` as for [`Self::call_export`], and no call may be in progress.
    #[inline(always)]
    pub unsafe fn call_with_window(&self, code: ForeignCode, window: *mut u64) {
        let (context, window) =
            (self.context().expose_provenance() as u64, window.expose_provenance() as u64);
        let mut arguments = RegisterArguments::default();
        // Generated C takes the context, no data and the window. The JIT's code takes the window and no frame.
        for (register, value) in arguments.integers.iter_mut().zip([
            if code.direct.is_none() { context } else { window },
            0,
            window,
        ]) {
            register.write(value);
        }
        // SAFETY: both follow the C convention, and the caller vouches for the rest.
        unsafe { self.call_direct(code.code, &arguments) };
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
