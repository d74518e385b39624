//! Commits, and the record by which an author learns whether one took place.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dsvm_follow::wire::{self, checksum};
use serde::{Deserialize, Serialize};

use super::overlays_of;
use super::shares::{self, ShareSize};
use crate::Workbench;
use crate::access::Caller;
use crate::error::{Error, Outcome};
use crate::project::Kind;
use crate::store::{ProposalId, Store, Version, now};

/// How often a version is examined while others keep changing what it depends on.
pub const ATTEMPTS: usize = 4;

const LONGEST_MESSAGE: usize = 2000;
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

    /// With the latest version, which must be that of an overlay that hosts have.
    pub async fn of_overlay(
        workbench: &Arc<Workbench>,
        name: &str,
        parent: u64,
    ) -> Outcome<(Context, Version)> {
        let wanted = name.to_owned();
        let context = workbench
            .blocking(move |it| Context::read(&it.project.store, &wanted, None, parent))
            .await?;
        let overlay =
            context.latest.clone().filter(|it| it.setup.base.is_some() && !it.is_withdrawn);
        Ok((
            context,
            overlay.ok_or_else(|| Error::Invalid(format!("{name} is not a published overlay")))?,
        ))
    }
}

/// A version that is yet to be added, with what goes with it. Proposals are stored in this form.
#[derive(Clone, Serialize, Deserialize)]
pub struct Change {
    pub version: Version,
    /// Unless it is given, an overlay keeps the users that it has.
    pub share: Option<ShareSize>,
    /// The overlay that this base has taken in, which is withdrawn in the same step.
    pub promotes: Option<wire::Version>,
}

impl Change {
    pub fn of(version: Version) -> Change {
        Change { version, share: None, promotes: None }
    }

    pub fn signed(mut self, author: &Caller, message: String) -> Change {
        self.version =
            Version { author: author.name.clone(), approver: None, message, ..self.version };
        self
    }
}

/// `what` was done, and then the `reason` if one is given.
pub fn message(what: &str, reason: &str) -> Outcome<String> {
    let parts: Vec<_> = [what, reason.trim()].into_iter().filter(|it| !it.is_empty()).collect();
    if parts.is_empty() || reason.len() > LONGEST_MESSAGE {
        return Err(Error::Invalid(format!(
            "a version needs a message, of up to {LONGEST_MESSAGE} bytes"
        )));
    }
    Ok(parts.join(": "))
}

#[derive(Clone, Copy)]
pub enum Approval {
    /// Going back must not wait for anyone.
    Exempt,
    IfRequired,
    Given(ProposalId),
}

/// What a change has made: a version, a proposal or, if it was cancelled, neither.
#[derive(Serialize)]
pub struct Added {
    version: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    proposal: Option<ProposalId>,
}

impl Added {
    fn under(store: &Store, id: &ChangeId) -> Outcome<Added> {
        Ok(Added { version: store.added_by(&id.0)?, proposal: store.proposed_by(&id.0)? })
    }
}

impl Ledger {
    fn cancelled(&self) -> MutexGuard<'_, VecDeque<ChangeId>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Makes or proposes `change`, unless its context is no longer `examined_in`.
pub async fn commit(
    workbench: &Arc<Workbench>,
    mut change: Change,
    examined_in: Context,
    approval: Approval,
    id: Option<ChangeId>,
) -> Outcome<Option<Added>> {
    let add = move |Workbench { project, ledger, .. }: &Workbench| {
        let (store, cancelled) = (&project.store, ledger.cancelled());
        let parent = examined_in.latest.map_or(0, |latest| latest.published.version);
        let Version { published, setup, .. } = &change.version;
        if Context::read(store, &published.name, setup.base.as_deref(), parent)?.checksum
            != examined_in.checksum
        {
            return Ok(None);
        }
        if let Some(id) = &id {
            let Added { version, proposal } = Added::under(store, id)?;
            if cancelled.contains(id) || version.is_some() || proposal.is_some() {
                return Err(Error::Invalid(format!(
                    "the id `{}` is cancelled, or used already",
                    id.0
                )));
            }
        }
        change.version.published.share = shares::allocate(&change, &store.latest_of_all()?)?;
        change.version.published.version = parent + 1;
        change.version.created = now();

        let id = id.as_ref().map(|id| &*id.0);
        let approved = match approval {
            Approval::IfRequired if project.folder.settings()?.require_approval => {
                return Ok(Some(Added {
                    version: None,
                    proposal: Some(store.propose(&change, id)?),
                }));
            }
            Approval::Given(proposal) => Some(proposal),
            _ => None,
        };
        store.add(&versions_of(store, change)?, id, approved)?;
        Ok(Some(Added { version: Some(parent + 1), proposal: None }))
    };
    workbench.blocking(add).await
}

fn versions_of(store: &Store, Change { version, promotes, .. }: Change) -> Outcome<Vec<Version>> {
    let Some(promoted) = promotes else { return Ok(vec![version]) };
    let mut overlay = store.version(&promoted.name, promoted.version)?;
    overlay.published.version += 1;
    overlay.published.share = None;
    let withdrawal = Version {
        message: format!(
            "Promote into version {} of {}",
            version.published.version, version.published.name
        ),
        is_withdrawn: true,
        published: overlay.published,
        setup: overlay.setup,
        is_from_file: false,
        ..version.clone()
    };
    Ok(vec![version, withdrawal])
}

pub fn overtaken() -> Error {
    Error::Busy("others keep publishing what this depends on".to_owned())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cancel {
    id: ChangeId,
}

/// If the change has made nothing, it never will.
pub async fn cancel(workbench: Arc<Workbench>, Cancel { id }: Cancel) -> Outcome<Added> {
    let settle = move |Workbench { project, ledger, .. }: &Workbench| {
        let mut cancelled = ledger.cancelled();
        let added = Added::under(&project.store, &id)?;
        if cancelled.len() == MOST_CANCELLED {
            cancelled.pop_front();
        }
        cancelled.push_back(id);
        Ok(added)
    };
    workbench.blocking(settle).await
}
