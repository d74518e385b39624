//! The definitions of structs, enums and variants.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::sequence::preceded;

use super::Mark;
use super::expression::conditional;
use super::input::{List, Parsed, Tokens, between, braced, list, name, token};
use super::item::{INSTEAD_OF_INHERITANCE, members, refuse_specialisation};
use super::types::base_type;
use crate::syntax::ast::{Alternative, BaseKind, EnumBody, Enumerator, Item, Name, Variant};
use crate::syntax::token::Kind;

fn body<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, &'s [Item<'s>]> {
    braced(Mark::Members, members)(input)
}

/// Runs `rule` for the members of the type `tag`. If one is lost, so is all that is known of the type.
fn losing_with_members<'t, 's, T>(
    input: Tokens<'t, 's>,
    tag: Option<Name<'s>>,
    rule: impl FnOnce(Tokens<'t, 's>) -> Parsed<'t, 's, T>,
) -> Parsed<'t, 's, T> {
    let diagnostics = &input.context.diagnostics;
    let lost_before = diagnostics.borrow().damage.name_count();
    let parsed = rule(input);
    let damage = &mut diagnostics.borrow_mut().damage;
    if let Some(tag) = tag.filter(|_| damage.name_count() > lost_before) {
        damage.add_names_in(tag.text);
    }
    parsed
}

/// `'struct' name? ('{' members '}')?`
pub fn struct_type<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, BaseKind<'s>> {
    let (input, tag) = opt(name).parse(start.skip(1))?;
    match (input.kind(), tag) {
        (Kind::Colon, Some(_)) => Err(input.unsupported("inheritance is", INSTEAD_OF_INHERITANCE)),
        (Kind::Less, Some(_)) => Err(refuse_specialisation(input)),
        (Kind::OpenBrace, _) => {
            let (rest, members) = losing_with_members(input, tag, body)?;
            Ok((rest, BaseKind::Struct(tag, Some(members))))
        }
        (_, Some(_)) => Ok((input, BaseKind::Struct(tag, None))),
        (_, None) => input.expected("a name or `{`"),
    }
}

/// `'enum' ('class' | 'struct')? name? (':' type)? ('{' enumerator, ... '}')?`
pub fn enum_type<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, BaseKind<'s>> {
    let after = start.skip(1);
    let is_scoped = (after.is_word("class") || after.kind() == Kind::Struct)
        && after.peek(1).kind == Kind::Identifier
        && matches!(after.peek(2).kind, Kind::OpenBrace | Kind::Colon);
    let (input, tag) = opt(name).parse(after.skip(is_scoped.into()))?;
    let (input, storage) = match input.kind() {
        Kind::Colon if is_scoped => cut(base_type).map(Some).parse(input.skip_infix(1))?,
        Kind::Colon => {
            return Err(input.unsupported("a type for a plain `enum` is", "write `enum class`"));
        }
        _ => (input, None),
    };
    if input.kind() == Kind::OpenBrace {
        input.mark(Mark::Members);
    }
    match opt(list(Kind::OpenBrace, enumerator, Kind::CloseBrace)).parse(input)? {
        (rest, None) if tag.is_none() => rest.expected("a name or `{`"),
        (rest, constants) => {
            let body =
                constants.map(|constants| rest.keep(EnumBody { is_scoped, storage, constants }));
            Ok((rest, BaseKind::Enum(tag, body)))
        }
    }
}

/// `enumerator = name ('=' conditional)?`
fn enumerator<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Enumerator<'s>> {
    (name, opt(preceded(token(Kind::Equal), cut(conditional))))
        .map(|(name, value)| Enumerator { name, value })
        .parse(input)
}

/// Whether `word Name {` comes next.
pub fn starts_definition(input: Tokens<'_, '_>, word: &str) -> bool {
    input.peek(1).kind == Kind::Identifier
        && matches!(input.peek(2).kind, Kind::OpenBrace | Kind::Colon)
        && input.is_word(word)
        && !input.is_type_name()
}

/// `'variant' name '{' (name ('{' members '}')?), ... (';' members)? '}'`
pub fn variant_type<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, BaseKind<'s>> {
    let inside = |mut input: Tokens<'t, 's>| {
        let mut alternatives = List::new();
        loop {
            let (rest, (name, fields, comma)) =
                (name, opt(body), opt(token(Kind::Comma))).parse(input)?;
            alternatives.push(Alternative { name, members: fields.unwrap_or_default() });
            input = rest;
            if comma.is_none() || input.kind() != Kind::Identifier {
                break;
            }
        }
        let (rest, members) = opt(preceded(token(Kind::Semicolon), members)).parse(input)?;
        Ok((rest, (rest.keep_all(&alternatives), members.unwrap_or_default())))
    };
    start.skip(2).mark(Mark::Members);
    (name, between(Kind::OpenBrace, inside, Kind::CloseBrace))
        .map(|(name, (alternatives, members))| {
            BaseKind::Variant(start.keep(Variant { name, alternatives, members }))
        })
        .parse(start.skip(1))
}
