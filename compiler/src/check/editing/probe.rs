//! Completion. The checker runs until it looks up the name at one place, lists what it could have found
//! there, and stops. So the list follows the language's own rules for scopes and types.

use strum::VariantArray;

use super::entities::Family;
use super::{Candidate, Entity, Notes, Role};
use crate::check::builtins::{self, constants};
use crate::check::names::{Found, Level, NamespaceId, Symbol};
use crate::check::types::{Qualified, Type, TypeId};
use crate::check::{Checker, built_in_type_names, library};
use crate::host::HostType;
use crate::source::Span;
use crate::syntax::ast::{self, Name};
use crate::syntax::{KEYWORDS_IN_CONTEXT, NameKind, keywords};

/// Of the host's names, no more than this many are offered at once.
pub const MOST_CANDIDATES: usize = 200;

const UNSUPPORTED_KEYWORDS: [&str; 5] = ["extern", "goto", "register", "union", "volatile"];

#[derive(Clone, Debug)]
pub struct Probe {
    /// Where the name starts. Without that, it stands at the top level.
    start: Option<u32>,
    typed: String,
    /// The locals around the lambdas that it stands in, which those would capture once they were named.
    capturable: Vec<Candidate>,
    /// Each call around the name may check its arguments again, which would double the work at each level.
    retries_left: u8,
    pub answer: Option<Vec<Candidate>>,
}

impl Probe {
    pub fn new(start: Option<u32>, typed: &str) -> Probe {
        Probe {
            start,
            typed: typed.to_owned(),
            capturable: Vec::new(),
            retries_left: 8,
            answer: None,
        }
    }

    fn is_within(&self, span: Span) -> bool {
        self.answer.is_none() && self.start.is_some_and(|it| (span.start..span.end).contains(&it))
    }
}

/// Whether `name` has the letters that are `typed`, in order and in any case, from the start of one of its words.
pub fn matches_typed(name: &str, typed: &str) -> bool {
    let Some(first) = typed.chars().next() else { return true };
    let mut before = '_';
    let start = name.find(|c: char| {
        let starts_word =
            matches!(before, '_' | '.' | ' ') || (c.is_uppercase() && before.is_lowercase());
        before = c;
        starts_word && c.eq_ignore_ascii_case(&first)
    });
    start.is_some_and(|start| {
        let mut rest = name[start..].chars();
        typed.chars().all(|wanted| rest.any(|c| c.eq_ignore_ascii_case(&wanted)))
    })
}

/// The built-in functions, methods and generic types and the library's names, as [`Target::BuiltIn`](super::Target) has them.
pub fn built_in_names() -> Vec<String> {
    let free =
        builtins::names().into_iter().chain(library::names()).chain(library::BUILT_IN_GENERICS);
    let of_family =
        |it: &Family| it.methods().iter().map(|name| format!("{it}.{name}")).collect::<Vec<_>>();
    free.map(str::to_owned).chain(Family::VARIANTS.iter().flat_map(of_family)).collect()
}

/// The candidates so far. A name hides those that are added for it from further out.
struct Offer {
    typed: String,
    all: Vec<Candidate>,
    taken: foldhash::HashSet<String>,
}

impl Offer {
    fn add<E: IntoIterator<Item = Entity>>(&mut self, name: &str, entities: impl FnOnce() -> E) {
        if matches_typed(name, &self.typed)
            && crate::is_identifier(name)
            && !self.taken.contains(name)
        {
            let (before, candidate) =
                (self.all.len(), |entity| Candidate { name: name.to_owned(), entity });
            self.all.extend(entities().into_iter().map(candidate));
            self.taken.extend((self.all.len() > before).then(|| name.to_owned()));
        }
    }
}

impl<'s> Checker<'_, 's> {
    pub fn is_probing(&self) -> bool {
        matches!(self.program.notes, Notes::Probe(_))
    }

    #[inline]
    fn is_probed(&self, span: Span) -> bool {
        matches!(&self.program.notes, Notes::Probe(probe) if probe.is_within(span))
    }

    fn gathered(&mut self, gather: impl FnOnce(&mut Self, &mut Offer)) -> Vec<Candidate> {
        let Notes::Probe(Probe { typed, .. }) = &self.program.notes else { return Vec::new() };
        let mut offer = Offer { typed: typed.clone(), all: Vec::new(), taken: Default::default() };
        gather(self, &mut offer);
        offer.all
    }

    #[cold]
    fn answer(&mut self, gather: impl FnOnce(&mut Self, &mut Offer)) {
        let candidates = self.gathered(gather);
        if let Notes::Probe(probe) = &mut self.program.notes {
            probe.answer = Some(candidates);
        }
        self.diagnostics.close();
    }

    /// For `name` where a value or a function could stand. So could a type, at the start of a statement.
    #[inline]
    pub fn probe_visible(&mut self, name: Name<'_>) {
        if self.is_probed(name.span) {
            self.answer(Self::offer_visible);
        }
    }

    #[inline]
    pub fn probe_visible_types(&mut self, name: Name<'_>) {
        if self.is_probed(name.span) {
            self.answer(|this, offer| {
                this.offer_visible(offer);
                offer.all.retain(|it| {
                    matches!(it.entity.role, Role::Type | Role::Namespace | Role::Keyword)
                });
            });
        }
    }

    pub fn probe_outermost(&mut self) {
        if matches!(self.program.notes, Notes::Probe(Probe { start: None, .. })) {
            self.answer(Self::offer_visible);
        }
    }

    /// For `owner::name`.
    #[inline]
    pub fn probe_scope(&mut self, owner: Symbol, name: Name<'_>) {
        if self.is_probed(name.span) {
            self.answer(|this, offer| this.offer_scope(owner, offer));
        }
    }

    /// For a `case` of a variant, which may name an alternative alone or with its variant.
    pub fn probe_alternatives(&mut self, members: NamespaceId, name: Name<'_>) {
        if self.is_probed(name.span) {
            self.answer(|this, offer| {
                this.offer_namespace(members, offer);
                this.offer_visible(offer);
                offer.all.retain(|it| {
                    matches!(it.entity.role, Role::Variant | Role::Type | Role::Namespace)
                });
            });
        }
    }

    /// For `object.name` or `object->name`.
    #[inline]
    pub fn probe_members(&mut self, object: TypeId, is_arrow: bool, name: Name<'_>) {
        if self.is_probed(name.span) {
            self.answer(|this, offer| this.offer_members(object, is_arrow, offer));
        }
    }

    /// For `{.name = ...}`.
    pub fn probe_fields(&mut self, owner: TypeId, name: Name<'_>) {
        if self.is_probed(name.span) {
            self.answer(|this, offer| this.offer_fields(owner, offer));
        }
    }

    /// A call that fails may not have looked at its arguments.
    pub fn probe_within(&mut self, arguments: &[ast::Expr<'s>]) {
        if let Notes::Probe(probe) = &mut self.program.notes
            && let Some(argument) = arguments.iter().find(|it| probe.is_within(it.span))
            && let Some(left) = probe.retries_left.checked_sub(1)
        {
            probe.retries_left = left;
            self.lent_value(argument);
        }
    }

    pub fn probe_around_lambda(&mut self, lambda: Span) {
        if self.is_probed(lambda) {
            let locals = self.gathered(|this, offer| this.offer_level(&this.context.blocks, offer));
            if let Notes::Probe(probe) = &mut self.program.notes {
                probe.capturable.splice(..0, locals);
            }
        }
    }

    fn offer_level(&self, level: &Level<'s>, offer: &mut Offer) {
        let tags =
            level.tags.all().map(|it| (it.name, Symbol::Type(Qualified::mutable(it.meaning))));
        for (name, symbol) in level.names.all().map(|it| (it.name, it.meaning)).chain(tags) {
            let is_private = name.text.starts_with('_') && self.sources.is_in_library(name.span);
            offer.add(name.text, || match symbol {
                _ if is_private => Vec::new(),
                Symbol::Uninitialized(_) => Vec::new(),
                Symbol::Function(last) => {
                    let all: Vec<_> = self.functions.overloads(last).collect();
                    all.into_iter().rev().map(|it| self.function_entity(it)).collect()
                }
                _ => Vec::from_iter(
                    self.symbol_entity(name.text, Found { symbol, definition: name.span }),
                ),
            });
        }
    }

    fn offer_namespace(&self, namespace: NamespaceId, offer: &mut Offer) {
        for each in std::iter::once(namespace).chain(self.namespaces.used_by(namespace)) {
            self.offer_level(&self.namespaces[each].level, offer);
        }
    }

    fn offer_visible(&mut self, offer: &mut Offer) {
        self.offer_level(&self.context.blocks, offer);
        if let Notes::Probe(probe) = &self.program.notes {
            probe.capturable.iter().for_each(|it| offer.add(&it.name, || [it.entity.clone()]));
        }
        self.namespaces
            .outwards(self.context.namespace)
            .for_each(|it| self.offer_namespace(it, offer));
        self.offer_hosts(offer);
        for name in builtins::names() {
            offer.add(name, || [Entity::built_in(name, Role::Function)]);
        }
        for name in library::names().chain(library::BUILT_IN_GENERICS).chain(built_in_type_names())
        {
            let is_function = library::kind_of(name) == Some(NameKind::FunctionTemplate);
            offer.add(name, || {
                [Entity::built_in(name, if is_function { Role::Function } else { Role::Type })]
            });
        }
        for name in constants::names() {
            let entity = |(_, ty)| Entity::built_in_constant(name, &self.types.name(ty));
            offer.add(name, || constants::lookup(name).map(entity));
        }
        for name in keywords().iter().chain(&KEYWORDS_IN_CONTEXT) {
            if matches_typed(name, &offer.typed) && !UNSUPPORTED_KEYWORDS.contains(name) {
                let entity = Entity::built_in(name, Role::Keyword);
                offer.all.push(Candidate { name: (*name).to_owned(), entity });
            }
        }
    }

    /// A host may have tens of thousands, so it takes those that start with what is typed, and then the shortest.
    fn offer_hosts(&self, offer: &mut Offer) {
        let names = self.host.items().map(|it| it.0);
        let names = names.filter(|name| matches_typed(name, &offer.typed) && !name.contains("::"));
        let mut ranked: Vec<_> =
            names.map(|it| (!it.starts_with(&offer.typed), it.len(), it)).collect();
        if ranked.len() > MOST_CANDIDATES {
            ranked.select_nth_unstable(MOST_CANDIDATES);
            ranked.truncate(MOST_CANDIDATES);
        }
        ranked.sort_unstable();
        ranked.into_iter().for_each(|(.., name)| offer.add(name, || self.host_entity(name)));
    }

    fn offer_scope(&mut self, owner: Symbol, offer: &mut Offer) {
        let ty = match owner {
            Symbol::Namespace(namespace) => return self.offer_namespace(namespace, offer),
            Symbol::Type(Qualified { ty, .. }) => ty,
            _ => return,
        };
        if let Some(id) = ty.as_enum() {
            for (name, _) in &self.types[id].variants {
                offer.add(name, || [self.variant_entity(id, name)]);
            }
        }
        if let Some(members) = self.members(self.types.erased(ty)) {
            self.offer_namespace(members, offer);
        }
        offer.all.retain(|it| !matches!(it.entity.role, Role::Field | Role::Method));
        self.offer_host_methods(ty, offer);
    }

    fn offer_members(&mut self, ty: TypeId, is_arrow: bool, offer: &mut Offer) {
        let held = match (self.as_view(ty).as_deref().map(|view| &view.ty), self.types.get(ty)) {
            (Some(HostType::Optional(held)), _) if is_arrow => Some(self.script_type(held)),
            (Some(HostType::Optional(_)), _) => None,
            (Some(viewed), _) => Some(self.script_type(viewed)),
            (_, Type::Ref(_)) if let Some(target) = self.types.as_handle(ty) => Some(target),
            (_, Type::Pointer(target) | Type::Ref(target)) => Some(target.ty),
            _ => self.types.as_optional(ty).filter(|_| is_arrow),
        };
        if let Some(held) = held {
            return self.offer_members(held, false, offer);
        }
        for family in self.families(ty) {
            family.methods().into_iter().for_each(|name| offer.add(name, || [family.method(name)]));
        }
        let members = self.members(ty);
        self.offer_fields(ty, offer);
        let variant = self.types.as_struct(ty).and_then(|it| it.variant());
        for members in members.into_iter().chain(variant.and_then(|it| self.members(it))) {
            self.offer_level(&self.namespaces[members].level, offer);
        }
        offer.all.retain(|it| matches!(it.entity.role, Role::Field | Role::Method));
        self.offer_host_methods(ty, offer);
    }

    fn offer_fields(&self, owner: TypeId, offer: &mut Offer) {
        let fields = self.types.fields(owner).iter().filter(|_| self.types.has_fields(owner));
        for (position, field) in fields.enumerate() {
            if !(field.name.starts_with('_') && self.sources.is_in_library(field.span)) {
                offer.add(&field.name, || [self.field_entity(owner, position)]);
            }
        }
    }

    fn offer_host_methods(&self, ty: TypeId, offer: &mut Offer) {
        for name in self.host_method_names(ty) {
            offer.add(name, || self.host_method(ty, name).and_then(|it| self.host_entity(&it)));
        }
    }
}
