//! What an engine has registered.

use std::any::TypeId;

use dsvm_compiler::bytecode::Import;
use dsvm_compiler::host::{HostEnum, HostField, HostSignature, HostStruct, HostType, Interface};
use foldhash::HashMap;

use super::expose::{Enum, Expose};
use super::{Binding, Callable};
use crate::{BindingError, ErrorKind, RuntimeError, services};

enum Definition {
    Struct(HostStruct),
    Enum(HostEnum),
}

/// Collects the definitions of the Rust types that a signature mentions.
#[derive(Default)]
pub struct Types {
    /// Each name, with the Rust type that bears it.
    pub(crate) identities: Vec<(&'static str, TypeId)>,
    /// Each comes after those that it contains.
    definitions: Vec<(&'static str, TypeId, Definition)>,
}

impl Types {
    fn is_new(&mut self, name: &'static str, identity: TypeId) -> bool {
        let is_new = !self.identities.contains(&(name, identity));
        self.identities.extend(is_new.then_some((name, identity)));
        is_new
    }

    /// Defines the struct `T`, unless that has begun already: a struct may point to itself.
    pub fn add_struct<T: Expose>(
        &mut self,
        name: &'static str,
        is_complete: bool,
        fields: impl FnOnce(&mut Types) -> Vec<HostField>,
    ) -> HostType {
        let identity = TypeId::of::<T::Erased>();
        if self.is_new(name, identity) {
            // No pointer to a type of no size is ever followed, and a script's types all have one.
            let (size, align) = (
                size_of::<T>().max(align_of::<T>()).try_into().unwrap_or(u32::MAX),
                align_of::<T>() as u32,
            );
            let definition = HostStruct { size, align, is_complete, fields: fields(self) };
            self.definitions.push((name, identity, Definition::Struct(definition)));
        }
        HostType::Struct(name.to_owned())
    }

    /// Defines the enum `T`.
    pub fn add_enum<T: Enum>(&mut self) -> HostType {
        if self.is_new(T::NAME, TypeId::of::<T>()) {
            let variants =
                T::VARIANTS.iter().map(|&(name, value)| (name.to_owned(), value)).collect();
            let definition = HostEnum { storage: T::Storage::script_type(self), variants };
            self.definitions.push((T::NAME, TypeId::of::<T>(), Definition::Enum(definition)));
        }
        HostType::Enum(T::NAME.to_owned())
    }
}

#[derive(Clone)]
pub struct Registry {
    pub interface: Interface,
    /// One for each function of the interface.
    callables: Vec<Callable>,
    pub identities: HashMap<String, TypeId>,
}

impl Default for Registry {
    fn default() -> Registry {
        let mut interface = Interface::default();
        interface.features.extend(crate::services::FEATURES);
        Registry { interface, callables: Vec::new(), identities: HashMap::default() }
    }
}

impl Registry {
    /// `interface`, with code for each function that fails, in a way that no script can catch.
    pub fn standing_in(interface: Interface) -> Registry {
        let absent = Callable::variadic(|_, _| {
            let message = "this function is the host's, and only the host can run it";
            Err::<(), _>(RuntimeError::new(ErrorKind::Halted, message))
        });
        let callables = vec![absent; interface.function_count()];
        Registry { interface, callables, identities: HashMap::default() }
    }

    /// Adds the types that `describe` mentions, unless they are here already.
    pub fn with_types<T>(
        &mut self,
        describe: impl FnOnce(&mut Types) -> T,
    ) -> Result<T, BindingError> {
        let mut types = Types::default();
        let described = describe(&mut types);
        types
            .definitions
            .retain(|(name, identity, _)| self.identities.get(*name) != Some(identity));
        // A struct must never be left pointing to a name that some other type has.
        for (at, (name, ..)) in types.definitions.iter().enumerate() {
            self.interface.check_free(name)?;
            if types.definitions[..at].iter().any(|earlier| earlier.0 == *name) {
                return Err(BindingError::AlreadyRegistered((*name).to_owned()));
            }
        }
        let mut added = Vec::new();
        // One that contains another which points back to it may have to wait for a second round.
        while !types.definitions.is_empty() {
            let (before, mut refusal) = (added.len(), None);
            types.definitions.retain(|(name, identity, definition)| {
                let outcome = match definition {
                    Definition::Struct(definition) => {
                        self.interface.add_struct(name, definition.clone())
                    }
                    Definition::Enum(definition) => {
                        self.interface.add_enum(name, definition.clone())
                    }
                };
                outcome
                    .map(|()| added.push((*name, *identity)))
                    .map_err(|error| refusal.get_or_insert(error))
                    .is_err()
            });
            if let Some(refusal) = refusal.filter(|_| added.len() == before) {
                added.iter().for_each(|(name, _)| self.interface.remove_type(name));
                return Err(refusal.into());
            }
        }
        self.identities
            .extend(added.into_iter().map(|(name, identity)| (name.to_owned(), identity)));
        Ok(described)
    }

    pub fn add_binding(&mut self, name: &str, binding: Binding) -> Result<(), BindingError> {
        let signature = self.with_types(binding.signature)?;
        self.add_function(name, signature, binding.callable)
    }

    pub fn add_function(
        &mut self,
        name: &str,
        signature: HostSignature,
        callable: Callable,
    ) -> Result<(), BindingError> {
        self.interface.add_function(name, signature)?;
        self.callables.push(callable);
        Ok(())
    }

    /// The code for an import of a program that was compiled against this registry.
    pub fn link(&self, import: &Import) -> Callable {
        match import {
            Import::Host { id, .. } => self.callables[id.0 as usize].clone(),
            Import::Service(service) => services::link(service),
        }
    }
}
