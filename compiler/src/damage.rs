//! What syntax errors have made unreadable, so that the checker can go on and report only errors of its own.

use foldhash::HashSet;

use crate::diagnostic::{Diagnostic, Severity};
use crate::source::{SourceMap, Span};

#[derive(Clone, Debug, Default)]
pub struct Damage {
    /// Text that was skipped, or that may have been misread.
    spans: Vec<Span>,
    /// The names that skipped text may have declared.
    names: HashSet<String>,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !unicode_ident::is_xid_continue(c)).filter(|word| !word.is_empty())
}

impl Damage {
    pub fn add_span(&mut self, span: Span) {
        self.spans.push(span);
    }

    /// No error of the checker's can be trusted, as when an import is missing.
    pub fn add_everything(&mut self) {
        self.add_span(Span { start: 0, end: u32::MAX });
    }

    pub fn add_names_in(&mut self, text: &str) {
        self.names.extend(words(text).map(str::to_owned));
    }

    pub fn name_count(&self) -> usize {
        self.names.len()
    }

    pub fn covers(&self, span: Span) -> bool {
        self.spans.iter().any(|damaged| damaged.start <= span.start && span.start < damaged.end)
    }

    fn touches(&self, span: Span) -> bool {
        self.covers(span) || self.spans.iter().any(|it| (span.start..span.end).contains(&it.start))
    }

    /// Whether the checker's `diagnostic` may be only a consequence of a syntax error.
    pub fn may_explain(&self, diagnostic: &Diagnostic, sources: &SourceMap) -> bool {
        if self.spans.is_empty() && self.names.is_empty() {
            return false;
        }
        let mut places = diagnostic.related.iter().map(|it| it.0).chain([diagnostic.span]);
        let quoted = diagnostic.message.split('`').skip(1).step_by(2);
        let mut named = quoted.chain([sources.text(diagnostic.span)]).flat_map(words);
        diagnostic.severity == Severity::Warning
            || places.any(|span| self.touches(span))
            || named.any(|name| self.names.contains(name))
    }
}
