//! Formatting formulas. The author's line breaks stay.

use std::sync::Arc;

use dsvm::Diagnostics;
use dsvm_compiler::source::SourceMap;
use dsvm_formula::tooling::{Kind, Token, syntax_errors};

use super::comment_in;
use super::statements::{Head, Statement, ends_value, statements};
use crate::offsets;
use crate::writing::{Writer, line_breaks};

/// An open bracket.
struct Frame {
    /// The indent of the line on which it was opened.
    outer: usize,
    /// How many `?` in it still wait for their `:`.
    questions: usize,
}

pub fn formatted(name: &str, text: &str) -> Result<String, Diagnostics> {
    let mut sources = SourceMap::default();
    let errors = syntax_errors(sources.add(name, text));
    if !errors.is_empty() {
        return Err(Diagnostics::new(Arc::new(sources), errors));
    }
    let (file, mut out, mut done) = (&sources.files()[0], Writer::new(text), 0);
    for statement in statements(file) {
        write_statement(file.text(), done, &statement, &mut out);
        done = statement.span().end as usize;
    }
    write_gap(&file.text()[done..], 0, 0, &mut out);
    Ok(out.finish())
}

/// Writes the comments and the line breaks between two tokens, and says whether there was such a break.
fn write_gap(gap: &str, of_comments: usize, indent: usize, out: &mut Writer) -> bool {
    let mut done = 0;
    while let Some(start) = gap[done..].find('#').map(|at| done + at) {
        let end = gap[start..].find(['\n', '\r']).map_or(gap.len(), |length| start + length);
        let space = &gap[done..start];
        match line_breaks(space) {
            0 if out.line().is_empty() => {}
            0 => out.keep_space(space),
            breaks => out.start_line(of_comments, breaks > 1),
        }
        comment_in(gap, start..end).into_iter().for_each(|comment| out.push(&gap[comment]));
        done = end;
    }
    let breaks = line_breaks(&gap[done..]);
    if breaks > 0 {
        out.start_line(indent, breaks > 1);
    }
    breaks > 0
}

fn write_statement(text: &str, mut done: usize, statement: &Statement<'_>, out: &mut Writer) {
    let (mut open, mut line_indent) = (vec![Frame { outer: 0, questions: 0 }], 0);
    for (position, token) in statement.tokens.iter().enumerate() {
        let (range, depth) = (offsets(token.span), open.len());
        let is_closer = matches!(token.text, ")" | "]" | "}");
        let frame = &mut open[depth - 1];
        let inner = frame.outer + usize::from(position > 0);
        let indent = if is_closer { frame.outer } else { inner };
        let ends_condition = token.text == ":" && frame.questions > 0;
        frame.questions =
            frame.questions + usize::from(token.text == "?") - usize::from(ends_condition);
        if write_gap(&text[done..range.start], inner, indent, out) {
            line_indent = indent;
        } else if position > 0 && (ends_condition || has_space(statement, position, depth > 1)) {
            out.push(" ");
        }
        out.push(token.text);
        done = range.end;
        if matches!(token.text, "(" | "[" | "{") {
            open.push(Frame { outer: line_indent, questions: 0 });
        } else if let Some(closed) = open.pop_if(|_| is_closer && depth > 1) {
            line_indent = closed.outer;
        }
    }
}

/// Whether a space stands before the token at `position`.
fn has_space(statement: &Statement<'_>, position: usize, is_in_brackets: bool) -> bool {
    let tokens = &statement.tokens;
    let (before, after) = (&tokens[position - 1], &tokens[position]);
    let is_keyword = |at: usize| match statement.head() {
        Head::Definition { role: crate::Role::Constant, .. } => {
            at > 2 && tokens[at].kind == Kind::Name
        }
        _ => at == 1 && (tokens[0].text, tokens[1].text) == ("drop", "if"),
    };
    let follows_value = |at: usize| at > 0 && ends_value(&tokens[at - 1]) && !is_keyword(at - 1);
    match (before.text, after.text) {
        (_, "," | ";" | ":" | ")" | "]" | "}") | ("(" | "[" | "{", _) => false,
        ("=", _) | (_, "=") => !is_in_brackets,
        ("-" | "+" | "!", _) if !follows_value(position - 1) => false,
        (_, "(" | "[") => !follows_value(position),
        ("-", _) => !is_hyphen(tokens, position - 1),
        (_, "-") => !is_hyphen(tokens, position),
        _ => true,
    }
}

/// `click-rate` is refused if an input has that name, and would silently be a difference with spaces.
fn is_hyphen(tokens: &[Token<'_>], position: usize) -> bool {
    let Some([before, minus, after]) = tokens.get(position - 1..position + 2) else { return false };
    let touch = before.span.end == minus.span.start && minus.span.end == after.span.start;
    touch && [before, after].iter().all(|it| it.kind == Kind::Name && it.text != "in")
}
