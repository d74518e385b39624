//! The host's functions: registering them, and linking a program to those that it uses.

mod function;
mod native;
mod value;

use std::any::Any;
use std::sync::Arc;

use dsvm_compiler::bytecode::{Import, Signature};
use dsvm_compiler::host::{HostFunctionId, HostInterface, HostSignature};
use dsvm_jit::abi::{CodeAddress, Context, HostEntry, WindowFn};
use foldhash::HashMap;

pub use function::{Halt, HostFunction};
pub(crate) use native::{Address, Native, Pair, Window};
pub(crate) use value::sealed::{Param, Return};
pub use value::{Arguments, Value};

use crate::machine::Machine;
use crate::{BindingError, Resolver, RuntimeError, services};

/// Code outside the script, with the data that it is called with.
#[derive(Clone)]
pub struct Callable {
    through_window: WindowFn,
    direct: Option<CodeAddress>,
    data: Arc<dyn Any + Send + Sync>,
}

impl Callable {
    /// `through_window` is to be called with the address of `data`.
    fn new(through_window: WindowFn, data: impl Any + Send + Sync) -> Callable {
        Callable { through_window, direct: None, data: Arc::new(data) }
    }

    /// A function of the runtime that reads its own arguments, as their number varies.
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
            // SAFETY: both tiers pass the running context and the data given below. The service's
            // signature, which the verifier checked the window against, has this result.
            unsafe {
                let (machine, function) = (Machine::from_context(context), &*data.cast::<F>());
                let result = machine.guard_host(|| function(machine, &mut window)?.put(machine));
                window.give(result.unwrap_or_default());
            }
        }
        Callable::new(call::<F, R>, function)
    }

    /// How to call it, for as long as `self` lives.
    pub(crate) fn entry(&self) -> HostEntry {
        let data = Arc::as_ptr(&self.data).cast::<()>().expose_provenance();
        HostEntry { through_window: self.through_window, direct: self.direct, data }
    }
}

/// A host function and its type.
pub struct Binding {
    signature: HostSignature,
    /// How many registers it takes, and how many it returns.
    widths: (usize, usize),
    callable: Callable,
}

impl Binding {
    /// The code of a function of the runtime, which bytecode calls with `signature`.
    pub(crate) fn for_signature(self, signature: &Signature) -> Callable {
        assert_eq!(self.widths, (signature.params.len(), signature.results.len()));
        self.callable
    }
}

#[derive(Default)]
pub(crate) struct Registry {
    ids: HashMap<String, HostFunctionId>,
    bindings: Vec<Binding>,
    pub allows_output: bool,
    pub resolver: Option<Box<dyn Resolver>>,
}

impl Registry {
    pub fn add(&mut self, name: &str, binding: Binding) -> Result<(), BindingError> {
        if !dsvm_compiler::is_identifier(name) {
            return Err(BindingError::InvalidName(name.to_owned()));
        }
        if self.ids.contains_key(name) {
            return Err(BindingError::AlreadyRegistered(name.to_owned()));
        }
        self.ids.insert(name.to_owned(), HostFunctionId(self.bindings.len() as u32));
        self.bindings.push(binding);
        Ok(())
    }

    /// The code for an import of a program that was compiled against this registry.
    pub fn link(&self, import: &Import) -> Callable {
        match import {
            Import::Host { id, .. } => self.bindings[id.0 as usize].callable.clone(),
            Import::Service(service) => services::link(service),
        }
    }
}

impl HostInterface for Registry {
    fn function(&self, name: &str) -> Option<(HostFunctionId, &HostSignature)> {
        self.ids.get(name).map(|&id| (id, &self.bindings[id.0 as usize].signature))
    }

    fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.ids.keys().map(String::as_str).collect();
        names.sort_unstable();
        names
    }

    fn allows_output(&self) -> bool {
        self.allows_output
    }

    fn resolver(&self) -> Option<&dyn Resolver> {
        self.resolver.as_deref()
    }
}
