//! Formatting a script: where its lines break, and how far each is indented.
//!
//! The author's line breaks stay. A block that has one, or that has two statements, gets a line for each
//! statement and for its `}`. A `{` and an `else` move up to the line before.

use std::sync::Arc;

use dsvm::Diagnostics;
use dsvm_compiler::diagnostic::Diagnostic;
use dsvm_compiler::source::Span;
use dsvm_compiler::tooling::{self, Kind, Mark, Script, Syntax};

use super::spacing::{Word, has_space};
use crate::offsets;
use crate::writing::{Writer, line_breaks};

pub fn formatted(script: Script<'_>) -> Result<String, Diagnostics> {
    let syntax = tooling::syntax(script).map_err(|error| {
        let mut sources = dsvm_compiler::source::SourceMap::default();
        sources.add(script.name, "");
        Diagnostics::new(
            Arc::new(sources),
            vec![Diagnostic::error(Span::default(), error.to_string())],
        )
    })?;
    if !syntax.errors.is_empty() {
        return Err(Diagnostics::new(Arc::new(syntax.sources), syntax.errors));
    }
    let mut words = words(script.text, &syntax);
    let is_expanded = pair_braces(&mut words);
    let mut layout = Layout {
        out: Writer::new(script.text),
        outermost: Frame::of_block(0, true),
        open: Vec::new(),
        line_indent: 0,
    };
    for (position, word) in words.iter().enumerate() {
        layout.place(position.checked_sub(1).map(|it| &words[it]), word);
        layout.pass(word, is_expanded[position]);
    }
    Ok(layout.out.finish())
}

fn words<'t>(text: &'t str, Syntax { tokens, marks, .. }: &Syntax) -> Vec<Word<'t>> {
    let mut of_token = vec![Vec::new(); tokens.len()];
    marks.iter().for_each(|&(position, mark)| of_token[position].push(mark));
    let (mut words, mut done, mut tokens) = (Vec::new(), 0, tokens.iter().zip(of_token));
    while let Some((token, marks)) = tokens.next() {
        let range = match token.kind {
            Kind::End => text.len()..text.len(),
            Kind::OpenInterpolation => {
                let last = tokens.find(|it| it.0.kind == Kind::CloseInterpolation);
                offsets(token.span.to(last.map_or(token.span, |it| it.0.span)))
            }
            _ => offsets(token.span),
        };
        words.push(Word {
            kind: token.kind,
            text: &text[range.clone()],
            gap: &text[done..range.start],
            marks,
        });
        done = range.end;
    }
    words
}

/// Gives each `}` the kind of its `{`. Says of each brace whether its block takes several lines.
fn pair_braces(words: &mut [Word<'_>]) -> Vec<bool> {
    struct Open {
        position: usize,
        statements: usize,
        has_break: bool,
    }
    let (mut is_expanded, mut open) = (vec![false; words.len()], Vec::<Open>::new());
    for position in 0..words.len() {
        let word = &words[position];
        if let Some(innermost) = open.last_mut() {
            innermost.has_break |= line_breaks(word.gap) > 0;
            innermost.statements +=
                usize::from(word.has(Mark::Start) && word.kind != Kind::Semicolon);
        }
        if word.kind == Kind::OpenBrace {
            open.push(Open { position, statements: 0, has_break: false });
        } else if word.kind == Kind::CloseBrace
            && let Some(Open { position: first, statements, has_break }) = open.pop()
        {
            let has_break = has_break || (statements > 1 && words[first].has(Mark::Statements));
            if words[first].is_block_brace() {
                words[position].marks.push(Mark::Members);
                (is_expanded[first], is_expanded[position]) = (has_break, has_break);
            }
            open.last_mut().into_iter().for_each(|outer| outer.has_break |= has_break);
        }
    }
    is_expanded
}

/// An open bracket. Indents are in levels.
#[derive(Default)]
struct Frame {
    /// That of the line on which it was opened.
    outer: usize,
    /// That of what stands directly inside.
    inner: usize,
    is_expanded: bool,
    /// That of the current statement, and then of each governed one inside it.
    statements: Vec<usize>,
    has_labels: bool,
    /// Whether the line so far is a label, with perhaps statements after it.
    is_on_label_line: bool,
}

impl Frame {
    fn of_block(inner: usize, is_expanded: bool) -> Frame {
        Frame { inner, is_expanded, ..Frame::default() }
    }

    fn statement_indent(&self) -> usize {
        self.statements.last().copied().unwrap_or(self.inner)
    }
}

struct Layout {
    out: Writer,
    outermost: Frame,
    open: Vec<Frame>,
    /// That of the current line or, once a bracket has closed, of the line that opened it.
    line_indent: usize,
}

fn is_closer(word: &Word<'_>) -> bool {
    matches!(word.kind, Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace)
}

fn is_label(word: &Word<'_>) -> bool {
    word.has(Mark::Start) && matches!(word.kind, Kind::Case | Kind::Default)
}

/// Whether it goes on with a statement that has had a body.
fn resumes_statement(word: &Word<'_>) -> bool {
    matches!(word.kind, Kind::Else | Kind::Catch)
        || (word.kind == Kind::While && word.has(Mark::Aligned))
}

impl Layout {
    fn frame(&self) -> &Frame {
        self.open.last().unwrap_or(&self.outermost)
    }

    fn frame_mut(&mut self) -> &mut Frame {
        self.open.last_mut().unwrap_or(&mut self.outermost)
    }

    /// The indent that `word` has if it starts a line.
    fn indent_of(&self, word: &Word<'_>) -> usize {
        let frame = self.frame();
        match word.kind {
            _ if is_closer(word) => frame.outer,
            Kind::End => frame.inner,
            _ if is_label(word) => frame.inner,
            _ if word.has(Mark::Start) => frame.inner + usize::from(frame.has_labels),
            _ if word.has(Mark::Governed) => frame.statement_indent() + 1,
            _ if word.has(Mark::Aligned) || resumes_statement(word) || word.is_block_brace() => {
                frame.statement_indent()
            }
            _ => frame.statement_indent() + usize::from(!frame.statements.is_empty()),
        }
    }

    fn must_start_line(&self, before: &Word<'_>, word: &Word<'_>) -> bool {
        let frame = self.frame();
        let is_statement = word.has(Mark::Start) && word.kind != Kind::Semicolon;
        let is_first = before.kind == Kind::OpenBrace && word.kind != Kind::Semicolon;
        let stays_with_label =
            frame.is_on_label_line && (!is_label(word) || before.kind == Kind::Colon);
        frame.is_expanded
            && (is_first || word.kind == Kind::CloseBrace || (is_statement && !stays_with_label))
    }

    /// Writes `word`, and the comments before it.
    fn place(&mut self, before: Option<&Word<'_>>, word: &Word<'_>) {
        let indent = self.indent_of(word);
        let of_comments = if is_closer(word) {
            self.frame().inner + usize::from(self.frame().has_labels)
        } else {
            indent
        };
        let mut allows_blank_line = before.is_some_and(|it| it.kind != Kind::OpenBrace);
        let (mut done, mut starts_line) = (0, before.is_none());
        for comment in tooling::comments(word.gap) {
            let space = &word.gap[done..comment.start];
            if line_breaks(space) > 0 {
                self.out.start_line(of_comments, allows_blank_line && line_breaks(space) > 1);
                (starts_line, allows_blank_line) = (true, true);
            } else if done > 0 || before.is_some_and(|it| !matches!(it.text, "(" | "[")) {
                let ends_line = line_breaks(&word.gap[comment.end..]) > 0 || word.kind == Kind::End;
                self.out.keep_space(if ends_line { space } else { "" });
            }
            allows_blank_line |= starts_line;
            self.out.push(&word.gap[comment.clone()]);
            done = comment.end;
        }
        let (breaks, follows_comment) = (line_breaks(&word.gap[done..]), done > 0);
        let moves_up = !follows_comment
            && before.is_some_and(|before| moves_up(before, word, self.out.line()));
        let is_spaced = match follows_comment {
            true => !matches!(word.text, ")" | "]" | "," | ";" | ""),
            false => word.kind != Kind::End && before.is_some_and(|it| has_space(it, word)),
        };
        if (breaks > 0 && !moves_up)
            || (!starts_line && before.is_some_and(|it| self.must_start_line(it, word)))
        {
            self.out.start_line(indent, allows_blank_line && breaks > 1 && !is_closer(word));
            starts_line = true;
        } else if is_spaced {
            self.out.push(" ");
        }
        self.out.push(word.text);
        self.note_start(word, starts_line.then_some(indent));
    }

    /// `indent` is that of the line, if `word` has started one.
    fn note_start(&mut self, word: &Word<'_>, indent: Option<usize>) {
        self.line_indent = indent.unwrap_or(self.line_indent);
        let (line_indent, frame) = (self.line_indent, self.frame_mut());
        frame.is_on_label_line = is_label(word) || (frame.is_on_label_line && indent.is_none());
        frame.has_labels |= is_label(word);
        if word.has(Mark::Start) {
            frame.statements = vec![line_indent];
        }
        if word.has(Mark::Governed) {
            frame.statements.push(indent.unwrap_or(frame.statement_indent()));
        }
    }

    /// Opens or closes what `word` does.
    fn pass(&mut self, word: &Word<'_>, is_expanded: bool) {
        let outer = self.line_indent;
        if word.kind == Kind::OpenBrace && word.is_block_brace() {
            self.open.push(Frame { outer, ..Frame::of_block(outer + 1, is_expanded) });
        } else if matches!(word.kind, Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace) {
            self.open.push(Frame { outer, inner: outer + 1, ..Frame::default() });
        } else if let Some(closed) = self.open.pop_if(|_| is_closer(word)) {
            self.line_indent = closed.outer;
            self.frame_mut().is_on_label_line &= !closed.is_expanded;
        }
        for _ in word.marks.iter().filter(|&&it| it == Mark::GovernedEnd) {
            self.frame_mut().statements.pop();
        }
    }
}

/// Whether `word` belongs on the `line` so far, wherever it was written.
fn moves_up(before: &Word<'_>, word: &Word<'_>, line: &str) -> bool {
    match word.kind {
        Kind::OpenBrace => word.is_block_brace() && !word.has(Mark::Start),
        _ => resumes_statement(word) && before.kind == Kind::CloseBrace && line.trim_start() == "}",
    }
}
