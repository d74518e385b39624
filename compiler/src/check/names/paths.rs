//! Names with `::` or template arguments.

use super::suggest::{did_you_mean, instead_of_template};
use super::{Found, NamespaceId, Symbol};
use crate::check::Checker;
use crate::check::editing::{Entity, Role};
use crate::check::types::{Qualified, TypeId};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Name, Segment};

impl<'s> Checker<'_, 's> {
    /// The type or the namespace that `path` names. Reports it if there is none.
    pub fn resolve_type_path(&mut self, path: &[Segment<'s>]) -> Option<Symbol> {
        let (&Segment { name, arguments }, outer) = path.split_last()?;
        let found = match outer {
            [] if name.text.is_empty() => return Some(Symbol::Namespace(NamespaceId::ROOT)),
            [] => {
                self.probe_visible_types(name);
                let found = self.lookup_type(name);
                let is_hidden = found.is_some_and(|found| match found.symbol {
                    Symbol::Type(own) => self.template_called(own.ty, name.text).is_some(),
                    symbol => matches!(symbol, Symbol::TypeTemplate(_)),
                });
                if let Some(ty) =
                    arguments.filter(|_| !is_hidden).and_then(|it| self.built_in_generic(name, it))
                {
                    self.note(name, |_| Entity::built_in(name.text, Role::Type));
                    return Some(Symbol::Type(Qualified::mutable(ty)));
                }
                match found.or_else(|| self.type_from_outside(name)) {
                    Some(found) => found,
                    None => {
                        self.report(self.unknown_type(name));
                        return None;
                    }
                }
            }
            _ => {
                let scope = self.scope_of(outer)?;
                self.probe_scope(Symbol::Namespace(scope), name);
                self.member_of(scope, name)?
            }
        };
        self.apply_arguments(found, Segment { name, arguments })
    }

    /// Whether `path`, which has a `::` in it, names a type and not a value.
    pub fn names_a_type(&mut self, path: &[Segment<'s>]) -> bool {
        let Some((last, outer)) = path.split_last() else { return false };
        let scope = match self.resolve_type_path(outer) {
            Some(Symbol::Namespace(namespace)) => Some(namespace),
            Some(Symbol::Type(ty)) => self.members(self.types.erased(ty.ty)),
            _ => None,
        };
        scope
            .and_then(|scope| self.lookup_in(scope, last.name))
            .is_some_and(|found| !found.symbol.is_value())
    }

    /// Instantiates `found` if it is the template of a type.
    pub fn apply_arguments(
        &mut self,
        found: Found,
        Segment { name, arguments }: Segment<'s>,
    ) -> Option<Symbol> {
        if !found.symbol.is_value() {
            self.note_found(name, found);
        }
        let ty = match (found.symbol, arguments) {
            (Symbol::TypeTemplate(template), Some(arguments)) => {
                self.instantiate_type(template, name, arguments)
            }
            // Inside `Box<T>`, `Box` is that instance, and `Box<int>` is another.
            (Symbol::Type(own), Some(arguments))
                if let Some(template) = self.template_called(own.ty, name.text) =>
            {
                self.instantiate_type(template, name, arguments)
            }
            (Symbol::TypeTemplate(_), None) => {
                let error = Diagnostic::error(name.span, format!("`{}` is a template", name.text));
                self.report(error.help(format!("say of what: `{}<T>`", name.text)));
                return None;
            }
            (Symbol::Function(_), _) | (_, None) => return Some(found.symbol),
            (_, Some(_)) => {
                let message = format!("`{}` is not a template, so it takes no types", name.text);
                let help = instead_of_template(name.text).map(str::to_owned);
                self.report(Diagnostic::error(name.span, message).maybe_help(help));
                return None;
            }
        };
        (ty != TypeId::ERROR).then_some(Symbol::Type(Qualified::mutable(ty)))
    }

    /// The namespace that `path` names, or that holds the members of the struct that it names.
    pub fn scope_of(&mut self, path: &[Segment<'s>]) -> Option<NamespaceId> {
        let symbol = self.resolve_type_path(path)?;
        self.as_scope(symbol, path[path.len() - 1].name)
    }

    pub fn as_scope(&mut self, symbol: Symbol, name: Name<'s>) -> Option<NamespaceId> {
        let members = match symbol {
            Symbol::Namespace(namespace) => Some(namespace),
            Symbol::Type(Qualified { ty: TypeId::ERROR, .. }) => return None,
            Symbol::Type(ty) => self.members(self.types.erased(ty.ty)),
            _ => None,
        };
        if members.is_none() {
            let message = format!("`{}` has no members to name with `::`", name.text);
            self.report(Diagnostic::error(name.span, message));
        }
        members
    }

    /// `scope::name`. Reports it if there is none.
    pub fn member_of(&mut self, scope: NamespaceId, name: Name<'s>) -> Option<Found> {
        let found = self.lookup_in(scope, name).filter(|_| !self.is_private(scope, name.text));
        if found.is_none() && !self.would_drop_error_at(name.span) {
            let namespace = &self.namespaces[scope];
            let names = namespace.level.names.all().map(|it| it.name.text);
            let names = names.chain(namespace.level.tags.all().map(|it| it.name.text));
            let help = did_you_mean(name.text, names.filter(|it| !self.is_private(scope, it)));
            let message = format!("cannot find `{}{}`", namespace.prefix, name.text);
            self.report(Diagnostic::error(name.span, message).maybe_help(help));
        }
        found
    }

    /// Whether `name`, in `scope`, is one that only the library itself may use.
    pub fn is_private(&self, scope: NamespaceId, name: &str) -> bool {
        name.starts_with('_') && self.namespaces[scope].is_library && !self.is_in_library()
    }
}
