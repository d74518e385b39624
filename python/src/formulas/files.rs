//! Keeps every file that formulas have read, models too, so that a pickle needs none of them.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use dsvm::background::Lock;
use dsvm::{Files, Resolver};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Kept {
    /// By the importer and the path.
    names: BTreeMap<(String, String), String>,
    /// Whether any is a script. Only a script's function can run for ever.
    pub has_script: bool,
    contents: BTreeMap<String, Arc<Contents>>,
}

/// As bytes, and not as a list of numbers, it is one copy.
#[derive(Serialize, Deserialize)]
struct Contents(#[serde(with = "serde_bytes")] Vec<u8>);

/// It answers from a pickle if that has the file, and otherwise from the disk.
#[derive(Clone, Default)]
pub struct Keeper {
    pickled: Arc<Kept>,
    seen: Arc<Lock<Kept>>,
}

impl Keeper {
    pub fn from(pickled: Kept) -> Keeper {
        Keeper { seen: Arc::new(Lock::new(pickled.clone())), pickled: Arc::new(pickled) }
    }

    /// The files so far, as each was last read.
    pub fn kept(&self) -> Kept {
        self.seen.lock().clone()
    }

    fn contents(
        &self,
        name: &str,
        read: impl FnOnce() -> io::Result<Vec<u8>>,
    ) -> io::Result<Vec<u8>> {
        if let Some(known) = self.pickled.contents.get(name) {
            return Ok(known.0.clone());
        }
        let bytes = read()?;
        self.seen.lock().contents.insert(name.to_owned(), Arc::new(Contents(bytes.clone())));
        Ok(bytes)
    }
}

impl Resolver for Keeper {
    fn resolve(&self, importer: &str, path: &str) -> io::Result<String> {
        let question = (importer.to_owned(), path.to_owned());
        let known = self.pickled.names.get(&question).cloned();
        let name = known.map_or_else(|| Files::anywhere().resolve(importer, path), Ok)?;
        self.seen.lock().names.insert(question, name.clone());
        Ok(name)
    }

    fn read(&self, name: &str) -> io::Result<String> {
        let bytes = self.contents(name, || Files::anywhere().read(name).map(String::into_bytes))?;
        self.seen.lock().has_script |= !name.to_ascii_lowercase().ends_with(".dsf");
        String::from_utf8(bytes).map_err(io::Error::other)
    }

    fn read_model(&self, name: &str, most: usize) -> io::Result<Vec<u8>> {
        self.contents(name, || Files::anywhere().read_model(name, most))
    }
}
