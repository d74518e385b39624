//! The folder in which a host keeps models, each under its checksum.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use dsvm::__private::replace_file;

use crate::client::Client;
use crate::wire::{Published, Release, checksum};

#[derive(Clone)]
pub struct Folder(PathBuf);

fn is_checksum(name: &str) -> bool {
    name.len() == 64 && name.bytes().all(|it| it.is_ascii_hexdigit())
}

impl Folder {
    pub fn beside(kept: &Path) -> Folder {
        Folder(kept.with_added_extension("models"))
    }

    fn path(&self, checksum: &str) -> io::Result<PathBuf> {
        is_checksum(checksum)
            .then(|| self.0.join(checksum))
            .ok_or_else(|| io::ErrorKind::InvalidData.into())
    }

    /// A damaged one is removed, so that it is fetched again.
    pub fn read(&self, wanted: &str) -> io::Result<Vec<u8>> {
        let path = self.path(wanted)?;
        let file = fs::read(&path)
            .map_err(|error| io::Error::other(format!("it has not been downloaded: {error}")))?;
        if checksum([&file]) != wanted {
            fs::remove_file(&path)?;
            return Err(io::Error::other(format!("{} was damaged", path.display())));
        }
        Ok(file)
    }

    pub fn lacking<'a>(&self, release: &'a Release) -> impl Iterator<Item = &'a str> {
        release
            .published
            .iter()
            .flat_map(Published::models)
            .filter(|it| !self.path(it).is_ok_and(|path| path.exists()))
    }

    pub fn download(&self, client: &Client, wanted: &str) -> Result<(), String> {
        let file = client.fetch_model(wanted)?;
        if checksum([&file]) != wanted {
            return Err(format!("the model {wanted} is damaged in the workbench, or on its way"));
        }
        let write = || {
            fs::create_dir_all(&self.0)
                .and_then(|()| replace_file(&self.path(wanted)?, |it| it.write_all(&file)))
        };
        write().map_err(|error| format!("cannot write to {}: {error}", self.0.display()))
    }

    /// Removes the models that none of `releases` has.
    pub fn keep_only(&self, releases: &[&Release]) {
        let used = || releases.iter().flat_map(|it| &it.published).flat_map(Published::models);
        for entry in self.0.read_dir().into_iter().flatten().flatten() {
            if entry
                .file_name()
                .to_str()
                .is_some_and(|name| is_checksum(name) && used().all(|it| it != name))
            {
                _ = fs::remove_file(entry.path());
            }
        }
    }
}
