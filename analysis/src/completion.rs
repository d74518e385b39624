//! The names that could stand at the cursor.

use std::ops::Range;

use dsvm_compiler::source::SourceMap;
use dsvm_compiler::tooling::{Candidate, MOST_CANDIDATES, Role, Target};

use crate::{Analysis, Description, Language, formulas, scripts};

#[derive(Clone, Debug, Default)]
pub struct Completions {
    /// What has been typed of the name, which a completion replaces.
    pub range: Range<usize>,
    /// The nearest in scope come first.
    pub items: Vec<Completion>,
    /// Whether the host has more names that match.
    pub is_cut: bool,
}

#[derive(Clone, Debug)]
pub struct Completion {
    /// What to write.
    pub text: String,
    pub role: Role,
    pub description: Description,
}

/// What a language offers at one place.
#[derive(Default)]
pub(crate) struct Offer {
    pub start: usize,
    /// Those of one name stand together.
    pub candidates: Vec<Candidate>,
    /// The text that their spans refer to, unless it is that of the index.
    pub sources: Option<SourceMap>,
}

impl Analysis {
    pub fn completions(&self, offset: usize) -> Completions {
        let offset = self.text.floor_char_boundary(offset);
        let Some(Offer { start, candidates, sources }) = self.offer(offset) else {
            return Completions { range: offset..offset, ..Completions::default() };
        };
        let sources = sources.as_ref().unwrap_or_else(|| self.sources());
        let item = |same: &[Candidate]| Completion {
            text: same[0].name.clone(),
            role: same[0].entity.role,
            description: self.describe(same.iter().map(|it| &it.entity), sources),
        };
        let items = candidates.chunk_by(|a, b| a.name == b.name).map(item).collect();
        let hosts = candidates.iter().filter(|it| matches!(it.entity.target, Target::Host(_)));
        Completions { range: start..offset, items, is_cut: hosts.count() >= MOST_CANDIDATES / 2 }
    }

    pub(crate) fn offer(&self, offset: usize) -> Option<Offer> {
        match self.language {
            Language::Script => scripts::offer(self, offset),
            Language::Formulas => formulas::offer(self, offset),
        }
    }
}
