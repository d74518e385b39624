//! What a name is: its declaration, and what its author or the language says of it.

use std::ops::Range;

use dsvm_compiler::source::SourceMap;
use dsvm_compiler::tooling::{Entity, Target};

use crate::{Analysis, Language, offsets};

/// Of a name in a template, no more meanings than this are shown.
const MOST_MEANINGS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    /// Its declarations.
    pub code: Vec<String>,
    /// Plain text, with code between backquotes.
    pub text: String,
    /// For formulas, its value for each of the first sample items.
    pub values: Vec<String>,
}

/// A line is `names | form; form | what it does`, where `@` in a form stands for each name.
fn built_in(language: Language, key: &str) -> Option<Description> {
    let table = match language {
        Language::Script => include_str!("scripts/built_in.txt"),
        Language::Formulas => include_str!("formulas/built_in.txt"),
    };
    table.lines().find_map(|line| {
        let [names, forms, text] = line.split(" | ").collect::<Vec<_>>().try_into().ok()?;
        let form = |it: &str| it.replace('@', key.rsplit('.').next().unwrap_or(key));
        let code = || forms.split("; ").map(form).collect();
        names.split(' ').any(|it| it == key).then(|| Description {
            code: code(),
            text: text.to_owned(),
            values: Vec::new(),
        })
    })
}

/// The comment that stands above the definition at `at`, or else after it on its line.
pub(crate) fn comment_of(text: &str, at: usize, marker: &str) -> String {
    let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
    let uncommented = |line: &str| line.trim().trim_start_matches(['/', '#']).trim().to_owned();
    let above =
        text[..start].lines().rev().map(str::trim).skip_while(|it| it.starts_with("template"));
    let mut lines: Vec<_> =
        above.take_while(|it| it.starts_with(marker)).map(uncommented).collect();
    lines.reverse();
    // What stands inside brackets is a part of something else, which the comments are about.
    if text[start..at].contains(['{', '(']) {
        return String::new();
    }
    let beside = text[at..].lines().next().and_then(|line| line.rsplit_once(marker));
    match beside.filter(|(_, comment)| lines.is_empty() && !comment.contains('"')) {
        Some((_, comment)) => uncommented(comment),
        None => lines.join("\n"),
    }
}

impl Analysis {
    /// The name that touches `offset`, and what it is.
    pub fn hover(&self, offset: usize) -> Option<(Range<usize>, Description)> {
        let uses = self.uses_at(offset);
        let span = uses.first()?.span;
        let entities = uses.iter().take(MOST_MEANINGS).map(|it| &it.entity);
        let mut description = self.describe(entities, self.sources());
        if self.language == Language::Formulas {
            description.values = self.sample_values(uses);
        }
        (!description.code.is_empty()).then(|| (offsets(span), description))
    }

    /// `sources` are those that the entities' spans refer to.
    pub(crate) fn describe<'e>(
        &self,
        entities: impl IntoIterator<Item = &'e Entity>,
        sources: &SourceMap,
    ) -> Description {
        let mut all = Description::default();
        for Description { code, text, .. } in
            entities.into_iter().map(|it| self.describe_one(it, sources))
        {
            for line in code {
                if !all.code.contains(&line) {
                    all.code.push(line);
                }
            }
            if all.text.is_empty() {
                all.text = text;
            }
        }
        all
    }

    fn describe_one(
        &self,
        Entity { target, detail, .. }: &Entity,
        sources: &SourceMap,
    ) -> Description {
        let (host, own) =
            (&self.context.host, Vec::from_iter((!detail.is_empty()).then(|| detail.clone())));
        let (code, text) = match target {
            Target::BuiltIn(key) => match built_in(self.language, key) {
                Some(description) => return description,
                None => (own, String::new()),
            },
            Target::Host(name) => {
                let code = if own.is_empty() { host.heads(name) } else { own };
                (code, host.interface().comment(name).unwrap_or_default().to_owned())
            }
            Target::Source(span) => {
                let (file, name) = (sources.file(*span), sources.text(*span));
                let is_library = self.language == Language::Script && sources.is_in_library(*span);
                let is_formulas = Language::of(file.name()) == Some(Language::Formulas);
                let comment = comment_of(
                    file.text(),
                    file.range(*span).start,
                    if is_formulas { "#" } else { "//" },
                );
                let is_free = file.text()[..file.range(*span).start]
                    .rsplit('\n')
                    .next()
                    .is_some_and(|line| !line.starts_with(' '));
                let listed =
                    (is_library && is_free).then(|| built_in(self.language, name)).flatten();
                (own, listed.map_or(comment, |it| it.text))
            }
        };
        Description { code, text, values: Vec::new() }
    }
}
