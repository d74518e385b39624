//! What a version must pass. It is loaded as a host will load it: from what is stored, and no file.

use std::sync::Arc;

use dsvm_follow::wire::Published;
use dsvm_formula::Source;

use super::consequences::Consequence;
use super::effect::Summary;
use super::hiding::BaseChange;
use super::{Change, overlays_of};
use crate::error::{Error, Outcome};
use crate::project::{Kind, Project, Setup, enclosed};
use crate::store::Version;
use crate::trying::{first_worse, open_samples};

/// What a new base does to those who depend on it.
#[derive(Default)]
pub struct Effects {
    pub unknown_output: Option<String>,
    pub broken_overlays: Vec<(String, Error)>,
    pub consequences: Vec<Consequence>,
}

/// What the samples show of a version.
pub struct Trial {
    pub fault: Option<String>,
    pub summary: Summary,
}

/// Fails if `change` may not be made. Otherwise it gives what its author must see first, and its effect if it is to formulas.
pub fn pass(
    project: &Arc<Project>,
    Change { version: new, promotes, .. }: &Change,
    latest: Option<&Version>,
) -> Outcome<(Vec<Consequence>, Option<Summary>)> {
    let name = &new.published.name;
    if latest.is_some_and(|latest| latest.setup.base != new.setup.base) {
        return Err(Error::Refused(format!(
            "hosts rely on what {name} lies on, so that cannot change; use a new name"
        )));
    }
    if Kind::of(name)? != Kind::Formulas {
        return load(project, new).map(|()| (Vec::new(), None));
    }
    let Trial { fault, summary } = try_on_samples(project, new, latest)?;
    if let Some(fault) = fault {
        return Err(Error::Refused(fault));
    }
    let promoted = promotes.as_ref().map(|it| &*it.name);
    let effects = effects_of_base(project, new, latest, promoted)?.unwrap_or_default();
    let broken = effects.broken_overlays.iter().map(|(name, error)| {
        format!(
            "this would break the published overlay {name}; change or withdraw that first:\n{error}"
        )
    });
    let faults: Vec<_> = effects.unknown_output.into_iter().chain(broken).collect();
    match faults.is_empty() {
        true => {
            Ok((summary.drastic().into_iter().chain(effects.consequences).collect(), Some(summary)))
        }
        false => Err(Error::Refused(faults.join("\n"))),
    }
}

/// Compiles a script and starts its globals, or reads formulas.
pub fn load(project: &Arc<Project>, version: &Version) -> Outcome<()> {
    match (Kind::of(&version.published.name)?, &version.setup.base) {
        (Kind::Formulas, _) => read_formulas(project, version).map(drop),
        (_, Some(_)) => Err(Error::Invalid("only formulas have a base".to_owned())),
        (_, None) => {
            let loaded = version.published.load_script(&project.script_engine(&version.setup)?);
            loaded.map(drop).map_err(|error| Error::Refused(error.to_string()))
        }
    }
}

/// The formulas of `version` and, for an overlay, those of its published base.
pub fn read_formulas(
    project: &Arc<Project>,
    version: &Version,
) -> Outcome<(Source, Option<Source>)> {
    let Version { published, setup, .. } = version;
    let Some(base) = &setup.base else {
        return Ok((parse(project, setup, published, None)?, None));
    };
    let unpublished = || Error::Refused(format!("publish its base, {base}, first"));
    let base = project.store.latest(base)?.ok_or_else(unpublished)?;
    let (source, base) = overlay_on(project, setup, &base.intact()?.published, published)?;
    Ok((source, Some(base)))
}

/// Scores the samples beside the base of `new`, or else its `latest` version.
pub fn try_on_samples(
    project: &Arc<Project>,
    new: &Version,
    latest: Option<&Version>,
) -> Outcome<Trial> {
    let (source, base) = read_formulas(project, new)?;
    let own = trial(project, &new.setup, &source, base.as_ref())?;
    // What is published may itself fail by now, and must not stand in the way of its mending.
    let beside_latest = || {
        let latest = latest.filter(|_| base.is_none() && own.fault.is_none())?;
        let setup = new.setup.with_inputs_of(&latest.setup);
        let older = parse(project, &setup, &latest.published, None).ok()?;
        trial(project, &setup, &source, Some(&older)).ok()
    };
    Ok(beside_latest().unwrap_or(own))
}

/// There are none unless `new` replaces a base. A `promoted` overlay goes as it comes.
pub fn effects_of_base(
    project: &Arc<Project>,
    new: &Version,
    latest: Option<&Version>,
    promoted: Option<&str>,
) -> Outcome<Option<Effects>> {
    let is_base = Kind::of(&new.published.name)? == Kind::Formulas && new.setup.base.is_none();
    let Some(latest) = latest.filter(|_| is_base) else { return Ok(None) };
    let source = parse(project, &new.setup, &new.published, None)?;
    let older = parse(project, &new.setup, &latest.published, None).ok();
    let mut effects = Effects::default();
    if let Some(older) = &older {
        compare_first_outputs(&source, older, &mut effects);
    }
    let engine = project.engine(&new.setup)?;
    let change = older.as_ref().map(|older| {
        BaseChange::between(&engine, (older, &latest.published), (&source, &new.published))
    });

    for overlay in overlays_of(&new.published.name, &project.store.latest_of_all()?) {
        let Version { published, .. } = overlay;
        if promoted == Some(&published.name) {
            continue;
        }
        effects.consequences.extend(overlay.damage().map(Consequence::from));
        let setup = setup_for_overlay(project, &source, &new.setup, &overlay.setup);
        match try_overlay(project, setup.as_ref(), new, published) {
            Ok(overlaid) => {
                let hidden =
                    change.as_ref().and_then(|it| it.hidden_by(&published.name, &overlaid));
                effects.consequences.extend(hidden.map(Consequence::from));
            }
            // A rollback has broken it already, and it must not hold up the base.
            Err(_) if is_broken_on(project, latest, overlay) => {}
            Err(error) => effects.broken_overlays.push((published.name.clone(), error)),
        }
    }
    Ok(Some(effects))
}

/// What an `old` version of an overlay hides of the changes that its base has had since.
pub fn hidden_by_old_overlay(project: &Arc<Project>, old: &Version) -> Outcome<Option<String>> {
    let Version { published, setup, .. } = old;
    let Some(base) = &setup.base else { return Ok(None) };
    let bases = project.store.latest_before(base, published)?.zip(project.store.latest(base)?);
    let Some((then, now)) = bases else { return Ok(None) };
    let Ok(older) = parse(project, setup, &then.published, None) else { return Ok(None) };
    let (overlaid, newer) = overlay_on(project, setup, &now.published, published)?;
    let engine = project.engine(setup)?;
    let change = BaseChange::between(&engine, (&older, &then.published), (&newer, &now.published));
    Ok(change.hidden_by(&published.name, &overlaid))
}

/// Hosts rank by the first output, and a formula that has lost its last use becomes an output.
fn compare_first_outputs(newer: &Source, older: &Source, effects: &mut Effects) {
    let firsts = newer.outputs().next().zip(older.outputs().next());
    let Some((first, before)) = firsts.filter(|(first, before)| first != before) else { return };
    let change = format!("hosts would rank by `{first}` in place of `{before}`");
    let is_meant = older.outputs().any(|output| output == first)
        || newer.ranked_by().is_some() && newer.outputs().any(|output| output == before);
    match is_meant {
        true => effects.consequences.push(change.into()),
        false => {
            effects.unknown_output = Some(format!(
                "{change}, as it is the first output; use it in another formula, remove it, \
                 or move it below `{before}`"
            ));
        }
    }
}

/// The overlay's own samples if they suit `base`, or else the base's, unless those fail too. The
/// base may need request inputs, or columns, that are newer than the overlay.
fn setup_for_overlay(
    project: &Arc<Project>,
    base: &Source,
    of_base: &Setup,
    of_overlay: &Setup,
) -> Option<Setup> {
    let with_items_of_base = of_base.with_inputs_of(of_overlay);
    let with_own_items = with_items_of_base.with_samples_of(of_overlay);
    let mut setups = [with_own_items, with_items_of_base].into_iter();
    setups.find(|setup| trial(project, setup, base, None).is_ok())
}

fn is_broken_on(project: &Arc<Project>, base: &Version, overlay: &Version) -> bool {
    let Ok(source) = parse(project, &base.setup, &base.published, None) else { return false };
    let setup = setup_for_overlay(project, &source, &base.setup, &overlay.setup);
    try_overlay(project, setup.as_ref(), base, &overlay.published).is_err()
}

/// With no `samples`, it is only read.
fn try_overlay(
    project: &Arc<Project>,
    samples: Option<&Setup>,
    base: &Version,
    overlay: &Published,
) -> Outcome<Source> {
    let (source, base) = overlay_on(project, &base.setup, &base.published, overlay)?;
    let trial = samples.map(|setup| trial(project, setup, &source, Some(&base))).transpose()?;
    trial.and_then(|it| it.fault).map_or(Ok(source), |fault| Err(Error::Refused(fault)))
}

/// The overlaid formulas, and the base's.
fn overlay_on(
    project: &Arc<Project>,
    setup: &Setup,
    base: &Published,
    overlay: &Published,
) -> Outcome<(Source, Source)> {
    let base = parse(project, setup, base, Some(overlay))?;
    Ok((base.with_overlay(&overlay.label(), &overlay.source)?, base))
}

fn parse(
    project: &Arc<Project>,
    setup: &Setup,
    base: &Published,
    overlay: Option<&Published>,
) -> Outcome<Source> {
    let imports = enclosed(project, base, overlay);
    Ok(Source::parse(project.engine(setup)?.set_resolver(imports), &base.label(), &base.source)?)
}

/// Scores the samples, and says what is wrong with the scores, if anything is.
fn trial(
    project: &Arc<Project>,
    setup: &Setup,
    newer: &Source,
    older: Option<&Source>,
) -> Outcome<Trial> {
    let sources: Vec<_> = [newer].into_iter().chain(older).collect();
    let mut samples = open_samples(project, setup, &sources)?;
    samples.load(&sources)?;
    let (mut worse, mut is_ever_finite) = (None, vec![false; newer.outputs().len()]);
    let mut summary = Summary::default();
    samples.score_each_request(|request| {
        summary.add(request);
        for (is_finite, output) in is_ever_finite.iter_mut().zip(request.scores.outputs()) {
            *is_finite |= output.values().iter().any(|value| value.is_finite());
        }
        worse = worse.take().or_else(|| first_worse(request));
    })?;
    let useless = newer.outputs().zip(is_ever_finite).find(|(_, is_finite)| !is_finite);
    let useless = useless.map(|(name, _)| format!("`{name}` is not finite for any sample item"));
    Ok(Trial { fault: worse.or(useless), summary })
}
