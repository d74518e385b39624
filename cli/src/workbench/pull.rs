//! `dsvm pull`

use std::collections::{HashMap, HashSet};
use std::process::ExitCode;

use clap::Args;
use dsvm_follow::wire::{Import, Published, checksum};

use super::checkout::{Checkout, FolderOptions, plain};
use super::remote::{Remote, ServerOptions, Version};
use crate::exit::{Failure, print, warn};

#[derive(Args)]
pub struct PullOptions {
    /// Replace what the files have and no version does, and do not merge it
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    folder: FolderOptions,
    #[command(flatten)]
    server: ServerOptions,
}

enum Update {
    Written,
    Merged,
    Conflict,
}

#[derive(Clone, Copy, PartialEq)]
enum ImportState {
    Same,
    Written,
    Differs,
}

pub fn pull(options: &PullOptions) -> Result<ExitCode, Failure> {
    let (remote, mut checkout) = (Remote::new(&options.server)?, Checkout::open(&options.folder)?);
    let mut all = Vec::new();
    for entry in remote.files()?.iter().filter(|it| it.version > 0 && it.base.is_none()) {
        all.extend(remote.release(&entry.name)?);
    }
    let (mut report, mut has_conflicts, mut imports) = (String::new(), false, HashMap::new());
    for published in &all {
        let Published { name, version, .. } = published;
        let is_known = checkout.has_pulled(&remote, name)?;
        let update = update(&remote, &checkout, published, is_known, options.overwrite)?;
        has_conflicts |= matches!(update, Some(Update::Conflict));
        report.extend(update.map(|update| match update {
            Update::Written => format!("{name}: now version {version}\n"),
            Update::Merged => format!("{name}: merged with version {version}\n"),
            Update::Conflict => {
                format!("{name}: conflicts with version {version}; see the lines after <<<<<<<\n")
            }
        }));

        let mut is_whole = true;
        for import in
            published.imports.iter().filter(|import| all.iter().all(|it| it.name != import.name))
        {
            if !imports.contains_key(&import.name) {
                let state = write_import(&remote, &checkout, import, options.overwrite)?;
                let (name, label) = (&import.name, published.label());
                match state {
                    ImportState::Written => {
                        report += &format!("{name}: now as {label} imports it\n")
                    }
                    ImportState::Differs if !is_known => warn(format!(
                        "{name} differs from what {label} imports, and is left as it is; --overwrite replaces it"
                    )),
                    _ => {}
                }
                imports.insert(name, state);
            }
            is_whole &= imports[&import.name] != ImportState::Differs;
        }
        // Otherwise the next publish would undo a rollback of that import.
        if is_whole && !is_known {
            checkout.record(published)?;
        }
    }
    print(if report.is_empty() { "The folder has all that is published.\n" } else { &report })?;
    Ok(ExitCode::from(u8::from(has_conflicts)))
}

fn update(
    remote: &Remote,
    checkout: &Checkout,
    published: &Published,
    is_known: bool,
    overwrites: bool,
) -> Result<Option<Update>, Failure> {
    let (name, theirs) = (&published.name, plain(&published.source));
    let (ours, pulled) = (checkout.text(name)?, checkout.pulled.get(name));
    let write = |text: &str, update| checkout.write_text(name, text).map(|()| Some(update));
    let ours = match ours {
        Some(ours) if ours == theirs => return Ok(None),
        Some(_) if is_known && !overwrites => return Ok(None),
        Some(ours) if !overwrites => ours,
        _ => return write(&theirs, Update::Written),
    };
    let versions = remote.versions(name).collect::<Result<Vec<_>, _>>()?;
    if versions.iter().any(|it| plain(&it.source) == ours) {
        return write(&theirs, Update::Written);
    }
    // The file began from the version that was last pulled, or from one that git has published since.
    let since = pulled.map_or(0, |it| it.version);
    let origins =
        versions.iter().filter(|it| it.version == since || (it.version > since && it.is_from_file));
    let original = origins.min_by_key(|it| distance(it, &ours)).map(|it| plain(&it.source));
    match dsvm_workbench::merged(&original.unwrap_or_default(), &ours, &theirs) {
        Ok(merged) if merged.trim_end() == ours.trim_end() => Ok(None),
        Ok(merged) => write(&merged, Update::Merged),
        Err(marked) => write(&marked, Update::Conflict),
    }
}

/// In lines that only one of them has.
fn distance(version: &Version, text: &str) -> usize {
    HashSet::<&str>::from_iter(version.source.lines())
        .symmetric_difference(&text.lines().collect())
        .count()
}

/// A file with no versions of its own has nothing to merge from, so one that differs is left.
fn write_import(
    remote: &Remote,
    checkout: &Checkout,
    import: &Import,
    overwrites: bool,
) -> Result<ImportState, Failure> {
    let is_same = match &import.model {
        Some(wanted) => checkout.bytes(&import.name)?.map(|file| checksum([file]) == *wanted),
        None => checkout.text(&import.name)?.map(|text| text == plain(&import.source)),
    };
    match (is_same, &import.model) {
        (Some(true), _) => return Ok(ImportState::Same),
        (Some(false), _) if !overwrites => return Ok(ImportState::Differs),
        (_, None) => checkout.write_text(&import.name, &import.source)?,
        (_, Some(wanted)) => {
            let file = Some(remote.model(wanted)?).filter(|file| checksum([file]) == *wanted);
            let damaged =
                || Failure::Refused(format!("the workbench's {} is damaged", import.name));
            checkout.write(&import.name, &file.ok_or_else(damaged)?)?;
        }
    }
    Ok(ImportState::Written)
}
