//! From a draft to a version.

use std::sync::Arc;

use dsvm_follow::wire::{self, Import, Published, checksum};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::consequences::{Consequence, Consequences};
use super::effect::Summary;
use super::ledger::{
    ATTEMPTS, Added, Approval, Change, ChangeId, Context, commit, message, overtaken,
};
use super::{gate, history, script_tests};
use crate::Workbench;
use crate::access::Caller;
use crate::error::{Error, Outcome};
use crate::project::{Draft, Imports, Kind, OnDisk, Project, Texts, likely_base, store_models};
use crate::store::Version;
use crate::trying::parse_formulas;
use crate::work::Job;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Publish {
    name: String,
    source: String,
    /// Unread, as it matters whether `base` is left out or `null`.
    setup: Option<Box<RawValue>>,
    #[serde(default)]
    files: Texts,
    #[serde(default)]
    message: String,
    /// The latest version that the author has seen, or zero.
    parent: u64,
    promotes: Option<wire::Version>,
    #[serde(default)]
    is_from_file: bool,
    accept: Option<String>,
    id: Option<ChangeId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Candidate {
    Draft {
        draft: Draft,
        promotes: Option<wire::Version>,
        is_from_file: bool,
    },
    /// It has passed once, but what it depends on may have changed since.
    Proposed(Change),
}

/// A worker's answer about a candidate that passes.
#[derive(Serialize, Deserialize)]
pub struct Examined {
    change: Change,
    consequences: Vec<Consequence>,
    findings: Findings,
}

#[derive(Serialize, Deserialize)]
struct Findings {
    /// From the latest version.
    diff: String,
    is_unchanged: bool,
    effect: Option<Summary>,
    passed_tests: usize,
}

#[derive(Serialize)]
pub struct Preview {
    #[serde(flatten)]
    findings: Findings,
    #[serde(flatten)]
    pub consequences: Consequences,
}

/// Examines `candidate` against versions that were still the latest when that ended.
pub async fn prepare(
    workbench: &Arc<Workbench>,
    candidate: &Candidate,
    parent: u64,
) -> Outcome<(Change, Context, Preview)> {
    let (name, base) = match candidate {
        Candidate::Draft { draft, .. } => (draft.name.clone(), draft.setup.base.clone()),
        Candidate::Proposed(Change { version, .. }) => {
            (version.published.name.clone(), version.setup.base.clone())
        }
    };
    let read =
        move |it: &Workbench| Context::read(&it.project.store, &name, base.as_deref(), parent);
    for _ in 0..ATTEMPTS {
        let context = workbench.blocking(read.clone()).await?;
        let job = Job::Publish { candidate: candidate.clone(), overlays: context.overlays };
        let examined = workbench.workers.perform(job).await;
        // A refusal, too, may be about versions that are no longer the latest.
        if workbench.blocking(read.clone()).await?.checksum != context.checksum {
            continue;
        }
        let Examined { change, consequences, findings } = examined?;
        let shown = serde_json::to_string(&consequences).map_err(Error::bug)?;
        let accept = checksum([&context.checksum, &change.version.published.checksum(), &shown]);
        return Ok((
            change,
            context,
            Preview { findings, consequences: Consequences { consequences, accept } },
        ));
    }
    Err(overtaken())
}

pub async fn preview(workbench: Arc<Workbench>, request: Publish) -> Outcome<Preview> {
    let parent = request.parent;
    let candidate = workbench.blocking(move |it| read_candidate(&it.project, request)).await?;
    Ok(prepare(&workbench, &candidate, parent).await?.2)
}

pub async fn publish(
    workbench: Arc<Workbench>,
    caller: Caller,
    mut request: Publish,
) -> Outcome<Added> {
    let (message, parent) = (message("", &request.message)?, request.parent);
    let (accept, id) = (request.accept.take(), request.id.take());
    let candidate = workbench.blocking(move |it| read_candidate(&it.project, request)).await?;
    for _ in 0..ATTEMPTS {
        let (change, context, preview) = prepare(&workbench, &candidate, parent).await?;
        preview.consequences.require_accepted(accept.as_deref())?;
        let published = change.version.published.clone();
        workbench.blocking(move |it| store_models(&it.project, &published)).await?;
        let change = change.signed(&caller, message.clone());
        if let Some(added) =
            commit(&workbench, change, context, Approval::IfRequired, id.clone()).await?
        {
            return Ok(added);
        }
    }
    Err(overtaken())
}

fn read_candidate(project: &Project, request: Publish) -> Outcome<Candidate> {
    let Publish { name, source, setup, mut files, promotes, is_from_file, .. } = request;
    let written = setup.as_deref().map_or("{}", RawValue::get);
    let setup = serde_json::from_str(written)
        .map_err(|error| Error::Invalid(format!("in the setup: {error}")))?;
    // What a name lies on can never change, so it is not settled by leaving something out.
    if serde_json::from_str::<Value>(written).is_ok_and(|setup| setup.get("base").is_none())
        && let Some(base) = likely_base(project, &name, &project.folder.names())
    {
        return Err(Error::Invalid(format!(
            "{name} looks like an overlay on {base}; give that as the setup's `base`, or else null"
        )));
    }
    // The tests of other files must see this text.
    files.insert(name.clone(), source.clone());
    Ok(Candidate::Draft { draft: Draft { name, source, setup, files }, promotes, is_from_file })
}

/// A worker's part of publishing.
pub fn examine(project: &Arc<Project>, candidate: Candidate) -> Outcome<Examined> {
    let (change, passed_over, is_tested) = match candidate {
        Candidate::Draft { draft, promotes, is_from_file } => {
            let (version, passed_over) = version_of(project, draft, is_from_file)?;
            (Change { promotes, ..Change::of(version) }, passed_over, false)
        }
        Candidate::Proposed(change) => (change, None, true),
    };
    check_promoted(project, &change)?;
    let new = &change.version.published;
    let latest = project.store.latest(&new.name)?;
    let (mut consequences, effect) = gate::pass(project, &change, latest.as_ref())?;
    let (passed_tests, failures) =
        if is_tested { (0, Vec::new()) } else { script_tests::pass(project, &change.version)? };
    consequences.extend(failures.into_iter().chain(passed_over));

    let is_same = |it: &Version| {
        !it.is_withdrawn && !it.is_damaged && it.published.checksum() == new.checksum()
    };
    let (diff, is_unchanged) =
        (history::changes_by(&change, latest.as_ref()), latest.as_ref().is_some_and(is_same));
    Ok(Examined {
        change,
        consequences,
        findings: Findings { diff, is_unchanged, effect, passed_tests },
    })
}

fn check_promoted(project: &Project, Change { version, promotes, .. }: &Change) -> Outcome<()> {
    let Some(wire::Version { name, version: number, .. }) = promotes else { return Ok(()) };
    let base = &version.published.name;
    let overlay = project
        .store
        .latest(name)?
        .filter(|it| it.setup.base.as_ref() == Some(base) && !it.is_withdrawn);
    let overlay = overlay
        .ok_or_else(|| Error::Invalid(format!("{name} is not a published overlay on {base}")))?;
    match overlay.intact()?.published.version {
        latest if latest == *number => Ok(()),
        latest => Err(Error::Conflict { name: name.clone(), latest }),
    }
}

/// It still lacks its author and its message.
fn version_of(
    project: &Arc<Project>,
    draft: Draft,
    is_from_file: bool,
) -> Outcome<(Version, Option<Consequence>)> {
    let imports = imports_of(project, &draft)?;
    let latest = project.store.latest(&draft.name)?;
    let on_disk = OnDisk::read(project, &draft.name);
    let passed_over = file_passed_over(&draft, &on_disk, latest.as_ref());

    let Draft { name, source, mut setup, .. } = draft;
    let is_from_file = is_from_file || on_disk.text.as_ref() == Some(&source);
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
        published: Published { imports, ..Published::new(name, number, source) },
        created: 0,
        message: String::new(),
        author: String::new(),
        approver: None,
        is_from_file,
        setup,
        is_withdrawn: false,
        is_damaged: false,
    };
    Ok((version, passed_over))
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
        is_drastic: false,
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
