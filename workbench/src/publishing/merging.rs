//! A draft and a version that was published after it began, as one text.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Outcome};
use crate::project::{Kind, Project};

/// A three-way merge by lines. Where both have changed the same ones, it fails with a text that has git's markers.
pub fn merged(original: &str, ours: &str, theirs: &str) -> Result<String, String> {
    // A marker must not continue a last line that has no end.
    let [original, ours, theirs] =
        [original, ours, theirs].map(|text| match text.ends_with('\n') || text.is_empty() {
            true => text.to_owned(),
            false => format!("{text}\n"),
        });
    diffy::merge(&original, &ours, &theirs)
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Merge {
    name: String,
    source: String,
    parent: u64,
}

#[derive(Serialize)]
pub struct Merged {
    source: String,
    has_conflicts: bool,
    /// The latest version, which the text now takes into account.
    parent: u64,
}

pub fn merge(project: &Project, Merge { name, source, parent }: &Merge) -> Outcome<Merged> {
    Kind::of(name)?;
    let latest = project.store.latest(name)?;
    let latest = latest.ok_or_else(|| Error::NotFound(format!("{name} has not been published")))?;
    let original = match parent {
        0 => project.folder.read(name).unwrap_or_default(),
        _ => project.store.version(name, *parent)?.intact()?.published.source.clone(),
    };
    let outcome = merged(&original, source, &latest.published.source);
    let has_conflicts = outcome.is_err();
    Ok(Merged {
        source: outcome.unwrap_or_else(|marked| marked),
        has_conflicts,
        parent: latest.published.version,
    })
}
