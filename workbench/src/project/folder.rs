//! The files of the folder. Every path passes through here, and none leads outside.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use dsvm_analysis::project::{FILE_NAME, Project as Settings};
use serde::Serialize;

use super::OWN_FOLDER;
use crate::error::{Error, Outcome};

/// The most bytes of one text, and of one request.
pub const LARGEST_TEXT: usize = 4 << 20;

const LONGEST_NAME: usize = 200;
const MOST_ENTRIES: usize = 20_000;

/// What a file is, by its extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Formulas,
    Script,
    Declarations,
    Items,
    Request,
    /// Only one that was uploaded is listed, as no extension shows that a file is one.
    Model,
}

/// The file with the request inputs that formulas are first tried with.
pub const REQUEST: &str = "request.json";

/// In lower case, if `name` is a plain path down from the folder.
fn extension(name: &str) -> Outcome<String> {
    let is_plain = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && !part.contains(|c: char| c.is_control() || "\\:".contains(c))
    };
    if name.len() > LONGEST_NAME || !name.split('/').all(is_plain) {
        return Err(Error::Invalid(
            "a name must be a short path inside the folder, with no hidden part".into(),
        ));
    }
    Ok(name.rsplit_once('.').map_or("", |parts| parts.1).to_ascii_lowercase())
}

/// Whether a workbench could have a file called `name`. No such name leads out of a folder.
pub fn is_name(name: &str) -> bool {
    Kind::of(name).is_ok() || is_model(name)
}

/// Whether formulas may name it as a model. Such a file is never shown.
pub fn is_model(name: &str) -> bool {
    extension(name).is_ok_and(|it| ["txt", "json", "ubj", "model", "lgb", "xgb"].contains(&&*it))
}

impl Kind {
    /// The kind of `name`, if that is a plain path down from the folder to a file that we open.
    pub fn of(name: &str) -> Outcome<Kind> {
        Ok(match &*extension(name)? {
            _ if name == REQUEST => Kind::Request,
            "dsf" => Kind::Formulas,
            "ds" => Kind::Script,
            "dsi" => Kind::Declarations,
            "csv" | "tsv" | "jsonl" | "ndjson" => Kind::Items,
            _ => {
                return Err(Error::Invalid(format!(
                    "{name} is not a .ds, .dsf, .dsi, .csv, .tsv or .jsonl file"
                )));
            }
        })
    }

    pub fn require(self, name: &str) -> Outcome<()> {
        let found = Kind::of(name)?;
        let wrong = || {
            Error::Invalid(format!("{name} is of the kind {found:?}, and {self:?} is needed here"))
        };
        (found == self).then_some(()).ok_or_else(wrong)
    }
}

pub struct Folder {
    pub(super) root: PathBuf,
    /// Its files count as the folder's, where that has none of the same name.
    pub(super) uploads: PathBuf,
}

impl Folder {
    pub fn open(directory: &Path) -> io::Result<Folder> {
        let root = directory.canonicalize()?;
        root.read_dir().map(|_| Folder { uploads: root.join(OWN_FOLDER).join("uploads"), root })
    }

    /// The name of every file that can be opened.
    pub fn names(&self) -> Vec<String> {
        let mut names = walk(&self.root, |name| Kind::of(name).is_ok()).0;
        names.extend(self.uploaded().into_iter().filter(|name| !is_model(name)));
        names.sort();
        names
    }

    /// The uploads that no file of the folder hides.
    pub fn uploaded(&self) -> Vec<String> {
        walk(&self.uploads, is_name).0.into_iter().filter(|name| !self.has_own(name)).collect()
    }

    pub fn has_own(&self, name: &str) -> bool {
        locate_in(&self.root, name, is_name).is_some()
    }

    /// Those of its `dsvm.toml`.
    pub fn settings(&self) -> Outcome<Settings> {
        Settings::of(&self.root.join(FILE_NAME)).map_err(Error::Refused)
    }

    /// The name of a file that the settings give the `path` of, unless it is outside.
    pub fn name_of(&self, path: &Path) -> Option<String> {
        super::path_to_name("", path.strip_prefix(&self.root).ok()?.to_str()?)
    }

    pub fn warning(&self) -> Option<String> {
        let (_, is_cut) = walk(&self.root, |_| false);
        is_cut.then(|| {
            format!("only {MOST_ENTRIES} entries of the folder are listed; serve a smaller one")
        })
    }

    fn locate(&self, name: &str) -> Outcome<PathBuf> {
        Kind::of(name)?;
        self.locate_among(name, |name| Kind::of(name).is_ok())
    }

    fn locate_among(&self, name: &str, may_open: fn(&str) -> bool) -> Outcome<PathBuf> {
        let found = [&self.root, &self.uploads]
            .into_iter()
            .find_map(|root| locate_in(root, name, may_open));
        found.ok_or_else(|| Error::NotFound(format!("there is no file {name} in the folder")))
    }

    /// In milliseconds since 1970.
    pub fn modified(&self, name: &str) -> Option<u128> {
        let time = self.locate_among(name, is_name).ok()?.metadata().ok()?.modified().ok()?;
        Some(time.duration_since(std::time::UNIX_EPOCH).ok()?.as_millis())
    }

    pub fn open_file(&self, name: &str) -> Outcome<File> {
        File::open(self.locate(name)?).map_err(|error| unreadable(name, error))
    }

    pub fn read_model(&self, name: &str) -> Outcome<Vec<u8>> {
        let (path, mut bytes) = (self.locate_among(name, is_model)?, Vec::new());
        let read = File::open(path)
            .and_then(|file| file.take(dsvm_model::FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(|error| unreadable(name, error))
    }

    /// The text of `name` as a browser's editor has it: with no byte-order mark, and `\n` between lines.
    pub fn read(&self, name: &str) -> Outcome<String> {
        let file = self.open_file(name)?.take(LARGEST_TEXT as u64 + 1);
        let text = io::read_to_string(file).map_err(|error| unreadable(name, error))?;
        if text.len() > LARGEST_TEXT {
            return Err(unreadable(name, format!("it is longer than {LARGEST_TEXT} bytes")));
        }
        Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }
}

/// The names of the files below `root` that one `may_open`, and whether the search ended at its limit.
fn walk(root: &Path, may_open: fn(&str) -> bool) -> (Vec<String>, bool) {
    let (mut names, mut folders, mut budget) = (Vec::new(), vec![String::new()], MOST_ENTRIES);
    while let Some(prefix) = folders.pop() {
        for entry in root.join(&prefix).read_dir().into_iter().flatten().flatten().take(budget) {
            budget -= 1;
            let part = entry.file_name().display().to_string();
            let name = format!("{prefix}{part}");
            match entry.file_type().is_ok_and(|it| it.is_dir()) {
                true if part.starts_with('.') => {}
                true => folders.push(name + "/"),
                false => names.extend(locate_in(root, &name, may_open).map(|_| name)),
            }
        }
    }
    (names, budget == 0)
}

/// Where `name` really is. A symbolic link must lead to a file that could be opened by its own name.
fn locate_in(root: &Path, name: &str, may_open: fn(&str) -> bool) -> Option<PathBuf> {
    let path = may_open(name).then(|| root.join(name).canonicalize().ok())??;
    let inside = path.strip_prefix(root.canonicalize().ok()?).ok()?.to_str()?;
    (may_open(&inside.replace('\\', "/")) && path.is_file()).then_some(path)
}

fn unreadable(name: &str, reason: impl std::fmt::Display) -> Error {
    Error::Refused(format!("cannot read {name}: {reason}"))
}
