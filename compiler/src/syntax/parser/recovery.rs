//! Getting past a syntax error, so that one run can report several.

use super::input::{List, Mismatch, Parsed, Tokens};
use crate::syntax::token::Kind;

/// Adds what `rule` reads to `results`, or reports its error. Returns where to go on.
pub fn attempt<'t, 's, T>(
    input: Tokens<'t, 's>,
    rule: impl FnOnce(Tokens<'t, 's>) -> Parsed<'t, 's, T>,
    results: &mut List<T>,
) -> Tokens<'t, 's> {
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
    skip_statement(input, error.remaining)
}

/// Skips the statement that starts at `input` and failed with `remaining` tokens left.
fn skip_statement<'t, 's>(mut input: Tokens<'t, 's>, remaining: usize) -> Tokens<'t, 's> {
    let mut braces = 0_usize;
    let mut header_semicolons = 0_usize;
    loop {
        let past_error = input.remaining() <= remaining;
        let kind = input.kind();
        let ends_statement = match kind {
            Kind::End => return input,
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
