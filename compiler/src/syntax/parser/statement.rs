//! Statements.

use nom::Parser;
use nom::combinator::{cut, opt, peek};
use nom::sequence::{preceded, terminated};

use super::declaration::{declaration, starts_declaration, variable, variables};
use super::expression::{assignment, conditional, expression};
use super::function::attributes;
use super::input::{
    List, Parsed, Tokens, between, braced, infix_token, list, name, nested, semicolon, token,
};
use super::item::starts_template;
use super::path::{Position, skip_path};
use super::recovery::{attempt, ends_statements};
use super::types::{specifiers, whole_type};
use super::{Mark, salvage};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{
    BaseType, Binder, Block, CaseLabel, Condition, Declaration, Expr, ExprKind, ForEach, Loop,
    Stmt, StmtKind, Try,
};
use crate::syntax::token::Kind;

const INSTEAD_OF_GOTO: &str =
    "use `break` or `continue`, or move the loops into a function and `return` from it";

/// `block = '{' statement* '}'`
pub fn block<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Block<'s>> {
    let statements = |first: Tokens<'t, 's>| {
        let (mut input, mut statements) = (first, List::new());
        while !ends_statements(first, input) {
            input = attempt(input, statement, salvage::statement, &mut statements);
        }
        let end = if input.kind() == Kind::CloseBrace { input.span() } else { input.previous() };
        Ok((input, Block { statements: input.keep_all(&statements), end }))
    };
    braced(Mark::Statements, statements)(input)
}

pub fn statement<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Stmt<'s>> {
    let (input, _) = attributes(input)?;
    let after = input.skip(1);
    let (rest, kind) = match input.kind() {
        Kind::Semicolon => (after, StmtKind::Empty),
        Kind::OpenBrace => block.map(StmtKind::Block).parse(input)?,
        Kind::If => if_statement(after)?,
        Kind::While => while_statement(after)?,
        Kind::Do => do_statement(after)?,
        Kind::For => for_statement(after)?,
        Kind::Switch => {
            (bracketed, block).map(|(value, body)| StmtKind::Switch(value, body)).parse(after)?
        }
        Kind::Case => {
            case_label.map(|label| StmtKind::Case(Some(input.keep(label)))).parse(after)?
        }
        Kind::Default => token(Kind::Colon).map(|_| StmtKind::Case(None)).parse(after)?,
        Kind::Break => semicolon.map(|()| StmtKind::Break).parse(after)?,
        Kind::Continue => semicolon.map(|()| StmtKind::Continue).parse(after)?,
        Kind::Return => {
            terminated(unless(Kind::Semicolon), semicolon).map(StmtKind::Return).parse(after)?
        }
        Kind::Throw => terminated(expression, semicolon).map(StmtKind::Throw).parse(after)?,
        Kind::Try => try_statement(after)?,
        Kind::Identifier if input.text() == "import" && after.kind() == Kind::Text => {
            return Err(input.misplaced_import());
        }
        Kind::Identifier if starts_template(input) && after.skip(1).is_word("typename") => {
            let message = "a template belongs at the top level of a file, or in a struct";
            return Err(input.failure(Diagnostic::error(input.span(), message)));
        }
        Kind::Identifier
            if after.kind() == Kind::Identifier
                && after.peek(1).kind == Kind::Semicolon
                && input.text() == "delete"
                && !input.is_type_name() =>
        {
            return Err(input.unsupported("`delete` is", "remove it: the collector frees objects"));
        }
        Kind::Auto | Kind::Const if starts_unpacking(input) => {
            let (rest, (_, base)) = specifiers(input)?;
            (|input| binder(input, base), token(Kind::Equal), assignment, semicolon)
                .map(|(binder, _, value, ())| StmtKind::Unpack(input.keep(binder), value))
                .parse(rest)?
        }
        Kind::Goto => return Err(input.unsupported("`goto` is", INSTEAD_OF_GOTO)),
        Kind::Identifier if after.kind() == Kind::Colon => {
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
        _ => {
            input.mark(Mark::Governed);
            nested(statement)(input).inspect(|(rest, _)| rest.back().mark(Mark::GovernedEnd))
        }
    }
}

fn bracketed<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Expr<'s>> {
    between(Kind::OpenParen, expression, Kind::CloseParen)(input)
}

/// `condition = '(' (specifiers variable (';' expression)? | expression) ')'`
fn condition<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Condition<'s>> {
    let inside = |start: Tokens<'t, 's>| {
        if !starts_declared_condition(start) {
            return expression.map(|test| Condition { setup: None, test }).parse(start);
        }
        let (input, (storage, base)) = specifiers(start)?;
        let (input, variable) = variable(input, &base)?;
        let declaration = Declaration { storage, base, variables: input.keep_all(&[variable]) };
        let setup =
            Stmt { kind: StmtKind::Declaration(input.keep(declaration)), span: input.since(start) };
        let (rest, test) = opt(preceded(token(Kind::Semicolon), cut(expression))).parse(input)?;
        let itself = Expr { kind: ExprKind::Name(variable.name.text), span: variable.name.span };
        Ok((rest, Condition { setup: Some(rest.keep(setup)), test: test.unwrap_or(itself) }))
    };
    if input.is_word("constexpr") {
        return Err(input.unsupported("`if constexpr` is", "write an overload for each type"));
    }
    between(Kind::OpenParen, inside, Kind::CloseParen)(input)
}

/// Whether a declaration with `=` comes next. Without that, `flags & mask` is only a test.
fn starts_declared_condition(input: Tokens<'_, '_>) -> bool {
    let has_value = || {
        let rest = skip_path(input, Position::Unknown).rest;
        [1, 2].iter().any(|&ahead| rest.peek(ahead).kind == Kind::Equal)
    };
    starts_declaration(input) && (input.kind() != Kind::Identifier || has_value())
}

/// `'case' conditional name? ':'`
fn case_label<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, CaseLabel<'s>> {
    let path = skip_path(input, Position::Expression);
    // With the same space on both sides, the `&` of `Flags::Read & mask` is an operator.
    let is_qualified =
        input.kind() == Kind::Identifier && path.last.remaining() < input.remaining();
    let is_lopsided = (path.rest.previous().end == path.rest.span().start)
        != (path.rest.span().end == path.rest.peek(1).span.start);
    let binds_reference = is_qualified
        && is_lopsided
        && [0, 1, 2].map(|ahead| path.rest.peek(ahead).kind)
            == [Kind::Ampersand, Kind::Identifier, Kind::Colon];
    if input.kind() == Kind::Const || binds_reference {
        let instead = "write `case Shape::Circle circle:`, which binds a copy that you can assign back to the variant";
        return Err(input.unsupported("a `case` that binds a reference is", instead));
    }
    (conditional, opt(name), token(Kind::Colon))
        .map(|(value, binding, _)| CaseLabel { value, binding })
        .parse(input)
}

/// Whether `auto [` or `const auto &[` comes next.
fn starts_unpacking(input: Tokens<'_, '_>) -> bool {
    let auto = input.skip(usize::from(input.kind() == Kind::Const));
    let open = auto.skip(1 + usize::from(is_reference(auto.skip(1))));
    auto.kind() == Kind::Auto && open.kind() == Kind::OpenBracket
}

fn is_reference(input: Tokens<'_, '_>) -> bool {
    matches!(input.kind(), Kind::Ampersand | Kind::AndAnd)
}

/// `binder = specifiers '&'? (name | '[' name, ... ']')`, after the specifiers.
fn binder<'t, 's>(input: Tokens<'t, 's>, base: BaseType<'s>) -> Parsed<'t, 's, Binder<'s>> {
    let by_reference = is_reference(input);
    let input = input.skip(by_reference.into());
    let unpacks = input.kind() == Kind::OpenBracket && input.peek(1).kind == Kind::Identifier;
    let (rest, names) = match unpacks {
        true => list(Kind::OpenBracket, name, Kind::CloseBracket)(input)?,
        false => name.map(|only| input.keep_all(&[only])).parse(input)?,
    };
    Ok((rest, Binder { base, by_reference, names, unpacks }))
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
    let in_braces = || preceded(peek(token(Kind::OpenBrace)), statement);
    let caught = |input: Tokens<'t, 's>| match input.kind() {
        Kind::Ellipsis => Ok((input.skip(1), None)),
        _ => whole_type.map(Some).parse(input),
    };
    (
        in_braces(),
        token(Kind::Catch),
        between(Kind::OpenParen, caught, Kind::CloseParen),
        in_braces(),
    )
        .map(|(body, _, caught, handler)| StmtKind::Try(input.keep(Try { body, caught, handler })))
        .parse(input)
}

fn plain_loop<'s>(
    input: Tokens<'_, 's>,
    condition: Option<Expr<'s>>,
    body: Stmt<'s>,
    tests_first: bool,
) -> StmtKind<'s> {
    StmtKind::Loop(input.keep(Loop { start: None, condition, step: None, body, tests_first }))
}

/// `'while' condition body`. With a declaration, it is `for (;;) if (condition) body else break;`.
fn while_statement<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, StmtKind<'s>> {
    let (rest, arm @ (condition, body)) = (condition, body).parse(input)?;
    if condition.setup.is_none() {
        return Ok((rest, plain_loop(input, Some(condition.test), body, true)));
    }
    let span = condition.test.span;
    let otherwise = Some(input.keep(Stmt { kind: StmtKind::Break, span }));
    let choice = Stmt { kind: StmtKind::If { arms: input.keep_all(&[arm]), otherwise }, span };
    Ok((rest, plain_loop(input, None, choice, true)))
}

/// `'do' body 'while' '(' expression ')' ';'`
fn do_statement<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, StmtKind<'s>> {
    let (input, body) = body(input)?;
    input.mark(Mark::Aligned);
    (token(Kind::While), bracketed, semicolon)
        .map(|(_, condition, ())| plain_loop(input, Some(condition), body, false))
        .parse(input)
}

/// `'for' '(' (declaration | expression? ';') expression? ';' expression? ')' body`, or
/// `'for' '(' binder ':' expression ')' body`
fn for_statement<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, StmtKind<'s>> {
    let (first, _) = token(Kind::OpenParen)(input)?;
    let (input, kind) = if starts_declaration(first) {
        let (input, (storage, base)) = specifiers(first)?;
        let mut element = terminated(|input| binder(input, base), infix_token(Kind::Colon));
        if let Ok((input, binder)) = element.parse(input) {
            let (rest, (items, _, body)) =
                (expression, token(Kind::CloseParen), body).parse(input)?;
            return Ok((rest, StmtKind::ForEach(input.keep(ForEach { binder, items, body }))));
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
