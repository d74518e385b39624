//! Functions, operators and lambdas.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::sequence::preceded;

use super::Mark;
use super::expression::assignment;
use super::input::{Parsed, Tokens, between, infix_token, list, name, semicolon, token};
use super::item::{INSTEAD_OF_INHERITANCE, refuse_specialisation};
use super::path::{Position, path};
use super::statement::block;
use super::types::{indirection, whole_type};
use crate::diagnostic::Diagnostic;
use crate::syntax::INSTEAD_OF_ARGV;
use crate::syntax::ast::{
    BaseKind, BaseType, Capture, CaptureMode, Expr, Function, Lambda, Name, Shape, Type,
};
use crate::syntax::token::Kind;

/// The operators that a script may define, each with the tokens that follow `operator`.
const OPERATORS: [(&[Kind], &str); 33] = {
    use Kind::*;
    [
        (&[OpenParen, CloseParen], "operator()"),
        (&[OpenBracket, CloseBracket], "operator[]"),
        (&[Greater, Greater], "operator>>"),
        (&[Greater, GreaterEqual], "operator>>="),
        (&[Plus], "operator+"),
        (&[Minus], "operator-"),
        (&[Star], "operator*"),
        (&[Slash], "operator/"),
        (&[Percent], "operator%"),
        (&[Ampersand], "operator&"),
        (&[Bar], "operator|"),
        (&[Caret], "operator^"),
        (&[ShiftLeft], "operator<<"),
        (&[Tilde], "operator~"),
        (&[Bang], "operator!"),
        (&[PlusPlus], "operator++"),
        (&[MinusMinus], "operator--"),
        (&[EqualEqual], "operator=="),
        (&[BangEqual], "operator!="),
        (&[Less], "operator<"),
        (&[LessEqual], "operator<="),
        (&[Greater], "operator>"),
        (&[GreaterEqual], "operator>="),
        (&[PlusEqual], "operator+="),
        (&[MinusEqual], "operator-="),
        (&[StarEqual], "operator*="),
        (&[SlashEqual], "operator/="),
        (&[PercentEqual], "operator%="),
        (&[AmpersandEqual], "operator&="),
        (&[BarEqual], "operator|="),
        (&[CaretEqual], "operator^="),
        (&[ShiftLeftEqual], "operator<<="),
        (&[Bool], "operator bool"),
    ]
};

/// The name of the operator function that comes next, and its parameters.
fn operator<'t, 's>(start: Tokens<'t, 's>) -> Option<(Tokens<'t, 's>, Name<'s>)> {
    start.is_word("operator").then_some(())?;
    OPERATORS.iter().find_map(|&(kinds, text)| {
        let rest = start.skip(1 + kinds.len());
        let is_it = (1..).zip(kinds).all(|(ahead, &kind)| start.peek(ahead).kind == kind);
        (is_it && rest.kind() == Kind::OpenParen)
            .then(|| (rest, Name { text, span: rest.since(start) }))
    })
}

/// Why the operator that comes next cannot be defined, if that is so.
fn instead_of_operator(start: Tokens<'_, '_>) -> Option<&'static str> {
    use Kind::*;
    Some(match [1, 2, 3].map(|ahead| start.peek(ahead).kind) {
        _ if !start.is_word("operator") => return None,
        [Equal, OpenParen, Const] => {
            "assignment always copies the fields: write a method with a name"
        }
        [LessEqual, Greater, OpenParen] => "define `<`, from which `>`, `<=` and `>=` follow",
        [AndAnd | OrOr | Arrow | Comma, OpenParen, _] => "write a method with a name",
        _ => return None,
    })
}

/// Whether a function's name and parameters come next, after the specifiers.
pub fn starts_function(mut input: Tokens<'_, '_>) -> bool {
    if matches!(input.kind(), Kind::Star | Kind::Ampersand | Kind::AndAnd) {
        input = input.skip(1);
    }
    let holds_values = matches!(input.peek(2).kind, Kind::Number | Kind::Text | Kind::Character);
    match (input.kind(), input.peek(1).kind) {
        (Kind::Identifier, Kind::OpenParen) => !holds_values,
        (Kind::Identifier, Kind::ColonColon | Kind::Less) => true,
        _ => operator(input).is_some() || instead_of_operator(input).is_some(),
    }
}

/// `('[' '[' path, ... ']' ']')*`. Says whether one is `noreturn`; the others mean nothing here.
pub fn attributes<'t, 's>(mut input: Tokens<'t, 's>) -> Parsed<'t, 's, bool> {
    let mut never_returns = false;
    while (input.kind(), input.peek(1).kind) == (Kind::OpenBracket, Kind::OpenBracket) {
        let names =
            list(Kind::OpenBracket, |input| path(input, Position::Expression), Kind::CloseBracket);
        let (rest, names) = between(Kind::OpenBracket, names, Kind::CloseBracket)(input)?;
        never_returns |= names.iter().any(|name| name[0].name.text == "noreturn");
        input = rest;
        input.mark(Mark::Aligned);
    }
    Ok((input, never_returns))
}

/// `function = indirection (name | operator) parameters qualifiers (block | '=' 'default' ';' | ';')`
pub fn function<'t, 's>(input: Tokens<'t, 's>, base: BaseType<'s>) -> Parsed<'t, 's, Function<'s>> {
    let (start, shape) = indirection(input)?;
    if let Some(instead) = instead_of_operator(start) {
        return Err(start.unsupported("defining this operator is", instead));
    }
    let (input, name) = member_name(start)?;
    function_named(input, name, Type { span: base.span, base, shape, name: None })
}

/// `name | operator`
pub fn member_name<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Name<'s>> {
    let Some((rest, name)) = operator(start) else { return name(start) };
    let symbols = (1..=start.remaining() - rest.remaining()).map(|ahead| start.skip(ahead));
    symbols.filter(|it| it.kind() != Kind::Bool).for_each(|it| it.mark(Mark::Joined));
    Ok((rest, name))
}

/// The rest of a function, after its name.
pub fn function_named<'t, 's>(
    input: Tokens<'t, 's>,
    name: Name<'s>,
    result: Type<'s>,
) -> Parsed<'t, 's, Function<'s>> {
    match input.kind() {
        Kind::ColonColon => {
            let instead = "move it inside its struct or its namespace";
            return Err(input.unsupported("a definition under a qualified name is", instead));
        }
        Kind::Less => return Err(refuse_specialisation(input)),
        _ => {}
    }
    // Said here, as `char **argv` would not get as far as the checker.
    if name.text == "main" && [1, 3].map(|ahead| input.peek(ahead).kind) == [Kind::Int, Kind::Comma]
    {
        let diagnostic = Diagnostic::error(name.span, "`main` takes no parameters");
        return Err(input.failure(diagnostic.help(INSTEAD_OF_ARGV)));
    }
    let (input, head) = head(input, name, result)?;
    let (rest, body) = match (input.kind(), input.peek(1).kind) {
        (Kind::OpenBrace, _) => block.map(Some).parse(input)?,
        (Kind::Semicolon, _) => (input.skip(1), None),
        // That is how structs are compared in any case.
        (Kind::Equal, Kind::Default) if name.text == "operator==" => {
            (semicolon(input.skip(2))?.0, None)
        }
        (Kind::Identifier, _) if input.text() == "override" => {
            return Err(input.unsupported("inheritance is", INSTEAD_OF_INHERITANCE));
        }
        _ => return input.expected("`{` or `;`"),
    };
    Ok((rest, Function { body, ..head }))
}

/// `('(' parameter, ... ')')? ('const' | 'mutable' | 'noexcept')* ('->' type)?`
fn head<'t, 's>(
    input: Tokens<'t, 's>,
    name: Name<'s>,
    result: Type<'s>,
) -> Parsed<'t, 's, Function<'s>> {
    let (mut input, written) =
        opt(list(Kind::OpenParen, parameter, Kind::CloseParen)).parse(input)?;
    let written = match written.unwrap_or_default() {
        [
            (
                Type {
                    base: BaseType { kind: BaseKind::Void, .. },
                    shape: Shape { pointer: None, .. },
                    name: None,
                    ..
                },
                None,
            ),
        ] => &[],
        written => written,
    };
    let required = written.iter().take_while(|(_, default)| default.is_none()).count();
    if let Some((param, _)) = written[required..].iter().find(|(_, default)| default.is_none()) {
        let message = "this parameter needs a default, as the one before it has one";
        return Err(input.failure(Diagnostic::error(param.span, message)));
    }
    let arena = input.context.arena;
    let params = arena.alloc_slice_fill_iter(written.iter().map(|&(param, _)| param));
    let defaults: Vec<_> = written.iter().filter_map(|&(_, default)| default).collect();

    let mut is_const = name.text == LAMBDA;
    while input.kind() == Kind::Const || input.is_word("mutable") || input.is_word("noexcept") {
        is_const = (is_const || input.kind() == Kind::Const) && !input.is_word("mutable");
        input = input.skip(1);
    }
    let (rest, trailing) = opt(preceded(infix_token(Kind::Arrow), cut(whole_type))).parse(input)?;
    let function = Function {
        name,
        head: result.span.min(name.span).to(rest.previous()),
        template: &[],
        result: trailing.unwrap_or(result),
        params,
        defaults: rest.keep_all(&defaults),
        body: None,
        is_static: false,
        is_const,
        never_returns: false,
    };
    Ok((rest, function))
}

/// `parameter = type ('=' assignment)?`
fn parameter<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, (Type<'s>, Option<Expr<'s>>)> {
    if input.kind() == Kind::Ellipsis {
        return Err(input.unsupported("variadic functions are", "take a span: `int values[]`"));
    }
    preceded(attributes, (whole_type, opt(preceded(token(Kind::Equal), cut(assignment)))))
        .parse(input)
}

const LAMBDA: &str = "<lambda>";

/// Whether the `[` that comes next starts a lambda, and not a designator.
pub fn starts_lambda(input: Tokens<'_, '_>) -> bool {
    let mut depth = 0;
    let close = (0..).find(|&ahead| {
        let kind = input.peek(ahead).kind;
        depth += i32::from(kind == Kind::OpenBracket) - i32::from(kind == Kind::CloseBracket);
        depth == 0 || kind == Kind::End
    });
    close.is_some_and(|ahead| {
        matches!(input.peek(ahead + 1).kind, Kind::OpenParen | Kind::OpenBrace)
    })
}

/// `lambda = '[' ('=' | '&' | capture), ... ']' head block`
pub fn lambda<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Lambda<'s>> {
    let default = match [1, 2].map(|ahead| start.peek(ahead).kind) {
        [Kind::Equal, _] => Some(CaptureMode::Value),
        [Kind::Ampersand, Kind::Comma | Kind::CloseBracket] => Some(CaptureMode::Reference),
        _ => None,
    };
    let entry = |input: Tokens<'t, 's>| match default {
        Some(_) if input.remaining() + 1 == start.remaining() => Ok((input.skip(1), None)),
        _ => capture.map(Some).parse(input),
    };
    let (input, entries) = list(Kind::OpenBracket, entry, Kind::CloseBracket)(start)?;
    let captures: Vec<_> = entries.iter().copied().flatten().collect();

    let span = input.since(start);
    let base = BaseType { kind: BaseKind::Auto, is_const: false, span };
    let result = Type { base, shape: Shape::default(), name: None, span };
    let head = |input| head(input, Name { text: LAMBDA, span }, result);
    let (rest, (head, body)) = cut((head, block)).parse(input)?;
    let function = Function { body: Some(body), ..head };
    Ok((rest, Lambda { default, captures: rest.keep_all(&captures), function }))
}

/// `capture = '&'? name ('=' assignment)? | '*' 'this'`
fn capture<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Capture<'s>> {
    let is_copy_of_this = start.kind() == Kind::Star && start.skip(1).is_word("this");
    let input = start.skip(usize::from(start.kind() == Kind::Ampersand || is_copy_of_this));
    let (rest, (name, value)) =
        (name, opt(preceded(token(Kind::Equal), cut(assignment)))).parse(input)?;
    let by_reference = start.kind() == Kind::Ampersand || start.is_word("this");
    let mode = if by_reference { CaptureMode::Reference } else { CaptureMode::Value };
    Ok((rest, Capture { name, mode, value }))
}
