//! Formulas on the sample items.

use std::sync::Arc;

use dsvm_formula::Source;
use dsvm_items::settings::Setting;
use dsvm_items::{Decimal, Dialect, Quotes, Reading, SampleOptions, Samples, Totals};

use crate::error::{Error, Outcome};
use crate::project::{
    DecimalMark, Draft, Imports, Kind, Project, QuoteStyle, Setup, TotalsAction, default_setup,
};

/// How many files of items are looked at for one that fits.
const MOST_OFFERED: usize = 50;

pub struct Parsed {
    pub source: Source,
    /// For an overlay.
    pub base: Option<Source>,
    pub imports: Imports,
}

/// What finds the imports of formulas. An overlay shares those that its base was published with.
pub fn imports_of(project: &Arc<Project>, Draft { name, setup, .. }: &Draft) -> Outcome<Imports> {
    let base = setup.base.as_ref();
    base.map(|base| Kind::Formulas.require(base)).transpose()?;
    let published = base.map(|base| project.store.latest(base)).transpose()?.flatten();
    if base == Some(name) || published.as_ref().is_some_and(|it| it.setup.base.is_some()) {
        return Err(Error::Refused("an overlay must lie on a base, and not on an overlay".into()));
    }
    Ok(Imports::new(project, published.as_ref().map_or(&[], |it| &it.published.imports)))
}

/// Reads a draft, on top of the current text of its base if it has one.
pub fn parse_formulas(project: &Arc<Project>, draft: &Draft) -> Outcome<Parsed> {
    let (Draft { name, source, setup, .. }, imports) = (draft, imports_of(project, draft)?);
    let mut engine = project.engine(setup)?;
    engine.set_resolver(imports.clone());
    let Some(base) = &setup.base else {
        return Ok(Parsed { source: Source::parse(&engine, name, source)?, base: None, imports });
    };
    let base = Source::parse(&engine, base, &project.current(base)?)?;
    Ok(Parsed { source: base.with_overlay(name, source)?, base: Some(base), imports })
}

/// Opens the items of `setup`, and reads no row yet. `sources` are what will be tried on them.
pub fn open_samples(project: &Project, setup: &Setup, sources: &[&Source]) -> Outcome<Samples> {
    let none = "formulas need sample items: choose a .csv or .jsonl file of the folder as `items`";
    let name = setup.items.as_ref().ok_or_else(|| Error::Refused(none.into()))?;
    Kind::Items.require(name)?;
    let decimal = setup.decimal.map(|mark| match mark {
        DecimalMark::Point => Decimal::Point,
        DecimalMark::Comma => Decimal::Comma,
    });
    let given = setup.inputs.iter().filter(|(_, value)| !value.is_empty());
    let settings = given.map(|(name, value)| Setting::new(name, value)).collect();
    let options = SampleOptions {
        dialect: dialect(setup),
        reading: Reading { settings, decimal, missing: setup.missing.clone() },
        request_id: setup.request_id.clone(),
    };
    Ok(Samples::open(name, Box::new(project.folder.open_file(name)?), options, sources)?)
}

/// The setup of `draft` or, if that has no items, the folder's. Its items are those that lack the fewest inputs.
pub fn fitting_setup(project: &Arc<Project>, mut draft: Draft) -> Outcome<Setup> {
    let kind = Kind::of(&draft.name)?;
    if draft.setup.items.is_none() {
        draft.setup = default_setup(project, kind, draft.setup.base).0;
    }
    let parsed = (kind == Kind::Formulas).then(|| parse_formulas(project, &draft).ok());
    let Some(Parsed { source, .. }) = parsed.flatten() else { return Ok(draft.setup) };

    let others =
        project.folder.names().into_iter().filter(|name| Kind::Items.require(name).is_ok());
    let others = others
        .take(MOST_OFFERED)
        .map(|name| draft.setup.with_samples_of(&Setup { items: Some(name), ..Setup::default() }));
    let lacking = |setup: &Setup| match open_samples(project, setup, &[&source]) {
        Ok(samples) => {
            samples.request_inputs.iter().filter(|it| !setup.inputs.contains_key(*it)).count()
        }
        Err(_) => usize::MAX,
    };
    Ok([draft.setup.clone()].into_iter().chain(others).min_by_key(lacking).unwrap_or_default())
}

fn dialect(setup: &Setup) -> Dialect {
    let quotes = setup.quotes.map(|style| match style {
        QuoteStyle::Standard => Quotes::Standard,
        QuoteStyle::Backslash => Quotes::Backslash,
        QuoteStyle::None => Quotes::None,
    });
    let totals = setup.totals.map(|action| match action {
        TotalsAction::Skip => Totals::Skip,
        TotalsAction::Keep => Totals::Keep,
    });
    Dialect { quotes, totals }
}
