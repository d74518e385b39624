//! Code outside the script, in the form in which both tiers call it.

use std::any::Any;
use std::sync::Arc;

use dsvm_compiler::abi::{CodeAddress, Context, Direct, HostEntry, ListAccess, Status, WindowFn};
use dsvm_compiler::bytecode::{Import, Signature};
use dsvm_compiler::host::{HostSignature, HostType};
use dsvm_compiler::service::{ListOp, Service};

use super::{Return, Types, Window};
use crate::RuntimeError;
use crate::machine::{Failed, Machine};

/// Code, with the data that it is called with.
#[derive(Clone)]
pub struct Callable {
    through_window: WindowFn,
    direct: Option<Direct>,
    pub(super) inline: Option<ListAccess>,
    /// Whether it can call the script.
    calls_back: bool,
    data: Arc<dyn Any + Send + Sync>,
}

/// A closure that is ready to be registered.
pub struct Binding {
    pub(super) signature: fn(&mut Types) -> HostSignature,
    /// How many registers it takes, and how many it returns.
    pub(super) widths: (usize, usize),
    pub(super) callable: Callable,
}

impl Binding {
    /// The code of a function of the runtime, which bytecode calls with `signature`.
    pub(crate) fn for_signature(self, signature: &Signature) -> Callable {
        assert_eq!(self.widths, (signature.params.len(), signature.results.len()));
        self.callable
    }
}

impl Callable {
    /// `through_window` and `direct` are to be called with the address of `data`.
    pub(super) fn new(
        through_window: WindowFn,
        direct: Option<CodeAddress>,
        calls_back: bool,
        data: impl Any + Send + Sync,
    ) -> Callable {
        Callable {
            through_window,
            direct: direct.map(Direct::WithContext),
            inline: None,
            calls_back,
            data: Arc::new(data),
        }
    }

    /// A function that reads its own arguments, as their number varies.
    pub(crate) fn variadic<F, R: Return>(function: F) -> Callable
    where
        F: Fn(&Machine, &mut Window) -> Result<R, RuntimeError> + Send + Sync + 'static,
    {
        unsafe extern "C" fn call<F, R: Return>(
            context: *mut Context,
            data: *const (),
            window: *mut u64,
        ) where
            F: Fn(&Machine, &mut Window) -> Result<R, RuntimeError>,
        {
            let mut window = Window::new(window);
            // SAFETY: both tiers pass the running context and the data given below. The import's
            // signature, which the verifier checked the window against, has this result.
            unsafe {
                let (machine, function) = (Machine::from_context(context), &*data.cast::<F>());
                let result = machine.guard_host(|| function(machine, &mut window));
                window.give(result.unwrap_or_default());
            }
        }
        Callable::new(call::<F, R>, None, true, function)
    }

    /// Calls it from a host function of the runtime's own, which must then return if this fails.
    ///
    /// # Safety
    /// `window` must hold its arguments, and have room for its results.
    pub(super) unsafe fn call_through_window(
        &self,
        machine: &Machine,
        window: *mut u64,
    ) -> Result<(), Failed> {
        // SAFETY: that is its own data, and the caller vouches for the window.
        unsafe { (self.through_window)(machine.context(), Arc::as_ptr(&self.data).cast(), window) };
        if machine.status() == Status::Running { Ok(()) } else { Err(Failed) }
    }

    /// Itself, except that machine code calls a C function `direct`ly. That too may call a
    /// function of the script's that the host holds.
    pub(crate) fn or_directly(self, direct: Direct) -> Callable {
        Callable { direct: Some(direct), ..self }
    }

    /// How to call it as `import`, for as long as `self` lives.
    pub(crate) fn entry(&self, import: &Import) -> HostEntry {
        let data = Arc::as_ptr(&self.data).cast::<()>().expose_provenance();
        let may_collect = match import {
            Import::Host { declared, .. } => {
                // Holding a script's function allocates too, and any copy may have one in it.
                let is_text = matches!(declared.result, HostType::String | HostType::StringView);
                self.calls_back || is_text || declared.types().any(HostType::is_copied)
            }
            Import::Service(service) => service.allocates(),
        };
        HostEntry {
            through_window: self.through_window,
            direct: self.direct,
            inline: self.inline,
            data,
            may_collect,
            is_rare: matches!(import, Import::Service(Service::List(ListOp::Grow, _))),
        }
    }
}
