//! Formulas on the sample items.

use std::sync::Arc;

use dsvm_formula::{Batch, Formulas, ScoreError, Scorer, Scores, Source};
use dsvm_items::settings::Setting;
use dsvm_items::{Decimal, Inputs, Items, Reading, Row};

use crate::error::{Error, Outcome};
use crate::project::{DecimalMark, Draft, Imports, Kind, Project, Setup};

/// The rows of a sample that are read: a few requests' worth.
const MOST_ROWS: usize = 10_000;

pub struct Parsed {
    pub source: Source,
    /// For an overlay.
    pub base: Option<Source>,
    pub imports: Imports,
}

/// Reads a draft, on top of the current text of its base if it has one.
pub fn parse_formulas(project: &Arc<Project>, draft: &Draft) -> Outcome<Parsed> {
    let Draft { name, source, setup } = draft;
    let base = setup.base.as_ref();
    base.map(|base| Kind::Formulas.require(base)).transpose()?;
    let published = base.map(|base| project.store.latest(base)).transpose()?.flatten();
    if base == Some(name) || published.as_ref().is_some_and(|it| it.setup.base.is_some()) {
        return Err(Error::Refused("an overlay must lie on a base, and not on an overlay".into()));
    }
    let imports = Imports::new(project, published.as_ref().map_or(&[], |it| &it.published.imports));
    let mut engine = project.engine(setup)?;
    engine.set_resolver(imports.clone());
    let Some(base) = base else {
        return Ok(Parsed { source: Source::parse(&engine, name, source)?, base: None, imports });
    };
    let base = Source::parse(&engine, base, &project.current(base)?)?;
    Ok(Parsed { source: base.with_overlay(name, source)?, base: Some(base), imports })
}

/// The first rows of a file of items, as one batch.
pub struct Samples {
    pub items: Items,
    pub rows: Vec<Row>,
    reading: Reading,
    /// The inputs that no column gives.
    pub request_inputs: Vec<String>,
}

/// Formulas that are loaded for the samples.
pub struct Loaded<'a> {
    inputs: Inputs,
    rows: &'a [Row],
}

impl Samples {
    /// Opens the items of `setup`, and reads no row yet. `sources` are what will be tried on them.
    pub fn open(project: &Project, setup: &Setup, sources: &[&Source]) -> Outcome<Samples> {
        let none = || {
            Error::Refused(
                "formulas need sample items: choose a .csv or .jsonl file of the folder as `items`"
                    .into(),
            )
        };
        let name = setup.items.as_ref().ok_or_else(none)?;
        Kind::Items.require(name)?;
        let needs: Vec<_> = sources.iter().flat_map(|source| source.needs()).collect();
        let wanted: Vec<_> = needs.iter().map(|need| need.name()).collect();
        let items = Items::open(name.clone(), Box::new(project.folder.open_file(name)?), &wanted)?;

        let decimal = setup.decimal.map(|mark| match mark {
            DecimalMark::Point => Decimal::Point,
            DecimalMark::Comma => Decimal::Comma,
        });
        let mut reading = Reading { settings: Vec::new(), decimal, missing: setup.missing.clone() };
        let mut request_inputs = Vec::new();
        for need in &needs {
            let (name, is_taken) = (need.name().to_owned(), |other: &str| wanted.contains(&other));
            if request_inputs.contains(&name) || items.header.find(&name, is_taken) != Ok(None) {
                continue;
            }
            let value = setup.inputs.get(&name).filter(|value| !value.is_empty());
            reading
                .settings
                .extend(value.map(|value| Setting { name: name.clone(), value: value.clone() }));
            request_inputs.push(name);
        }
        Ok(Samples { items, rows: Vec::new(), reading, request_inputs })
    }

    /// Compiles each of `sources`, then reads the rows.
    pub fn load<'a>(&'a mut self, sources: &[&Source]) -> Outcome<Vec<Loaded<'a>>> {
        let mut all = Vec::new();
        for source in sources {
            self.check_request(source)?;
            all.push(Inputs::new(source, &self.items, &self.reading)?);
        }
        let mut row = Row::default();
        while self.rows.len() < MOST_ROWS && self.items.read(&mut row)? {
            self.rows.push(std::mem::take(&mut row));
        }
        if self.rows.is_empty() {
            return Err(Error::Refused(format!(
                "{} has no items to try formulas on",
                self.items.name
            )));
        }
        Ok(all.into_iter().map(|inputs| Loaded { inputs, rows: &self.rows }).collect())
    }

    fn check_request(&self, source: &Source) -> Outcome<()> {
        for need in source.needs() {
            let setting = self.reading.settings.iter().find(|setting| setting.name == need.name());
            if let Some(Setting { name, value }) =
                setting.filter(|it| it.cell(need.usage()).is_err())
            {
                return Err(Error::Refused(format!(
                    "the request input `{name}` must be a number, and is {value:?}"
                )));
            }
        }
        Ok(())
    }
}

impl Loaded<'_> {
    pub fn formulas(&self) -> &Formulas {
        self.inputs.formulas()
    }

    pub fn warnings(&self) -> Vec<String> {
        self.inputs.warnings().cloned().collect()
    }

    pub fn with_batch<T>(
        &mut self,
        work: impl FnOnce(&Formulas, &Batch<'_>) -> Result<T, ScoreError>,
    ) -> Outcome<T> {
        self.inputs
            .with_batch(self.rows, work)?
            .map_err(|error| Error::Refused(dsvm_items::describe(&error, self.rows)))
    }

    pub fn score<'s>(&mut self, scorer: &'s mut Scorer) -> Outcome<Scores<'s>> {
        self.with_batch(|formulas, batch| scorer.score(formulas, batch))
    }
}
