//! Name resolution: from a name to its definition.
//!
//! A name is looked for in the open blocks, and then in each namespace around them. After those come
//! the host's names, the built-ins and the library, which the callers try in turn.

pub mod free;
mod namespaces;
mod paths;
mod scopes;
pub mod suggest;

pub use self::namespaces::{NamespaceId, Namespaces};
pub use self::scopes::{Binding, Scopes, defined_twice};
use crate::check::Checker;
use crate::check::functions::{DeclarationId, PartsId};
use crate::check::generics::TemplateId;
use crate::check::host::AliasId;
use crate::check::tree::LocalId;
use crate::check::types::resolve::built_in_type;
use crate::check::types::{EnumId, Qualified, TypeId};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::Name;

/// What an ordinary name stands for.
#[derive(Clone, Copy, Debug)]
pub enum Symbol {
    Variable(Variable),
    /// A variable whose initialiser is being checked. Its type is known unless it is `auto`.
    Uninitialized(TypeId),
    /// A variable that holds a lambda which borrows. Each of its captures is a local of its own.
    BorrowingLambda(TypeId, PartsId),
    /// A local of the function around a struct or a lambda, which that has not captured.
    OutOfReach,
    /// A field of this struct.
    Field(TypeId),
    /// A member of a plain enum.
    Constant(EnumId, i32),
    /// A template's argument, or a local constant that a lambda names.
    Number(u64, TypeId),
    /// The last of a chain of overloads.
    Function(DeclarationId),
    Type(Qualified),
    TypeTemplate(TemplateId),
    Namespace(NamespaceId),
}

impl Symbol {
    pub fn is_value(self) -> bool {
        !matches!(self, Symbol::Type(_) | Symbol::TypeTemplate(_) | Symbol::Namespace(_))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub home: Home,
    pub ty: Qualified,
    /// The value of a `const` number whose initialiser is constant.
    pub known: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub enum Home {
    Local(LocalId),
    Global(u32),
    /// Where this local points: the variable is a reference.
    Through(LocalId),
    /// It is a reference to a place of the host's that may move.
    Alias(AliasId),
}

/// The names of one namespace, or of the open blocks.
#[derive(Default)]
pub struct Level<'s> {
    pub names: Scopes<'s, Symbol>,
    /// The names after `struct` and `enum`, which C keeps apart.
    pub tags: Scopes<'s, TypeId>,
}

/// What a name was found to be.
#[derive(Clone, Copy)]
pub struct Found {
    pub symbol: Symbol,
    pub definition: Span,
}

impl Level<'_> {
    fn value(&self, name: &str) -> Option<Found> {
        self.names.get(name).map(|it| Found { symbol: it.meaning, definition: it.name.span })
    }

    fn tag(&self, name: &str) -> Option<Found> {
        let Binding { name, meaning, .. } = self.tags.get(name)?;
        Some(Found { symbol: Symbol::Type(Qualified::mutable(*meaning)), definition: name.span })
    }

    /// A type or a namespace. A variable of the same name does not hide it.
    fn type_or_namespace(&self, name: &str) -> Option<Found> {
        let named = self.value(name).filter(|found| !found.symbol.is_value());
        named.or_else(|| self.tag(name).filter(|_| built_in_type(name).is_none()))
    }
}

/// Looks for a name in one level.
type Search = fn(&Level<'_>, &str) -> Option<Found>;

const VALUE: Search = |level, name| level.value(name);
const TAG: Search = |level, name| level.tag(name);
const TYPE: Search = |level, name| level.type_or_namespace(name);

impl<'s> Checker<'_, 's> {
    /// What `name` stands for where a value could be meant.
    #[inline]
    pub fn lookup(&mut self, name: Name<'_>) -> Option<Found> {
        self.context.blocks.value(name.text).or_else(|| self.search_outwards(name, VALUE))
    }

    /// The type, the template or the namespace called `name`.
    pub fn lookup_type(&mut self, name: Name<'_>) -> Option<Found> {
        let blocks = &self.context.blocks;
        // As in C, a `typedef` comes before a tag that hides it.
        let is_alias = |found: &Found| matches!(found.symbol, Symbol::Type(_));
        match (blocks.value(name.text).filter(is_alias), TYPE(blocks, name.text)) {
            (Some(alias), _) => Some(alias),
            (None, Some(tag)) => self.namespaces[NamespaceId::ROOT]
                .level
                .value(name.text)
                .filter(is_alias)
                .or(Some(tag)),
            (None, None) => self.search_outwards(name, TYPE),
        }
    }

    /// What `struct name` stands for.
    pub fn lookup_tag(&mut self, name: Name<'_>) -> Option<Found> {
        self.context.blocks.tag(name.text).or_else(|| self.search_outwards(name, TAG))
    }

    /// What `namespace::name` stands for.
    pub fn lookup_in(&mut self, namespace: NamespaceId, name: Name<'_>) -> Option<Found> {
        self.search(namespace, name, VALUE).or_else(|| self.search(namespace, name, TAG))
    }

    fn search_outwards(&mut self, name: Name<'_>, search: Search) -> Option<Found> {
        let mut namespace = self.context.namespace;
        loop {
            if let Some(found) = self.search(namespace, name, search) {
                return Some(found);
            }
            namespace = self.namespaces[namespace].parent?;
        }
    }

    /// Looks in `namespace`, and then in those that it uses, which must agree.
    #[inline]
    fn search(&mut self, namespace: NamespaceId, name: Name<'_>, search: Search) -> Option<Found> {
        let own = search(&self.namespaces[namespace].level, name.text);
        if own.is_some() || !self.namespaces.has_usings(namespace) {
            return own;
        }
        let used = self.namespaces.used_by(namespace).into_iter();
        let found: Vec<_> =
            used.filter_map(|it| search(&self.namespaces[it].level, name.text)).collect();
        if let [first, second, ..] = found[..]
            && found.iter().any(|it| !matches!(it.symbol, Symbol::Function(_)))
        {
            let error = Diagnostic::error(name.span, format!("`{}` is ambiguous", name.text))
                .related(first.definition, "it may be this")
                .related(second.definition, "or this");
            self.report(error.help("write its namespace before it"));
        }
        found.first().copied()
    }

    /// Adds every function called `name` that `namespace` has or uses. Says whether it has any.
    pub fn add_overloads(
        &self,
        namespace: NamespaceId,
        name: &str,
        all: &mut Vec<DeclarationId>,
    ) -> bool {
        let mut has_any = false;
        for each in std::iter::once(namespace).chain(self.namespaces.used_by(namespace)) {
            if let Some(Found { symbol: Symbol::Function(last), .. }) =
                self.namespaces[each].level.value(name)
            {
                has_any = true;
                if !all.contains(&last) {
                    all.extend(self.functions.overloads(last));
                }
            }
        }
        has_any
    }

    /// Where a declaration at this place puts its name.
    pub fn level(&mut self) -> &mut Level<'s> {
        match self.context.blocks.names.is_top_level() {
            true => &mut self.namespaces[self.context.namespace].level,
            false => &mut self.context.blocks,
        }
    }

    /// What the innermost scope itself has under `name`.
    pub fn declared_here(&mut self, name: &str) -> Option<Symbol> {
        self.level().names.get_innermost(name).map(|binding| binding.meaning)
    }

    pub fn bind(&mut self, name: Name<'s>, symbol: Symbol) {
        if let Some(duplicate) = self.level().names.bind(name, symbol) {
            self.report(duplicate);
        }
    }

    pub fn bind_tag(&mut self, name: Name<'s>, ty: TypeId) {
        if let Some(duplicate) = self.level().tags.bind(name, ty) {
            self.report(duplicate);
        }
    }
}
