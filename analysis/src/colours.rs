//! What each piece of the text is, for an editor to colour it.

use std::ops::Range;

use dsvm_compiler::tooling::Role;

use crate::{Analysis, Language, formulas, offsets, scripts};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    Name(Role),
    Number,
    Text,
    Comment,
}

impl Analysis {
    /// Those of comments, literals and keywords, in order.
    pub fn lexical_colours(&self) -> Vec<(Range<usize>, Colour)> {
        match self.language {
            Language::Script => scripts::lexical_colours(&self.text),
            Language::Formulas => formulas::lexical_colours(&self.text),
        }
    }

    /// The same with those of names. Punctuation has none, and nor has a name that means nothing.
    pub fn colours(&self) -> Vec<(Range<usize>, Colour)> {
        let mut all = self.lexical_colours();
        let names = self.index().uses.iter().filter(|it| it.span.end as usize <= self.text.len());
        // The sort is stable, so a word that is a keyword only in some places takes its meaning as a name.
        all.splice(..0, names.map(|it| (offsets(it.span), Colour::Name(it.entity.role))));
        all.sort_by_key(|it| it.0.start);
        all.dedup_by_key(|it| it.0.start);
        all
    }
}
