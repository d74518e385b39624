//! Imports within the project, and a record of them to publish.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dsvm::Resolver;
use dsvm_follow::wire::Import;

use super::{Kind, Project};

/// Finds the current text of each import, and notes it. Clones share their notes.
#[derive(Clone)]
pub struct Imports {
    project: Arc<Project>,
    found: Arc<Mutex<BTreeSet<Import>>>,
}

impl Imports {
    /// `settled` is what a published base has brought along, which its overlays must share.
    pub fn new(project: &Arc<Project>, settled: &[Import]) -> Imports {
        let found = Arc::new(Mutex::new(settled.iter().cloned().collect()));
        Imports { project: Arc::clone(project), found }
    }

    fn found(&self) -> MutexGuard<'_, BTreeSet<Import>> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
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

/// The name that `path` has from the folder of `importer`, unless it leaves the project.
fn join(importer: &str, path: &str) -> Option<String> {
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
        let name =
            join(importer, path).ok_or_else(|| io::Error::other("it is outside the folder"))?;
        let current = |_| match Kind::of(&name)? {
            Kind::Formulas => self.project.current(&name),
            _ => Kind::Script.require(&name).and_then(|()| self.project.current(&name)),
        };
        let source =
            self.read(&name).or_else(current).map_err(|it| io::Error::other(it.to_string()))?;
        let (importer, path) = (importer.to_owned(), path.to_owned());
        self.found().insert(Import { importer, path, name: name.clone(), source });
        Ok(name)
    }

    fn read(&self, name: &str) -> io::Result<String> {
        let found = self.found();
        Ok(found.iter().find(|it| it.name == name).ok_or(io::ErrorKind::NotFound)?.source.clone())
    }
}
