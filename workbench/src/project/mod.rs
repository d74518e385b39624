//! The folder and the database together: which names there are, and what each says now.
//!
//! The workbench never writes to the folder's own files. The *current* text of a name is its latest
//! version or, until it has one, its file.

mod folder;
mod imports;
mod listing;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use dsvm::{Engine, Interface};
use serde::{Deserialize, Serialize};

use self::folder::Folder;
pub use self::folder::{Kind, LARGEST_TEXT};
pub use self::imports::Imports;
pub use self::listing::{likely_base, list, open};
use crate::error::{Error, Outcome};
use crate::store::Store;

/// The limits on any one call that a check, a trial or a publication makes.
const CALL_TIME: Duration = Duration::from_secs(2);
const CALL_MEMORY: usize = 128 << 20;

pub struct Project {
    pub folder: Folder,
    pub store: Store,
}

/// What a draft is checked and tried with. It is stored with each version.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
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
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DecimalMark {
    Point,
    Comma,
}

impl Setup {
    /// The same, with the request inputs that only `other` has.
    pub fn with_inputs_of(&self, other: &Setup) -> Setup {
        let inputs = other.inputs.clone().into_iter().chain(self.inputs.clone()).collect();
        Setup { inputs, ..self.clone() }
    }
}

#[derive(Clone, Deserialize)]
pub struct Draft {
    pub name: String,
    pub source: String,
    #[serde(default)]
    pub setup: Setup,
}

impl Project {
    pub fn open(directory: &Path) -> Result<Project, Box<dyn std::error::Error>> {
        Ok(Project {
            folder: Folder::open(directory)?,
            store: Store::open(&directory.join(".dsvm"))?,
        })
    }

    pub fn current(&self, name: &str) -> Outcome<String> {
        match self.store.latest(name)? {
            Some(version) => Ok(version.published.source),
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
            Kind::Declarations.require(host)?;
            let interface = Interface::parse(&self.folder.read(host)?);
            engine =
                interface.map_err(|error| Error::Refused(format!("{host}, {error}")))?.stand_in();
        }
        engine.set_timeout(CALL_TIME).set_memory_limit(CALL_MEMORY);
        Ok(engine)
    }
}
