//! Changes that wait for a second person.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ledger::{ATTEMPTS, Added, Approval, ChangeId, commit, overtaken};
use super::publish::{Candidate, Preview, prepare};
use crate::Workbench;
use crate::access::Caller;
use crate::error::{Error, Outcome};
use crate::http::NoParameters;
use crate::store::{ProposalId, Role};

#[derive(Serialize)]
pub struct Waiting {
    proposal: ProposalId,
    name: String,
    author: String,
    created: i64,
    message: String,
    /// Its name has had another version since, so it can only be declined or replaced.
    is_overtaken: bool,
}

pub fn proposals(workbench: &Workbench, _: NoParameters) -> Outcome<Vec<Waiting>> {
    let (store, mut all) = (&workbench.project.store, Vec::new());
    for proposal in store.proposals()? {
        let version = match store.proposal(proposal) {
            Err(Error::NotFound(_)) => continue,
            other => other?.version,
        };
        let latest = store.latest(&version.published.name)?.map_or(0, |it| it.published.version);
        all.push(Waiting {
            proposal,
            is_overtaken: latest + 1 != version.published.version,
            name: version.published.name,
            author: version.author,
            created: version.created,
            message: version.message,
        });
    }
    Ok(all)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    proposal: ProposalId,
    accept: Option<String>,
    id: Option<ChangeId>,
}

/// The candidate, its author and its parent.
async fn read(
    workbench: &Arc<Workbench>,
    proposal: ProposalId,
) -> Outcome<(Candidate, String, u64)> {
    let change = workbench.blocking(move |it| it.project.store.proposal(proposal)).await?;
    let (author, parent) = (change.version.author.clone(), change.version.published.version - 1);
    Ok((Candidate::Proposed(change), author, parent))
}

pub async fn preview_approval(workbench: Arc<Workbench>, request: Decision) -> Outcome<Preview> {
    let (candidate, _, parent) = read(&workbench, request.proposal).await?;
    Ok(prepare(&workbench, &candidate, parent).await?.2)
}

pub async fn approve(
    workbench: Arc<Workbench>,
    caller: Caller,
    request: Decision,
) -> Outcome<Added> {
    caller.require(Role::Person)?;
    let (candidate, author, parent) = read(&workbench, request.proposal).await?;
    if caller.is(&author) {
        return Err(Error::Forbidden(
            "you proposed this, so someone else must approve it".to_owned(),
        ));
    }
    for _ in 0..ATTEMPTS {
        let (mut change, context, preview) = prepare(&workbench, &candidate, parent).await?;
        preview.consequences.require_accepted(request.accept.as_deref())?;
        change.version.approver = Some(caller.name.clone());
        let approval = Approval::Given(request.proposal);
        if let Some(added) =
            commit(&workbench, change, context, approval, request.id.clone()).await?
        {
            return Ok(added);
        }
    }
    Err(overtaken())
}

pub async fn decline(
    workbench: Arc<Workbench>,
    caller: Caller,
    Decision { proposal, .. }: Decision,
) -> Outcome<()> {
    if !caller.is(&read(&workbench, proposal).await?.1) {
        caller.require(Role::Person)?;
    }
    workbench.blocking(move |it| it.project.store.decline(proposal)).await
}
