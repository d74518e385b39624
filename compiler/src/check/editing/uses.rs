//! Noting what each name stands for, where it is used and where it is defined.

use super::{Entity, Notes, Role, Target, Use};
use crate::check::Checker;
use crate::check::functions::{DeclarationId, Kind};
use crate::check::names::{Binding, Found, Symbol};
use crate::check::types::{Qualified, TypeId};
use crate::source::Span;
use crate::syntax::ast::{Function, Name};

impl<'s> Checker<'_, 's> {
    #[inline]
    fn notes_uses(&self) -> bool {
        matches!(self.program.notes, Notes::Uses(_))
    }

    #[inline]
    pub fn note<E: Into<Option<Entity>>>(
        &mut self,
        name: Name<'_>,
        entity: impl FnOnce(&Self) -> E,
    ) {
        if self.notes_uses()
            && let Some(span) = self.place_of(name)
            && let Some(entity) = entity(self).into()
            && let Notes::Uses(uses) = &mut self.program.notes
        {
            uses.push(Use { span, entity });
        }
    }

    /// Where a script has `name`, unless the checker made that up. A name's span may have brackets in it.
    fn place_of(&self, Name { text, span }: Name<'_>) -> Option<Span> {
        let is_bracket = |c: char| c == '(' || c == ')' || c.is_whitespace();
        let written = self.sources.text(Some(span).filter(|&it| !self.sources.is_in_library(it))?);
        let start = span.end - written.trim_start_matches(is_bracket).len() as u32;
        (written.trim_matches(is_bracket) == text && crate::is_identifier(text))
            .then_some(Span { start, end: start + text.len() as u32 })
    }

    #[inline]
    pub fn note_found(&mut self, name: Name<'_>, found: Found) {
        self.note(name, |this| this.symbol_entity(name.text, found));
    }

    /// The library's own functions behind built-in methods are left out.
    #[inline]
    pub fn note_function(&mut self, name: Name<'_>, id: DeclarationId) {
        self.note(name, |this| {
            let namespace = &this.namespaces[this.functions[id].namespace];
            let is_internal = namespace.is_library && namespace.prefix == "internal::";
            let is_named = this.functions[id].syntax.name.text == name.text;
            (is_named && !is_internal).then(|| this.function_entity(id))
        });
    }

    /// `full_name` has the type, for a member.
    #[inline]
    pub fn note_host_name(&mut self, name: Name<'_>, full_name: &str) {
        self.note(name, |this| this.host_entity(full_name));
    }

    /// A function of the host's, or else a built-in one.
    #[inline]
    pub fn note_outside_function(&mut self, name: Name<'_>) {
        self.note(name, |this| {
            this.host_entity(name.text)
                .unwrap_or_else(|| Entity::built_in(name.text, Role::Function))
        });
    }

    #[inline]
    pub fn note_built_in_method(&mut self, object: TypeId, name: Name<'_>) {
        self.note(name, |this| {
            let mut families = this.families(object).iter();
            families.find(|it| it.methods().contains(&name.text)).map(|it| it.method(name.text))
        });
    }

    /// The name of a body for the host's function, which may be `Type::method`.
    pub fn note_stand_in(&mut self, name: Name<'s>) {
        self.note_host_name(
            Name { text: name.text.rsplit("::").next().unwrap_or_default(), ..name },
            name.text,
        );
    }

    /// A name that the innermost scope has already, as when a namespace is opened again.
    pub fn note_redeclaration(&mut self, name: Name<'s>) {
        if let Some(&binding) = self.level().names.get_innermost(name.text) {
            self.note_found(name, Found { symbol: binding.meaning, definition: binding.name.span });
        }
    }

    /// A prototype counts as a use of each overload that has as many parameters.
    pub fn note_prototype(&mut self, prototype: &Function<'s>) {
        if !self.notes_uses() {
            return;
        }
        for id in self.visible_overloads(prototype.name.text) {
            if self.functions[id].syntax.params.len() == prototype.params.len() {
                self.note_function(prototype.name, id);
            }
        }
        for name in prototype.params.iter().filter_map(|param| param.name) {
            let (target, detail) = (Target::Source(name.span), name.text.to_owned());
            self.note(name, |_| Entity { target, role: Role::Variable, detail });
        }
    }

    fn note_definitions(
        &mut self,
        names: Vec<Binding<'s, Symbol>>,
        tags: Vec<Binding<'s, TypeId>>,
    ) {
        let names = names.into_iter().map(|it| (it.name, it.meaning));
        let tags =
            tags.into_iter().map(|it| (it.name, Symbol::Type(Qualified::mutable(it.meaning))));
        for (name, symbol) in names.chain(tags).filter(|it| !matches!(it.1, Symbol::Function(_))) {
            self.note_found(name, Found { symbol, definition: name.span });
        }
    }

    /// Those of a scope that is about to close, whose types are all known by now.
    #[inline]
    pub fn note_innermost_definitions(&mut self) {
        if self.notes_uses() {
            let blocks = &self.context.blocks;
            self.note_definitions(
                blocks.names.innermost().to_vec(),
                blocks.tags.innermost().to_vec(),
            );
        }
    }

    /// Those of namespaces, functions and fields.
    pub fn note_lasting_definitions(&mut self) {
        if !self.notes_uses() {
            return;
        }
        let levels = || self.namespaces.all().filter(|it| !it.is_library).map(|it| &it.level);
        let names = levels().flat_map(|it| it.names.all()).copied().collect();
        let tags = levels().flat_map(|it| it.tags.all()).copied().collect();
        self.note_definitions(names, tags);
        for id in self.functions.declarations() {
            let declaration = self.functions[id];
            if !matches!(declaration.kind, Kind::Lambda(_)) {
                self.note_function(declaration.syntax.name, id);
            }
        }
        let owners: Vec<_> = self.types.all().filter(|&ty| self.types.has_fields(ty)).collect();
        for owner in owners {
            for position in 0..self.types.fields(owner).len() {
                let field = &self.types.fields(owner)[position];
                let (text, span) = (&field.name.clone(), field.span);
                self.note(Name { text, span }, |this| this.field_entity(owner, position));
            }
        }
    }
}
