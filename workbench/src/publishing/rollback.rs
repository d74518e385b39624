//! Going back. What would stop a new version is only shown here, as an outage may be under way.

use std::sync::Arc;

use dsvm::ReloadError;
use dsvm_follow::wire::checksum;
use serde::{Deserialize, Serialize};

use super::consequences::{Consequence, Consequences};
use super::ledger::{
    ATTEMPTS, Added, Approval, Change, ChangeId, Context, commit, message, overtaken,
};
use super::{ShareSize, gate, history};
use crate::Workbench;
use crate::access::Caller;
use crate::error::{Error, Outcome};
use crate::project::{Kind, Project, Setup};
use crate::store::Version;
use crate::work::Job;

/// How many files of the folder are tried in place of a sample that has gone.
const MOST_OTHER_SAMPLES: usize = 8;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RollBack {
    name: String,
    to: u64,
    parent: u64,
    #[serde(default)]
    message: String,
    accept: Option<String>,
    id: Option<ChangeId>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Withdraw {
    name: String,
    parent: u64,
    #[serde(default)]
    message: String,
    id: Option<ChangeId>,
}

#[derive(Serialize)]
pub struct Preview {
    /// From the latest version.
    diff: String,
    #[serde(flatten)]
    consequences: Consequences,
}

struct Plan {
    change: Change,
    context: Context,
    accept: String,
}

async fn plan(workbench: &Arc<Workbench>, request: &RollBack) -> Outcome<Plan> {
    let RollBack { name, to, parent, .. } = request.clone();
    let make = move |Workbench { project, .. }: &Workbench| {
        let context = Context::read(&project.store, &name, None, parent)?;
        let old = project.store.version(&name, to)?;
        let latest = context.latest.as_ref().unwrap_or(&old);
        if old.is_damaged {
            return Err(Error::Refused(format!(
                "version {to} of {name} is damaged; choose another"
            )));
        }
        // The samples may have changed since, and the base may have gained request inputs.
        let mut setup = latest.setup.with_inputs_of(&old.setup);
        if let Some(base) = &context.base {
            setup = setup.with_inputs_of(&base.setup);
        }
        // It needs no approval, so it gives the overlay no user that it does not have.
        let share = Some(ShareSize::in_version(&old).within(&ShareSize::in_version(latest)));
        Ok(Plan {
            accept: checksum([&context.checksum, &old.published.label()]),
            change: Change { share, ..Change::of(Version { setup, is_from_file: false, ..old }) },
            context,
        })
    };
    workbench.blocking(make).await
}

async fn consequences_of(workbench: &Workbench, plan: &Plan) -> Consequences {
    let foreseen = workbench.workers.perform(Job::RollBack(plan.change.version.clone())).await;
    Consequences {
        consequences: foreseen.unwrap_or_else(|error| vec![untried(&plan.change.version, &error)]),
        accept: plan.accept.clone(),
    }
}

pub async fn preview_rollback(workbench: Arc<Workbench>, request: RollBack) -> Outcome<Preview> {
    let plan = plan(&workbench, &request).await?;
    let consequences = consequences_of(&workbench, &plan).await;
    let compare =
        move |_: &Workbench| Ok(history::changes_by(&plan.change, plan.context.latest.as_ref()));
    Ok(Preview { diff: workbench.blocking(compare).await?, consequences })
}

pub async fn roll_back(
    workbench: Arc<Workbench>,
    caller: Caller,
    request: RollBack,
) -> Outcome<Added> {
    let message = message(&format!("Roll back to version {}", request.to), &request.message)?;
    for _ in 0..ATTEMPTS {
        let plan = plan(&workbench, &request).await?;
        if request.accept.as_ref() != Some(&plan.accept) {
            consequences_of(&workbench, &plan).await.require_accepted(None)?;
        }
        let change = plan.change.signed(&caller, message.clone());
        if let Some(added) =
            commit(&workbench, change, plan.context, Approval::Exempt, request.id.clone()).await?
        {
            return Ok(added);
        }
    }
    Err(overtaken())
}

pub async fn withdraw(
    workbench: Arc<Workbench>,
    caller: Caller,
    request: Withdraw,
) -> Outcome<Added> {
    let message = message("Withdraw from hosts", &request.message)?;
    for _ in 0..ATTEMPTS {
        let (context, overlay) =
            Context::of_overlay(&workbench, &request.name, request.parent).await?;
        let version =
            Version { is_withdrawn: true, is_damaged: false, is_from_file: false, ..overlay };
        let change = Change::of(version).signed(&caller, message.clone());
        if let Some(added) =
            commit(&workbench, change, context, Approval::Exempt, request.id.clone()).await?
        {
            return Ok(added);
        }
    }
    Err(overtaken())
}

/// A worker's part of a rollback to `old`.
pub fn foresee(project: &Arc<Project>, mut old: Version) -> Outcome<Vec<Consequence>> {
    if old.is_withdrawn {
        return Ok(Vec::new());
    }
    let latest = project.store.latest(&old.published.name)?;
    if let Err(error) = gate::load(project, &old) {
        let (number, mut advice) = (old.published.version, "");
        if old.setup.base.is_some() {
            advice = "; to stop the overlay, withdraw it";
        }
        return Ok(vec![Consequence::from(format!(
            "version {number} does not load here, and a host that refuses it keeps what it runs\
             {advice}:\n{error}"
        ))]);
    }
    let mut consequences = Vec::new();
    if Kind::of(&old.published.name)? == Kind::Formulas {
        match fault_on_some_samples(project, &mut old, latest.as_ref()) {
            Ok(fault) => consequences.extend(fault.map(Consequence::from)),
            Err(error) => consequences.push(untried(&old, &error)),
        }
    }
    consequences.extend(latest.as_ref().and_then(|latest| state_at_risk(project, latest, &old)));
    consequences.extend(gate::hidden_by_old_overlay(project, &old)?.map(Consequence::from));
    if let Some(effects) = gate::effects_of_base(project, &old, latest.as_ref(), None)? {
        let falling_back = effects.broken_overlays.into_iter().map(|(name, error)| {
            format!("this breaks the overlay {name}, so the base will score in its place:\n{error}")
        });
        let messages = effects.unknown_output.into_iter().chain(falling_back);
        consequences.extend(messages.map(Consequence::from).chain(effects.consequences));
    }
    Ok(consequences)
}

/// Hosts of a script reload it, and a global may be unable to keep its value.
fn state_at_risk(project: &Arc<Project>, latest: &Version, old: &Version) -> Option<Consequence> {
    Kind::Script.require(&old.published.name).ok()?;
    let engine = project.script_engine(&old.setup).ok()?;
    let [running, wanted] =
        [latest, old].map(|version| version.published.load_script(&engine).ok());
    let Err(ReloadError::State(reason)) = running?.replace_with(&wanted?) else { return None };
    let refusal =
        "a running host will refuse this until it restarts, unless it allows a state reset";
    Some(format!("{refusal}:\n{reason}").into())
}

/// Leaves `old` with the first samples that it can be tried on, as its own may have been renamed.
fn fault_on_some_samples(
    project: &Arc<Project>,
    old: &mut Version,
    latest: Option<&Version>,
) -> Outcome<Option<String>> {
    let first_outcome = gate::try_on_samples(project, old, latest).map(|it| it.fault);
    if first_outcome.is_ok() {
        return first_outcome;
    }
    // Scores that fail on samples which are there are no reason to look for kinder ones.
    let has_gone = matches!(first_outcome, Err(Error::NotFound(_)));
    let own = project.store.history(&old.published.name, old.published.version, 1)?.pop();
    let base = old.setup.base.as_ref().filter(|_| has_gone);
    let base = base.map(|base| project.store.latest(base)).transpose()?.flatten();
    let known = own.iter().chain(&base).map(|version| old.setup.with_samples_of(&version.setup));
    let names = project.folder.names().into_iter();
    let names = names.filter(|name| has_gone && Kind::Items.require(name).is_ok());
    let others = names.map(|name| Setup { items: Some(name), ..old.setup.clone() });
    let candidates: Vec<_> = known.chain(others.take(MOST_OTHER_SAMPLES)).collect();
    for setup in candidates {
        let candidate = Version { setup, ..old.clone() };
        if let Ok(trial) = gate::try_on_samples(project, &candidate, latest) {
            *old = candidate;
            return Ok(trial.fault);
        }
    }
    first_outcome
}

fn untried(version: &Version, error: &Error) -> Consequence {
    format!("version {} could not be tried:\n{error}", version.published.version).into()
}
