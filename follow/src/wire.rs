//! What a workbench and its hosts tell each other. Hosts keep releases on disk in this form too, so
//! a field can be added only with a default.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use dsvm::Resolver;
use dsvm::background::Lock;

/// One version of one name, with all that it imports.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Published {
    pub name: String,
    pub version: u64,
    pub source: String,
    pub imports: Vec<Import>,
    /// The one in which its text was checked.
    #[serde(default, skip_serializing_if = "Edition::is_first")]
    pub edition: Edition,
    /// The users that an overlay has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<Share>,
}

/// A state of the two languages. A release that gives any text another meaning must begin a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Edition(pub u32);

impl Edition {
    pub const CURRENT: Edition = Edition(2);

    /// In this header, a host names the newest that it reads.
    pub const HEADER: &str = "dsvm-edition";

    fn is_first(&self) -> bool {
        *self == Edition::default()
    }
}

/// That of 0.1.0, which names none.
impl Default for Edition {
    fn default() -> Edition {
        Edition(1)
    }
}

/// Some of the slots of one layer of traffic, in the order in which they were taken.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub layer: String,
    pub slots: Vec<Range<u32>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Import {
    pub importer: String,
    /// What stands between the quotes.
    pub path: String,
    pub name: String,
    /// Empty for a model.
    pub source: String,
    /// For a model, the [`checksum`] of its file, by which it is stored and fetched apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

/// A model is stored and sent in parts of this size. The last is shorter, and may be empty.
pub const MODEL_PART: usize = 1 << 20;

/// Gives the file of the model with some checksum.
pub type Models = Arc<dyn Fn(&str) -> io::Result<Vec<u8>> + Send + Sync>;

/// A script, or a base followed by its overlays.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub published: Vec<Published>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub host: String,
    pub follows: String,
    pub running: Vec<Version>,
    pub refused: Vec<Refusal>,
    #[serde(default)]
    pub edition: Edition,
    /// Since the report before.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub served: Vec<(Version, Counts)>,
}

/// The requests of one version, as `VersionCounters` in `dsvm-formula` describes them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub requests: u64,
    pub scored: u64,
    pub nanoseconds: u64,
    /// By their [causes](Counts::CAUSES).
    pub fallbacks: [u64; 6],
}

impl Counts {
    pub const CAUSES: [&str; 6] =
        ["not_loaded", "invalid", "failed", "timed_out", "non_finite", "displaced"];

    /// Applies `operation` to each count and the same one of `other`.
    #[must_use]
    pub fn combine(self, other: Counts, operation: fn(u64, u64) -> u64) -> Counts {
        Counts {
            requests: operation(self.requests, other.requests),
            scored: operation(self.scored, other.scored),
            nanoseconds: operation(self.nanoseconds, other.nanoseconds),
            fallbacks: std::array::from_fn(|at| operation(self.fallbacks[at], other.fallbacks[at])),
        }
    }
}

/// One version of one name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Version {
    /// The name in the workbench, such as `feed.dsf`.
    pub name: String,
    /// Counted from 1. What a host [starts with](super::Follow::or_start_with) is 0.
    pub version: u64,
}

impl Version {
    /// The inverse of the name that scores have, such as `feed.dsf@3`.
    #[doc(hidden)]
    pub fn of_label(label: &str) -> Option<Version> {
        let (name, version) = label.rsplit_once('@')?;
        Some(Version { name: name.to_owned(), version: version.parse().ok()? })
    }
}

/// A version that a host did not take.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Refusal {
    /// Which.
    #[serde(flatten)]
    pub of: Version,
    /// Why.
    pub reason: String,
}

/// The SHA-256 of `parts`, each after its length, in hexadecimal. It is stored, so it cannot change.
pub fn checksum(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Release {
    /// It differs between any two releases that differ.
    pub fn checksum(&self) -> String {
        let share = |it: &Published| serde_json::json!([it.edition, it.share]).to_string();
        checksum(self.published.iter().flat_map(|it| [it.label(), it.checksum(), share(it)]))
    }
}

impl Published {
    /// With no imports and no share, in the current edition.
    pub fn new(name: String, version: u64, source: String) -> Published {
        let (imports, share) = Default::default();
        Published { name, version, source, imports, edition: Edition::CURRENT, share }
    }

    /// Of its text and its imports, whatever its number.
    pub fn checksum(&self) -> String {
        let imports = self.imports.iter();
        let imports = imports.flat_map(|it| {
            [&it.importer, &it.path, &it.name, it.model.as_ref().unwrap_or(&it.source)]
        });
        checksum([&self.source].into_iter().chain(imports))
    }

    /// The checksum of each of its models.
    pub fn models(&self) -> impl Iterator<Item = &str> {
        self.imports.iter().filter_map(|import| import.model.as_deref())
    }

    /// What messages and scores call it.
    pub fn label(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }

    pub fn id(&self) -> Version {
        Version { name: self.name.clone(), version: self.version }
    }

    pub fn refusal(&self, reason: impl ToString) -> Refusal {
        Refusal { of: self.id(), reason: reason.to_string() }
    }
}

/// Finds imports among those that were published, and nowhere else. Clones share their contents.
#[derive(Clone, Default)]
pub struct Enclosed(Arc<Lock<Files>>, Option<Models>);

#[derive(Default)]
struct Files {
    names: HashMap<(String, String), String>,
    sources: HashMap<String, String>,
    models: HashMap<String, String>,
}

impl Enclosed {
    pub fn with_models(models: Models) -> Enclosed {
        Enclosed(Arc::default(), Some(models))
    }

    /// Replaces the contents. Where an overlay imports a file that `main` does too, it gets that one.
    pub fn hold<'a>(&self, main: &'a Published, overlays: impl IntoIterator<Item = &'a Published>) {
        let mut files = Files::default();
        for owner in overlays.into_iter().chain([main]) {
            let label = |name: &str| {
                let is_shared = main.imports.iter().any(|import| import.name == name);
                match name == owner.name {
                    true => owner.label(),
                    false => {
                        format!("{name} (in {})", if is_shared { main } else { owner }.label())
                    }
                }
            };
            for Import { importer, path, name, source, model } in &owner.imports {
                files.names.insert((label(importer), path.clone()), label(name));
                files.sources.insert(label(name), source.clone());
                files.models.extend(model.clone().map(|checksum| (label(name), checksum)));
            }
        }
        *self.0.lock() = files;
    }
}

impl Resolver for Enclosed {
    fn resolve(&self, importer: &str, path: &str) -> io::Result<String> {
        let files = self.0.lock();
        let name = files.names.get(&(importer.to_owned(), path.to_owned()));
        name.cloned().ok_or_else(|| io::Error::other("it was not published with this version"))
    }

    fn read(&self, name: &str) -> io::Result<String> {
        let files = self.0.lock();
        Ok(files.sources.get(name).ok_or(io::ErrorKind::NotFound)?.clone())
    }

    fn read_model(&self, name: &str, _: usize) -> io::Result<Vec<u8>> {
        let checksum = self.0.lock().models.get(name).cloned();
        let (checksum, models) = checksum.zip(self.1.as_ref()).ok_or(io::ErrorKind::NotFound)?;
        models(&checksum)
    }
}
