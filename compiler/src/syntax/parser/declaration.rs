//! Functions, variables and type definitions.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::sequence::preceded;

use super::expression::assignment;
use super::input::{List, Parsed, Tokens, list, semicolon, token};
use super::statement::block;
use super::types::{declarator, is_type_keyword, specifiers, starts_generic, whole_type};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{
    BaseKind, BaseType, Declaration, Function, Item, Name, Storage, Type, Variable,
};
use crate::syntax::token::Kind;
use crate::syntax::{INSTEAD_OF_ARGV, INSTEAD_OF_CONSTRUCTOR};

const INSTEAD_OF_DIRECT_VALUES: &str = "write `=`, as in `int n = 1;` or `Point p = {1, 2};`";

/// Whether a declaration comes next, and not an expression.
pub fn starts_declaration(input: Tokens<'_, '_>) -> bool {
    if input.kind() != Kind::Identifier {
        return is_type_keyword(input.kind());
    }
    let is_type = || input.context.type_names.contains(input.text());
    match input.peek(1).kind {
        Kind::Identifier => is_type() || !(input.skip(1).starts_line() || input.text() == "new"),
        Kind::Const | Kind::Ampersand => is_type(),
        Kind::Star => is_type() || input.peek(3).kind == Kind::Equal,
        _ => starts_generic(input) || starts_template(input),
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
    is_type_keyword(input.kind())
        || (ends_argument && input.context.type_names.contains(input.text()))
}

/// Whether a function's name and parameters come next, after the specifiers.
fn starts_function(input: Tokens<'_, '_>) -> bool {
    let open = input.skip(1 + usize::from(input.kind() == Kind::Star));
    let holds_values = matches!(open.peek(1).kind, Kind::Number | Kind::Text | Kind::Character);
    open.kind() == Kind::OpenParen && !holds_values
}

/// `item = specifiers declarator '(' parameter, ... ')' (block | ';') | declaration`
pub fn item<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Item<'s>> {
    if !starts_declaration(start) && start.peek(1).kind != Kind::Star {
        let help = "statements belong inside a function, such as `int main() { ... }`, \
                    and a function starts with the type of its result";
        let message = "expected a function, a variable or a type";
        return Err(start.failure(Diagnostic::error(start.span(), message).help(help)));
    }
    let (input, (storage, base)) = specifiers(start)?;
    let is_function = starts_function(input) && storage != Storage::Typedef;
    let (true, Ok((input, (Some(name), shape)))) = (is_function, declarator(input)) else {
        let (input, declaration) = variables(input, storage, base)?;
        return Ok((input, Item::Declaration(declaration)));
    };
    let result = Type { span: base.span, base, shape, name: None };

    // Said here, as `char **argv` would not get as far as the checker.
    if name.text == "main" && [1, 3].map(|ahead| input.peek(ahead).kind) == [Kind::Int, Kind::Comma]
    {
        let diagnostic = Diagnostic::error(name.span, "`main` takes no parameters");
        return Err(input.failure(diagnostic.help(INSTEAD_OF_ARGV)));
    }
    let (input, mut params) = list(Kind::OpenParen, parameter, Kind::CloseParen)(input)?;
    if let [Type { base: BaseType { kind: BaseKind::Void, .. }, shape, name: None, .. }] = params
        && shape.pointer.is_none()
    {
        params = &[];
    }
    let (input, body) = match input.kind() {
        Kind::OpenBrace => block.map(Some).parse(input)?,
        Kind::Semicolon => (input.skip(1), None),
        _ => return input.expected("`{` or `;`"),
    };
    Ok((input, Item::Function(Function { name, result, params, body })))
}

fn parameter<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Type<'s>> {
    if input.kind() == Kind::Ellipsis {
        return Err(input.unsupported("variadic functions are", "take a span: `int values[]`"));
    }
    whole_type(input)
}

/// `declaration = specifiers (variable, ...)? ';'`
pub fn declaration<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Declaration<'s>> {
    let (input, (storage, base)) = specifiers(input)?;
    variables(input, storage, base)
}

/// A declaration in a struct.
pub fn field<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Declaration<'s>> {
    let (input, (storage, base)) = specifiers(start)?;
    let is_constructor = input.kind() == Kind::OpenParen && input.peek(1).kind != Kind::Star;
    if is_constructor || starts_function(input) {
        let instead = "write a function outside the struct, as in `int area(const Shape *self)`";
        return Err(input.unsupported("methods and constructors are", instead));
    }
    variables(input, storage, base)
}

/// The rest of a declaration, after its specifiers.
pub fn variables<'t, 's>(
    mut input: Tokens<'t, 's>,
    storage: Storage,
    base: BaseType<'s>,
) -> Parsed<'t, 's, Declaration<'s>> {
    let mut variables = List::new();
    let may_stand_alone = matches!(base.kind, BaseKind::Struct(..) | BaseKind::Enum(..));
    let mut has_more =
        !may_stand_alone || !(input.kind() == Kind::Semicolon || starts_declaration(input));
    while has_more {
        let (rest, (variable, comma)) =
            (|input| variable(input, &base), opt(token(Kind::Comma))).parse(input)?;
        variables.push(variable);
        (input, has_more) = (rest, comma.is_some());
    }
    let (input, ()) = semicolon(input)?;
    Ok((input, Declaration { storage, base, variables: input.keep_all(&variables) }))
}

/// `variable = declarator ('=' assignment)?`
fn variable<'t, 's>(start: Tokens<'t, 's>, base: &BaseType<'s>) -> Parsed<'t, 's, Variable<'s>> {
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
                BaseKind::Generic(Name { text: "List" | "Map", .. }, _) => INSTEAD_OF_CONSTRUCTOR,
                _ => INSTEAD_OF_DIRECT_VALUES,
            };
            return Err(input.unsupported("values in parentheses after a name are", instead));
        }
        Kind::OpenBrace => {
            return Err(input.failure(input.mismatch("`=`").help(INSTEAD_OF_DIRECT_VALUES)));
        }
        Kind::OpenParen => {
            let message = "a function can only be declared at the top level of a file";
            let help = "if this is meant to be there, a `}` is missing above";
            return Err(input.failure(Diagnostic::error(name.span, message).help(help)));
        }
        _ => {}
    }
    let (input, value) = opt(preceded(token(Kind::Equal), cut(assignment))).parse(input)?;
    Ok((input, Variable { name, shape, value }))
}
