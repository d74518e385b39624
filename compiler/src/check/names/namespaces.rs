//! The tree of scopes that outlast a block: those of files, namespaces and structs, and those that
//! hold a template's arguments or what a lambda sees of its surroundings.

use std::ops::{Index, IndexMut};

use super::{Level, Symbol};
use crate::check::Checker;
use crate::check::types::TypeId;
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Span;
use crate::syntax::ast::{Name, Path};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NamespaceId(u32);

impl NamespaceId {
    pub const ROOT: NamespaceId = NamespaceId(0);
    /// It has no parent, so no name of a script changes what the library means.
    pub const LIBRARY: NamespaceId = NamespaceId(1);
}

#[derive(Default)]
pub struct Namespace<'s> {
    pub level: Level<'s>,
    pub parent: Option<NamespaceId>,
    /// What comes before the names in it: `fraud::rules::`.
    pub prefix: String,
    /// Those whose names count as its own.
    usings: Vec<NamespaceId>,
    /// The struct whose members it holds.
    pub owner: Option<TypeId>,
    /// Whether its functions are checked only if they are called, as in a template.
    pub is_lazy: bool,
    pub is_library: bool,
}

pub struct Namespaces<'s>(Vec<Namespace<'s>>);

impl<'s> Namespaces<'s> {
    pub fn new() -> Self {
        let library = Namespace { is_lazy: true, is_library: true, ..Namespace::default() };
        Namespaces(vec![Namespace::default(), library])
    }

    pub fn add_inside(&mut self, parent: NamespaceId) -> NamespaceId {
        let Namespace { ref prefix, is_lazy, is_library, .. } = self[parent];
        let (parent, prefix) = (Some(parent), prefix.clone());
        self.0.push(Namespace { parent, prefix, is_lazy, is_library, ..Namespace::default() });
        NamespaceId(self.0.len() as u32 - 1)
    }

    /// Makes the names of `used`, and of those that it uses, count as those of `user`.
    pub fn add_using(&mut self, user: NamespaceId, used: NamespaceId) {
        if user != used && !self[user].usings.contains(&used) {
            self[user].usings.push(used);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Namespace<'s>> {
        self.0.iter()
    }

    /// `start`, and then each namespace around it.
    pub fn outwards(&self, start: NamespaceId) -> impl Iterator<Item = NamespaceId> {
        std::iter::successors(Some(start), |&inner| self[inner].parent)
    }

    /// All the namespaces that `user` uses, directly or not.
    pub fn used_by(&self, user: NamespaceId) -> Vec<NamespaceId> {
        let (mut all, mut next) = (self[user].usings.clone(), 0);
        while let Some(&used) = all.get(next).filter(|_| all.len() <= limits::USED_NAMESPACES) {
            for &further in &self[used].usings {
                if further != user && !all.contains(&further) {
                    all.push(further);
                }
            }
            next += 1;
        }
        all
    }

    pub fn has_usings(&self, user: NamespaceId) -> bool {
        !self[user].usings.is_empty()
    }
}

impl<'s> Index<NamespaceId> for Namespaces<'s> {
    type Output = Namespace<'s>;

    fn index(&self, id: NamespaceId) -> &Namespace<'s> {
        &self.0[id.0 as usize]
    }
}

impl IndexMut<NamespaceId> for Namespaces<'_> {
    fn index_mut(&mut self, id: NamespaceId) -> &mut Self::Output {
        &mut self.0[id.0 as usize]
    }
}

impl<'s> Checker<'_, 's> {
    pub fn is_in_library(&self) -> bool {
        self.namespaces[self.context.namespace].is_library
    }

    /// `name` with the namespaces around it.
    pub fn qualified(&self, name: &str) -> String {
        [&self.namespaces[self.context.namespace].prefix, name].concat()
    }

    /// The namespace `name` in the current one. It may be opened any number of times.
    pub fn open_namespace(&mut self, name: Name<'s>) -> NamespaceId {
        if let Some(Symbol::Namespace(known)) = self.declared_here(name.text) {
            self.note_redeclaration(name);
            return known;
        }
        let id = self.namespaces.add_inside(self.context.namespace);
        self.namespaces[id].prefix = self.qualified(name.text) + "::";
        self.bind(name, Symbol::Namespace(id));
        id
    }

    pub fn alias_namespace(&mut self, alias: Name<'s>, id: NamespaceId) {
        if !matches!(self.declared_here(alias.text), Some(Symbol::Namespace(same)) if same == id) {
            return self.bind(alias, Symbol::Namespace(id));
        }
        self.note_redeclaration(alias);
    }

    /// `using namespace path;`
    pub fn use_namespace(&mut self, path: Path<'s>) {
        let Some(used) = self.scope_of(path) else { return };
        let (user, span) = (self.context.namespace, path[path.len() - 1].name.span);
        if self.namespaces[used].owner.is_some() {
            return self.report(Diagnostic::error(span, "this is a struct, not a namespace"));
        }
        self.namespaces.add_using(user, used);
        self.check_usings(user, span);
    }

    pub fn check_usings(&mut self, user: NamespaceId, span: Span) {
        if self.namespaces.used_by(user).len() > limits::USED_NAMESPACES {
            let message = format!(
                "at most {} namespaces may be in use at one place",
                limits::USED_NAMESPACES
            );
            self.give_up(Diagnostic::error(span, message));
        }
    }
}
