//! Imports within the project, and a record of them to publish.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dsvm::Resolver;
use dsvm_follow::wire::{Enclosed, Import, Published, checksum};

use super::folder::is_model;
use super::{Kind, Project};
use crate::error::{Error, Outcome};

/// Finds the current text of each import, and notes it. Clones share their notes.
#[derive(Clone)]
pub struct Imports {
    project: Arc<Project>,
    found: Arc<Mutex<BTreeSet<Import>>>,
}

impl Imports {
    /// `settled` is what a published base has brought along, which its overlays must share.
    pub fn new(project: &Arc<Project>, settled: &[Import]) -> Imports {
        let found = settled.iter().filter(|it| !project.stand_ins.contains_key(&it.name));
        let found = Arc::new(Mutex::new(found.cloned().collect()));
        Imports { project: Arc::clone(project), found }
    }

    fn found(&self) -> MutexGuard<'_, BTreeSet<Import>> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Its text, or else the checksum of a model.
    fn current(&self, name: &str) -> Outcome<(String, Option<String>)> {
        match self.in_project(name) {
            // `dsvm publish` may have brought it from another copy of the folder.
            Err(missing @ Error::NotFound(_)) => {
                let all = self.project.store.latest_of_all()?;
                let imports = all.iter().flat_map(|version| {
                    version.published.imports.iter().map(|it| (version.created, it))
                });
                let newest = imports.filter(|it| it.1.name == name).max_by_key(|it| it.0);
                newest.map(|(_, it)| (it.source.clone(), it.model.clone())).ok_or(missing)
            }
            other => other,
        }
    }

    fn in_project(&self, name: &str) -> Outcome<(String, Option<String>)> {
        if is_model(name) {
            let of_file = || self.project.folder.read_model(name).map(|file| checksum([file]));
            return Ok((
                String::new(),
                Some(self.project.stand_in(name).map_or_else(of_file, Ok)?),
            ));
        }
        Kind::Formulas.require(name).or_else(|_| Kind::Script.require(name))?;
        Ok((self.project.current(name)?, None))
    }

    /// All that `name` has imported, directly or not.
    pub fn of(&self, name: &str) -> Vec<Import> {
        let (found, mut reached, mut pending) = (self.found(), BTreeSet::new(), vec![name]);
        while let Some(importer) = pending.pop() {
            let imports = found.iter().filter(|import| import.importer == importer);
            pending.extend(imports.filter(|&it| reached.insert(it)).map(|import| &*import.name));
        }
        reached.into_iter().cloned().collect()
    }
}

fn to_io(error: Error) -> io::Error {
    io::Error::other(error.to_string())
}

/// What `dsvm publish` calls a model that it uploads, as the folder may have another of its name.
pub fn uploaded_as(checksum: &str) -> String {
    format!("{checksum}.model")
}

pub fn is_named_by_checksum(name: &str) -> bool {
    name.strip_suffix(".model")
        .is_some_and(|it| it.len() == 64 && it.bytes().all(|it| it.is_ascii_hexdigit()))
}

/// The model with this checksum: as it was published or, before that, as a file.
fn model(project: &Project, name: &str, wanted: &str) -> Outcome<Vec<u8>> {
    let in_folder = || {
        let files = [name, &uploaded_as(wanted)].map(str::to_owned).into_iter();
        files
            .filter_map(|name| project.folder.read_model(&name).ok())
            .find(|file| checksum([file]) == wanted)
    };
    let lost = || {
        Error::Refused(format!(
            "the database does not have this version of {name} whole, and nor has the folder"
        ))
    };
    project.store.model(wanted)?.or_else(in_folder).ok_or_else(lost)
}

/// Finds what `base` and any `overlay` were published with, or are about to be.
pub fn enclosed(project: &Arc<Project>, base: &Published, overlay: Option<&Published>) -> Enclosed {
    let all = [base].into_iter().chain(overlay).flat_map(|it| &it.imports);
    let (project, models) =
        (Arc::clone(project), Vec::from_iter(all.filter(|it| it.model.is_some()).cloned()));
    let enclosed = Enclosed::with_models(Arc::new(move |checksum| {
        let import = models
            .iter()
            .find(|it| it.model.as_deref() == Some(checksum))
            .ok_or(io::ErrorKind::NotFound)?;
        model(&project, &import.name, checksum).map_err(to_io)
    }));
    enclosed.hold(base, overlay);
    enclosed
}

/// Puts the models of `version` into the database.
pub fn store_models(project: &Project, version: &Published) -> Outcome<()> {
    for import in &version.imports {
        if let Some(checksum) = &import.model
            && project.store.model(checksum)?.is_none()
        {
            project.store.add_model(checksum, &model(project, &import.name, checksum)?)?;
            _ = project.folder.remove_upload(&uploaded_as(checksum));
        }
    }
    Ok(())
}

/// The name that `path` has from the folder of `importer`, unless it leaves the project.
pub fn path_to_name(importer: &str, path: &str) -> Option<String> {
    let mut parts: Vec<_> = importer.split('/').collect();
    parts.pop();
    for part in path.split('/') {
        match part {
            "" => return None,
            "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

impl Resolver for Imports {
    fn resolve(&self, importer: &str, path: &str) -> io::Result<String> {
        let name = path_to_name(importer, path)
            .ok_or_else(|| io::Error::other("it is outside the folder"))?;
        let known = self
            .found()
            .iter()
            .find(|it| it.name == name)
            .map(|it| (it.source.clone(), it.model.clone()));
        let (source, model) = known.map_or_else(|| self.current(&name), Ok).map_err(to_io)?;
        let (importer, path) = (importer.to_owned(), path.to_owned());
        self.found().insert(Import { importer, path, name: name.clone(), source, model });
        Ok(name)
    }

    fn read_model(&self, name: &str, _: usize) -> io::Result<Vec<u8>> {
        let checksum =
            self.found().iter().find(|it| it.name == name).and_then(|it| it.model.clone());
        let checksum = checksum.ok_or_else(|| io::Error::other("it is no model's file"))?;
        model(&self.project, name, &checksum).map_err(to_io)
    }

    fn read(&self, name: &str) -> io::Result<String> {
        let found = self.found();
        let text = found.iter().find(|it| it.name == name && it.model.is_none());
        Ok(text
            .ok_or_else(|| io::Error::other("it is neither a script nor formulas"))?
            .source
            .clone())
    }
}
