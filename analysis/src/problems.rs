//! Errors and warnings, with their places.

use dsvm_compiler::diagnostic::{Diagnostic, Severity};
use dsvm_compiler::source::SourceMap;

use crate::{Analysis, Edit, Language, Location, fixes, location};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub is_error: bool,
    pub message: String,
    pub help: Option<String>,
    /// It may be in an import or in the base. A problem with the sample items has none.
    pub location: Option<Location>,
    pub related: Vec<(Location, String)>,
    /// What the help says to write, as an edit of that file.
    pub fix: Option<Edit>,
}

impl Problem {
    pub fn without_place(is_error: bool, message: String) -> Problem {
        Problem { is_error, message, help: None, location: None, related: Vec::new(), fix: None }
    }

    pub(crate) fn of(diagnostic: &Diagnostic, sources: &SourceMap) -> Problem {
        let (file, place) = (sources.file(diagnostic.span), location(sources, diagnostic.span));
        let related = diagnostic.related.iter();
        Problem {
            is_error: diagnostic.severity == Severity::Error,
            message: diagnostic.message.clone(),
            help: diagnostic.help.clone(),
            fix: fixes::of(diagnostic, file, place.range.clone()),
            location: Some(place),
            related: related.map(|(span, text)| (location(sources, *span), text.clone())).collect(),
        }
    }
}

impl Analysis {
    pub fn problems(&self) -> Vec<Problem> {
        match self.language {
            Language::Script => {
                self.index().diagnostics.iter().map(|it| Problem::of(it, self.sources())).collect()
            }
            Language::Formulas => self.trial().problems.clone(),
        }
    }
}
