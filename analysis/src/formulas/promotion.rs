//! A base's text with an overlay written into it. The base keeps its order and its comments.

use std::collections::{HashMap, HashSet};

use dsvm_compiler::source::SourceFile;
use dsvm_compiler::tooling::Role;
use dsvm_formula::tooling::{Token, name_of};

use super::spelled;
use super::statements::{Head, Statement, statements};
use crate::{Edit, edited, offsets};

/// A name, and whether it is a function's.
type Key = (String, bool);

fn key_of(statement: &Statement<'_>) -> Option<Key> {
    let Head::Definition { name, role, .. } = statement.head() else { return None };
    Some((name_of(name)?, role == Role::Function))
}

/// Each token of the body that names a formula, an input or a function.
fn uses<'t>(statement: &Statement<'t>) -> Vec<(Token<'t>, Key)> {
    let parameters: Vec<_> = match statement.head() {
        Head::Definition { parameters, .. } => {
            parameters.iter().filter_map(|it| name_of(*it)).collect()
        }
        _ => Vec::new(),
    };
    let body = statement.body();
    let meaning = |(at, &token): (usize, &Token<'t>)| {
        let (name, next) = (name_of(token)?, body.get(at + 1).map_or("", |it| it.text));
        let is_free = next == "(" || (next != "=" && !parameters.contains(&name));
        is_free.then_some((token, (name, next == "(")))
    };
    body.iter().enumerate().filter_map(meaning).collect()
}

fn edit(token: Token<'_>, text: &str) -> Edit {
    Edit { range: offsets(token.span), text: text.to_owned() }
}

fn defined_name<'t>(statement: &Statement<'t>) -> Option<Token<'t>> {
    match statement.head() {
        Head::Definition { name, .. } => Some(name),
        _ => None,
    }
}

/// The new names that are needed where an overlay's formula builds on what it replaces.
#[derive(Default)]
struct Renaming {
    /// For the base's formula, which then has only that one use.
    replaced: HashMap<Key, String>,
    /// For the overlay's formula, where it replaces an input. All other uses get it too.
    adjusted: HashMap<Key, String>,
}

impl Renaming {
    fn new(base: &[Statement<'_>], overlay: &[Statement<'_>]) -> Renaming {
        let tokens = base.iter().chain(overlay).flat_map(|it| &it.tokens);
        let mut taken: HashSet<_> = tokens.filter_map(|it| name_of(*it)).collect();
        let (in_base, mut renaming) =
            (HashSet::<Key>::from_iter(base.iter().filter_map(key_of)), Renaming::default());
        for statement in overlay {
            let Some(key) =
                key_of(statement).filter(|own| uses(statement).iter().any(|it| it.1 == *own))
            else {
                continue;
            };
            let (names, suffix) = match in_base.contains(&key) {
                true => (&mut renaming.replaced, "before"),
                false => (&mut renaming.adjusted, "adjusted"),
            };
            let numbered = (2..).map(|number| format!("{}_{suffix}_{number}", key.0));
            let mut candidates = [format!("{}_{suffix}", key.0)].into_iter().chain(numbered);
            let name = candidates.find(|it| taken.insert(it.clone())).unwrap_or_default();
            names.insert(key, spelled(&name));
        }
        renaming
    }

    fn in_base(&self, statement: &Statement<'_>) -> Vec<Edit> {
        let own =
            defined_name(statement).zip(key_of(statement).and_then(|it| self.replaced.get(&it)));
        let used = uses(statement)
            .into_iter()
            .filter_map(|(token, key)| Some((token, self.adjusted.get(&key)?)));
        own.into_iter().chain(used).map(|(token, name)| edit(token, name)).collect()
    }

    fn in_overlay(&self, statement: &Statement<'_>) -> Vec<Edit> {
        let own_key = key_of(statement);
        let own =
            defined_name(statement).zip(own_key.as_ref().and_then(|it| self.adjusted.get(it)));
        let used = uses(statement).into_iter().filter_map(|(token, key)| {
            let names =
                if Some(&key) == own_key.as_ref() { &self.replaced } else { &self.adjusted };
            Some((token, names.get(&key)?))
        });
        own.into_iter().chain(used).map(|(token, name)| edit(token, name)).collect()
    }
}

/// Each path that the statement imports or loads a model from, as `relocate` writes it.
fn relocated(statement: &Statement<'_>, relocate: &dyn Fn(&str) -> String) -> Vec<Edit> {
    let quoted = |path: &str| format!("\"{}\"", relocate(path).replace('"', "\\\""));
    statement.paths().map(|(token, path)| edit(token, &quoted(&path))).collect()
}

/// The text of `statement` after `edits`, which lie within it.
fn rewritten(text: &str, statement: &Statement<'_>, mut edits: Vec<Edit>) -> String {
    let range = offsets(statement.span());
    edits.sort_by_key(|it| it.range.start);
    edited(&text[..range.end], &edits).split_off(range.start)
}

/// The base's formulas that are `left_unused` go, as they would become outputs. `relocate` gives, for a
/// path from the overlay, the same one from the base.
pub fn promoted(
    base: &str,
    overlay: &str,
    left_unused: &[&str],
    relocate: &dyn Fn(&str) -> String,
) -> String {
    let files = [base, overlay].map(SourceFile::alone);
    let [below, above] = [&files[0], &files[1]].map(statements);
    let renaming = Renaming::new(&below, &above);
    let mut additions: Vec<_> = above
        .iter()
        .map(|it| {
            (
                key_of(it),
                rewritten(overlay, it, [renaming.in_overlay(it), relocated(it, relocate)].concat()),
            )
        })
        .collect();

    let mut edits = Vec::new();
    for statement in &below {
        let (key, mut range) = (key_of(statement), offsets(statement.span()));
        let own = rewritten(base, statement, renaming.in_base(statement));
        let successor = additions
            .iter()
            .position(|it| key.is_some() && it.0 == key)
            .map(|at| additions.remove(at).1);
        let line_end = base[range.end..].find('\n').map_or(base.len(), |at| range.end + at);
        let text = match (successor, key) {
            (Some(new), Some(key)) if renaming.replaced.contains_key(&key) => {
                let comment = &base[range.end..line_end];
                range.end = line_end;
                format!("{own}{comment}\n{new}")
            }
            (Some(new), _) => new,
            (None, Some((name, false))) if left_unused.contains(&&*name) => {
                range.end = base.len().min(line_end + 1);
                String::new()
            }
            _ => {
                additions.retain(|it| !matches!(statement.head(), Head::Import(_)) || it.1 != own);
                own
            }
        };
        edits.push(Edit { range, text });
    }
    let mut text = edited(base, &edits).trim_end().to_owned() + "\n";
    if !additions.is_empty() {
        text += "\n";
    }
    text.extend(additions.into_iter().map(|(_, addition)| addition + "\n"));
    text
}
