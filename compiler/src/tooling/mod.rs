//! What an editor or a formatter asks of the compiler. All of it works on text that has errors.

mod outline;

use bumpalo::Bump;

pub use self::outline::Entry;
pub use crate::check::editing::{
    Candidate, Entity, MOST_CANDIDATES, Role, Target, Use, built_in_names, matches_typed,
};
use crate::check::editing::{Notes, Probe};
use crate::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::host::Interface;
use crate::source::{SourceFile, SourceMap};
pub use crate::syntax::{KEYWORDS_IN_CONTEXT, Kind, Mark, Marks, Token, comments};
use crate::{Job, Resolver, Tests, imports, on_deep_stack, syntax};

/// A script, and what it is compiled against.
#[derive(Clone, Copy)]
pub struct Script<'a> {
    /// What messages call it.
    pub name: &'a str,
    /// Its text, with no byte-order mark. Spans in it are then its offsets.
    pub text: &'a str,
    /// Its host's bindings.
    pub host: &'a Interface,
    /// What finds its imports.
    pub resolver: Option<&'a dyn Resolver>,
}

/// What the checker has found in a script and its imports.
#[derive(Debug)]
pub struct Index {
    /// The text that spans refer to.
    pub sources: SourceMap,
    /// Errors and warnings, in source order.
    pub diagnostics: Vec<Diagnostic>,
    /// Each use and each definition of a name, in order. One in a template has an entry for each meaning.
    pub uses: Vec<Use>,
}

/// Checks `script` with its tests.
pub fn index(script: Script<'_>) -> Index {
    let job = Job { tests: Tests::All, notes: Notes::Uses(Vec::new()) };
    let (compilation, notes) = job.run(script);
    let mut uses = if let Notes::Uses(uses) = notes { uses } else { Vec::new() };
    uses.sort_by_key(|it| it.span);
    uses.dedup();
    Index { sources: compilation.sources, diagnostics: compilation.diagnostics, uses }
}

/// Candidates, and the text that their spans refer to. There are none if the checker never looks the
/// name up, as with one that is being defined.
pub type Answer = (SourceMap, Option<Vec<Candidate>>);

/// What could stand in place of the name that starts at byte `start`, and would match what is `typed`.
pub fn candidates(script: Script<'_>, start: usize, typed: &str) -> Answer {
    answer(script, Probe::new(Some(start as u32), typed))
}

/// The same for a name at the top level of the script.
pub fn outermost_candidates(script: Script<'_>, typed: &str) -> Answer {
    answer(script, Probe::new(None, typed))
}

fn answer(script: Script<'_>, probe: Probe) -> Answer {
    let (compilation, notes) = Job { tests: Tests::All, notes: Notes::Probe(probe) }.run(script);
    (compilation.sources, if let Notes::Probe(probe) = notes { probe.answer } else { None })
}

/// The tokens of `text`, of which the last is its end.
pub fn tokens(text: &str) -> Vec<Token> {
    syntax::tokenize(&SourceFile::alone(text), &mut Diagnostics::default())
}

/// A script as the parser alone sees it.
#[derive(Debug)]
pub struct Syntax {
    /// The text that spans refer to.
    pub sources: SourceMap,
    /// The script's own syntax errors.
    pub errors: Vec<Diagnostic>,
    /// Its tokens.
    pub tokens: Vec<Token>,
    /// Their roles.
    pub marks: Marks,
    /// What it defines.
    pub outline: Vec<Entry>,
}

/// Parses `script`. A name that is used as a type counts as one, so the host's bindings need not be known.
pub fn syntax(script: Script<'_>) -> std::io::Result<Syntax> {
    let (mut sources, mut errors) = (SourceMap::default(), Diagnostics::default());
    let Script { name, text, host, resolver } = script;
    let files = imports::load(name, text, resolver, &mut sources, &mut errors);
    let (arena, own, mut marks) = (Bump::new(), &sources.files()[0], Marks::new());
    let (tokens, outline) = match files.is_empty() {
        true => (Vec::new(), Vec::new()),
        false => on_deep_stack(|| {
            errors = Diagnostics::default();
            let tokens = syntax::tokenize(own, &mut errors);
            let mut type_names = crate::type_names(&sources, &files, host, &[]);
            type_names.guess(own, &tokens);
            let items =
                syntax::parse(own, &arena, &tokens, &type_names, &mut errors, Some(&mut marks));
            (tokens, outline::of_items(&items, false))
        })?,
    };
    let mut errors = errors.into_sorted();
    errors.retain(|it| it.severity == Severity::Error);
    Ok(Syntax { sources, errors, tokens, marks, outline })
}
