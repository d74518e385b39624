//! What an editor asks of a script or of formulas. All of it works on text that has errors.
//!
//! An [`Analysis`] is of one file and all that it imports. Each language gives it the same index, of what
//! every name stands for, and definitions, references, renaming and colours come from that alone.
//! Positions are byte offsets, in text with no byte-order mark.
//!
//! This crate is a part of the `dsvm` command, and its interface may change with any release.

#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "only the command, the language server and the workbench use it")]

mod colours;
mod completion;
mod describing;
mod fixes;
mod formulas;
mod host;
mod lines;
mod problems;
pub mod project;
mod references;
mod scripts;
mod signatures;
mod writing;

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use dsvm::Resolver;
use dsvm_columns::Failure;
use dsvm_compiler::source::{SourceMap, Span};
use dsvm_compiler::tooling::{Entry, Index, Use};
pub use dsvm_compiler::tooling::{Role, matches_typed};
use dsvm_formula::Source;
use dsvm_items::Samples;

pub use self::colours::Colour;
pub use self::completion::{Completion, Completions};
pub use self::describing::Description;
pub use self::formulas::{Trial, paths_in_formulas, promoted};
pub use self::host::Host;
pub use self::lines::{Lines, Position};
pub use self::problems::Problem;
pub use self::references::{references, rename};
pub use self::scripts::may_have_tests;
pub use self::signatures::{Signature, Signatures};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Script,
    Formulas,
}

impl Language {
    /// By the ending of a file's name.
    pub fn of(name: &str) -> Option<Language> {
        match &*name.rsplit_once('.')?.1.to_ascii_lowercase() {
            "ds" => Some(Language::Script),
            "dsf" => Some(Language::Formulas),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct File {
    pub name: String,
    pub text: String,
}

/// Some bytes of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: String,
    pub range: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

/// `text` after `edits`, which are in order and do not overlap.
pub fn edited<'a>(text: &str, edits: impl IntoIterator<Item = &'a Edit>) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for Edit { range, text: new } in edits {
        result.extend([&text[done..range.start], new]);
        done = range.end;
    }
    result + &text[done..]
}

/// Opens the sample items, for these formulas.
pub type OpenSamples = Arc<dyn Fn(&[&Source]) -> Result<Samples, Failure>>;

/// What a file is checked against.
#[derive(Clone)]
pub struct Context {
    pub host: Arc<Host>,
    pub resolver: Arc<dyn Resolver>,
    /// For an overlay.
    pub base: Option<File>,
    /// Without them, the inputs of formulas have assumed types and no values.
    pub samples: Option<OpenSamples>,
}

/// One definition of a file's outline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub role: Role,
    pub name_range: Range<usize>,
    pub whole: Range<usize>,
    pub children: Vec<Symbol>,
}

impl From<Entry> for Symbol {
    fn from(Entry { name, role, span, whole, children }: Entry) -> Symbol {
        let children = children.into_iter().map(Symbol::from).collect();
        Symbol { name, role, name_range: offsets(span), whole: offsets(whole), children }
    }
}

/// One file. Each part of the work is done when it is first asked for.
pub struct Analysis {
    language: Language,
    name: String,
    text: String,
    context: Context,
    index: OnceCell<Index>,
    trial: OnceCell<Trial>,
}

impl Analysis {
    /// A file whose name is not that of formulas is taken for a script.
    pub fn new(name: &str, text: &str, context: Context) -> Analysis {
        Analysis {
            language: Language::of(name).unwrap_or(Language::Script),
            name: name.to_owned(),
            text: without_mark(text).to_owned(),
            context,
            index: OnceCell::new(),
            trial: OnceCell::new(),
        }
    }

    pub fn language(&self) -> Language {
        self.language
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text of a file that a [`Location`] of this analysis names.
    pub fn text_of(&self, file: &str) -> Option<&str> {
        let imported = || Some(self.sources().files().iter().find(|it| it.name() == file)?.text());
        (file == self.name)
            .then_some(&*self.text)
            .or_else(imported)
            .or_else(|| self.context.host.text_of(file))
    }

    /// What the file defines.
    pub fn symbols(&self) -> Vec<Symbol> {
        match self.language {
            Language::Script => scripts::outline(self.script()),
            Language::Formulas => formulas::outline(&self.text),
        }
    }

    /// The same text with other white space, or else its syntax errors.
    pub fn formatted(&self) -> Result<String, dsvm::Diagnostics> {
        match self.language {
            Language::Script => scripts::formatted(self.script()),
            Language::Formulas => formulas::formatted(&self.name, &self.text),
        }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| match self.language {
            Language::Script => scripts::index(self),
            Language::Formulas => formulas::index(self),
        })
    }

    fn sources(&self) -> &SourceMap {
        &self.index().sources
    }

    fn location(&self, span: Span) -> Location {
        location(self.sources(), span)
    }

    /// The meanings of the name that touches `offset`.
    fn uses_at(&self, offset: usize) -> &[Use] {
        let uses = &self.index().uses;
        let up_to = &uses[..uses.partition_point(|it| it.span.start as usize <= offset)];
        match up_to.last().filter(|last| offset <= last.span.end as usize) {
            Some(last) => &up_to[up_to.partition_point(|it| it.span < last.span)..],
            None => &[],
        }
    }
}

pub fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

fn location(sources: &SourceMap, span: Span) -> Location {
    let file = sources.file(span);
    Location { file: file.name().to_owned(), range: file.range(span) }
}

/// For a span of a program's first file.
fn offsets(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}
