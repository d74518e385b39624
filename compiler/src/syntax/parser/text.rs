//! String literals, and those with values in them.

use nom::Parser;
use nom::combinator::opt;

use super::expression::assignment;
use super::input::{List, Parsed, Tokens, between, token};
use crate::source::Span;
use crate::syntax::ast::{ExprKind, Literal, Name, Piece};
use crate::syntax::literal;
use crate::syntax::token::Kind;

/// `(text | 'f"' (fragment | '{' assignment format? '}')* '"')+`. Those side by side are joined.
pub fn text<'t, 's>(mut input: Tokens<'t, 's>) -> Parsed<'t, 's, ExprKind<'s>> {
    let (mut pieces, mut bytes, mut is_inside) = (List::new(), Vec::new(), false);
    loop {
        match (input.kind(), input.text()) {
            (Kind::Text, quoted) => literal::unescape(quoted, input.span(), &mut bytes)
                .map_err(|bad| input.failure(bad))?,
            (Kind::OpenInterpolation, _) => is_inside = true,
            (Kind::CloseInterpolation, _) if is_inside => is_inside = false,
            (Kind::Fragment, brace @ ("{{" | "}}")) => bytes.push(brace.as_bytes()[0]),
            (Kind::Fragment, fragment) => {
                literal::unescape_inside(fragment, input.span().start, &mut bytes)
                    .map_err(|bad| input.failure(bad))?
            }
            (Kind::OpenBrace, _) if is_inside => {
                pieces.push(Piece::Text(input.keep_all(&std::mem::take(&mut bytes))));
                let (rest, value) = between(Kind::OpenBrace, hole, Kind::CloseBrace)(input)?;
                pieces.push(value);
                input = rest;
                continue;
            }
            _ => break,
        }
        input = input.skip(1);
    }
    let last = input.keep_all(&bytes);
    if pieces.is_empty() {
        return Ok((input, ExprKind::Literal(Literal::Text(last))));
    }
    pieces.push(Piece::Text(last));
    Ok((input, ExprKind::Interpolated(input.keep_all(&pieces))))
}

fn hole<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Piece<'s>> {
    let (after_value, value) = assignment(input)?;
    let after_colon = |span: Span| Name { text: &after_value.text()[1..], span };
    opt(token(Kind::FormatSpec))
        .map(|spec| Piece::Value(value, spec.map(after_colon)))
        .parse(after_value)
}
