//! Text to tokens.

use dsvm_compiler::source::{SourceFile, Span};
use nom::branch::alt;
use nom::bytes::complete::{is_not, take_till, take_while};
use nom::character::complete::{anychar, char, digit0, digit1, none_of, one_of, satisfy};
use nom::combinator::{opt, recognize, value};
use nom::multi::many0_count;
use nom::{IResult, Parser};
use unicode_ident::{is_xid_continue, is_xid_start};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    /// A name between backquotes.
    QuotedName,
    Number,
    Text,
    /// An operator, a bracket, or any other character.
    Symbol,
    LineEnd,
    FileEnd,
}

#[derive(Clone, Copy)]
pub struct Token<'s> {
    pub kind: Kind,
    pub text: &'s str,
    pub span: Span,
}

/// The tokens of `file`, of which the last is its end.
pub fn tokenize(file: &SourceFile) -> Vec<Token<'_>> {
    let (mut tokens, mut rest) = (Vec::new(), file.text());
    let offset = |rest: &str| file.text().len() - rest.len();
    while let Ok((after, kind)) = lexeme(rest) {
        let range = offset(rest)..offset(after);
        tokens.extend(kind.map(|kind| Token {
            kind,
            text: &file.text()[range.clone()],
            span: file.span(range),
        }));
        // Each escaped quote in a text that is never closed would begin another search for its end.
        let is_unclosed = kind == Some(Kind::Symbol) && rest.starts_with(['"', '\'']);
        rest = if is_unclosed { after.trim_start_matches(|it| !is_line_end(it)) } else { after };
    }
    tokens.push(Token {
        kind: Kind::FileEnd,
        text: "",
        span: file.span(offset(rest)..offset(rest)),
    });
    tokens
}

fn is_line_end(character: char) -> bool {
    matches!(character, '\n' | '\r')
}

/// None for space and comments.
fn lexeme(input: &str) -> IResult<&str, Option<Kind>, ()> {
    let (rest, first) = anychar(input)?;
    // Choosing by the first character spares trying each rule in turn.
    let (parsed, kind) = match (first, rest.as_bytes().first()) {
        ('\n' | '\r', _) => return Ok((rest, Some(Kind::LineEnd))),
        ('#', _) => return value(None, take_till(is_line_end)).parse(rest),
        ('0'..='9', _) | ('.', Some(b'0'..=b'9')) => (number(input), Kind::Number),
        ('"', _) => (text('"', "\"\\\n\r").parse(input), Kind::Text),
        ('\'', _) => (text('\'', "'\\\n\r").parse(input), Kind::Text),
        ('`', _) => (value((), (is_not("`\n\r"), char('`'))).parse(rest), Kind::QuotedName),
        ('&', Some(b'&'))
        | ('|', Some(b'|'))
        | ('=' | '!' | '<' | '>', Some(b'='))
        | ('*', Some(b'*'))
        | ('/', Some(b'/'))
        | ('<', Some(b'>')) => return Ok((&rest[1..], Some(Kind::Symbol))),
        _ if first.is_whitespace() => return Ok((rest, None)),
        _ if starts_name(first) => (name(input), Kind::Name),
        _ => return Ok((rest, Some(Kind::Symbol))),
    };
    Ok(parsed.map_or((rest, Some(Kind::Symbol)), |(after, ())| (after, Some(kind))))
}

fn starts_name(first: char) -> bool {
    first == '_' || is_xid_start(first)
}

/// It may have dots inside, as in `user.age`.
fn name(input: &str) -> IResult<&str, (), ()> {
    let word = || (satisfy(starts_name), take_while(is_xid_continue));
    value((), (word(), many0_count((char('.'), word())))).parse(input)
}

/// Letters that follow it are a part of it, so that `2x` is one bad number.
fn number(input: &str) -> IResult<&str, (), ()> {
    let significand =
        alt((recognize((digit1, opt((char('.'), digit0)))), recognize((char('.'), digit1))));
    let exponent = (one_of("eE"), opt(one_of("+-")), digit1);
    value((), (significand, opt(exponent), take_while(|next| next == '.' || is_xid_continue(next))))
        .parse(input)
}

fn text<'s>(quote: char, stops: &'static str) -> impl Parser<&'s str, Output = (), Error = ()> {
    let part = alt((is_not(stops), recognize((char('\\'), none_of("\n\r")))));
    value((), (char(quote), many0_count(part), char(quote)))
}
