//! Functions of every kind: free ones, methods, operators and lambdas.
//!
//! A *declaration* is one function as it is written. It has one *instance*, or if it is a template,
//! one for each list of arguments. An instance becomes a function of the program once it is called,
//! and at once if it is neither in a template nor in the library.

mod body;
pub mod call;
mod callable;
mod copies;
mod lambda;
mod overload;
mod signature;
mod stored;
mod synthetic;

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

pub use self::body::Body;
pub use self::call::{Argument, Call};
use self::lambda::Closure;
pub use self::lambda::PartsId;
pub use self::overload::{NoChoice, Receiver, Site};
pub use self::synthetic::{DefaultValue, Head};
use crate::bytecode::{FunctionId, Inlining};
use crate::check::Checker;
use crate::check::generics::{Generic, Origin, is_auto};
use crate::check::names::{NamespaceId, Symbol};
use crate::check::tree::LocalId;
use crate::check::types::{ClosureId, Parameter, Signature, TypeId};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Span;
use crate::syntax::ast;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeclarationId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InstanceId(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Free,
    /// Its first parameter is a reference to a struct of this type.
    Method(TypeId),
    /// What it captured comes before its parameters.
    Lambda(ClosureId),
}

#[derive(Clone, Copy)]
pub struct Declaration<'s> {
    pub syntax: &'s ast::Function<'s>,
    pub kind: Kind,
    pub namespace: NamespaceId,
    pub is_template: bool,
    /// The overload that was declared before it.
    previous: Option<DeclarationId>,
    /// Its instance, once there is one, unless it is a template.
    only_instance: Option<InstanceId>,
}

pub struct Instance {
    pub declaration: DeclarationId,
    name: String,
    /// Where its text stands, with any template arguments bound.
    namespace: NamespaceId,
    arguments: Rc<[Generic]>,
    origin: Option<Rc<Origin>>,
    /// Worked out when it is first needed, as it may name any type of the file.
    signature: Option<Signature>,
    /// Whether the result is `auto`, and no `return` has decided it yet.
    awaits_result: bool,
    defaults: Vec<Option<DefaultValue>>,
    id: Option<FunctionId>,
    has_started: bool,
    /// Whether a call passes it only the host's own structs, and whether one passes the script's copies.
    is_called_as_written: bool,
    has_twin: bool,
    /// Whether its `int` result is only ever true or false. Known once its body is checked.
    pub returns_truth_as_int: bool,
}

#[derive(Default)]
pub struct Functions<'s> {
    declarations: Vec<Declaration<'s>>,
    instances: Vec<Instance>,
    template_instances: HashMap<(DeclarationId, Rc<[Generic]>), InstanceId>,
    /// The instances whose bodies are still to be checked.
    queue: VecDeque<InstanceId>,
    /// The instance that takes copies at these positions, where another borrows the host's structs.
    for_copies: HashMap<(InstanceId, Vec<usize>), InstanceId>,
    count: u32,
    never_returning: HashSet<FunctionId>,
    /// The names of the free functions that are not in the root, which a call may find by its arguments.
    in_namespaces: HashSet<&'s str>,
    closures: Vec<Closure<'s>>,
    /// The type that each set of overloads has as a value.
    named_closures: HashMap<Vec<DeclarationId>, TypeId>,
    /// The locals of each variable that holds a lambda which borrows.
    parts: Vec<Rc<[LocalId]>>,
    stored: stored::StoredFunctions,
    /// Each function that is given to `sort`, and where.
    pub orders: Vec<(InstanceId, Span)>,
    /// The methods that assign to a field of their object.
    pub assigning_methods: HashSet<FunctionId>,
    /// The warnings that are due if these are such methods.
    pub calls_on_copies: Vec<(Diagnostic, FunctionId)>,
}

impl Functions<'_> {
    /// `last`, and each overload that was declared before it.
    pub fn overloads(&self, last: DeclarationId) -> impl Iterator<Item = DeclarationId> {
        std::iter::successors(Some(last), |&each| self[each].previous)
    }

    pub fn declarations(&self) -> impl Iterator<Item = DeclarationId> + use<> {
        (0..self.declarations.len() as u32).map(DeclarationId)
    }

    /// The number for one more function of the program.
    pub fn reserve(&mut self) -> FunctionId {
        self.count += 1;
        FunctionId(self.count - 1)
    }

    pub fn never_returns(&self, function: FunctionId) -> bool {
        self.never_returning.contains(&function)
    }
}

impl<'s> Index<DeclarationId> for Functions<'s> {
    type Output = Declaration<'s>;

    fn index(&self, id: DeclarationId) -> &Declaration<'s> {
        &self.declarations[id.0 as usize]
    }
}

impl Index<InstanceId> for Functions<'_> {
    type Output = Instance;

    fn index(&self, id: InstanceId) -> &Instance {
        &self.instances[id.0 as usize]
    }
}

impl IndexMut<InstanceId> for Functions<'_> {
    fn index_mut(&mut self, id: InstanceId) -> &mut Instance {
        &mut self.instances[id.0 as usize]
    }
}

impl<'s> Checker<'_, 's> {
    /// Binds a function in the current namespace, beside any others of its name.
    pub fn declare_function(&mut self, syntax: &'s ast::Function<'s>, kind: Kind) {
        let (name, namespace) = (syntax.name, self.context.namespace);
        let previous = match self.declared_here(name.text) {
            Some(Symbol::Function(last)) => Some(last),
            _ => None,
        };
        let id = self.add_declaration(syntax, kind, namespace, previous);
        if self.functions.overloads(id).nth(limits::OVERLOADS).is_some() {
            let message = format!("a name may have at most {} overloads", limits::OVERLOADS);
            return self.give_up(Diagnostic::error(name.span, message));
        }
        match previous {
            Some(_) => self.level().names.rebind(name.text, Symbol::Function(id)),
            None => self.bind(name, Symbol::Function(id)),
        }
        if kind == Kind::Free && namespace != NamespaceId::ROOT && !self.is_in_library() {
            self.functions.in_namespaces.insert(name.text);
        }
        if !self.namespaces[namespace].is_lazy {
            self.schedule(id);
        }
    }

    /// Has a function checked that no name leads to.
    pub fn declare_unbound(&mut self, syntax: &'s ast::Function<'s>) -> Option<InstanceId> {
        let id = self.add_declaration(syntax, Kind::Free, self.context.namespace, None);
        self.schedule(id);
        self.functions[id].only_instance
    }

    fn add_declaration(
        &mut self,
        syntax: &'s ast::Function<'s>,
        kind: Kind,
        namespace: NamespaceId,
        previous: Option<DeclarationId>,
    ) -> DeclarationId {
        let is_template = !syntax.template.is_empty() || syntax.params.iter().any(is_auto);
        let declaration =
            Declaration { syntax, kind, namespace, is_template, previous, only_instance: None };
        self.functions.declarations.push(declaration);
        DeclarationId(self.functions.declarations.len() as u32 - 1)
    }

    /// Has `declaration` checked whether or not it is called, unless it is a template.
    fn schedule(&mut self, declaration: DeclarationId) {
        if !self.functions[declaration].is_template {
            let name = self.declared_name(declaration);
            let instance =
                self.add_instance(declaration, name, Rc::default(), self.context.origin.clone());
            self.function_id(instance);
        }
    }

    /// The function's name, with the namespaces and the struct around it.
    fn declared_name(&self, declaration: DeclarationId) -> String {
        let Declaration { syntax, namespace, .. } = self.functions[declaration];
        let prefix = &self.namespaces[namespace].prefix;
        let is_internal = self.namespaces[namespace].is_library && prefix == "internal::";
        [if is_internal { "" } else { prefix }, syntax.name.text].concat()
    }

    /// The instance of `declaration` for `arguments`, which `site` needs, unless that passes a limit.
    pub fn instance(
        &mut self,
        declaration: DeclarationId,
        arguments: Rc<[Generic]>,
        site: Span,
    ) -> Option<InstanceId> {
        let Declaration { syntax, is_template, only_instance, .. } = self.functions[declaration];
        let key = (declaration, arguments);
        if let Some(known) =
            only_instance.or_else(|| self.functions.template_instances.get(&key).copied())
        {
            return Some(known);
        }
        let name = self.declared_name(declaration);
        let name = if is_template { self.instance_name(&name, &key.1) } else { name };
        let text = syntax.name.span.to(syntax.body?.end);
        let origin = self.start_instance(&name, text, site)?;
        Some(self.add_instance(declaration, name, key.1, Some(origin)))
    }

    fn add_instance(
        &mut self,
        declaration: DeclarationId,
        name: String,
        arguments: Rc<[Generic]>,
        origin: Option<Rc<Origin>>,
    ) -> InstanceId {
        let Declaration { syntax, mut namespace, is_template, .. } = self.functions[declaration];
        if is_template {
            namespace = self.bind_arguments(namespace, syntax.template, &arguments);
        }
        let id = self.push_instance(declaration, name, namespace, Rc::clone(&arguments), origin);
        match is_template {
            true => _ = self.functions.template_instances.insert((declaration, arguments), id),
            false => self.functions.declarations[declaration.0 as usize].only_instance = Some(id),
        }
        id
    }

    fn push_instance(
        &mut self,
        declaration: DeclarationId,
        name: String,
        namespace: NamespaceId,
        arguments: Rc<[Generic]>,
        origin: Option<Rc<Origin>>,
    ) -> InstanceId {
        let syntax = self.functions[declaration].syntax;
        self.functions.instances.push(Instance {
            declaration,
            name,
            namespace,
            arguments,
            origin,
            signature: None,
            awaits_result: is_auto(&syntax.result),
            defaults: vec![None; syntax.defaults.len()],
            id: None,
            has_started: false,
            is_called_as_written: false,
            has_twin: false,
            returns_truth_as_int: false,
        });
        InstanceId(self.functions.instances.len() as u32 - 1)
    }

    pub fn syntax_of(&self, instance: InstanceId) -> &'s ast::Function<'s> {
        self.functions[self.functions[instance].declaration].syntax
    }

    /// Makes `instance` a function of the program.
    pub fn function_id(&mut self, instance: InstanceId) -> FunctionId {
        if let Some(id) = self.functions[instance].id {
            return id;
        }
        let id = self.functions.reserve();
        self.functions[instance].id = Some(id);
        self.functions.queue.push_back(instance);
        if self.syntax_of(instance).never_returns {
            self.functions.never_returning.insert(id);
        }
        id
    }

    /// Runs `inside` where the text of `instance` stands.
    fn at_instance<T>(&mut self, instance: InstanceId, inside: impl FnOnce(&mut Self) -> T) -> T {
        let Instance { namespace, ref origin, .. } = self.functions[instance];
        self.in_namespace(namespace, origin.clone(), inside)
    }

    /// Checks every function that is waiting. A body may add more.
    pub fn check_bodies(&mut self) {
        let (mut postponed, mut unneeded) = (Vec::new(), Vec::new());
        while !self.diagnostics.is_full() {
            match self.functions.queue.pop_front() {
                Some(next) if self.may_be_only_for_copies(next) => postponed.push(next),
                Some(next) => self.check_body(next),
                // A caller usually stands below what it calls.
                None if let Some(next) = postponed.pop() => match self.functions[next] {
                    Instance { has_twin: true, is_called_as_written: false, .. } => {
                        unneeded.push(next)
                    }
                    _ => self.check_body(next),
                },
                None if let Some(at) =
                    unneeded.iter().position(|&it| self.functions[it].is_called_as_written) =>
                {
                    self.check_body(unneeded.swap_remove(at))
                }
                None => break,
            }
        }
        unneeded.into_iter().for_each(|instance| self.leave_empty(instance));
    }

    /// Gives `instance`, which nothing calls, a body that does nothing.
    fn leave_empty(&mut self, instance: InstanceId) {
        if !std::mem::replace(&mut self.functions[instance].has_started, true) {
            let head = Head {
                id: self.function_id(instance),
                name: self.functions[instance].name.clone(),
                params: &[],
                result: Parameter::by_value(TypeId::VOID),
                inlining: Inlining::Usual,
                for_host: None,
                span: self.syntax_of(instance).name.span,
            };
            self.synthesize(head, |_, _| Vec::new());
        }
    }
}
