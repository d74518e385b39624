//! The host's functions: registering them, and linking a program to those that it uses.

mod function;
mod value;

use std::any::Any;
use std::sync::Arc;

use dsvm_compiler::bytecode::Import;
use dsvm_compiler::host::{HostFunctionId, HostInterface, HostSignature};
use dsvm_jit::abi::{CodeAddress, HostEntry, WindowFn};
use foldhash::HashMap;

pub use function::{HostFunction, HostResult};
pub use value::{Arguments, Value};

use crate::{BindingError, printf};

/// Code outside the script, with the data that it is called with.
#[derive(Clone)]
pub struct Callable {
    through_window: WindowFn,
    direct: Option<CodeAddress>,
    data: Arc<dyn Any + Send + Sync>,
}

impl Callable {
    /// `through_window` is to be called with the address of `data`.
    pub(crate) fn new(through_window: WindowFn, data: impl Any + Send + Sync) -> Callable {
        Callable { through_window, direct: None, data: Arc::new(data) }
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
    callable: Callable,
}

#[derive(Default)]
pub(crate) struct Registry {
    ids: HashMap<String, HostFunctionId>,
    bindings: Vec<Binding>,
    pub allows_output: bool,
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
            Import::Print(format) => printf::callable(format),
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
}
