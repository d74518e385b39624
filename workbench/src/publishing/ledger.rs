//! Commits, and the record by which an author learns whether one took place.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use dsvm_follow::wire::checksum;
use serde::{Deserialize, Serialize};

use super::overlays_of;
use crate::Workbench;
use crate::error::{Error, Outcome};
use crate::project::Kind;
use crate::store::{Store, Version};

/// How often a version is examined while others keep changing what it depends on.
pub const ATTEMPTS: usize = 4;

const LONGEST_ID: usize = 64;
const MOST_CANCELLED: usize = 10_000;

/// The lock on commits, over the ids of the changes that were cancelled.
#[derive(Default)]
pub struct Ledger(Mutex<VecDeque<ChangeId>>);

/// What its author calls one request for a change.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct ChangeId(String);

impl TryFrom<String> for ChangeId {
    type Error = String;

    fn try_from(id: String) -> Result<ChangeId, String> {
        match (1..=LONGEST_ID).contains(&id.len()) {
            true => Ok(ChangeId(id)),
            false => Err(format!("an id has 1 to {LONGEST_ID} bytes")),
        }
    }
}

/// The versions that a new one depends on: the latest of its name, its base and its overlays.
pub struct Context {
    pub latest: Option<Version>,
    pub base: Option<Version>,
    pub overlays: u32,
    /// It changes when any of them does.
    pub checksum: String,
}

impl Context {
    /// Fails unless `parent` is the latest version of `name`. `base` counts only if there is none.
    pub fn read(store: &Store, name: &str, base: Option<&str>, parent: u64) -> Outcome<Context> {
        Kind::of(name)?;
        let all = store.latest_of_all()?;
        let find = |name| all.iter().find(|it| it.published.name == name);
        let latest = find(name);
        let number = latest.map_or(0, |latest| latest.published.version);
        if number != parent {
            return Err(Error::Conflict { name: name.to_owned(), latest: number });
        }
        let base = latest.map_or(base, |latest| latest.setup.base.as_deref()).and_then(find);
        let related = latest.into_iter().chain(base).chain(overlays_of(name, &all));
        Ok(Context {
            latest: latest.cloned(),
            base: base.cloned(),
            overlays: overlays_of(name, &all).count() as u32,
            checksum: checksum(
                related.flat_map(|it| [it.published.label(), it.published.checksum()]),
            ),
        })
    }
}

#[derive(Serialize)]
pub struct Added {
    version: u64,
}

impl Ledger {
    fn cancelled(&self) -> MutexGuard<'_, VecDeque<ChangeId>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Adds `new`, unless its context is no longer `examined_in`.
pub async fn commit(
    workbench: &Arc<Workbench>,
    mut new: Version,
    examined_in: Context,
    id: Option<ChangeId>,
) -> Outcome<Option<Added>> {
    let add = move |Workbench { project, ledger, .. }: &Workbench| {
        let (store, cancelled) = (&project.store, ledger.cancelled());
        let parent = examined_in.latest.map_or(0, |latest| latest.published.version);
        let now = Context::read(store, &new.published.name, new.setup.base.as_deref(), parent)?;
        if now.checksum != examined_in.checksum {
            return Ok(None);
        }
        if let Some(id) = &id
            && (cancelled.contains(id) || store.added_by(&id.0)?.is_some())
        {
            return Err(Error::Invalid(format!("the id `{}` is cancelled, or used already", id.0)));
        }
        new.published.version = parent + 1;
        new.created = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64);
        store.add(&new, id.as_ref().map(|id| &*id.0))?;
        Ok(Some(Added { version: new.published.version }))
    };
    workbench.blocking(add).await
}

pub fn overtaken() -> Error {
    Error::Busy("others keep publishing what this depends on".to_owned())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cancel {
    id: ChangeId,
}

#[derive(Serialize)]
pub struct Cancelled {
    /// The version that the change has made. If there is none, there never will be.
    version: Option<u64>,
}

pub async fn cancel(workbench: Arc<Workbench>, Cancel { id }: Cancel) -> Outcome<Cancelled> {
    let settle = move |Workbench { project, ledger, .. }: &Workbench| {
        let mut cancelled = ledger.cancelled();
        let version = project.store.added_by(&id.0)?;
        if cancelled.len() == MOST_CANCELLED {
            cancelled.pop_front();
        }
        cancelled.push_back(id);
        Ok(Cancelled { version })
    };
    workbench.blocking(settle).await
}
