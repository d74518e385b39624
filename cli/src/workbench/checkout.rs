//! A copy of a workbench's folder, such as git's, with `dsvm.lock`: the record of what was pulled into it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use dsvm_analysis::without_mark;
use dsvm_follow::wire::Published;
use serde::{Deserialize, Serialize};

use super::remote::{Remote, Version};
use crate::exit::Failure;
use crate::{project, script};

const LOCK: &str = "dsvm.lock";

#[derive(Args)]
pub struct FolderOptions {
    /// The copy of the workbench's folder; the default is the one with dsvm.toml, or else the current one
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct Pulled {
    pub version: u64,
    /// Of its text and its imports.
    pub checksum: String,
}

pub struct Checkout {
    pub root: PathBuf,
    pub pulled: BTreeMap<String, Pulled>,
}

impl Checkout {
    pub fn open(FolderOptions { folder }: &FolderOptions) -> Result<Checkout, Failure> {
        let root = match folder {
            Some(folder) => folder.clone(),
            None => Path::new(".").join(project::of(Path::new("."))?.root.unwrap_or_default()),
        };
        let root = root.canonicalize().map_err(|error| script::cannot("read", &root, error))?;
        let mut checkout = Checkout { root, pulled: BTreeMap::new() };
        if let Some(text) = checkout.text(LOCK)? {
            let damaged = |error| {
                script::cannot(
                    "read",
                    Path::new(LOCK),
                    format!("{error}; remove it, and pull again"),
                )
            };
            checkout.pulled = serde_json::from_str(&text).map_err(damaged)?;
        }
        Ok(checkout)
    }

    /// Whether it has pulled the latest text. A rollback to a text that it once pulled is news all the same.
    pub fn has_pulled(&self, remote: &Remote, name: &str) -> Result<bool, Failure> {
        let Some(pulled) = self.pulled.get(name) else { return Ok(false) };
        for version in remote.versions(name) {
            let Version { version, checksum, .. } = version?;
            if checksum != pulled.checksum || version <= pulled.version {
                return Ok(checksum == pulled.checksum && version == pulled.version);
            }
        }
        Ok(false)
    }

    pub fn record(&mut self, published: &Published) -> Result<(), Failure> {
        let pulled = Pulled { version: published.version, checksum: published.checksum() };
        self.pulled.insert(published.name.clone(), pulled);
        self.write_text(LOCK, &format!("{:#}\n", serde_json::json!(self.pulled)))
    }

    /// What the workbench calls the file at `path`.
    pub fn name_of(&self, path: &Path) -> Result<String, Failure> {
        let absolute = path.canonicalize().map_err(|error| script::cannot("read", path, error))?;
        let name = absolute.strip_prefix(&self.root).ok().and_then(Path::to_str);
        let outside = || {
            Failure::Refused(format!(
                "{} is outside {}; see --folder",
                path.display(),
                self.root.display()
            ))
        };
        Ok(name.ok_or_else(outside)?.replace(std::path::MAIN_SEPARATOR, "/"))
    }

    pub fn bytes(&self, name: &str) -> Result<Option<Vec<u8>>, Failure> {
        match std::fs::read(self.path(name)?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            other => {
                other.map(Some).map_err(|error| script::cannot("read", Path::new(name), error))
            }
        }
    }

    /// As a workbench reads it.
    pub fn text(&self, name: &str) -> Result<Option<String>, Failure> {
        let text = self.bytes(name)?.map(String::from_utf8).transpose();
        Ok(text
            .map_err(|error| script::cannot("read", Path::new(name), error))?
            .map(|it| plain(&it)))
    }

    /// The file keeps its byte-order mark and its line ends.
    pub fn write_text(&self, name: &str, text: &str) -> Result<(), Failure> {
        let old = String::from_utf8(self.bytes(name)?.unwrap_or_default()).unwrap_or_default();
        let mark = &old[..old.len() - without_mark(&old).len()];
        let text = plain(text).replace('\n', if old.contains("\r\n") { "\r\n" } else { "\n" });
        self.write(name, [mark, &text].concat().as_bytes())
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<(), Failure> {
        let path = self.path(name)?;
        let made = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        let written =
            made.and_then(|()| dsvm::__private::replace_file(&path, |file| file.write_all(bytes)));
        written.map_err(|error| Failure::File(path, error))
    }

    /// Names come from the server, so neither they nor a symbolic link may lead out of the folder.
    fn path(&self, name: &str) -> Result<PathBuf, Failure> {
        let path = self.root.join(name);
        let existing = path.ancestors().find(|it| it.symlink_metadata().is_ok());
        let is_inside = existing
            .and_then(|it| it.canonicalize().ok())
            .is_some_and(|it| it.starts_with(&self.root));
        match is_inside && (name == LOCK || dsvm_workbench::is_name(name)) {
            true => Ok(path),
            false => {
                Err(Failure::Refused(format!("{name:?} is not a file that the folder can have")))
            }
        }
    }
}

/// With no byte-order mark, and `\n` between lines.
pub fn plain(text: &str) -> String {
    without_mark(text).replace("\r\n", "\n")
}
