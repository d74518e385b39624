//! What can still be learnt from text that has a syntax error: the names that it declares, so that their
//! uses cause no further errors, and its well-formed parts, in which an editor completes and explains names.

use super::declaration::starts_declaration;
use super::expression::prefix;
use super::input::{List, Parsed, Tokens};
use super::statement::block;
use super::types::{declarator, specifiers};
use crate::syntax::ast::{Declaration, Item, Stmt, StmtKind, Variable};
use crate::syntax::token::Kind;

/// A part may be tried at each token, so a longer statement is left alone.
const MOST_TOKENS: usize = 4096;

pub fn import(start: Tokens<'_, '_>, _: Tokens<'_, '_>) -> Option<()> {
    start.context.diagnostics.borrow_mut().damage.add_everything();
    None
}

/// Notes each name that the item may have declared.
pub fn item<'s>(mut input: Tokens<'_, 's>, end: Tokens<'_, 's>) -> Option<Item<'s>> {
    let (mut depth, mut is_enum) = (0_usize, false);
    while input.remaining() > end.remaining() {
        match input.kind() {
            Kind::Enum => is_enum = true,
            Kind::OpenParen | Kind::OpenBrace => depth += 1,
            Kind::CloseParen | Kind::CloseBrace => depth = depth.saturating_sub(1),
            Kind::Identifier if depth == 0 || is_enum => {
                input.context.diagnostics.borrow_mut().damage.add_names_in(input.text())
            }
            _ => {}
        }
        input = input.skip(1);
    }
    None
}

pub fn statement<'t, 's>(start: Tokens<'t, 's>, end: Tokens<'t, 's>) -> Option<Stmt<'s>> {
    let (context, mut parts, mut input) = (start.context, List::new(), start);
    if start.remaining() - end.remaining() <= MOST_TOKENS && !context.is_salvaging.replace(true) {
        let reported = context.diagnostics.take();
        while input.remaining() > end.remaining() {
            input = match part(input) {
                Ok((rest, kind)) if rest.remaining() >= end.remaining() => {
                    parts.push(Stmt { kind, span: rest.since(input) });
                    rest
                }
                _ => input.skip(1),
            };
        }
        context.diagnostics.replace(reported);
        context.is_salvaging.set(false);
    }
    Some(Stmt { kind: StmtKind::Broken(start.keep_all(&parts)), span: end.since(start) })
}

/// A block, a variable without its value, or as much of an operand as is well formed.
fn part<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, StmtKind<'s>> {
    match (start.back().kind(), start.kind()) {
        (Kind::Dot | Kind::Arrow | Kind::ColonColon, _) => start.expected("an operand"),
        (Kind::CloseParen | Kind::Else | Kind::Do | Kind::Try, Kind::OpenBrace) => {
            block(start).map(|(rest, block)| (rest, StmtKind::Block(block)))
        }
        _ if starts_declaration(start) => {
            let (input, (storage, base)) = specifiers(start)?;
            let (rest, (Some(name), shape)) = declarator(input)? else {
                return input.expected("a name");
            };
            let variables = rest.keep_all(&[Variable { name, shape, value: None }]);
            Ok((rest, StmtKind::Declaration(rest.keep(Declaration { storage, base, variables }))))
        }
        (_, Kind::Identifier | Kind::Text | Kind::OpenParen) => {
            prefix(start).map(|(rest, operand)| (rest, StmtKind::Expr(operand)))
        }
        _ => start.expected("an operand"),
    }
}
