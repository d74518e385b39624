//! Source text, and positions in it.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::check::library;

/// A range of bytes in a [`SourceMap`].
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// From the start of `self` to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end.max(self.start) }
    }

    /// The empty span that follows this one.
    pub fn after(self) -> Span {
        Span { start: self.end, end: self.end }
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{}", self.start, self.end)
    }
}

/// One file of a program.
#[derive(Debug)]
pub struct SourceFile {
    name: String,
    text: Cow<'static, str>,
    start: u32,
    /// Found on first use, as most programs never ask for a line of the library.
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    /// A file of no program, whose spans are offsets in `text`.
    pub fn alone(text: &str) -> SourceFile {
        let (text, line_starts) = (text.to_owned().into(), OnceLock::new());
        SourceFile { name: String::new(), text, start: 0, line_starts }
    }

    /// The name that messages show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text, without a byte-order mark.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The span of the bytes `range` of [`Self::text`].
    pub fn span(&self, range: Range<usize>) -> Span {
        Span { start: self.start + range.start as u32, end: self.start + range.end as u32 }
    }

    /// The bytes of [`Self::text`] that `span` covers.
    pub fn range(&self, span: Span) -> Range<usize> {
        (span.start - self.start) as usize..(span.end - self.start) as usize
    }

    /// The line that holds byte `offset`, counted from 1, and the offset at which it starts.
    pub fn line_at(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            let breaks = self.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
            std::iter::once(0).chain(breaks).collect()
        });
        let line = starts.partition_point(|&start| start as usize <= offset);
        (line, starts[line - 1] as usize)
    }

    /// The line and the column, in characters, at which `span` starts. Both count from 1.
    pub fn line_and_column(&self, span: Span) -> (usize, usize) {
        let offset = self.range(span).start;
        let (line, line_start) = self.line_at(offset);
        (line, self.text[line_start..offset].chars().count() + 1)
    }
}

/// The files of a program, laid end to end so that a [`Span`] need not name its file.
#[derive(Debug, Default)]
pub struct SourceMap {
    files: Vec<SourceFile>,
    /// What each `import` was found to mean.
    pub imports: Vec<Resolution>,
}

/// The file that an `import` stands for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resolution {
    /// The name of the file that has the `import`.
    pub importer: String,
    /// What stands between its quotes.
    pub path: String,
    /// The name of the imported file.
    pub name: String,
}

impl SourceMap {
    /// Adds a file. The caller keeps the total within [`crate::limits::SOURCE_BYTES`].
    pub fn add(&mut self, name: &str, text: &str) -> &SourceFile {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        self.push(name, text.to_owned().into())
    }

    /// Adds the last file of every program.
    pub(crate) fn add_library(&mut self) {
        self.push("<library>", library::SOURCE.into());
    }

    fn push(&mut self, name: &str, text: Cow<'static, str>) -> &SourceFile {
        // The gap keeps the end of one file apart from the start of the next.
        let start = self.files.last().map_or(0, |last| last.start + last.text.len() as u32 + 1);
        let (name, line_starts) = (name.to_owned(), OnceLock::new());
        self.files.push_mut(SourceFile { name, text, start, line_starts })
    }

    /// The files, in the order in which they were added.
    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    /// The files without the last, which is the language's own library.
    pub fn scripts(&self) -> &[SourceFile] {
        &self.files[..self.files.len().saturating_sub(1)]
    }

    /// Whether `span` is in the language's own library.
    pub fn is_in_library(&self, span: Span) -> bool {
        self.files.last().is_some_and(|library| span.start >= library.start)
    }

    /// The file that holds `span`.
    pub fn file(&self, span: Span) -> &SourceFile {
        &self.files[self.files.partition_point(|file| file.start <= span.start) - 1]
    }

    /// The line on which `span` starts, counted from 1.
    pub fn line(&self, span: Span) -> usize {
        let file = self.file(span);
        file.line_at(file.range(span).start).0
    }

    /// The text that `span` covers.
    pub fn text(&self, span: Span) -> &str {
        let file = self.file(span);
        &file.text[file.range(span)]
    }
}
