//! From a draft to a version.

use std::sync::Arc;

use dsvm_follow::wire::{Import, Published, checksum};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::consequences::{Consequence, Consequences};
use super::ledger::{ATTEMPTS, Added, ChangeId, Context, commit, overtaken};
use super::{gate, history};
use crate::Workbench;
use crate::error::{Error, Outcome};
use crate::project::{Draft, Imports, Kind, OnDisk, Project, likely_base, store_models};
use crate::store::Version;
use crate::trying::parse_formulas;
use crate::work::Job;

const LONGEST_MESSAGE: usize = 2000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Publish {
    name: String,
    source: String,
    /// Unread, as it matters whether `base` is left out or `null`.
    setup: Option<Box<RawValue>>,
    message: String,
    /// The latest version that the author has seen, or zero.
    parent: u64,
    accept: Option<String>,
    id: Option<ChangeId>,
}

/// A version that passes, still without its message.
#[derive(Serialize, Deserialize)]
pub struct Examined {
    version: Version,
    consequences: Vec<Consequence>,
}

pub async fn publish(workbench: Arc<Workbench>, request: Publish) -> Outcome<Added> {
    let Publish { name, source, setup, message, parent, accept, id } = request;
    let message = message.trim();
    if !(1..=LONGEST_MESSAGE).contains(&message.len()) {
        return Err(Error::Invalid(format!(
            "a version needs a message, of up to {LONGEST_MESSAGE} bytes"
        )));
    }
    let draft = workbench.blocking(move |it| read_draft(&it.project, name, source, setup)).await?;

    for _ in 0..ATTEMPTS {
        let (name, base) = (draft.name.clone(), draft.setup.base.clone());
        let read =
            move |it: &Workbench| Context::read(&it.project.store, &name, base.as_deref(), parent);
        let context = workbench.blocking(read.clone()).await?;
        let job = Job::Publish { draft: draft.clone(), overlays: context.overlays };
        let examined = workbench.workers.perform(job).await;
        // A refusal, too, may be about versions that are no longer the latest.
        if workbench.blocking(read).await?.checksum != context.checksum {
            continue;
        }
        let Examined { version, consequences } = examined?;
        let shown = serde_json::to_string(&consequences).map_err(Error::bug)?;
        let expected = checksum([&context.checksum, &version.published.checksum(), &shown]);
        Consequences { consequences, accept: expected }.require_accepted(accept.as_deref())?;

        let version = Version { message: message.to_owned(), ..version };
        let published = version.published.clone();
        workbench.blocking(move |it| store_models(&it.project, &published)).await?;
        if let Some(added) = commit(&workbench, version, context, id.clone()).await? {
            return Ok(added);
        }
    }
    Err(overtaken())
}

fn read_draft(
    project: &Project,
    name: String,
    source: String,
    setup: Option<Box<RawValue>>,
) -> Outcome<Draft> {
    let written = setup.as_deref().map_or("{}", RawValue::get);
    let setup = serde_json::from_str(written)
        .map_err(|error| Error::Invalid(format!("in the setup: {error}")))?;
    // What a name lies on can never change, so it is not settled by leaving something out.
    if serde_json::from_str::<Value>(written).is_ok_and(|setup| setup.get("base").is_none())
        && let Some(base) = likely_base(&name, &project.folder.names())
    {
        return Err(Error::Invalid(format!(
            "{name} looks like an overlay on {base}; give that as the setup's `base`, or else null"
        )));
    }
    Ok(Draft { name, source, setup })
}

/// A worker's part of publishing.
pub fn examine(project: &Arc<Project>, draft: Draft) -> Outcome<Examined> {
    let imports = imports_of(project, &draft)?;
    let latest = project.store.latest(&draft.name)?;
    let on_disk = OnDisk::read(project, &draft.name);
    let passed_over = file_passed_over(&draft, &on_disk, latest.as_ref());

    let Draft { name, source, mut setup } = draft;
    setup.file_checksum = match (setup.file_checksum, &latest) {
        // An author who says nothing of the file has not seen its change, which stays on offer.
        (None, Some(latest))
            if on_disk.text.as_ref() != Some(&source) && on_disk.is_news_to(project, latest)? =>
        {
            latest.setup.file_checksum.clone()
        }
        _ => Some(on_disk.checksum),
    };
    let number = latest.as_ref().map_or(0, |latest| latest.published.version) + 1;
    let version = Version {
        published: Published { name, version: number, source, imports },
        created: 0,
        message: String::new(),
        setup,
        is_withdrawn: false,
        is_damaged: false,
    };
    let mut consequences = gate::pass(project, &version, latest.as_ref())?;
    consequences.extend(passed_over);
    Ok(Examined { version, consequences })
}

/// A change to the folder's file that is neither in the draft nor known to its author.
fn file_passed_over(
    draft: &Draft,
    on_disk: &OnDisk,
    latest: Option<&Version>,
) -> Option<Consequence> {
    let (text, seen) = (on_disk.text.as_ref()?, draft.setup.file_checksum.as_ref()?);
    let is_known = *seen == on_disk.checksum
        || *text == draft.source
        || latest.is_some_and(|latest| latest.published.source == *text);
    (!is_known).then(|| Consequence {
        message: format!(
            "the file {} has changed in the folder, and this version differs from it",
            draft.name
        ),
        diff: Some(history::unified(text, &draft.source)),
    })
}

/// The current text of all that `draft` imports, which its version then holds for good.
pub fn imports_of(project: &Arc<Project>, draft: &Draft) -> Outcome<Vec<Import>> {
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
