//! What a file defines, as a tree.

use super::Role;
use crate::source::Span;
use crate::syntax::ast::{BaseKind, Declaration, Function, Item, Name, Storage};

/// One definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its name.
    pub name: String,
    /// What it is.
    pub role: Role,
    /// Where that name stands.
    pub span: Span,
    /// All of it.
    pub whole: Span,
    /// Its members.
    pub children: Vec<Entry>,
}

fn entry(name: Name<'_>, role: Role, whole: Span, children: Vec<Entry>) -> Entry {
    let last = children.last().map_or(whole, |it| it.whole);
    let whole = Span { start: whole.start.min(name.span.start), end: whole.end.max(last.end) };
    Entry { name: name.text.to_owned(), role, span: name.span, whole, children }
}

pub fn of_items(items: &[Item<'_>], are_members: bool) -> Vec<Entry> {
    items.iter().flat_map(|item| of_item(item, are_members)).collect()
}

fn of_item(item: &Item<'_>, is_member: bool) -> Vec<Entry> {
    let of_function = |function: &Function<'_>, role| {
        let whole = function.body.map(|body| function.head.to(body.end));
        Vec::from_iter(whole.map(|whole| entry(function.name, role, whole, Vec::new())))
    };
    match *item {
        Item::Declaration(declaration) => of_declaration(declaration, is_member),
        Item::Function(function) if is_member => of_function(&function, Role::Method),
        Item::Function(function) => of_function(&function, Role::Function),
        Item::Test(test) => of_function(&test.function, Role::Function),
        Item::ForTests(inner) => of_item(inner, is_member),
        Item::TypeTemplate(template) => {
            let (storage, base) = (Storage::Plain, template.definition);
            of_declaration(Declaration { storage, base, variables: &[] }, is_member)
        }
        Item::Namespace(name, inner) => {
            vec![entry(name, Role::Namespace, name.span, of_items(inner, false))]
        }
        Item::Using(_) => Vec::new(),
    }
}

fn of_declaration(declaration: Declaration<'_>, is_member: bool) -> Vec<Entry> {
    let Declaration { storage, base, variables } = declaration;
    let variant = |name: Name<'_>, members| entry(name, Role::Variant, name.span, members);
    let ty = match base.kind {
        BaseKind::Struct(Some(tag), Some(members)) => Some((tag, of_items(members, true))),
        BaseKind::Enum(Some(tag), Some(body)) => {
            Some((tag, body.constants.iter().map(|it| variant(it.name, Vec::new())).collect()))
        }
        BaseKind::Variant(it) => {
            let alternatives = it.alternatives.iter();
            let alternatives = alternatives.map(|it| variant(it.name, of_items(it.members, true)));
            Some((it.name, alternatives.chain(of_items(it.members, true)).collect()))
        }
        _ => None,
    };
    let role = match storage {
        Storage::Typedef => Role::Type,
        Storage::Plain if is_member => Role::Field,
        _ if base.is_const => Role::Constant,
        _ => Role::Variable,
    };
    let variables = variables.iter().map(|it| {
        entry(it.name, role, it.value.map_or(it.name.span, |value| value.span), Vec::new())
    });
    let ty = ty.map(|(tag, members)| entry(tag, Role::Type, base.span, members));
    ty.into_iter().chain(variables).collect()
}
