//! The folder and the database together: which names there are, and what each says now.
//!
//! The workbench never writes to the folder's own files. The *current* text of a name is its latest
//! version or, until it has one, its file. A request can bring other texts to stand in for those.

mod folder;
mod imports;
mod listing;
mod on_disk;
mod setups;
mod uploads;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use dsvm::background::Lock;
use dsvm::{Engine, Interface};
use serde::{Deserialize, Serialize};

use self::folder::Folder;
pub use self::folder::{Kind, LARGEST_TEXT, is_model, is_name};
pub use self::imports::{Imports, enclosed, path_to_name, store_models, uploaded_as};
pub use self::listing::{list, open};
pub use self::on_disk::OnDisk;
pub use self::setups::{default_setup, likely_base};
pub use self::uploads::{UploadPart, remove_upload};
use crate::error::{Error, Outcome};
use crate::store::Store;

/// The folder within the folder, which holds the database.
const OWN_FOLDER: &str = ".dsvm";

/// The limits on any one call that a check, a trial or a publication makes.
const CALL_TIME: Duration = Duration::from_secs(2);
const CALL_MEMORY: usize = 128 << 20;

pub struct Project {
    pub folder: Folder,
    pub store: Store,
    /// In a worker, those of its job.
    pub stand_ins: Texts,
    /// The names among those that have been read.
    used_stand_ins: Lock<BTreeSet<String>>,
}

/// The text of each name or, for a model, the checksum of its file.
pub type Texts = BTreeMap<String, String>;

/// What a draft is checked and tried with. It is stored with each version.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Setup {
    /// For an overlay, the formulas that it lies on.
    pub base: Option<String>,
    pub items: Option<String>,
    /// The request inputs, as they are typed.
    pub inputs: BTreeMap<String, String>,
    /// A `.dsi` file.
    pub host: Option<String>,
    /// As `dsvm score` takes them, for what the items themselves do not show.
    pub decimal: Option<DecimalMark>,
    pub missing: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quotes: Option<QuoteStyle>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub totals: Option<TotalsAction>,
    /// The column that cuts the items into requests, or empty for none. Unless it is given, a
    /// column with one of the usual names does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    /// The output to rank by, among several of which none is `score`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The column that says how good each item is, or empty for none. Unless it is given, one called `label` does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The checksum of the folder's file as the author last saw it, or empty if there was none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_checksum: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DecimalMark {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum QuoteStyle {
    Standard,
    Backslash,
    None,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TotalsAction {
    Skip,
    Keep,
}

impl Setup {
    /// The same, with the request inputs that only `other` has.
    pub fn with_inputs_of(&self, other: &Setup) -> Setup {
        let inputs = other.inputs.clone().into_iter().chain(self.inputs.clone()).collect();
        Setup { inputs, ..self.clone() }
    }

    /// The same, with the items of `other` and its way of reading them.
    pub fn with_samples_of(&self, other: &Setup) -> Setup {
        let Setup { items, decimal, missing, quotes, totals, request_id, label, .. } =
            other.clone();
        Setup { items, decimal, missing, quotes, totals, request_id, label, ..self.clone() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    pub name: String,
    pub source: String,
    #[serde(default)]
    pub setup: Setup,
    /// What stands in for the current text of other names.
    #[serde(default)]
    pub files: Texts,
}

impl Project {
    pub fn open(directory: &Path) -> Result<Project, Box<dyn std::error::Error>> {
        Ok(Project {
            folder: Folder::open(directory)?,
            store: Store::open(&directory.join(OWN_FOLDER))?,
            stand_ins: Texts::new(),
            used_stand_ins: Lock::default(),
        })
        .inspect(|project| project.folder.remove_unfinished_uploads())
    }

    pub fn store_of(directory: &Path) -> Result<Store, Box<dyn std::error::Error>> {
        Store::visit(&directory.join(OWN_FOLDER))
    }

    /// For a worker, beside the server that has it open.
    pub fn open_to_read(directory: &Path, stand_ins: Texts) -> Outcome<Project> {
        let unreadable = |error| Error::Internal(format!("cannot read the folder: {error}"));
        Ok(Project {
            folder: Folder::open(directory).map_err(unreadable)?,
            store: Store::open_to_read(&directory.join(OWN_FOLDER))?,
            stand_ins,
            used_stand_ins: Lock::default(),
        })
    }

    pub fn with_stand_ins(&self, stand_ins: Texts) -> Outcome<Project> {
        Project::open_to_read(&self.folder.root, stand_ins)
    }

    pub fn stand_in(&self, name: &str) -> Option<String> {
        self.stand_ins
            .get(name)
            .cloned()
            .inspect(|_| _ = self.used_stand_ins.lock().insert(name.to_owned()))
    }

    pub fn used_stand_ins(&self) -> BTreeSet<String> {
        self.used_stand_ins.lock().clone()
    }

    pub fn declarations(&self, name: &str) -> Outcome<String> {
        Kind::Declarations.require(name)?;
        self.stand_in(name).map_or_else(|| self.folder.read(name), Ok)
    }

    pub fn current(&self, name: &str) -> Outcome<String> {
        if let Some(text) = self.stand_in(name) {
            return Ok(text);
        }
        match self.store.latest(name)? {
            Some(version) => Ok(version.intact()?.published.source.clone()),
            None => self.folder.read(name),
        }
    }

    /// An engine that stands in for the host of `setup`. With none, a script can only print.
    pub fn script_engine(&self, setup: &Setup) -> Outcome<Engine> {
        let mut engine = self.engine(setup)?;
        if setup.host.is_none() {
            engine.allow_output();
        }
        Ok(engine)
    }

    /// The same for formulas, whose imports cannot print unless the host says so.
    pub fn engine(&self, setup: &Setup) -> Outcome<Engine> {
        let mut engine = Engine::new();
        if let Some(host) = &setup.host {
            let interface = Interface::parse(&self.declarations(host)?);
            engine =
                interface.map_err(|error| Error::Refused(format!("{host}, {error}")))?.stand_in();
        }
        engine.set_timeout(CALL_TIME).set_memory_limit(CALL_MEMORY);
        Ok(engine)
    }
}
