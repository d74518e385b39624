//! Statements.

use nom::Parser;
use nom::combinator::{cut, opt, peek};
use nom::sequence::{preceded, terminated};

use super::declaration::{declaration, starts_declaration, variables};
use super::expression::{conditional, expression};
use super::input::{List, Parsed, Tokens, between, name, nested, semicolon, token};
use super::recovery::attempt;
use super::types::{specifiers, whole_type};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Block, Expr, ForEach, Loop, Stmt, StmtKind, Try};
use crate::syntax::token::Kind;

const INSTEAD_OF_GOTO: &str =
    "use `break` or `continue`, or move the loops into a function and `return` from it";

/// `block = '{' statement* '}'`
pub fn block<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Block<'s>> {
    let statements = |mut input: Tokens<'t, 's>| {
        let mut statements = List::new();
        while !matches!(input.kind(), Kind::CloseBrace | Kind::End) {
            input = attempt(input, statement, &mut statements);
        }
        Ok((input, Block { statements: input.keep_all(&statements), end: input.span() }))
    };
    between(Kind::OpenBrace, statements, Kind::CloseBrace)(input)
}

fn statement<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Stmt<'s>> {
    let after = input.skip(1);
    let (rest, kind) = match input.kind() {
        Kind::Semicolon => (after, StmtKind::Empty),
        Kind::OpenBrace => block.map(StmtKind::Block).parse(input)?,
        Kind::If => if_statement(after)?,
        Kind::While => while_statement(after)?,
        Kind::Do => do_statement(after)?,
        Kind::For => for_statement(after)?,
        Kind::Switch => {
            (condition, block).map(|(value, body)| StmtKind::Switch(value, body)).parse(after)?
        }
        Kind::Case => terminated(conditional, token(Kind::Colon))
            .map(|value| StmtKind::Case(Some(value)))
            .parse(after)?,
        Kind::Default => token(Kind::Colon).map(|_| StmtKind::Case(None)).parse(after)?,
        Kind::Break => semicolon.map(|()| StmtKind::Break).parse(after)?,
        Kind::Continue => semicolon.map(|()| StmtKind::Continue).parse(after)?,
        Kind::Return => {
            terminated(unless(Kind::Semicolon), semicolon).map(StmtKind::Return).parse(after)?
        }
        Kind::Throw => terminated(expression, semicolon).map(StmtKind::Throw).parse(after)?,
        Kind::Try => try_statement(after)?,
        Kind::Identifier if input.text() == "import" && after.kind() == Kind::Text => {
            return Err(input.failure(Diagnostic::error(
                input.span(),
                "`import` belongs at the top level of a file",
            )));
        }
        Kind::Goto => return Err(input.unsupported("`goto` is", INSTEAD_OF_GOTO)),
        Kind::Identifier if after.kind() == Kind::Colon && after.peek(1).kind != Kind::Colon => {
            return Err(input.unsupported("labels are", INSTEAD_OF_GOTO));
        }
        Kind::Else => {
            let help = "check for a `;` after the `if`, or for several statements without braces";
            let diagnostic = Diagnostic::error(input.span(), "this `else` follows no `if`");
            return Err(input.failure(diagnostic.help(help)));
        }
        _ if starts_declaration(input) => declaration
            .map(|declaration| StmtKind::Declaration(input.keep(declaration)))
            .parse(input)?,
        _ => terminated(expression, semicolon).map(StmtKind::Expr).parse(input)?,
    };
    let span = match kind {
        StmtKind::Block(_) | StmtKind::If { .. } | StmtKind::Switch(..) => input.span(),
        StmtKind::Loop(_) | StmtKind::ForEach(_) | StmtKind::Try(_) => input.span(),
        _ => rest.since(input),
    };
    Ok((rest, Stmt { kind, span }))
}

/// The statement that an `if` or a loop governs.
fn body<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Stmt<'s>> {
    match input.kind() {
        // A block counts its own level.
        Kind::OpenBrace => statement(input),
        _ => nested(statement)(input),
    }
}

fn condition<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Expr<'s>> {
    between(Kind::OpenParen, expression, Kind::CloseParen)(input)
}

/// An expression, unless `end` comes next.
fn unless<'t, 's: 't>(end: Kind) -> impl Fn(Tokens<'t, 's>) -> Parsed<'t, 's, Option<Expr<'s>>> {
    move |input| match input.kind() == end {
        true => Ok((input, None)),
        false => expression.map(Some).parse(input),
    }
}

/// `'if' condition body ('else' 'if' condition body)* ('else' body)?`
fn if_statement<'t, 's>(mut input: Tokens<'t, 's>) -> Parsed<'t, 's, StmtKind<'s>> {
    let mut arms = List::new();
    loop {
        let (rest, arm) = (condition, body).parse(input)?;
        arms.push(arm);
        if (rest.kind(), rest.peek(1).kind) != (Kind::Else, Kind::If) {
            let (rest, otherwise) = opt(preceded(token(Kind::Else), cut(body))).parse(rest)?;
            let (arms, otherwise) = (rest.keep_all(&arms), otherwise.map(|it| rest.keep(it)));
            return Ok((rest, StmtKind::If { arms, otherwise }));
        }
        input = rest.skip(2);
    }
}

/// `'try' block 'catch' '(' (type | '...') ')' block`
fn try_statement<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, StmtKind<'s>> {
    let braced = || preceded(peek(token(Kind::OpenBrace)), statement);
    let caught = |input: Tokens<'t, 's>| match input.kind() {
        Kind::Ellipsis => Ok((input.skip(1), None)),
        _ if starts_reference(input) => {
            Err(input.unsupported("references are", "write `catch (string e)`"))
        }
        _ => whole_type.map(Some).parse(input),
    };
    (braced(), token(Kind::Catch), between(Kind::OpenParen, caught, Kind::CloseParen), braced())
        .map(|(body, _, caught, handler)| StmtKind::Try(input.keep(Try { body, caught, handler })))
        .parse(input)
}

/// Whether `T &` or `const T &` comes next.
fn starts_reference(input: Tokens<'_, '_>) -> bool {
    input.peek(1 + usize::from(input.kind() == Kind::Const)).kind == Kind::Ampersand
}

fn plain_loop<'s>(
    input: Tokens<'_, 's>,
    condition: Expr<'s>,
    body: Stmt<'s>,
    tests_first: bool,
) -> StmtKind<'s> {
    let condition = Some(condition);
    StmtKind::Loop(input.keep(Loop { start: None, condition, step: None, body, tests_first }))
}

/// `'while' condition body`
fn while_statement<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, StmtKind<'s>> {
    (condition, body).map(|(condition, body)| plain_loop(input, condition, body, true)).parse(input)
}

/// `'do' body 'while' condition ';'`
fn do_statement<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, StmtKind<'s>> {
    (body, token(Kind::While), condition, semicolon)
        .map(|(body, _, condition, ())| plain_loop(input, condition, body, false))
        .parse(input)
}

/// `'for' '(' (declaration | expression? ';') expression? ';' expression? ')' body`, or
/// `'for' '(' specifiers '&'? (name | '[' name ',' name ']') ':' expression ')' body`
fn for_statement<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, StmtKind<'s>> {
    let (first, _) = token(Kind::OpenParen)(input)?;
    let (input, kind) = if starts_declaration(first) {
        let (input, (storage, base)) = specifiers(first)?;
        let pair =
            (token(Kind::OpenBracket), name, token(Kind::Comma), name, token(Kind::CloseBracket));
        let names =
            name.map(|only| (only, None)).or(pair.map(|(_, key, _, value, _)| (key, Some(value))));
        let mut element = (opt(token(Kind::Ampersand)), names, token(Kind::Colon));
        if let Ok((input, (reference, (name, value_name), _))) = element.parse(input) {
            let (rest, (items, _, body)) =
                (expression, token(Kind::CloseParen), body).parse(input)?;
            let each =
                ForEach { base, by_reference: reference.is_some(), name, value_name, items, body };
            return Ok((rest, StmtKind::ForEach(input.keep(each))));
        }
        let (input, declaration) = variables(input, storage, base)?;
        (input, Some(StmtKind::Declaration(input.keep(declaration))))
    } else {
        let (input, start) = terminated(unless(Kind::Semicolon), semicolon).parse(first)?;
        (input, start.map(StmtKind::Expr))
    };
    let start = kind.map(|kind| Stmt { kind, span: input.since(first) });

    let condition = terminated(unless(Kind::Semicolon), token(Kind::Semicolon));
    let step = terminated(unless(Kind::CloseParen), token(Kind::CloseParen));
    let (rest, (condition, step, body)) = (condition, step, body).parse(input)?;
    Ok((rest, StmtKind::Loop(input.keep(Loop { start, condition, step, body, tests_first: true }))))
}
