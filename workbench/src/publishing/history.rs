//! What was published, and what each version changed.

use std::sync::Arc;
use std::time::Duration;

use dsvm_follow::wire::{Import, Published};
use serde::{Deserialize, Serialize};
use similar::TextDiff;

use super::publish::imports_of;
use super::{Change, ShareSize};
use crate::Workbench;
use crate::error::Outcome;
use crate::project::{Draft, Kind, OnDisk, Project};
use crate::store::Version;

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

/// Who did what, when and why.
#[derive(Serialize)]
struct Entry {
    name: String,
    version: u64,
    created: i64,
    author: String,
    approver: Option<String>,
    message: String,
    is_withdrawn: bool,
    is_damaged: bool,
    is_from_file: bool,
}

impl Entry {
    fn of(version: &Version) -> Entry {
        Entry {
            name: version.published.name.clone(),
            version: version.published.version,
            created: version.created,
            author: version.author.clone(),
            approver: version.approver.clone(),
            message: version.message.clone(),
            is_withdrawn: version.is_withdrawn,
            is_damaged: version.is_damaged,
            is_from_file: version.is_from_file,
        }
    }
}

#[derive(Serialize)]
pub struct Listed {
    #[serde(flatten)]
    entry: Entry,
    /// Of its text and its imports.
    checksum: String,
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
fn changes(old: Option<&Published>, new: &Published) -> String {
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

fn change_of_share(old: Option<&Version>, new: &ShareSize) -> String {
    let [old, new] =
        [&old.map(ShareSize::in_version).unwrap_or_default(), new].map(ShareSize::to_string);
    if old == new { String::new() } else { format!("@@ users @@\n-{old}\n+{new}\n") }
}

pub fn changes_by(change: &Change, latest: Option<&Version>) -> String {
    let mut diff = changes(latest.map(|it| &it.published), &change.version.published);
    diff.extend(change.share.as_ref().map(|share| change_of_share(latest, share)));
    diff.extend(change.promotes.as_ref().map(|it| format!("@@ overlays @@\n-{}\n", it.name)));
    diff
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Before {
    before: Option<i64>,
}

#[derive(Serialize)]
pub struct History {
    changes: Vec<Entry>,
    /// What to give as `before` for the next page, if there is one.
    older: Option<i64>,
}

/// The versions of all names, the newest first.
pub fn history(workbench: &Workbench, Before { before }: Before) -> Outcome<History> {
    let mut all = workbench.project.store.changes_before(before.unwrap_or(i64::MAX), PAGE + 1)?;
    let has_more = all.len() > PAGE as usize;
    all.truncate(PAGE as usize);
    let older = all.last().filter(|_| has_more).map(|it| it.0);
    Ok(History { changes: all.iter().map(|it| Entry::of(&it.1)).collect(), older })
}

pub fn versions(workbench: &Workbench, Page { name, from }: Page) -> Outcome<Vec<Listed>> {
    let history = workbench.project.store.history(&name, from.unwrap_or(u64::MAX), PAGE + 1)?;
    let listed = history.iter().enumerate().take(PAGE as usize).map(|(at, version)| Listed {
        entry: Entry::of(version),
        checksum: version.published.checksum(),
        source: version.published.source.clone(),
        diff: match history[at + 1..].iter().find(|before| !before.is_damaged) {
            _ if version.is_damaged => String::new(),
            before => {
                changes(before.map(|before| &before.published), &version.published)
                    + &change_of_share(before, &ShareSize::in_version(version))
            }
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
    let new = Published { imports, ..Published::new(draft.name, 0, draft.source) };
    Ok(Difference { diff: changes(latest.as_ref(), &new), file_diff })
}
