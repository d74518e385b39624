//! New versions. None is ever changed or removed: going back is a new version too.

mod gate;
mod history;
mod hosts;

use std::sync::PoisonError;

use dsvm::follow::wire::{Import, Published, Release};
use serde::{Deserialize, Serialize};

pub use self::history::{diff, versions};
pub use self::hosts::{Hosts, hosts, report};
use crate::Workbench;
use crate::error::{Error, Outcome};
use crate::project::{Draft, Imports, Kind, likely_base};
use crate::store::Version;
use crate::trying::parse_formulas;

const LONGEST_MESSAGE: usize = 2000;

#[derive(Deserialize)]
struct Publish {
    #[serde(flatten)]
    draft: Draft,
    message: String,
    /// The latest version that the author has seen, or zero.
    parent: u64,
}

#[derive(Deserialize)]
pub struct RollBack {
    name: String,
    to: u64,
    parent: u64,
}

#[derive(Deserialize)]
pub struct Withdraw {
    name: String,
    parent: u64,
}

#[derive(Serialize)]
pub struct Added {
    version: u64,
}

pub fn publish(workbench: &Workbench, body: serde_json::Value) -> Outcome<Added> {
    let Publish { draft, message, parent } =
        Publish::deserialize(&body).map_err(|error| Error::Invalid(error.to_string()))?;
    // What a name lies on can never change, so it is not settled by leaving something out.
    if body["setup"].get("base").is_none()
        && let Some(base) = likely_base(&draft.name, &workbench.project.folder.names())
    {
        return Err(Error::Invalid(format!(
            "{} looks like an overlay on {base}; give that as the setup's `base`, or else null",
            draft.name
        )));
    }
    let message = message.trim().to_owned();
    if !(1..=LONGEST_MESSAGE).contains(&message.len()) {
        return Err(Error::Invalid(format!(
            "a version needs a message, of up to {LONGEST_MESSAGE} bytes"
        )));
    }
    add(workbench, &draft.name.clone(), parent, |_| {
        let imports = imports_of(workbench, &draft)?;
        let Draft { name, source, setup } = draft;
        let published = Published { name, version: 0, source, imports };
        Ok(Version { published, created: 0, message, setup, is_withdrawn: false })
    })
}

pub fn roll_back(workbench: &Workbench, RollBack { name, to, parent }: RollBack) -> Outcome<Added> {
    add(workbench, &name, parent, |latest| {
        let found = workbench.project.store.history(&name, to, 1)?.pop();
        let (old, latest) = found
            .filter(|old| old.published.version == to)
            .zip(latest)
            .ok_or_else(|| Error::NotFound(format!("{name} has no version {to}")))?;
        // The samples that it was first tried on may have gone since.
        let setup = latest.setup.with_inputs_of(&old.setup);
        Ok(Version { message: format!("Roll back to version {to}"), setup, ..old })
    })
}

pub fn withdraw(workbench: &Workbench, Withdraw { name, parent }: Withdraw) -> Outcome<Added> {
    add(workbench, &name, parent, |latest| {
        let overlay = latest.filter(|it| it.setup.base.is_some() && !it.is_withdrawn);
        let overlay =
            overlay.ok_or_else(|| Error::Invalid(format!("{name} is not a published overlay")))?;
        Ok(Version {
            message: "Withdraw from hosts".to_owned(),
            is_withdrawn: true,
            ..overlay.clone()
        })
    })
}

/// Adds the version that `make` makes from the latest, if that is `parent` and the new one passes.
fn add(
    workbench: &Workbench,
    name: &str,
    parent: u64,
    make: impl FnOnce(Option<&Version>) -> Outcome<Version>,
) -> Outcome<Added> {
    Kind::of(name)?;
    let _alone = workbench.publishing.lock().unwrap_or_else(PoisonError::into_inner);
    let latest = workbench.project.store.latest(name)?;
    let number = latest.as_ref().map_or(0, |latest| latest.published.version);
    if number != parent {
        return Err(Error::Conflict { name: name.to_owned(), latest: number });
    }
    let mut new = make(latest.as_ref())?;
    new.published.version = number + 1;
    if !new.is_withdrawn {
        gate::pass(&workbench.project, &new, latest.as_ref())?;
    }
    workbench.project.store.add(&new)?;
    Ok(Added { version: new.published.version })
}

/// The current text of all that `draft` imports, which its version then holds for good.
fn imports_of(Workbench { project, .. }: &Workbench, draft: &Draft) -> Outcome<Vec<Import>> {
    if Kind::of(&draft.name)? == Kind::Formulas {
        return Ok(parse_formulas(project, draft)?.imports.of(&draft.name));
    }
    Kind::Script.require(&draft.name)?;
    let imports = Imports::new(project, &[]);
    project
        .script_engine(&draft.setup)?
        .set_resolver(imports.clone())
        .compile(&draft.name, &draft.source)?;
    Ok(imports.of(&draft.name))
}

/// What a host that follows `name` is to run.
pub fn release(workbench: &Workbench, name: &str) -> Outcome<Release> {
    let all = workbench.project.store.latest_of_all()?;
    let main = all.iter().find(|it| it.published.name == name);
    let main = main.ok_or_else(|| Error::NotFound(format!("{name} has not been published")))?;
    if let Some(base) = &main.setup.base {
        return Err(Error::Invalid(format!(
            "{name} is an overlay: follow {base}, which brings it"
        )));
    }
    let versions = [main].into_iter().chain(overlays_of(name, &all));
    Ok(Release { published: versions.map(|it| it.published.clone()).collect() })
}

fn overlays_of<'a>(base: &'a str, all: &'a [Version]) -> impl Iterator<Item = &'a Version> {
    all.iter().filter(move |it| it.setup.base.as_deref() == Some(base) && !it.is_withdrawn)
}
