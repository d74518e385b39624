//! Expressions.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::sequence::{preceded, terminated};

use super::Mark;
use super::function::{lambda, starts_lambda};
use super::input::{List, Parsed, Tokens, between, infix_token, list, name, nested, token};
use super::path::{Position, path, segment, skip_path};
use super::text::text;
use super::types::{base_type, is_type_keyword, whole_type};
use crate::syntax::ast::{
    BaseKind, BaseType, Designator, Element, Expr, ExprKind, InfixOp, Literal, PrefixOp, Shape,
    Type,
};
use crate::syntax::token::Kind;
use crate::syntax::{NameKind, literal};

const BRACKETED_NAME: [Kind; 3] = [Kind::OpenParen, Kind::Identifier, Kind::CloseParen];

fn finish<'t, 's>(
    start: Tokens<'t, 's>,
    rest: Tokens<'t, 's>,
    kind: ExprKind<'s>,
) -> Parsed<'t, 's, Expr<'s>> {
    Ok((rest, Expr { kind, span: rest.since(start) }))
}

/// `expression = assignment (',' assignment)*`
pub fn expression<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Expr<'s>> {
    let (mut input, first) = assignment(start)?;
    if input.kind() != Kind::Comma {
        return Ok((input, first));
    }
    let mut parts = List::from_slice(&[first]);
    while input.kind() == Kind::Comma {
        let (rest, part) = cut(assignment).parse(input.skip(1))?;
        parts.push(part);
        input = rest;
    }
    finish(start, input, ExprKind::Comma(start.keep_all(&parts)))
}

/// `assignment = conditional (('=' | '+=' | ...) assignment)?`
pub fn assignment<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Expr<'s>> {
    let (input, target) = conditional(start)?;
    let op = match input.kind() {
        Kind::Equal => None,
        Kind::PlusEqual => Some(InfixOp::Add),
        Kind::MinusEqual => Some(InfixOp::Sub),
        Kind::StarEqual => Some(InfixOp::Mul),
        Kind::SlashEqual => Some(InfixOp::Div),
        Kind::PercentEqual => Some(InfixOp::Rem),
        Kind::AmpersandEqual => Some(InfixOp::BitAnd),
        Kind::BarEqual => Some(InfixOp::BitOr),
        Kind::CaretEqual => Some(InfixOp::BitXor),
        Kind::ShiftLeftEqual => Some(InfixOp::Shl),
        Kind::Greater if joined(input) == Some(Kind::GreaterEqual) => Some(InfixOp::Shr),
        _ => return Ok((input, target)),
    };
    let length = if op == Some(InfixOp::Shr) { 2 } else { 1 };
    let (rest, value) = nested(cut(assignment))(input.skip_infix(length))?;
    finish(
        start,
        rest,
        ExprKind::Assign { op, target: start.keep(target), value: start.keep(value) },
    )
}

/// `conditional = (infix '?' expression ':')* infix`
pub fn conditional<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Expr<'s>> {
    let (mut input, mut last) = infix(start, 0)?;
    let mut arms = List::new();
    while input.kind() == Kind::Question {
        let value = terminated(nested(expression), infix_token(Kind::Colon));
        let (rest, (value, next)) = cut((value, |input| infix(input, 0))).parse(input.skip(1))?;
        arms.push((std::mem::replace(&mut last, next), value));
        input = rest;
    }
    if arms.is_empty() {
        return Ok((input, last));
    }
    finish(
        start,
        input,
        ExprKind::Conditional { arms: start.keep_all(&arms), otherwise: start.keep(last) },
    )
}

/// The token after the next, if nothing stands between them.
fn joined(input: Tokens<'_, '_>) -> Option<Kind> {
    (input.span().end == input.peek(1).span.start).then(|| input.peek(1).kind)
}

/// The infix operator that comes next, and how tightly it binds.
fn infix_operator(input: Tokens<'_, '_>) -> Option<(InfixOp, u8)> {
    Some(match input.kind() {
        Kind::OrOr => (InfixOp::Or, 0),
        Kind::AndAnd => (InfixOp::And, 1),
        Kind::Bar => (InfixOp::BitOr, 2),
        Kind::Caret => (InfixOp::BitXor, 3),
        Kind::Ampersand => (InfixOp::BitAnd, 4),
        Kind::EqualEqual => (InfixOp::Eq, 5),
        Kind::BangEqual => (InfixOp::Ne, 5),
        Kind::Less => (InfixOp::Lt, 6),
        Kind::LessEqual => (InfixOp::Le, 6),
        Kind::GreaterEqual => (InfixOp::Ge, 6),
        Kind::Greater => match joined(input) {
            Some(Kind::Greater) => (InfixOp::Shr, 7),
            Some(Kind::GreaterEqual) => return None,
            _ => (InfixOp::Gt, 6),
        },
        Kind::ShiftLeft => (InfixOp::Shl, 7),
        Kind::Plus => (InfixOp::Add, 8),
        Kind::Minus => (InfixOp::Sub, 8),
        Kind::Star => (InfixOp::Mul, 9),
        Kind::Slash => (InfixOp::Div, 9),
        Kind::Percent => (InfixOp::Rem, 9),
        _ => return None,
    })
}

/// An expression that a `>` ends, as in template arguments.
pub fn additive<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Expr<'s>> {
    infix(start, 8)
}

/// `infix = prefix (operator infix)*`, for operators that bind at least as tightly as `weakest`.
fn infix<'t, 's>(start: Tokens<'t, 's>, weakest: u8) -> Parsed<'t, 's, Expr<'s>> {
    let (mut input, first) = prefix(start)?;
    let mut operations = List::new();
    while let Some((op, strength)) = infix_operator(input).filter(|found| found.1 >= weakest) {
        let length = if op == InfixOp::Shr { 2 } else { 1 };
        let (rest, operand) =
            cut(|input| infix(input, strength + 1)).parse(input.skip_infix(length))?;
        operations.push((op, operand));
        input = rest;
    }
    if operations.is_empty() {
        return Ok((input, first));
    }
    finish(start, input, ExprKind::Infix(start.keep(first), start.keep_all(&operations)))
}

/// `prefix = ('-' | '!' | '++' | 'sizeof' | '(' type ')' | ...) prefix | postfix`
pub fn prefix<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Expr<'s>> {
    let operand = |input| nested(cut(prefix)).map(|operand| start.keep(operand)).parse(input);
    let after = start.skip(1);
    let op = match start.kind() {
        Kind::Plus => PrefixOp::Plus,
        Kind::Minus => PrefixOp::Negate,
        Kind::Bang => PrefixOp::Not,
        Kind::Tilde => PrefixOp::Complement,
        Kind::Star => PrefixOp::Deref,
        Kind::Ampersand => PrefixOp::AddressOf,
        kind @ (Kind::PlusPlus | Kind::MinusMinus) => {
            let (rest, operand) = operand(after)?;
            return finish(start, rest, step(kind, operand, false));
        }
        // Only the checker can tell whether a lone name is a type here.
        Kind::Sizeof if [1, 2, 3].map(|ahead| start.peek(ahead).kind) == BRACKETED_NAME => {
            let (rest, name) = primary(after)?;
            return finish(start, rest, ExprKind::SizeOf(start.keep(name)));
        }
        Kind::Sizeof if starts_bracketed_type(after) => {
            let (rest, ty) = bracketed_type(after)?;
            return finish(start, rest, ExprKind::SizeOfType(ty));
        }
        Kind::Sizeof => {
            let (rest, operand) = operand(after)?;
            return finish(start, rest, ExprKind::SizeOf(operand));
        }
        // `new` is not a keyword, as C programs use the name for variables.
        Kind::Identifier
            if start.text() == "new"
                && (after.kind() == Kind::Identifier || is_type_keyword(after.kind())) =>
        {
            let (rest, (ty, values)) = (bare_type, opt(initial_values)).parse(after)?;
            return postfix(
                start,
                rest,
                Expr { kind: ExprKind::New(ty, values), span: rest.since(start) },
            );
        }
        Kind::Identifier if after.kind() == Kind::Less && start.is_word("static_cast") => {
            let ty = between(Kind::Less, whole_type, Kind::Greater);
            let operand = between(Kind::OpenParen, expression, Kind::CloseParen);
            let (rest, (ty, operand)) = (ty, operand).parse(after)?;
            let kind = ExprKind::Cast(start.keep(ty), start.keep(operand));
            return postfix(start, rest, Expr { kind, span: rest.since(start) });
        }
        Kind::Identifier | Kind::ColonColon if starts_typed_values(start) => {
            let (rest, (ty, values)) = (bare_type, initial_values).parse(start)?;
            return postfix(
                start,
                rest,
                Expr { kind: ExprKind::Cast(ty, values), span: rest.since(start) },
            );
        }
        Kind::OpenParen if starts_bracketed_type(start) => {
            let (rest, ty) = bracketed_type(start)?;
            rest.back().mark(Mark::CastEnd);
            if rest.kind() == Kind::OpenBrace {
                let (rest, list) = primary(rest)?;
                let kind = ExprKind::Cast(ty, start.keep(list));
                return postfix(start, rest, Expr { kind, span: rest.since(start) });
            }
            let (rest, operand) = operand(rest)?;
            return finish(start, rest, ExprKind::Cast(ty, operand));
        }
        _ => {
            let (rest, primary) = primary(start)?;
            return postfix(start, rest, primary);
        }
    };
    let (rest, operand) = operand(after)?;
    finish(start, rest, ExprKind::Prefix(op, operand))
}

fn step<'s>(kind: Kind, operand: &'s Expr<'s>, is_postfix: bool) -> ExprKind<'s> {
    let op = if kind == Kind::PlusPlus { InfixOp::Add } else { InfixOp::Sub };
    ExprKind::Step { op, operand, is_postfix }
}

/// Whether `Point{`, `Shape::Circle{` or `List<int>(` comes next.
#[inline]
fn starts_typed_values(input: Tokens<'_, '_>) -> bool {
    let path = skip_path(input, Position::Expression);
    let is_in_library =
        || input.context.type_names.in_library(input.text()) == Some(NameKind::Type);
    match path.rest.kind() {
        Kind::OpenBrace => {
            path.last.remaining() < input.remaining() || path.is_type() || is_in_library()
        }
        Kind::OpenParen => path.has_arguments && path.is_type(),
        _ => false,
    }
}

/// A type without `*` or brackets.
fn bare_type<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, &'s Type<'s>> {
    let (rest, base) = match input.kind() {
        // Braces after the tag hold values here, and not fields.
        Kind::Struct => name
            .map(|tag| BaseType {
                kind: BaseKind::Struct(Some(tag), None),
                is_const: false,
                span: tag.span,
            })
            .parse(input.skip(1))?,
        _ => base_type(input)?,
    };
    if rest.kind() == Kind::OpenBracket {
        return Err(
            rest.unsupported("`new` of an array is", "declare a `List<T>`, and `resize` it")
        );
    }
    Ok((rest, input.keep(Type { span: base.span, base, shape: Shape::default(), name: None })))
}

/// `'{' element, ... '}'`, or the same in round brackets.
fn initial_values<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, &'s Expr<'s>> {
    let (rest, kind) = match start.kind() {
        Kind::OpenParen => list(Kind::OpenParen, element, Kind::CloseParen)
            .map(ExprKind::RoundList)
            .parse(start)?,
        _ => list(Kind::OpenBrace, element, Kind::CloseBrace).map(ExprKind::List).parse(start)?,
    };
    Ok((rest, start.keep(Expr { kind, span: rest.since(start) })))
}

fn bracketed_type<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, &'s Type<'s>> {
    between(Kind::OpenParen, whole_type, Kind::CloseParen).map(|ty| input.keep(ty)).parse(input)
}

/// Whether `(type)` comes next, and not `(expression)`.
fn starts_bracketed_type(input: Tokens<'_, '_>) -> bool {
    use Kind::*;
    let inside = input.skip(1);
    if input.kind() != OpenParen || inside.kind() != Identifier {
        return input.kind() == OpenParen && is_type_keyword(inside.kind());
    }
    let path = skip_path(inside, Position::Unknown);
    let is_type = || path.is_type();
    match [0, 1].map(|ahead| path.rest.peek(ahead).kind) {
        // No expression can go on like this.
        [CloseParen, Identifier | Number | Character | Text | OpenBrace | Bang | Tilde]
        | [CloseParen, Sizeof | True | False]
        | [Star, CloseParen | Const]
        | [Const, _]
        | [OpenBracket, CloseBracket] => true,
        [OpenBracket, _] if is_type() => {
            // `(T[2][N + 1]){`, unless a variable hides the type.
            let close = (1..)
                .find(|&ahead| matches!(inside.peek(ahead).kind, OpenParen | CloseParen | End));
            close.is_some_and(|ahead| inside.peek(ahead + 1).kind == OpenBrace)
        }
        [CloseParen, OpenParen | Plus | Minus | Star | Ampersand | PlusPlus | MinusMinus] => {
            is_type()
        }
        _ => false,
    }
}

/// `postfix = primary ('(' assignment, ... ')' | '[' expression ']' | ('.' | '->') name | '++')*`
fn postfix<'t, 's>(
    start: Tokens<'t, 's>,
    mut input: Tokens<'t, 's>,
    mut expr: Expr<'s>,
) -> Parsed<'t, 's, Expr<'s>> {
    use Kind::*;
    let mut depth = 0;
    while matches!(input.kind(), OpenParen | OpenBracket | Dot | Arrow | PlusPlus | MinusMinus) {
        let (rest, kind) = match suffix(input, start.keep(expr)) {
            Err(_) if input.context.is_salvaging.get() => break,
            parsed => parsed?,
        };
        depth += 1;
        input.check_depth(depth)?;
        expr = Expr { kind, span: rest.since(start) };
        input = rest;
    }
    Ok((input, expr))
}

fn suffix<'t, 's>(input: Tokens<'t, 's>, operand: &'s Expr<'s>) -> Parsed<'t, 's, ExprKind<'s>> {
    match input.kind() {
        Kind::OpenParen => list(Kind::OpenParen, assignment, Kind::CloseParen)
            .map(|arguments| ExprKind::Call(operand, arguments))
            .parse(input),
        Kind::OpenBracket => between(Kind::OpenBracket, expression, Kind::CloseBracket)
            .map(|index| ExprKind::Index(operand, input.keep(index)))
            .parse(input),
        kind @ (Kind::Dot | Kind::Arrow) => {
            let (rest, member) =
                cut(|input| segment(input, Position::Expression)).parse(input.skip(1))?;
            let (member, is_arrow) = (input.keep(member), kind == Kind::Arrow);
            Ok((rest, ExprKind::Member { object: operand, member, is_arrow }))
        }
        kind => {
            input.mark(Mark::Joined);
            Ok((input.skip(1), step(kind, operand, true)))
        }
    }
}

/// `primary = literal | path | lambda | '(' expression ')' | '{' element, ... '}'`
fn primary<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Expr<'s>> {
    let rest = start.skip(1);
    let literal = match start.kind() {
        Kind::Identifier
            if skip_path(start, Position::Expression).rest.remaining() == rest.remaining()
                && !starts_arguments(rest) =>
        {
            return finish(start, rest, ExprKind::Name(start.text()));
        }
        Kind::Identifier | Kind::ColonColon => {
            let (rest, path) = path(start, Position::Expression)?;
            return finish(start, rest, ExprKind::Path(path));
        }
        Kind::OpenBracket if starts_lambda(start) => {
            let (rest, lambda) = lambda(start)?;
            return finish(start, rest, ExprKind::Lambda(start.keep(lambda)));
        }
        Kind::OpenParen => {
            let (rest, inner) = between(Kind::OpenParen, expression, Kind::CloseParen)(start)?;
            return finish(start, rest, inner.kind);
        }
        Kind::OpenBrace => {
            let (rest, elements) = list(Kind::OpenBrace, element, Kind::CloseBrace)(start)?;
            return finish(start, rest, ExprKind::List(elements));
        }
        Kind::True => Ok(Literal::Bool(true)),
        Kind::False => Ok(Literal::Bool(false)),
        Kind::Number => literal::number(start.text(), start.span()),
        Kind::Character => literal::character(start.text(), start.span()),
        Kind::Text | Kind::OpenInterpolation => {
            let (rest, kind) = text(start)?;
            return finish(start, rest, kind);
        }
        kind if is_type_keyword(kind) && rest.kind() == Kind::OpenParen => {
            let instead = format!("write `({})value`", start.text());
            return Err(start.unsupported("a cast in the form of a call is", &instead));
        }
        _ => return start.expected("an expression"),
    };
    finish(start, rest, ExprKind::Literal(literal.map_err(|bad| start.failure(bad))?))
}

/// Whether `<int` or the like comes next, which no comparison can be.
fn starts_arguments(input: Tokens<'_, '_>) -> bool {
    input.kind() == Kind::Less && is_type_keyword(input.peek(1).kind)
}

/// `element = (('.' name | '[' conditional ']')+ '=')? assignment`
fn element<'t, 's>(mut input: Tokens<'t, 's>) -> Parsed<'t, 's, Element<'s>> {
    let mut designators = List::new();
    loop {
        let (rest, designator) = match input.kind() {
            Kind::Dot => name.map(Designator::Field).parse(input.skip(1))?,
            Kind::OpenBracket if !starts_lambda(input) => {
                between(Kind::OpenBracket, conditional, Kind::CloseBracket)
                    .map(Designator::Index)
                    .parse(input)?
            }
            _ => break,
        };
        designators.push(designator);
        input = rest;
    }
    let (rest, value) = match designators.is_empty() {
        true => assignment(input)?,
        false => preceded(token(Kind::Equal), assignment).parse(input)?,
    };
    Ok((rest, Element { designators: rest.keep_all(&designators), value }))
}
