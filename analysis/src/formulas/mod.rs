//! What is particular to formulas. All their names are global, so the tokens alone say what each means.

mod layout;
mod names;
mod promotion;
mod statements;
mod trial;

use std::ops::Range;

use dsvm_compiler::source::SourceFile;
use dsvm_compiler::tooling::Role;
use dsvm_formula::tooling::{Kind, name_of, tokenize};

pub use self::layout::formatted;
pub use self::names::{index, offer};
pub use self::promotion::promoted;
use self::statements::{Head, statements};
pub use self::trial::Trial;
use crate::signatures::{OpenCall, open_call};
use crate::{Colour, Symbol, offsets};

const KEYWORDS: [&str; 9] = ["drop", "false", "from", "if", "import", "in", "param", "to", "true"];

/// `name` as formulas write it.
pub fn spelled(name: &str) -> String {
    let file = SourceFile::alone(name);
    match tokenize(&file)[..] {
        [only, _] if only.text == name && only.kind == Kind::Name && name_of(only).is_some() => {
            name.to_owned()
        }
        _ => format!("`{name}`"),
    }
}

/// What formulas import, and the files of their models.
pub fn paths_in_formulas(text: &str) -> Vec<String> {
    statements(&SourceFile::alone(text)).iter().flat_map(|it| it.paths()).map(|it| it.1).collect()
}

pub fn outline(text: &str) -> Vec<Symbol> {
    let file = SourceFile::alone(text);
    let symbol = |statement: statements::Statement<'_>| {
        let Head::Definition { name, role, .. } = statement.head() else { return None };
        let (name_range, whole) = (offsets(name.span), offsets(statement.span()));
        Some(Symbol { name: name_of(name)?, role, name_range, whole, children: Vec::new() })
    };
    statements(&file).into_iter().filter_map(symbol).collect()
}

pub fn call_at(text: &str, offset: usize) -> Option<OpenCall> {
    let file = SourceFile::alone(text);
    let statement = statements(&file).into_iter().rfind(|it| it.span().start as usize <= offset)?;
    let before = statement.tokens.into_iter().filter(|it| it.span.end as usize <= offset);
    open_call(before.rev().map(|it| (offsets(it.span), it.text)))
}

/// The comment in `gap`, which lies between two tokens of one line.
fn comment_in(text: &str, gap: Range<usize>) -> Option<Range<usize>> {
    let start = gap.start + text[gap.clone()].find('#')?;
    Some(start..start + text[start..gap.end].trim_end().len())
}

pub fn lexical_colours(text: &str) -> Vec<(Range<usize>, Colour)> {
    let (file, mut all, mut done) = (SourceFile::alone(text), Vec::new(), 0);
    for token in tokenize(&file) {
        let range = offsets(token.span);
        all.extend(comment_in(text, done..range.start).map(|it| (it, Colour::Comment)));
        done = range.end;
        match token.kind {
            Kind::Number => all.push((range, Colour::Number)),
            Kind::Text => all.push((range, Colour::Text)),
            Kind::Name if KEYWORDS.contains(&token.text) => {
                all.push((range, Colour::Name(Role::Keyword)))
            }
            _ => {}
        }
    }
    all
}
