//! Getting past a syntax error, so that one run can report several.

use super::Mark;
use super::declaration::starts_declaration;
use super::input::{List, Mismatch, Parsed, Tokens};
use super::item::starts_template;
use super::test::{starts_definition, starts_test};
use crate::syntax::token::Kind;

/// Adds what `rule` reads to `results`. Otherwise it reports the error, and adds what `salvage` makes of
/// the tokens from its first argument up to its second. Returns where to go on.
pub fn attempt<'t, 's, T>(
    input: Tokens<'t, 's>,
    rule: impl FnOnce(Tokens<'t, 's>) -> Parsed<'t, 's, T>,
    salvage: fn(Tokens<'t, 's>, Tokens<'t, 's>) -> Option<T>,
    results: &mut List<T>,
) -> Tokens<'t, 's> {
    input.mark(Mark::Start);
    let error = match rule(input) {
        Ok((rest, result)) => {
            results.push(result);
            return rest;
        }
        Err(nom::Err::Error(error) | nom::Err::Failure(error)) => error,
        Err(nom::Err::Incomplete(_)) => unreachable!("no rule asks for more input"),
    };
    let at_error = input.skip(input.remaining() - error.remaining);
    input.report(match error.mismatch {
        Mismatch::Expected(what) => at_error.mismatch(what),
        Mismatch::Diagnosed(diagnostic) => *diagnostic,
    });
    if input.context.diagnostics.borrow().is_full() {
        return input.skip(input.remaining());
    }
    let rest = skip_statement(input, error.remaining);
    input.context.diagnostics.borrow_mut().damage.add_span(rest.since(input));
    results.extend(salvage(input, rest));
    rest
}

/// Whether the members that start at `first` end here: at a `}` or, in a file that lacks one, where
/// indented lines give way to an item in the first column.
#[inline]
pub fn ends_members(first: Tokens<'_, '_>, input: Tokens<'_, '_>) -> bool {
    matches!(input.kind(), Kind::CloseBrace | Kind::End)
        || (input.context.lacks_a_brace
            && starts_outermost_item(input)
            && !is_in_first_column(first))
}

/// The same for statements, which also end at a function in the first column.
#[inline]
pub fn ends_statements(first: Tokens<'_, '_>, input: Tokens<'_, '_>) -> bool {
    ends_members(first, input)
        || (input.context.lacks_a_brace && is_in_first_column(input) && starts_definition(input))
}

fn is_in_first_column(input: Tokens<'_, '_>) -> bool {
    let file = input.context.file;
    file.text()[..file.range(input.span()).start].ends_with('\n')
}

fn starts_outermost_item(input: Tokens<'_, '_>) -> bool {
    is_in_first_column(input)
        && (starts_declaration(input) || starts_template(input) || starts_test(input))
}

/// Skips the statement that starts at `input` and failed with `remaining` tokens left.
fn skip_statement<'t, 's>(mut input: Tokens<'t, 's>, remaining: usize) -> Tokens<'t, 's> {
    let (start, mut braces) = (input.remaining(), 0_usize);
    let mut header_semicolons = 0_usize;
    loop {
        let past_error = input.remaining() <= remaining;
        let kind = input.kind();
        let ends_statement = match kind {
            Kind::End => return input,
            _ if past_error
                && input.remaining() < start
                && (braces == 0 || input.context.lacks_a_brace)
                && starts_outermost_item(input) =>
            {
                return input;
            }
            Kind::CloseBrace if braces == 0 => return input,
            Kind::For if braces == 0 => {
                header_semicolons = 2;
                false
            }
            Kind::OpenBrace => {
                braces += 1;
                header_semicolons = 0;
                false
            }
            Kind::CloseBrace => {
                braces -= 1;
                let goes_on = [Kind::Semicolon, Kind::Comma, Kind::CloseParen];
                braces == 0 && !goes_on.contains(&input.peek(1).kind)
            }
            Kind::Semicolon if header_semicolons > 0 => {
                header_semicolons -= 1;
                false
            }
            Kind::Semicolon => braces == 0,
            _ => false,
        };
        input = input.skip(1);
        if ends_statement && past_error && !matches!(input.kind(), Kind::Else | Kind::Catch) {
            return input;
        }
    }
}
