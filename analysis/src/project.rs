//! `dsvm.toml`, which names the host's declarations and the samples for the files in and below its folder.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dsvm_columns::Failure;
use dsvm_items::settings::Setting;
use dsvm_items::{Dialect, Reading, SampleOptions, Samples};
use serde::Deserialize;
use walkdir::WalkDir;

use crate::{Language, Lines, OpenSamples};

pub const FILE_NAME: &str = "dsvm.toml";

/// Folders that hold what tools have made or fetched.
const SKIPPED_FOLDERS: [&str; 2] = ["node_modules", "target"];

/// Paths are written from the file's folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Project {
    /// The folder of the `dsvm.toml`, if there is one.
    #[serde(skip)]
    pub root: Option<PathBuf>,
    pub host: Option<PathBuf>,
    pub items: Option<PathBuf>,
    pub request: Option<PathBuf>,
    pub request_id: Option<String>,
    /// The base of each overlay whose name does not say it.
    pub overlays: BTreeMap<PathBuf, PathBuf>,
    /// Whether a workbench publishes only what a second person has approved.
    pub require_approval: bool,
}

impl Project {
    /// By the nearest `dsvm.toml` in or above the folder that is or holds `path`. Its paths can be opened as they are.
    pub fn of(path: &Path) -> Result<Project, String> {
        let absolute =
            path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
        let Some(root) = absolute.ancestors().find(|it| it.join(FILE_NAME).is_file()) else {
            return Ok(Project::default());
        };
        let here = std::env::current_dir().unwrap_or_default();
        let root = if path.is_relative() { root.strip_prefix(here).unwrap_or(root) } else { root };
        let file = root.join(FILE_NAME);
        let read =
            std::fs::File::open(&file).and_then(|it| io::read_to_string(dsvm_items::decoded(it)));
        let text = read.map_err(|error| format!("cannot read {}: {error}", file.display()))?;
        let written =
            Project::parse(&text).map_err(|problem| format!("{}, {problem}", file.display()))?;
        let from_root = |path: PathBuf| root.join(path);
        Ok(Project {
            root: Some(root.to_owned()),
            host: written.host.map(from_root),
            items: written.items.map(from_root),
            request: written.request.map(from_root),
            request_id: written.request_id,
            require_approval: written.require_approval,
            overlays: written
                .overlays
                .into_iter()
                .map(|(a, b)| (from_root(a), from_root(b)))
                .collect(),
        })
    }

    /// With its paths as they are written.
    pub fn parse(text: &str) -> Result<Project, String> {
        let project: Project = toml::from_str(text).map_err(|error| {
            let line = Lines::new(text).position(error.span().map_or(0, |it| it.start)).line + 1;
            format!("line {line}: {}", error.message())
        })?;
        let paths =
            [("host", &project.host), ("items", &project.items), ("request", &project.request)];
        match paths.iter().find(|(_, path)| path.as_deref() == Some(Path::new(""))) {
            Some((key, _)) => Err(format!("`{key}` is empty; name a file, or remove the line")),
            None => Ok(project),
        }
    }

    /// The formulas that the file at `path` is an overlay on.
    pub fn base_of(&self, path: &Path) -> Option<PathBuf> {
        let is_it = |other: &Path| {
            other.canonicalize().is_ok_and(|it| path.canonicalize().is_ok_and(|own| own == it))
        };
        let listed = self.overlays.iter().find(|(overlay, _)| is_it(overlay));
        let top = self.root.as_deref().or_else(|| path.ancestors().nth(2)).unwrap_or(Path::new(""));
        let by_name = || {
            likely_bases(path.to_str()?)
                .into_iter()
                .map(PathBuf::from)
                .find(|it| it.starts_with(top) && it.is_file())
        };
        listed.map(|(_, base)| base.clone()).or_else(by_name).filter(|base| !is_it(base))
    }

    pub fn samples(&self) -> Option<OpenSamples> {
        let (items, Project { request, request_id, .. }) = (self.items.clone()?, self.clone());
        Some(Arc::new(move |sources| {
            let settings =
                request.as_ref().map(|it| Setting::all_in(&it.display().to_string(), open(it)?));
            let reading = Reading {
                settings: settings.transpose()?.unwrap_or_default(),
                decimal: None,
                missing: Vec::new(),
            };
            let options = SampleOptions {
                dialect: Dialect::default(),
                reading,
                request_id: request_id.clone(),
            };
            Samples::open(&items.display().to_string(), open(&items)?, options, sources)
        }))
    }
}

fn open(path: &Path) -> Result<Box<dyn Read>, Failure> {
    let cannot = |reason: &dyn std::fmt::Display| {
        Failure::Refused(format!("cannot read {}: {reason}", path.display()))
    };
    // Opening a pipe would wait for ever.
    if !path.metadata().map_err(|error| cannot(&error))?.is_file() {
        return Err(cannot(&"it is not a file"));
    }
    Ok(Box::new(std::fs::File::open(path).map_err(|error| cannot(&error))?))
}

/// The names that a base of `name` would have: `feed-trial.dsf` and `feed/trial.dsf` are taken for overlays of `feed.dsf`.
pub fn likely_bases(name: &str) -> Vec<String> {
    let Some((stem, _)) =
        name.rsplit_once('.').filter(|_| Language::of(name) == Some(Language::Formulas))
    else {
        return Vec::new();
    };
    let stems = stem.match_indices(['-', '/']).map(|(end, _)| &stem[..end]);
    stems.flat_map(|stem| ["dsf", "DSF"].map(|it| format!("{stem}.{it}"))).collect()
}

/// The scripts and the formulas in and below `folder`, in order. Hidden files are left out, and so are links.
pub fn sources_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || SKIPPED_FOLDERS.contains(&&*name))
    };
    let mut all = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        let entry = entry?;
        if entry.file_type().is_file()
            && Language::of(&entry.file_name().to_string_lossy()).is_some()
        {
            all.push(entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned());
        }
    }
    Ok(all)
}
