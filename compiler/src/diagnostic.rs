//! Errors and warnings, and how they are drawn under the source.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::limits;
use crate::source::{SourceMap, Span};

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
            let file = sources.file(marks[0].1);
            // Hand over only the lines that are marked: the renderer reads all that it is given.
            let ranges = marks.iter().map(|mark| file.range(mark.1));
            let first = ranges.clone().map(|range| range.start).min().unwrap_or(0);
            let last = ranges.map(|range| range.end).max().unwrap_or(0);
            let (line, start) = file.line_at(first);
            let end = file.text()[last..].find('\n').map_or(file.text().len(), |at| last + at + 1);

            let annotations = marks.iter().map(|&(kind, span, text)| {
                let range = file.range(span);
                kind.span(range.start - start..range.end - start).label(text)
            });
            let snippet = Snippet::source(&file.text()[start..end]).line_start(line);
            group = group.element(snippet.path(file.name()).annotations(annotations));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        let renderer = if styled { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group])
    }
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
#[derive(Debug, Default)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
    errors: usize,
}

impl Diagnostics {
    /// Records `diagnostic`, unless its place already has an error or there are too many.
    pub fn report(&mut self, diagnostic: Diagnostic) {
        let is_error = diagnostic.severity == Severity::Error;
        let count = if is_error { self.errors } else { self.list.len() - self.errors };
        let same_place = |earlier: &Diagnostic| {
            earlier.severity == Severity::Error && earlier.span.start == diagnostic.span.start
        };
        if count < limits::DIAGNOSTICS && !self.list.iter().any(same_place) {
            self.errors += usize::from(is_error);
            self.list.push(diagnostic);
        }
    }

    /// Whether the program is refused.
    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether further errors would be dropped, so that looking for them is wasted work.
    pub fn is_full(&self) -> bool {
        self.errors >= limits::DIAGNOSTICS
    }

    /// Everything recorded, in source order.
    pub fn into_sorted(mut self) -> Vec<Diagnostic> {
        self.list.sort_by_key(|diagnostic| diagnostic.span.start);
        self.list
    }
}
