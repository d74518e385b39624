//! The draft of a base that has taken in one of its overlays. It is published like any other.

use std::sync::Arc;

use dsvm_analysis::promoted;
use dsvm_follow::wire;
use dsvm_formula::{Change, Effect, Source};
use serde::Serialize;

use super::gate::read_formulas;
use crate::error::{Error, Outcome};
use crate::project::{Draft, Project, Setup, Texts, path_to_name};
use crate::trying::{open_samples, parse_formulas};

/// The body of a request to publish, but for its message.
#[derive(Serialize)]
pub struct Promotion {
    #[serde(flatten)]
    draft: Draft,
    parent: u64,
    promotes: wire::Version,
}

pub fn promotion(project: &Arc<Project>, name: &str) -> Outcome<Promotion> {
    let no_overlay = || Error::Invalid(format!("{name} is not a published overlay"));
    let overlay =
        project.store.latest(name)?.filter(|it| !it.is_withdrawn).ok_or_else(no_overlay)?;
    let base = project
        .store
        .latest(overlay.setup.base.as_ref().ok_or_else(no_overlay)?)?
        .ok_or_else(no_overlay)?;
    let (overlaid, below) = read_formulas(project, overlay.intact()?)?;
    let below = below.ok_or_else(no_overlay)?;

    let left_unused = overlaid.changes_from(&below).into_iter().filter_map(|change| match change {
        Change::Dropped(old) => Some(old.name()),
        _ => None,
    });
    let relocate =
        |path: &str| path_from(&base.published.name, &path_to_name(name, path).unwrap_or_default());
    let source = promoted(
        &base.published.source,
        &overlay.published.source,
        &Vec::from_iter(left_unused),
        &relocate,
    );

    // What was tried is what is promoted, whatever has become of the imported files since.
    let imports = overlay.published.imports.iter().chain(&base.published.imports);
    let files: Texts = imports
        .map(|it| (it.name.clone(), it.model.as_ref().unwrap_or(&it.source).clone()))
        .collect();
    let project = &Arc::new(project.with_stand_ins(files.clone())?);
    let setup = Setup {
        file_checksum: None,
        ..base.setup.with_inputs_of(&overlay.setup).with_samples_of(&overlay.setup)
    };
    let draft = Draft { name: base.published.name.clone(), source, setup, files };
    let by_hand =
        |cause| Error::Refused(format!("{name} must be written into its base by hand, as {cause}"));
    let parsed = parse_formulas(project, &draft)
        .map_err(|error| by_hand(format!("the two do not load as one:\n{error}")))?;
    if !score_alike(project, &draft.setup, &parsed.source, &overlaid)? {
        return Err(by_hand("the two would score differently as one".to_owned()));
    }
    Ok(Promotion { draft, parent: base.published.version, promotes: overlay.published.id() })
}

/// The path by which `importer` reaches `name`.
fn path_from(importer: &str, name: &str) -> String {
    let (from, to) = (Vec::from_iter(importer.split('/')), Vec::from_iter(name.split('/')));
    let shared = from[..from.len() - 1].iter().zip(&to).take_while(|(a, b)| a == b).count();
    "../".repeat(from.len() - 1 - shared) + &to[shared..].join("/")
}

fn score_alike(project: &Project, setup: &Setup, one: &Source, other: &Source) -> Outcome<bool> {
    let mut samples = open_samples(project, setup, &[one, other])?;
    samples.load(&[one, other])?;
    let mut are_alike = one.outputs().next() == other.outputs().next();
    samples.score_each_request(|request| {
        for wanted in request.older.iter().flat_map(|it| it.outputs()) {
            let found = request.scores.output(wanted.name());
            are_alike &= found.is_some_and(|found| Effect::between(wanted, found, 1).changed == 0);
        }
    })?;
    Ok(are_alike)
}
