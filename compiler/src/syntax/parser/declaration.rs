//! Declarations of variables, and of other names for types.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::sequence::preceded;

use super::expression::assignment;
use super::input::{List, Parsed, Tokens, name, semicolon, token};
use super::path::{Position, skip_path};
use super::types::{declarator, is_qualifier, is_type_keyword, specifiers, whole_type};
use crate::diagnostic::Diagnostic;
use crate::syntax::INSTEAD_OF_CONSTRUCTOR;
use crate::syntax::ast::{BaseKind, BaseType, Declaration, Storage, Variable};
use crate::syntax::token::Kind;

const INSTEAD_OF_DIRECT_VALUES: &str = "write `=`, as in `int n = 1;` or `Point p = {1, 2};`";

/// Whether a declaration comes next, and not an expression.
pub fn starts_declaration(input: Tokens<'_, '_>) -> bool {
    if !matches!(input.kind(), Kind::Identifier | Kind::ColonColon) {
        return is_type_keyword(input.kind());
    }
    let path = skip_path(input, Position::Unknown);
    let rest = path.rest;
    match rest.kind() {
        Kind::Identifier => path.is_type() || !(rest.starts_line() || input.text() == "new"),
        Kind::Star | Kind::Ampersand => {
            path.is_type() || matches!(rest.peek(2).kind, Kind::Equal | Kind::Colon)
        }
        Kind::Const => path.is_type() || is_qualifier(input),
        Kind::Less => starts_template(path.last),
        Kind::OpenParen => input.is_word("decltype"),
        _ => is_qualifier(input),
    }
}

/// Whether `vector<int` or the like comes next. No useful statement starts so, and reading it as
/// a type lets the checker say what to write instead.
fn starts_template(mut input: Tokens<'_, '_>) -> bool {
    if input.peek(1).kind != Kind::Less {
        return false;
    }
    while (input.kind(), input.peek(1).kind) == (Kind::Identifier, Kind::Less) {
        input = input.skip(2);
    }
    // A variable may hide the name of a type, so `a < Point` alone proves nothing.
    let ends_argument = matches!(input.peek(1).kind, Kind::Greater | Kind::Comma);
    is_type_keyword(input.kind()) || (ends_argument && input.is_type_name())
}

/// Whether `using Name =` comes next.
pub fn starts_alias(input: Tokens<'_, '_>) -> bool {
    input.peek(1).kind == Kind::Identifier && input.is_word("using") && !input.is_type_name()
}

/// `alias = 'using' name '=' type ';'`, which is a `typedef`.
pub fn alias<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Declaration<'s>> {
    if start.peek(2).kind != Kind::Equal {
        let instead = "write the whole name, or `using namespace` at the top level of the file";
        return Err(start.unsupported("this form of `using` is", instead));
    }
    let (rest, (name, _, ty, ())) =
        (name, token(Kind::Equal), whole_type, semicolon).parse(start.skip(1))?;
    let variables = rest.keep_all(&[Variable { name, shape: ty.shape, value: None }]);
    Ok((rest, Declaration { storage: Storage::Typedef, base: ty.base, variables }))
}

/// `declaration = specifiers (variable, ...)? ';'`
pub fn declaration<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Declaration<'s>> {
    if starts_alias(input) {
        return alias(input);
    }
    let (input, (storage, base)) = specifiers(input)?;
    variables(input, storage, base)
}

/// The rest of a declaration, after its specifiers.
pub fn variables<'t, 's>(
    mut input: Tokens<'t, 's>,
    storage: Storage,
    base: BaseType<'s>,
) -> Parsed<'t, 's, Declaration<'s>> {
    let mut variables = List::new();
    let may_stand_alone =
        matches!(base.kind, BaseKind::Struct(..) | BaseKind::Enum(..) | BaseKind::Variant(_));
    let mut has_more = !may_stand_alone
        || !(matches!(input.kind(), Kind::Semicolon | Kind::End) || starts_declaration(input));
    while has_more {
        let (rest, (variable, comma)) =
            (|input| variable(input, &base), opt(token(Kind::Comma))).parse(input)?;
        variables.push(variable);
        (input, has_more) = (rest, comma.is_some());
    }
    let (input, ()) = semicolon(input)?;
    Ok((input, Declaration { storage, base, variables: input.keep_all(&variables) }))
}

/// `variable = declarator ('=' assignment | '{' element, ... '}')?`
pub fn variable<'t, 's>(
    start: Tokens<'t, 's>,
    base: &BaseType<'s>,
) -> Parsed<'t, 's, Variable<'s>> {
    let (input, (name, shape)) = declarator(start)?;
    let Some(name) = name else {
        if let Some(dimension) = shape.dimensions.first() {
            let diagnostic = Diagnostic::error(dimension.span, "brackets go after the name");
            return Err(input.failure(diagnostic.help("write `int values[10]`")));
        }
        return input.expected("a name");
    };
    match input.kind() {
        Kind::Colon => {
            return Err(
                input.unsupported("bit fields are", "use a whole integer, with shifts and masks")
            );
        }
        Kind::OpenParen
            if input.peek(1).kind != Kind::CloseParen && !starts_declaration(input.skip(1)) =>
        {
            let instead = match base.kind {
                BaseKind::Path([first]) if ["List", "Map"].contains(&first.name.text) => {
                    INSTEAD_OF_CONSTRUCTOR
                }
                _ => INSTEAD_OF_DIRECT_VALUES,
            };
            return Err(input.unsupported("values in parentheses after a name are", instead));
        }
        Kind::OpenBrace => {
            return assignment
                .map(|value| Variable { name, shape, value: Some(value) })
                .parse(input);
        }
        Kind::OpenParen => {
            let message = "a function can only be declared at the top level of a file";
            let help =
                "write a lambda; if this is meant to be at the top level, a `}` is missing above";
            return Err(input.failure(Diagnostic::error(name.span, message).help(help)));
        }
        _ => {}
    }
    let (input, value) = opt(preceded(token(Kind::Equal), cut(assignment))).parse(input)?;
    Ok((input, Variable { name, shape, value }))
}
