//! Errors and warnings, and how they are drawn under the source.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use crate::damage::Damage;
use crate::limits;
use crate::source::{SourceFile, SourceMap, Span};

/// Whether a diagnostic stops the program from running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The program is refused.
    Error,
    /// The program runs, but probably not as its author meant.
    Warning,
}

/// One message about one place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Error or warning.
    pub severity: Severity,
    /// What is wrong, in one line.
    pub message: String,
    /// Where.
    pub span: Span,
    /// Text beside the underline.
    pub label: Option<String>,
    /// Other places that explain it, each with its text.
    pub related: Vec<(Span, String)>,
    /// What to write instead.
    pub help: Option<String>,
}

impl Diagnostic {
    /// An error at `span`.
    pub fn error(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            severity: Severity::Error,
            message: abridge(message.into()),
            span,
            label: None,
            related: Vec::new(),
            help: None,
        }
    }

    /// A warning at `span`.
    pub fn warning(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(span, message) }
    }

    /// Adds text beside the underline.
    pub fn label(mut self, text: impl Into<String>) -> Diagnostic {
        self.label = Some(abridge(text.into()));
        self
    }

    /// Points at a second place.
    pub fn related(mut self, span: Span, text: impl Into<String>) -> Diagnostic {
        self.related.push((span, abridge(text.into())));
        self
    }

    /// Says what to write instead.
    pub fn help(self, text: impl Into<String>) -> Diagnostic {
        self.maybe_help(Some(text.into()))
    }

    /// Says what to write instead, if there is something to say.
    pub fn maybe_help(mut self, text: Option<String>) -> Diagnostic {
        self.help = text.map(abridge).or(self.help);
        self
    }

    /// The message with its source lines underlined, in ANSI colours if `styled`.
    pub fn render(&self, sources: &SourceMap, styled: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let primary = (AnnotationKind::Primary, self.span, self.label.as_deref());
        let related = self.related.iter();
        let related = related.map(|(span, text)| (AnnotationKind::Context, *span, Some(&**text)));
        let marks: Vec<_> = std::iter::once(primary).chain(related).collect();

        let mut group = Group::with_title(level.primary_title(&self.message));
        let same_file = |a: Span, b: Span| std::ptr::eq(sources.file(a), sources.file(b));
        for marks in marks.chunk_by(|a, b| same_file(a.1, b.1)) {
            group = group.elements(quote(sources.file(marks[0].1), marks));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        let renderer = if styled { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group])
    }
}

/// A span to underline, and the text beside it.
type Mark<'a> = (AnnotationKind, Span, Option<&'a str>);

/// The lines of `file` that hold `marks`, or an excerpt around the first if those are very long.
fn quote<'a>(file: &'a SourceFile, marks: &[Mark<'a>]) -> Vec<Element<'a>> {
    const LONGEST_LINE: usize = 1000;
    const MARGIN: usize = 40;
    let text = file.text();
    let snippet = |shown: Range<usize>, marks: &[Mark<'a>]| {
        let annotations = marks.iter().map(|&(kind, span, label)| {
            let range = file.range(span);
            kind.span(range.start - shown.start..range.end.min(shown.end) - shown.start)
                .label(label)
        });
        let line = file.line_at(shown.start).0;
        Snippet::source(&text[shown.clone()]).line_start(line).annotations(annotations)
    };
    let line_start = |at: usize| file.line_at(at).1;
    let line_end = |at: usize| text[at..].find('\n').map_or(text.len(), |found| at + found + 1);

    let ranges = marks.iter().map(|mark| file.range(mark.1));
    let first = ranges.clone().map(|range| range.start).min().unwrap_or(0);
    let lines = line_start(first)..line_end(ranges.map(|range| range.end).max().unwrap_or(0));
    if text[lines.clone()].lines().all(|line| line.len() <= LONGEST_LINE) {
        return vec![snippet(lines, marks).path(file.name()).into()];
    }
    let at = file.range(marks[0].1).start;
    let start = text.floor_char_boundary(at.saturating_sub(MARGIN)).max(line_start(at));
    let end = text.floor_char_boundary(at + 2 * MARGIN).min(line_end(at));
    let (line, column) = file.line_and_column(marks[0].1);
    vec![
        Origin::path(file.name()).line(line).char_column(column).into(),
        snippet(start..end, &marks[..1]).into(),
    ]
}

/// Messages quote names and literals, which can be as long as the file.
fn abridge(mut text: String) -> String {
    const LONGEST: usize = 600;
    if text.len() > LONGEST {
        text.truncate(text.floor_char_boundary(LONGEST));
        text.push_str("...");
    }
    text
}

/// Collects the diagnostics of one compilation, up to [`limits::DIAGNOSTICS`] of each severity.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
    errors: usize,
    is_closed: bool,
    pub(crate) damage: Damage,
}

impl Diagnostics {
    /// Records `diagnostic`, unless its place already has an error or there are too many.
    pub fn report(&mut self, diagnostic: Diagnostic) {
        let is_error = diagnostic.severity == Severity::Error;
        let count = if is_error { self.errors } else { self.list.len() - self.errors };
        if self.is_closed {
            return;
        }
        // Each instance of a template would give its warnings again.
        let same_place = |earlier: &Diagnostic| {
            (earlier.severity == Severity::Error || earlier.message == diagnostic.message)
                && earlier.span.start == diagnostic.span.start
        };
        if count < limits::DIAGNOSTICS && !self.list.iter().any(same_place) {
            self.errors += usize::from(is_error);
            self.list.push(diagnostic);
        }
    }

    /// How many errors there are.
    pub fn error_count(&self) -> usize {
        self.errors
    }

    /// Says what to write instead of what was last reported, unless that is said already.
    pub fn advise_last(&mut self, help: String) {
        self.list.last_mut().into_iter().for_each(|last| _ = last.help.get_or_insert(help.clone()));
    }

    /// Whether the program is refused.
    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether further errors would be dropped, so that looking for them is wasted work.
    pub fn is_full(&self) -> bool {
        self.is_closed || self.errors >= limits::DIAGNOSTICS
    }

    /// Drops all that is reported from now on, as it would only follow from the last error.
    pub fn close(&mut self) {
        self.is_closed = true;
    }

    /// Everything recorded, in source order.
    pub fn into_sorted(mut self) -> Vec<Diagnostic> {
        self.list.sort_by_key(|diagnostic| diagnostic.span.start);
        self.list
    }
}
