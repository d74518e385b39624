//! Source text to tokens. Literals are only delimited here; [`super::literal`] reads them.

use std::ops::Range;

use nom::bytes::complete::{tag, take_until, take_while};
use nom::{IResult, Parser};

use super::token::{Kind, Token};
use crate::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::limits;
use crate::source::{SourceFile, Span};

/// What stands at the start of the remaining text.
#[derive(Clone, Copy)]
enum Lexeme {
    Token(Kind),
    /// Space or a comment.
    Blank,
    /// All of `f"..."`, which has tokens of its own.
    Interpolated,
    ContinuedComment,
    UnclosedComment,
    UnclosedQuote,
    UnclosedRawText,
    /// In `f"..."`, a `{` or a `}` that lacks its partner.
    LoneBrace,
    Directive,
    LongName,
    Stray(char),
}

/// The tokens of `file`. The last is always [`Kind::End`].
pub fn tokenize(file: &SourceFile, diagnostics: &mut Diagnostics) -> Vec<Token> {
    tokenize_part(file, 0..file.text().len(), diagnostics)
}

/// The same for the bytes `part` of it.
pub fn tokenize_part(
    file: &SourceFile,
    part: Range<usize>,
    diagnostics: &mut Diagnostics,
) -> Vec<Token> {
    let text = &file.text()[..part.end];
    let mut tokens = Vec::with_capacity(part.len() / 3 + 1);
    let mut rest = text[part.start..].trim_ascii_start();
    while let Ok((after, lexeme)) = lexeme(rest) {
        let span = file.span(text.len() - rest.len()..text.len() - after.len());
        let kind = match lexeme {
            Lexeme::Token(kind) => Some(kind),
            Lexeme::Blank => None,
            Lexeme::Interpolated => {
                tokens.extend(interpolated_tokens(file, text.len(), rest, diagnostics));
                None
            }
            Lexeme::Directive if tokens.is_empty() && rest.starts_with("#!") => None,
            _ if diagnostics.is_full() => break,
            _ => recover(lexeme, span, rest, diagnostics),
        };
        if let Some(kind) = kind {
            tokens.push(Token { kind, span });
        }
        rest = after.trim_ascii_start();
    }
    let end = tokens.last().map_or(file.span(0..0), |last: &Token| last.span.after());
    tokens.push(Token { kind: Kind::End, span: end });
    tokens
}

/// The tokens of the `f"..."` that starts `text`, which ends at byte `end` of `file`.
#[inline(never)]
fn interpolated_tokens(
    file: &SourceFile,
    end: usize,
    text: &str,
    diagnostics: &mut Diagnostics,
) -> Vec<Token> {
    let mut tokens = Vec::new();
    interpolated(text, &mut |lexeme, from, to| {
        let span = file.span(end - from.len()..end - to.len());
        let kind = match lexeme {
            Lexeme::Token(kind) => Some(kind),
            _ => recover(lexeme, span, from, diagnostics),
        };
        tokens.extend(kind.map(|kind| Token { kind, span }));
    });
    tokens
}

/// The text of each token in `text`, which has compiled.
pub fn spellings(mut text: &str) -> impl Iterator<Item = &str> {
    let lexemes = std::iter::from_fn(move || {
        let (rest, lexeme) = lexeme(text).ok()?;
        let spelling = &text[..text.len() - rest.len()];
        text = rest;
        Some((lexeme, spelling))
    });
    let tokens = lexemes.filter(|it| matches!(it.0, Lexeme::Token(_) | Lexeme::Interpolated));
    tokens.map(|(_, spelling)| spelling)
}

/// The comments in `gap`, which lies between two tokens, and whatever else there is not white space.
pub fn comments(gap: &str) -> impl Iterator<Item = Range<usize>> {
    let mut rest = gap;
    std::iter::from_fn(move || {
        let start = gap.len() - rest.trim_start().len();
        rest = lexeme(&gap[start..]).ok()?.0;
        Some(start..start + gap[start..gap.len() - rest.len()].trim_end().len())
    })
}

/// Whether a script could write `text` as a name.
pub fn is_identifier(text: &str) -> bool {
    matches!(lexeme(text), Ok(("", Lexeme::Token(Kind::Identifier))))
}

#[inline(always)]
fn lexeme(input: &str) -> IResult<&str, Lexeme, ()> {
    let (after_first, first) = nom::character::complete::anychar(input)?;
    match (first, after_first.as_bytes().first()) {
        ('f', Some(b'"')) => Ok(interpolated(input, &mut |_, _, _| {})),
        ('R', Some(b'"')) => Ok(raw_text(&input[2..])),
        ('a'..='z' | 'A'..='Z' | '_', _) => word(input),
        ('0'..='9', _) | ('.', Some(b'0'..=b'9')) => Ok(number(input)),
        ('"', _) => Ok(quoted(after_first, b'"', Kind::Text)),
        ('\'', _) => Ok(quoted(after_first, b'\'', Kind::Character)),
        ('/', Some(b'/')) => match logical_line(input)? {
            (rest, false) => Ok((rest, Lexeme::Blank)),
            (rest, true) => Ok((rest, Lexeme::ContinuedComment)),
        },
        ('/', Some(b'*')) => {
            let comment = (tag("/*"), take_until("*/"), tag("*/"));
            let closed: IResult<_, _, ()> = comment.map(|_| Lexeme::Blank).parse(input);
            closed.or(Ok(("", Lexeme::UnclosedComment)))
        }
        ('#', _) => Ok((logical_line(input)?.0, Lexeme::Directive)),
        _ if first.is_ascii_punctuation() => {
            Ok(punctuation(input).unwrap_or((after_first, Lexeme::Stray(first))))
        }
        _ if first.is_whitespace() => Ok((after_first, Lexeme::Blank)),
        _ if unicode_ident::is_xid_start(first) => word(input),
        _ => Ok((after_first, Lexeme::Stray(first))),
    }
}

#[inline(always)]
fn word(input: &str) -> IResult<&str, Lexeme, ()> {
    let ascii = input.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let mut rest = &input[ascii.count()..];
    if rest.as_bytes().first().is_some_and(|byte| !byte.is_ascii()) {
        (rest, _) = take_while(unicode_ident::is_xid_continue).parse(rest)?;
    }
    match &input[..input.len() - rest.len()] {
        word if word.len() > limits::NAME_BYTES => Ok((rest, Lexeme::LongName)),
        word => Ok((rest, Lexeme::Token(Kind::of_word(word)))),
    }
}

/// Takes everything that could belong to a number, so that `12abc` is one bad literal.
fn number(input: &str) -> (&str, Lexeme) {
    let bytes = input.as_bytes();
    let is_hex = matches!(bytes, [b'0', b'x' | b'X', ..]);
    let exponent = if is_hex { b'p' } else { b'e' };
    let belongs = |at: &usize| match bytes[*at] {
        b'+' | b'-' => bytes[at - 1].to_ascii_lowercase() == exponent,
        b'\'' => bytes.get(at + 1).is_some_and(u8::is_ascii_hexdigit),
        byte => byte.is_ascii_alphanumeric() || byte == b'.' || byte == b'_',
    };
    let length = (0..bytes.len()).take_while(belongs).count();
    (&input[length..], Lexeme::Token(Kind::Number))
}

fn quoted(inside: &str, quote: u8, kind: Kind) -> (&str, Lexeme) {
    let mut escaped = false;
    for (at, byte) in inside.bytes().enumerate() {
        match byte {
            b'\n' | b'\r' => return (&inside[at..], Lexeme::UnclosedQuote),
            _ if byte == quote && !escaped => return (&inside[at + 1..], Lexeme::Token(kind)),
            _ => escaped = byte == b'\\' && !escaped,
        }
    }
    ("", Lexeme::UnclosedQuote)
}

/// `delimiter(text)delimiter"`, after the `R"`.
fn raw_text(inside: &str) -> (&str, Lexeme) {
    const LONGEST_DELIMITER: usize = 16;
    let open = inside.bytes().take(LONGEST_DELIMITER + 1).position(|byte| byte == b'(');
    match open.and_then(|open| inside.split_once(&format!("){}\"", &inside[..open]))) {
        Some((_, rest)) => (rest, Lexeme::Token(Kind::Text)),
        None => ("", Lexeme::UnclosedRawText),
    }
}

/// Takes a lexeme, the text from its start on, and the text after it.
type Visitor<'v, 'a> = &'v mut dyn FnMut(Lexeme, &'a str, &'a str);

/// Skips `f"..."`, and shows each of its parts to `visit`.
#[inline(never)]
fn interpolated<'a>(start: &'a str, visit: Visitor<'_, 'a>) -> (&'a str, Lexeme) {
    let mut rest = &start[2..];
    visit(Lexeme::Token(Kind::OpenInterpolation), start, rest);
    loop {
        let (after, kind) = match rest.as_bytes() {
            [] | [b'\n' | b'\r', ..] => return (rest, Lexeme::UnclosedQuote),
            [b'"', ..] => {
                visit(Lexeme::Token(Kind::CloseInterpolation), rest, &rest[1..]);
                return (&rest[1..], Lexeme::Interpolated);
            }
            [b'{', b'{', ..] | [b'}', b'}', ..] => (&rest[2..], Kind::Fragment),
            [brace @ (b'{' | b'}'), ..] => {
                match (*brace == b'{').then(|| hole(rest, visit)).flatten() {
                    Some(after) => rest = after,
                    None => return (rest.trim_start_matches(is_in_line), Lexeme::LoneBrace),
                }
                continue;
            }
            _ => (after_fragment(rest), Kind::Fragment),
        };
        visit(Lexeme::Token(kind), rest, after);
        rest = after;
    }
}

fn is_in_line(c: char) -> bool {
    c != '\n' && c != '\r'
}

fn after_fragment(text: &str) -> &str {
    let mut escaped = false;
    text.trim_start_matches(|c| {
        let belongs = is_in_line(c) && (escaped || !matches!(c, '"' | '{' | '}'));
        escaped = c == '\\' && !escaped;
        belongs
    })
}

/// Skips `{expression}` or `{expression:format}`, if that is closed on its line.
fn hole<'a>(mut rest: &'a str, visit: Visitor<'_, 'a>) -> Option<&'a str> {
    let (mut depth, mut open_questions) = (0_usize, 0_usize);
    loop {
        // One of these inside another would need recursion, on the host's own stack.
        if !rest.starts_with(is_in_line) || rest.starts_with("f\"") {
            return None;
        }
        let (mut after, mut lexeme) = lexeme(rest).ok()?;
        match lexeme {
            Lexeme::Token(Kind::OpenBrace | Kind::OpenParen | Kind::OpenBracket) => depth += 1,
            Lexeme::Token(Kind::CloseBrace) if depth == 1 => depth = 0,
            Lexeme::Token(Kind::CloseBrace | Kind::CloseParen | Kind::CloseBracket) => {
                depth = (depth - 1).max(1)
            }
            Lexeme::Token(Kind::Question) if depth == 1 => open_questions += 1,
            Lexeme::Token(Kind::Colon) if depth == 1 && open_questions > 0 => open_questions -= 1,
            Lexeme::Token(Kind::Colon) if depth == 1 => {
                (after, lexeme) = (after_fragment(rest), Lexeme::Token(Kind::FormatSpec));
            }
            Lexeme::UnclosedQuote => return None,
            _ => {}
        }
        visit(lexeme, rest, after);
        rest = after;
        if depth == 0 {
            return Some(rest);
        }
    }
}

/// Skips a line, and those that a final backslash joins to it, as in C. Says whether any was joined.
fn logical_line(mut input: &str) -> IResult<&str, bool, ()> {
    let mut continued = false;
    loop {
        let (rest, line) = take_while(is_in_line).parse(input)?;
        if !line.trim_ascii_end().ends_with('\\') || rest.is_empty() {
            return Ok((rest, continued));
        }
        input = rest.strip_prefix("\r\n").unwrap_or(&rest[1..]);
        continued = true;
    }
}

#[inline(always)]
fn punctuation(input: &str) -> Option<(&str, Lexeme)> {
    // Every mark of two or more characters has one of these as its second.
    let of_length = |length: usize| {
        let kind = Kind::of_punctuation(input.as_bytes().get(..length)?)?;
        Some((&input[length..], Lexeme::Token(kind)))
    };
    match input.as_bytes().get(1) {
        Some(b'=' | b'<' | b'>' | b'+' | b'-' | b'&' | b'|' | b'.' | b':') => {
            (1..=3).rev().find_map(of_length)
        }
        _ => of_length(1),
    }
}

/// Reports a bad lexeme, and gives the token that was probably meant so that parsing can go on.
#[cold]
fn recover(lexeme: Lexeme, span: Span, text: &str, diagnostics: &mut Diagnostics) -> Option<Kind> {
    let start = |length| Span { start: span.start, end: span.start + length };
    let mut meant = None;
    let diagnostic = match lexeme {
        Lexeme::Token(_) | Lexeme::Blank | Lexeme::Interpolated => return None,
        Lexeme::UnclosedRawText => Diagnostic::error(start(2), "this raw string is never closed")
            .help("write it as `R\"(text)\"`"),
        Lexeme::LoneBrace => Diagnostic::error(span, "the braces in this string do not match")
            .help(
                "write `{{` or `}}` for a brace itself; one `f\"...\"` cannot stand inside another",
            ),
        Lexeme::ContinuedComment => {
            Diagnostic::warning(span, "a backslash continues this comment onto the next line")
        }
        Lexeme::UnclosedComment => {
            Diagnostic::error(start(2), "this comment is never closed").help("end it with `*/`")
        }
        Lexeme::UnclosedQuote => {
            Diagnostic::error(start(1), "this quote is not closed on its line")
                .help("write `\\n` for a line break; strings that stand side by side are joined")
        }
        Lexeme::Directive => {
            Diagnostic::error(span, "there is no preprocessor").help(instead_of_directive(text))
        }
        Lexeme::LongName => {
            meant = Some(Kind::Identifier);
            Diagnostic::error(span, format!("a name may have at most {} bytes", limits::NAME_BYTES))
        }
        Lexeme::Stray(stray) => {
            let message = format!("unexpected character `{}`", stray.escape_debug());
            let twin = ascii_twin(stray);
            meant = twin.and_then(|twin| Kind::of_punctuation(&[twin as u8]));
            let help =
                twin.map(|twin| format!("it looks like `{twin}`, but is not: write `{twin}`"));
            Diagnostic::error(span, message).maybe_help(help)
        }
    };
    if let Lexeme::Directive | Lexeme::UnclosedComment | Lexeme::UnclosedRawText = lexeme {
        diagnostics.damage.add_names_in(&text[..(span.end - span.start) as usize]);
    }
    if diagnostic.severity == Severity::Error {
        diagnostics.damage.add_span(span);
    }
    diagnostics.report(diagnostic);
    meant
}

fn instead_of_directive(text: &str) -> &'static str {
    match text[1..].trim_start() {
        name if name.starts_with("include") => {
            "remove this line: built-in functions need no header"
        }
        name if name.starts_with("define") => {
            "write a constant, as in `const int SIZE = 10;`, or a function"
        }
        name if name.starts_with("if") => "write an ordinary `if` on a constant",
        _ => "remove this line; a comment starts with `//`",
    }
}

/// The ASCII mark that an input method or a word processor replaced by `stray`.
fn ascii_twin(stray: char) -> Option<char> {
    match stray {
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(stray as u32 - 0xfee0),
        '“' | '”' => Some('"'),
        '‘' | '’' => Some('\''),
        '−' | '–' => Some('-'),
        '×' => Some('*'),
        '。' => Some('.'),
        '【' => Some('['),
        '】' => Some(']'),
        _ => None,
    }
}
