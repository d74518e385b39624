//! The list of names, and what the editor opens for each.

use std::collections::BTreeMap;
use std::io::Read;
use std::time::UNIX_EPOCH;

use dsvm_analysis::project::likely_bases;
use serde::Serialize;
use serde_json::Value;

use super::folder::REQUEST;
use super::{Kind, OnDisk, Project, Setup};
use crate::Workbench;
use crate::error::{Error, Outcome};
use crate::http::{Named, NoParameters};
use crate::store::Version;

/// How much of a file of items is shown.
const PREVIEW_BYTES: u64 = 16 << 10;

#[derive(Serialize)]
pub struct Entry {
    name: String,
    kind: Kind,
    base: Option<String>,
    /// Zero until it is published.
    version: u64,
    is_withdrawn: bool,
    /// When the file was last written, in milliseconds since 1970, for the page to try drafts again.
    modified: Option<u128>,
}

#[derive(Serialize)]
pub struct Opened {
    kind: Kind,
    source: String,
    version: u64,
    is_withdrawn: bool,
    setup: Setup,
    /// The text of the file, if it has changed since the version's author saw it.
    on_disk: Option<String>,
    /// That of the file as it is now.
    file_checksum: String,
    /// Why the request inputs could not be filled in, or that the version is damaged.
    warning: Option<String>,
}

pub fn list(Workbench { project, .. }: &Workbench, _: NoParameters) -> Outcome<Vec<Entry>> {
    let (names, mut entries) = (project.folder.names(), BTreeMap::new());
    let mut add = |name: String, base, version, is_withdrawn| {
        let kind = Kind::of(&name)?;
        let modified = modified(project, &name);
        entries.insert(name.clone(), Entry { name, kind, base, version, is_withdrawn, modified });
        Outcome::Ok(())
    };
    for name in &names {
        add(name.clone(), likely_base(name, &names), 0, false)?;
    }
    for Version { published, setup, is_withdrawn, .. } in &*project.store.latest_of_all()? {
        add(published.name.clone(), setup.base.clone(), published.version, *is_withdrawn)?;
    }
    Ok(entries.into_values().collect())
}

pub fn open(Workbench { project, .. }: &Workbench, Named { name }: Named) -> Outcome<Opened> {
    let kind = Kind::of(&name)?;
    if let Some(latest) = project.store.latest(&name)? {
        return open_published(project, kind, latest);
    }
    let source =
        if kind == Kind::Items { preview(project, &name)? } else { project.folder.read(&name)? };
    let (mut setup, mut warning) = (likely_setup(project, &name, kind)?, None);
    if kind == Kind::Formulas
        && setup.inputs.is_empty()
        && project.folder.open_file(REQUEST).is_ok()
    {
        match sample_request(project) {
            Ok(inputs) => setup.inputs = inputs,
            Err(error) => warning = Some(error.to_string()),
        }
    }
    let file_checksum = OnDisk::of(Some(source.clone())).checksum;
    setup.file_checksum = Some(file_checksum.clone());
    let (version, is_withdrawn, on_disk) = (0, false, None);
    Ok(Opened { kind, source, version, is_withdrawn, setup, on_disk, file_checksum, warning })
}

fn open_published(project: &Project, kind: Kind, latest: Version) -> Outcome<Opened> {
    let file = OnDisk::read(project, &latest.published.name);
    let (has_news, warning) = (file.is_news_to(project, &latest)?, latest.damage());
    let Version { published, mut setup, is_withdrawn, .. } = latest;
    setup.file_checksum = Some(match has_news {
        true => setup.file_checksum.unwrap_or_default(),
        false => file.checksum.clone(),
    });
    Ok(Opened {
        kind,
        source: published.source,
        version: published.version,
        is_withdrawn,
        setup,
        on_disk: file.text.filter(|_| has_news),
        file_checksum: file.checksum,
        warning,
    })
}

fn modified(project: &Project, name: &str) -> Option<u128> {
    let time = project.folder.open_file(name).ok()?.metadata().ok()?.modified().ok()?;
    Some(time.duration_since(UNIX_EPOCH).ok()?.as_millis())
}

fn preview(project: &Project, name: &str) -> Outcome<String> {
    let mut start = Vec::new();
    let text = dsvm_items::decoded(project.folder.open_file(name)?);
    let read = text.take(PREVIEW_BYTES).read_to_end(&mut start);
    let is_cut = read.map_err(|error| Error::Refused(error.to_string()))? as u64 == PREVIEW_BYTES;
    let text = String::from_utf8_lossy(&start);
    Ok(text
        .rsplit_once('\n')
        .filter(|_| is_cut)
        .map_or(text.to_string(), |(lines, _)| format!("{lines}\n...")))
}

pub fn likely_base(name: &str, names: &[String]) -> Option<String> {
    likely_bases(name).into_iter().find(|base| names.binary_search(base).is_ok())
}

fn likely_setup(project: &Project, name: &str, kind: Kind) -> Outcome<Setup> {
    let names = project.folder.names();
    let base = likely_base(name, &names);
    if let Some(published) =
        base.as_ref().map(|base| project.store.latest(base)).transpose()?.flatten()
    {
        return Ok(Setup { base, ..published.setup });
    }
    let first = |kind| names.iter().find(|name| Kind::of(name).is_ok_and(|it| it == kind)).cloned();
    Ok(match kind {
        Kind::Formulas => Setup { base, items: first(Kind::Items), ..Setup::default() },
        Kind::Script => Setup { host: first(Kind::Declarations), ..Setup::default() },
        _ => Setup::default(),
    })
}

fn sample_request(project: &Project) -> Outcome<BTreeMap<String, String>> {
    let values: BTreeMap<String, Value> = serde_json::from_str(&project.folder.read(REQUEST)?)
        .map_err(|error| Error::Refused(format!("{REQUEST}: {error}")))?;
    let typed = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Ok(values.into_iter().map(|(name, value)| (name, typed(value))).collect())
}
