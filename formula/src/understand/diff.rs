//! What differs between two versions: in their formulas, and in their code.

use std::fmt;
use std::time::Duration;

use foldhash::HashSet;
use similar::TextDiff;

use super::printable;
use crate::{Definition, Formulas, Source};

/// After this long, a comparison of code settles for a longer listing.
const PATIENCE: Duration = Duration::from_secs(1);

/// How one formula differs between two versions. Displaying it gives a line or two.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's line says what its fields are")]
pub enum Change<'a> {
    /// Only the newer version needs it.
    Added(Definition<'a>),
    /// It has another expression.
    Replaced { old: Definition<'a>, new: Definition<'a> },
    /// It is the same, but uses something that is not.
    Affected(Definition<'a>),
    /// Only the older version needs it.
    Dropped(Definition<'a>),
}

impl Source {
    /// The formulas that differ from those of `older`, each after those that it uses.
    pub fn changes_from<'a>(&'a self, older: &'a Source) -> Vec<Change<'a>> {
        let names =
            |source: &'a Source| source.definitions().map(|it| it.name()).collect::<HashSet<_>>();
        let (ours, theirs) = (names(self), names(older));
        let (mut changes, mut differing) = (Vec::new(), HashSet::default());
        for new in self.definitions() {
            changes.push(
                match older.definition(new.name()).filter(|_| theirs.contains(new.name())) {
                    // It is the older one, which an overlay's formula of its name now builds on.
                    None if older
                        .definition(&new.name_in_force())
                        .is_some_and(|old| old.is_written_as(&new))
                        && new.name() != new.name_in_force() =>
                    {
                        continue;
                    }
                    None => Change::Added(new),
                    Some(old) if !old.is_written_as(&new) || old.uses() != new.uses() => {
                        Change::Replaced { old, new }
                    }
                    _ if new.uses().iter().any(|used| differing.contains(used)) => {
                        Change::Affected(new)
                    }
                    _ => continue,
                },
            );
            differing.insert(new.name());
        }
        changes.extend(
            older.definitions().filter(|old| !ours.contains(old.name())).map(Change::Dropped),
        );
        changes
    }
}

impl fmt::Display for Change<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&match self {
            Change::Added(new) => format!("+ {new:?}"),
            Change::Replaced { old, new } => format!("- {old:?}\n+ {new:?}"),
            Change::Affected(same) => format!("~ {} is affected", same.name()),
            Change::Dropped(old) => format!("- {old:?}"),
        }))
    }
}

impl Formulas {
    /// A unified diff from the [code](Formulas::code) of `older` to this. It is empty if that is the same.
    pub fn code_changes_from(&self, older: &Formulas) -> String {
        let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(older.code(), self.code());
        diff.unified_diff().header(older.name(), self.name()).to_string()
    }
}
