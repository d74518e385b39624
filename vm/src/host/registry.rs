//! What an engine has registered.

use std::any::TypeId;
use std::sync::Arc;

use dsvm_compiler::bytecode::Import;
use dsvm_compiler::host::{HostSignature, HostType, Interface};
use dsvm_compiler::service::{LentOp, LentSite, Service};
use foldhash::{HashMap, HashSet};

use super::form::{self, CopiedParameter, Form};
use super::types::{Definition, Description, Kind, StructForms};
use super::{Binding, Callable, Types, handle};
use crate::foreign::Named;
use crate::{BindingError, ErrorKind, RuntimeError, services};

#[derive(Clone)]
pub struct Registry {
    pub interface: Interface,
    /// One for each function of the interface, unless it only stands in for the host's.
    callables: Vec<Option<Callable>>,
    pub identities: HashMap<String, TypeId>,
    /// For each struct that has a field which only the host's code can read, or that can be copied.
    pub forms: HashMap<String, StructForms>,
    /// A C host's structs and enums.
    pub named: Arc<Named>,
}

impl Default for Registry {
    fn default() -> Registry {
        let mut interface = Interface::default();
        interface.features.extend(crate::services::FEATURES);
        Registry {
            interface,
            callables: Vec::new(),
            identities: HashMap::default(),
            forms: HashMap::default(),
            named: Arc::default(),
        }
    }
}

/// Code for what only the host could do, which fails in a way that no script can catch.
fn absent(message: String) -> Callable {
    Callable::variadic(move |_, _| Err::<(), _>(RuntimeError::new(ErrorKind::Halted, &*message)))
}

impl Registry {
    /// `interface`, with no code behind it.
    pub fn standing_in(interface: Interface) -> Registry {
        let callables = vec![None; interface.function_count()];
        Registry { interface, callables, ..Registry::default() }
    }

    /// Adds the types that `describe` mentions, with their methods, unless they are here already.
    pub fn with_types<T>(
        &mut self,
        describe: impl FnOnce(&mut Types) -> T,
    ) -> Result<T, BindingError> {
        let (mut types, mut added) = (Types::default(), Vec::new());
        let described = describe(&mut types);
        let outcome = self.add_types(types, &mut added);
        if outcome.is_err() {
            self.interface.take_back(&added);
            self.callables.truncate(self.interface.function_count());
            added
                .iter()
                .for_each(|name| _ = (self.identities.remove(name), self.forms.remove(name)));
        }
        outcome.map(|()| described)
    }

    /// Lists each name in `added`, as it adds it.
    fn add_types(&mut self, mut types: Types, added: &mut Vec<String>) -> Result<(), BindingError> {
        let (mut new, mut comments, mut methods) =
            (Vec::<Definition>::new(), Vec::new(), Vec::new());
        // The signatures of methods may mention further types.
        while !types.definitions.is_empty() {
            for definition @ Definition { name, identity, describe, .. } in
                std::mem::take(&mut types.definitions)
            {
                if self.identities.get(name) == Some(&identity) {
                    continue;
                }
                // A struct must never be left pointing to a name that some other type has.
                self.interface.check_free(name)?;
                if new.iter().any(|earlier| earlier.name == name) {
                    return Err(BindingError::AlreadyRegistered(name.to_owned()));
                }
                let mut description = Description::default();
                describe(&mut description);
                let qualified = |member: &str| {
                    if member.is_empty() { name.to_owned() } else { format!("{name}::{member}") }
                };
                comments.extend(
                    description
                        .comments
                        .into_iter()
                        .map(|(member, text)| (qualified(member), text)),
                );
                for (member, binding) in description.methods {
                    methods.push((
                        qualified(member),
                        (binding.signature)(&mut types),
                        binding.callable,
                    ));
                }
                new.push(definition);
            }
        }
        self.add_definitions(new, added)?;
        for (name, signature, callable) in methods {
            self.add_rust_function(&name, signature, callable)?;
            added.push(name);
        }
        comments.into_iter().for_each(|(name, text)| self.interface.add_comment(&name, text));
        Ok(())
    }

    fn add_definitions(
        &mut self,
        mut waiting: Vec<Definition>,
        added: &mut Vec<String>,
    ) -> Result<(), BindingError> {
        // One that contains another which points back to it may have to wait for a second round.
        while !waiting.is_empty() {
            let (before, mut refusal) = (waiting.len(), None);
            for definition in std::mem::take(&mut waiting) {
                match self.add_definition(&definition) {
                    Ok(()) => added.push(definition.name.to_owned()),
                    Err(error) => {
                        refusal.get_or_insert(error);
                        waiting.push(definition);
                    }
                }
            }
            if let Some(refusal) = refusal.filter(|_| waiting.len() == before) {
                return Err(refusal);
            }
        }
        Ok(())
    }

    fn add_definition(
        &mut self,
        &Definition { name, identity, ref kind, .. }: &Definition,
    ) -> Result<(), BindingError> {
        match kind {
            Kind::Struct(layout, members, forms) => {
                self.interface.add_struct(name, layout.clone())?;
                members
                    .iter()
                    .try_for_each(|members| self.interface.add_copy(name, members.clone()))?;
                self.forms.insert(name.to_owned(), forms.clone());
            }
            Kind::Enum(definition) => self.interface.add_enum(name, definition.clone())?,
            Kind::Union(definition) => self.interface.add_union(name, definition.clone())?,
            Kind::Alias(ty) => self.interface.add_alias(name, ty.clone())?,
        }
        self.identities.insert(name.to_owned(), identity);
        Ok(())
    }

    pub fn add_binding(&mut self, name: &str, binding: Binding) -> Result<(), BindingError> {
        let signature = self.with_types(binding.signature)?;
        self.add_rust_function(name, signature, binding.callable)
    }

    fn add_rust_function(
        &mut self,
        name: &str,
        signature: HostSignature,
        callable: Callable,
    ) -> Result<(), BindingError> {
        let is_mutable = |ty: &&HostType| {
            matches!(
                ty,
                HostType::Pointer { is_const: false, .. } | HostType::Span { is_const: false, .. }
            )
        };
        let changed = signature.params.iter().filter(is_mutable).filter_map(HostType::struct_name);
        let changed = changed.map(str::to_owned).collect();
        self.add_function(name, signature, callable)?;
        self.note_changing(changed);
        Ok(())
    }

    /// Keeps scripts from borrowing what the structs `waiting` own, as a host function could free that.
    fn note_changing(&mut self, mut waiting: Vec<String>) {
        let mut seen = HashSet::default();
        while let Some(name) = waiting.pop() {
            let Some(forms) = self.forms.get(&name).filter(|_| seen.insert(name.clone())) else {
                continue;
            };
            let fields: Vec<_> = forms.fields.iter().map(|(field, _)| field.clone()).collect();
            // What a `&'static` leads to never changes.
            let is_shared =
                |ty: &HostType| matches!(ty, HostType::Pointer { .. } | HostType::Span { .. });
            let owned = fields.iter().map(|field| &field.ty).filter(|ty| !is_shared(ty));
            waiting.extend(owned.flat_map(HostType::names).map(str::to_owned));
            self.interface.replace_fields(&name, fields);
        }
    }

    pub fn add_function(
        &mut self,
        name: &str,
        signature: HostSignature,
        callable: Callable,
    ) -> Result<(), BindingError> {
        self.interface.add_function(name, signature)?;
        self.callables.push(Some(callable));
        Ok(())
    }

    /// The code for an import of a program that was compiled against this registry.
    pub fn link(&self, import: &Import) -> Callable {
        let linked = match import {
            Import::Host { id, name, declared, signature, copied } => {
                let copied = copied.iter().map(|&at| self.copied_parameter(declared, at));
                let problem = match (self.callables[id.0 as usize].clone(), copied.collect()) {
                    (Some(function), Some::<Vec<_>>(all)) if all.is_empty() => return function,
                    (Some(function), Some(all)) => {
                        return form::with_copies(function, signature.window_len(), all);
                    }
                    (Some(_), None) => "it takes only a struct that the host has made",
                    (None, _) => "only the host can run it",
                };
                return absent(format!(
                    "`{name}` is the host's, and {problem}; a test can give it a body"
                ));
            }
            Import::Service(service @ Service::Lent(op, site)) => {
                self.lent(*op, site).map(|binding| binding.for_signature(&service.signature()))
            }
            Import::Service(service @ Service::Handle(op, name)) => Some(
                handle::binding(*op, self.identities.get(name).copied())
                    .for_signature(&service.signature()),
            ),
            Import::Service(service) => Some(services::link(service)),
        };
        linked.unwrap_or_else(|| absent("only the host can copy or change this".to_owned()))
    }

    fn copied_parameter(
        &self,
        signature: &HostSignature,
        position: usize,
    ) -> Option<CopiedParameter> {
        let HostType::Pointer { target, is_const } = signature.params.get(position)? else {
            return None;
        };
        // A test may have made a struct that the host has no way to take.
        self.interface.check_copyable(target).ok()?;
        Some(CopiedParameter {
            register: signature.params[..position].iter().map(HostType::width).sum(),
            form: Arc::clone(&self.forms.get(target.struct_name()?)?.whole),
            is_const: *is_const,
        })
    }

    fn lent(&self, op: LentOp, LentSite { owner, field, depth }: &LentSite) -> Option<Binding> {
        let forms = self.forms.get(owner)?;
        let converts = matches!(op, LentOp::Copy | LentOp::Assign | LentOp::Append);
        let is_possible = |ty: &HostType| !converts || self.interface.check_copyable(ty).is_ok();
        let Some(field) = field else {
            is_possible(&HostType::Struct(owner.clone())).then_some(())?;
            return Some(form::binding(
                op,
                Arc::clone(&forms.whole),
                HostType::Struct(owner.clone()),
            ));
        };
        let (field, form) = forms.fields.iter().find(|it| it.0.name == *field)?;
        let (mut form, mut ty): (Arc<dyn Form>, _) = (form.clone()?, &field.ty);
        for _ in 0..*depth {
            (form, ty) = (form.part()?, ty.parts().pop().unwrap_or(ty));
        }
        is_possible(ty).then(|| form::binding(op, form, ty.clone()))
    }
}
