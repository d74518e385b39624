//! What the compiler has to say about a script.

use std::fmt;
use std::sync::Arc;

use dsvm_compiler::diagnostic::{self, Severity};
use dsvm_compiler::source::SourceMap;

/// The errors and warnings of one compilation, in source order.
///
/// Displaying it draws each under the source that it concerns. The alternate form, `{:#}`, adds
/// ANSI colours.
///
/// ```
/// let errors = dsvm::Engine::new().compile("a.ds", "int f(int total) { return totl; }").unwrap_err();
/// let first = errors.iter().next().unwrap();
/// assert_eq!((first.message(), first.line(), first.column()), ("cannot find `totl`", 1, 27));
/// assert!(errors.to_string().contains("did you mean `total`?"));
/// ```
#[derive(Clone)]
pub struct Diagnostics {
    sources: Arc<SourceMap>,
    list: Vec<diagnostic::Diagnostic>,
}

impl Diagnostics {
    #[doc(hidden)]
    pub fn new(sources: Arc<SourceMap>, list: Vec<diagnostic::Diagnostic>) -> Diagnostics {
        Diagnostics { sources, list }
    }

    #[doc(hidden)]
    pub fn parts(&self) -> (&SourceMap, &[diagnostic::Diagnostic]) {
        (&self.sources, &self.list)
    }

    pub(crate) fn sources(&self) -> &SourceMap {
        &self.sources
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Each error and warning.
    pub fn iter(&self) -> impl Iterator<Item = Diagnostic<'_>> {
        self.list.iter().map(|inner| Diagnostic { sources: &self.sources, inner })
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let drawn: Vec<_> =
            self.list.iter().map(|each| each.render(&self.sources, f.alternate())).collect();
        f.write_str(&drawn.join("\n\n"))
    }
}

impl fmt::Debug for Diagnostics {
    /// The drawn form, so that `unwrap` and `?` in `main` show something that can be read.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Diagnostics {}

/// One error or warning.
#[derive(Clone, Copy, Debug)]
pub struct Diagnostic<'a> {
    sources: &'a SourceMap,
    inner: &'a diagnostic::Diagnostic,
}

impl<'a> Diagnostic<'a> {
    /// Whether it is an error, and not a warning.
    pub fn is_error(&self) -> bool {
        self.inner.severity == Severity::Error
    }

    /// What is wrong, in one line.
    pub fn message(&self) -> &'a str {
        &self.inner.message
    }

    /// What to write instead, if the compiler knows.
    pub fn help(&self) -> Option<&'a str> {
        self.inner.help.as_deref()
    }

    /// The source that it is about, from [`Self::column`] on.
    pub fn underlined(&self) -> &'a str {
        self.sources.text(self.inner.span)
    }

    /// The name of the file.
    pub fn file(&self) -> &'a str {
        self.sources.file(self.inner.span).name()
    }

    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.sources.file(self.inner.span).line_and_column(self.inner.span).0
    }

    /// The column, counted in characters from 1.
    pub fn column(&self) -> usize {
        self.sources.file(self.inner.span).line_and_column(self.inner.span).1
    }
}
