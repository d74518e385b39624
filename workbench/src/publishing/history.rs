//! What was published, and what each version changed.

use std::sync::Arc;
use std::time::Duration;

use dsvm_follow::wire::{Import, Published};
use serde::{Deserialize, Serialize};
use similar::TextDiff;

use super::publish::imports_of;
use crate::Workbench;
use crate::error::Outcome;
use crate::project::{Draft, Kind, OnDisk, Project};

const PAGE: u32 = 30;

/// After this long, a comparison settles for a longer listing.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Page {
    name: String,
    /// The first version to list. The default is the latest.
    from: Option<u64>,
}

#[derive(Serialize)]
pub struct Listed {
    version: u64,
    created: i64,
    message: String,
    is_withdrawn: bool,
    is_damaged: bool,
    source: String,
    /// From the version before.
    diff: String,
}

#[derive(Serialize)]
pub struct Difference {
    diff: String,
    /// From the folder's file, if there is one.
    file_diff: Option<String>,
}

pub fn unified(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
    diff.unified_diff().missing_newline_hint(false).to_string()
}

/// The changes to the text, then to each file that it imports.
pub fn changes(old: Option<&Published>, new: &Published) -> String {
    let mut diff = unified(old.map_or("", |old| &old.source), &new.source);
    let text = |import: &Import| {
        import.model.as_ref().map_or(import.source.clone(), |checksum| {
            format!("the model with the checksum {checksum:.12}\n")
        })
    };
    let mut imports: Vec<_> = new.imports.iter().map(|it| (&it.name, text(it))).collect();
    imports.sort();
    imports.dedup();
    for (name, source) in imports {
        let before = old.and_then(|old| old.imports.iter().find(|it| it.name == *name));
        let changed = unified(&before.map(text).unwrap_or_default(), &source);
        if !changed.is_empty() {
            diff += &format!("@@ imported: {name} @@\n{changed}");
        }
    }
    diff
}

pub fn versions(workbench: &Workbench, Page { name, from }: Page) -> Outcome<Vec<Listed>> {
    let history = workbench.project.store.history(&name, from.unwrap_or(u64::MAX), PAGE + 1)?;
    let listed = history.iter().enumerate().take(PAGE as usize).map(|(at, version)| Listed {
        version: version.published.version,
        created: version.created,
        message: version.message.clone(),
        is_withdrawn: version.is_withdrawn,
        is_damaged: version.is_damaged,
        source: version.published.source.clone(),
        diff: match history[at + 1..].iter().find(|before| !before.is_damaged) {
            _ if version.is_damaged => String::new(),
            before => changes(before.map(|before| &before.published), &version.published),
        },
    });
    Ok(listed.collect())
}

/// What publishing `draft` would change.
pub fn diff(project: &Arc<Project>, draft: Draft) -> Outcome<Difference> {
    Kind::of(&draft.name)?;
    let latest = project.store.latest(&draft.name)?.map(|it| it.published);
    let imports = imports_of(project, &draft).unwrap_or_default();
    let file_diff =
        OnDisk::read(project, &draft.name).text.map(|text| unified(&text, &draft.source));
    let new = Published { name: draft.name, version: 0, source: draft.source, imports };
    Ok(Difference { diff: changes(latest.as_ref(), &new), file_diff })
}
