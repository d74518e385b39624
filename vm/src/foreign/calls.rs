//! A script's functions, which the host calls.

use std::any::Any;
use std::sync::Arc;

use dsvm_compiler::host::{self, HostSignature, HostType};

use super::{for_c, tidy};
use crate::host::{Native, Return};
use crate::machine::Machine;
use crate::program::{Export, Request, Versions};
use crate::services::Text;
use crate::{BindingError, Caller, Instance, Program, RuntimeError};

/// A script's function, looked up by its prototype.
pub struct Handle(Arc<Export>);

impl Handle {
    fn new(versions: &Versions, prototype: &str) -> Result<Handle, BindingError> {
        let (name, mut signature) = host::parse_function(&host::Interface::default(), prototype)?;
        // A name that is not one of the host's structs is an enum, which is an `int`.
        for ty in signature.params.iter_mut().chain([&mut signature.result]) {
            if let HostType::Struct(name) = ty {
                *ty = HostType::Enum(std::mem::take(name));
            }
        }
        Handle::of(versions, name, signature)
    }

    fn of(
        versions: &Versions,
        name: &str,
        signature: HostSignature,
    ) -> Result<Handle, BindingError> {
        versions.export(Request::new(name, signature)).map(Handle)
    }

    /// The types that it was looked up with.
    pub fn signature(&self) -> &HostSignature {
        &self.0.request.signature
    }

    /// How many registers a call needs.
    pub fn window_len(&self) -> usize {
        let HostSignature { params, result } = &self.0.request.signature;
        params.iter().map(HostType::width).sum::<usize>().max(result.width())
    }

    unsafe fn call(&self, machine: &Machine, window: &mut [u64]) -> Result<(), RuntimeError> {
        let HostSignature { params, result } = &self.0.request.signature;
        let mut at = 0;
        for ty in params {
            tidy(ty, &mut window[at..at + ty.width()])?;
            at += ty.width();
        }
        machine.adopt_host_float_mode();
        // SAFETY: the callers pass on their own callers' promise about the window.
        unsafe { machine.call_export(&self.0, window) }?;
        if let Some(first) = window.first_mut() {
            *first = for_c(result, *first);
        }
        Ok(())
    }
}

impl Program {
    /// The script's functions, each with its type if a host could call it.
    pub fn foreign_functions(&self) -> Vec<(String, Option<HostSignature>)> {
        let linked = self.0.current().linked;
        let own = linked.module.functions.iter().filter(|function| !function.is_library);
        own.map(|function| (function.name.clone(), function.for_host.clone())).collect()
    }

    /// Looks up a script's function by its prototype.
    pub fn foreign_function(&self, prototype: &str) -> Result<Handle, BindingError> {
        Handle::new(&self.0, prototype)
    }

    /// The same by its name and its types.
    pub fn foreign_function_of(
        &self,
        name: &str,
        signature: HostSignature,
    ) -> Result<Handle, BindingError> {
        Handle::of(&self.0, name, signature)
    }
}

impl Instance {
    /// Calls `function` with the arguments in `window`, and leaves its result there.
    ///
    /// # Safety
    /// `window` must hold valid arguments, and be [`Handle::window_len`] long.
    pub unsafe fn call_foreign(
        &mut self,
        state: &mut dyn Any,
        function: &Handle,
        window: &mut [u64],
    ) -> Result<(), RuntimeError> {
        self.with_state(state, |instance| {
            // SAFETY: the caller's promise is the same.
            instance.run(&function.0, |machine| unsafe { function.call(machine, window) })
        })
    }
}

impl Caller<'_> {
    /// Looks up a script's function by its prototype.
    pub fn foreign_function(&self, prototype: &str) -> Result<Handle, BindingError> {
        Handle::new(&self.0.versions, prototype)
    }

    /// Calls `function` with the arguments in `window`, and leaves its result there.
    ///
    /// # Safety
    /// As for [`Instance::call_foreign`].
    pub unsafe fn call_foreign(
        &mut self,
        function: &Handle,
        window: &mut [u64],
    ) -> Result<(), RuntimeError> {
        // SAFETY: the caller's promise is the same.
        self.0.reenter(|| unsafe { function.call(self.0, window) })
    }

    /// The registers of a new string, which lives until the instance next allocates.
    pub fn copy_text(&self, text: &[u8]) -> Result<[u64; 2], RuntimeError> {
        Ok(Text::copy(self.0, text)?.put(self.0)?.to_registers())
    }
}
