//! The list of names, and what the editor opens for each.

use std::collections::BTreeMap;
use std::io::Read;

use serde::Serialize;

use super::folder::is_model;
use super::imports::is_named_by_checksum;
use super::on_disk::FileState;
use super::{Kind, OnDisk, Project, Setup, default_setup, likely_base};
use crate::error::{Error, Outcome};
use crate::http::{Named, NoParameters};
use crate::publishing::ShareSize;
use crate::store::Version;
use crate::{Workbench, monitoring};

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
    /// Once it is published.
    file_state: Option<FileState>,
    share: Option<ShareSize>,
    /// Whether a host refuses its latest version, or the requests of that are falling back.
    is_failing: bool,
    /// Whether it is the former.
    is_refused: bool,
    is_uploaded: bool,
}

#[derive(Serialize)]
pub struct Opened {
    kind: Kind,
    source: String,
    version: u64,
    is_withdrawn: bool,
    is_from_file: bool,
    setup: Setup,
    /// The text of the file, if it has changed since the version's author saw it.
    on_disk: Option<String>,
    /// That of the file as it is now.
    file_checksum: String,
    /// Why the request inputs could not be filled in, or that the version is damaged.
    warning: Option<String>,
}

pub fn list(workbench: &Workbench, _: NoParameters) -> Outcome<Vec<Entry>> {
    let project = &workbench.project;
    let (names, uploaded) = (project.folder.names(), project.folder.uploaded());
    let entry = |name: &String| Entry {
        name: name.clone(),
        kind: Kind::of(name).unwrap_or(Kind::Model),
        base: None,
        version: 0,
        is_withdrawn: false,
        modified: project.folder.modified(name),
        file_state: None,
        share: None,
        is_failing: false,
        is_refused: false,
        is_uploaded: uploaded.contains(name),
    };
    let mut entries = BTreeMap::new();
    for name in names.iter().chain(uploaded.iter().filter(|name| !is_named_by_checksum(name))) {
        let own = entry(name);
        let base =
            (own.kind == Kind::Formulas).then(|| likely_base(project, name, &names)).flatten();
        entries.insert(name.clone(), Entry { base, ..own });
    }
    let (refused, falling_back) = (monitoring::refused(workbench), workbench.traffic.failing());
    for latest in &*project.store.latest_of_all()? {
        let Version { published, setup, is_withdrawn, .. } = latest;
        let is_refused = refused.contains(&published.id());
        let own = Entry {
            base: setup.base.clone(),
            version: published.version,
            is_withdrawn: *is_withdrawn,
            file_state: Some(OnDisk::read(project, &published.name).state(project, latest)?),
            share: published.share.as_ref().map(ShareSize::of),
            is_failing: is_refused || falling_back.contains(&published.id()),
            is_refused,
            ..entry(&published.name)
        };
        entries.insert(published.name.clone(), own);
    }
    Ok(entries.into_values().collect())
}

pub fn open(Workbench { project, .. }: &Workbench, Named { name }: Named) -> Outcome<Opened> {
    let is_uploaded_model = is_model(&name) && project.folder.uploaded().contains(&name);
    let kind = if is_uploaded_model { Kind::Model } else { Kind::of(&name)? };
    if let Some(latest) = project.store.latest(&name)? {
        return open_published(project, kind, latest);
    }
    let source = match kind {
        Kind::Model => {
            format!("Formulas call this model as xgboost({name:?}) or lightgbm({name:?}).")
        }
        Kind::Items => preview(project, &name)?,
        _ => project.folder.read(&name)?,
    };
    let base = likely_base(project, &name, &project.folder.names());
    let (mut setup, warning) =
        match base.as_ref().map(|base| project.store.latest(base)).transpose()?.flatten() {
            Some(published) => (Setup { base, ..published.setup }, None),
            None => default_setup(project, kind, base),
        };
    let file_checksum = OnDisk::of(Some(source.clone())).checksum;
    setup.file_checksum = Some(file_checksum.clone());
    let (version, is_withdrawn, is_from_file, on_disk) = (0, false, true, None);
    Ok(Opened {
        kind,
        source,
        version,
        is_withdrawn,
        is_from_file,
        setup,
        on_disk,
        file_checksum,
        warning,
    })
}

fn open_published(project: &Project, kind: Kind, latest: Version) -> Outcome<Opened> {
    let file = OnDisk::read(project, &latest.published.name);
    let (has_news, warning) = (file.is_news_to(project, &latest)?, latest.damage());
    let Version { published, mut setup, is_withdrawn, is_from_file, .. } = latest;
    setup.file_checksum = Some(match has_news {
        true => setup.file_checksum.unwrap_or_default(),
        false => file.checksum.clone(),
    });
    Ok(Opened {
        kind,
        source: published.source,
        version: published.version,
        is_withdrawn,
        is_from_file,
        setup,
        on_disk: file.text.filter(|_| has_news),
        file_checksum: file.checksum,
        warning,
    })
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
