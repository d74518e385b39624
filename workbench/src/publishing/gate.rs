//! What a version must pass. It is loaded as a host will load it: from what is stored, and no file.

use dsvm::follow::wire::{Enclosed, Published};
use dsvm_formula::{Scorer, Source};

use super::overlays_of;
use crate::error::{Error, Outcome};
use crate::project::{Kind, Project, Setup};
use crate::store::Version;
use crate::trying::{Samples, first_worse};

pub fn pass(project: &Project, new: &Version, latest: Option<&Version>) -> Outcome<()> {
    let (name, base) = (&new.published.name, &new.setup.base);
    if latest.is_some_and(|latest| latest.setup.base != *base) {
        return Err(Error::Refused(format!(
            "hosts rely on what {name} lies on, so that cannot change; use a new name"
        )));
    }
    match (Kind::of(name)?, base) {
        (Kind::Formulas, None) => pass_base(project, new, latest),
        (Kind::Formulas, Some(base)) => {
            let unpublished = || Error::Refused(format!("publish its base, {base}, first"));
            pass_overlay(project, &project.store.latest(base)?.ok_or_else(unpublished)?, new)
        }
        (_, Some(_)) => Err(Error::Invalid("only formulas have a base".to_owned())),
        (_, None) => {
            let loaded = new.published.load_script(&project.script_engine(&new.setup)?);
            loaded.map(drop).map_err(|error| Error::Refused(error.to_string()))
        }
    }
}

fn pass_base(project: &Project, new: &Version, latest: Option<&Version>) -> Outcome<()> {
    let source = parse(project, &new.setup, &new.published, None)?;
    trial(project, &new.setup, &source, None)?
        .map_or(Ok(()), |fault| Err(Error::Refused(fault)))?;
    // What is published may itself fail by now, and must not stand in the way of its mending.
    let with_latest = |latest: &Version| {
        let setup = new.setup.with_inputs_of(&latest.setup);
        let older = parse(project, &setup, &latest.published, None).ok()?;
        unknown_first_output(&source, &older)
            .or_else(|| trial(project, &setup, &source, Some(&older)).ok()?)
    };
    latest.and_then(with_latest).map_or(Ok(()), |fault| Err(Error::Refused(fault)))?;

    for overlay in overlays_of(&new.published.name, &project.store.latest_of_all()?) {
        // The new base may need request inputs, or columns, that are newer than the overlay.
        let mut setup = new.setup.with_inputs_of(&overlay.setup);
        let Setup { items, decimal, missing, .. } = overlay.setup.clone();
        let with_own_items = Setup { items, decimal, missing, ..setup.clone() };
        if trial(project, &with_own_items, &source, None).is_ok() {
            setup = with_own_items;
        }
        let name = &overlay.published.name;
        let context =
            format!("this would break the published overlay {name}; change or withdraw that first");
        pass_overlay(project, new, &Version { setup, ..overlay.clone() })
            .map_err(|error| error.within(context))?;
    }
    Ok(())
}

/// A formula that has lost its last use becomes an output, and hosts would rank by it.
fn unknown_first_output(newer: &Source, older: &Source) -> Option<String> {
    let (first, before) = (newer.outputs().next()?, older.outputs().next()?);
    older.outputs().all(|output| output != first).then(|| {
        format!(
            "hosts would rank by `{first}` in place of `{before}`, as it is the first formula \
             that no other uses; use it, remove it, or move it below `{before}`"
        )
    })
}

fn pass_overlay(project: &Project, base: &Version, overlay: &Version) -> Outcome<()> {
    let (setup, published) = (&overlay.setup, &overlay.published);
    let base = parse(project, setup, &base.published, Some(published))?;
    let source = base.with_overlay(&published.label(), &published.source)?;
    trial(project, setup, &source, Some(&base))?.map_or(Ok(()), |fault| Err(Error::Refused(fault)))
}

fn parse(
    project: &Project,
    setup: &Setup,
    base: &Published,
    overlay: Option<&Published>,
) -> Outcome<Source> {
    let imports = Enclosed::default();
    imports.hold(base, overlay);
    Ok(Source::parse(project.engine(setup)?.set_resolver(imports), &base.label(), &base.source)?)
}

/// Scores the samples, and says what is wrong with the scores, if anything is.
fn trial(
    project: &Project,
    setup: &Setup,
    newer: &Source,
    older: Option<&Source>,
) -> Outcome<Option<String>> {
    let sources: Vec<_> = [newer].into_iter().chain(older).collect();
    let mut samples = Samples::open(project, setup, &sources)?;
    let mut loaded = samples.load(&sources)?;
    let (mut scorer, mut older_scorer) = (Scorer::new(), Scorer::new());
    let scores = loaded[0].score(&mut scorer)?;
    let older_scores = loaded.get_mut(1).map(|older| older.score(&mut older_scorer)).transpose()?;

    let useless = scores.outputs().find(|output| !output.values().iter().any(|it| it.is_finite()));
    let useless =
        useless.map(|output| format!("`{}` is not finite for any sample item", output.name()));
    Ok(older_scores.and_then(|older| first_worse(&older, &scores, &samples.rows)).or(useless))
}
