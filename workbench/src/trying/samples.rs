//! Formulas on the sample items.

use std::ops::Range;
use std::sync::Arc;

use dsvm_formula::{Batch, Explanation, Formulas, ScoreError, Scorer, Scores, Source};
use dsvm_items::settings::Setting;
use dsvm_items::{Decimal, Dialect, Inputs, Items, Quotes, Reading, Requests, Row, Totals};

use crate::error::{Error, Outcome};
use crate::project::{DecimalMark, Draft, Imports, Kind, Project, QuoteStyle, Setup, TotalsAction};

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

/// The first rows of a file of items, and the formulas that are loaded for them.
pub struct Samples {
    pub items: Items,
    /// Those of each request stand together.
    pub rows: Vec<Row>,
    /// Which rows each request has. A file that is no log is one request.
    pub requests: Vec<Range<usize>>,
    /// The column of request ids, for a log.
    pub request_id: Option<String>,
    /// Whether the file has more rows than these.
    pub is_cut: bool,
    /// The inputs that no column gives.
    pub request_inputs: Vec<String>,
    reading: Reading,
    loaded: Vec<Inputs>,
}

/// One request, as the first of the loaded formulas score it, and perhaps the second.
pub struct Request<'a> {
    /// The position of its first item among all.
    pub start: usize,
    pub rows: &'a [Row],
    pub scores: Scores<'a>,
    pub older: Option<Scores<'a>>,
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
        let file = Box::new(project.folder.open_file(name)?);
        let items = Items::open_as(dialect(setup), name.clone(), file, &wanted)?;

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
        let request_id = setup.request_id.as_deref().or_else(|| Requests::usual_column(&items));
        Ok(Samples {
            request_id: request_id.filter(|column| !column.is_empty()).map(str::to_owned),
            items,
            rows: Vec::new(),
            requests: Vec::new(),
            is_cut: false,
            request_inputs,
            reading,
            loaded: Vec::new(),
        })
    }

    /// Compiles each of `sources`, then reads the rows.
    pub fn load(&mut self, sources: &[&Source]) -> Outcome<()> {
        for source in sources {
            self.check_request(source)?;
            self.loaded.push(Inputs::new(source, &self.items, &self.reading)?);
        }
        self.read_rows()?;
        // This reads every cell, so that all requests are scored with the same types.
        for inputs in &mut self.loaded {
            inputs.with_batch(&self.rows, |_, _| ())?;
        }
        Ok(())
    }

    fn read_rows(&mut self) -> Outcome<()> {
        let mut row = Row::default();
        while self.rows.len() <= MOST_ROWS && self.items.read(&mut row)? {
            self.rows.push(std::mem::take(&mut row));
        }
        let Some(last) = self.rows.last().map(|row| row.place.row) else {
            let name = &self.items.name;
            return Err(Error::Refused(format!("{name} has no items to try formulas on")));
        };
        self.is_cut = self.rows.len() > MOST_ROWS;
        let Some(column) = &self.request_id else {
            self.rows.truncate(MOST_ROWS);
            self.requests.push(0..self.rows.len());
            return Ok(());
        };
        let log = Requests::new(&self.items, column, false)?;
        self.requests = log.gather(&self.items, &mut self.rows)?;
        if self.is_cut {
            // The request that goes on past the cut would be ranked without some of its items.
            let mut requests = self.requests.iter().cloned();
            let split = requests.find(|request| self.rows[request.end - 1].place.row == last);
            self.rows.drain(
                split.filter(|it| it.len() <= MOST_ROWS).unwrap_or(MOST_ROWS..MOST_ROWS + 1),
            );
            self.requests = log.gather(&self.items, &mut self.rows)?;
        }
        Ok(())
    }

    fn check_request(&self, source: &Source) -> Outcome<()> {
        for need in
            source.needs().iter().filter(|need| need.assumed().0 == dsvm_formula::Shape::Single)
        {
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

    /// In the order of the sources that were loaded.
    pub fn formulas(&self) -> impl Iterator<Item = &Formulas> {
        self.loaded.iter().map(Inputs::formulas)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.loaded.iter().flat_map(Inputs::warnings).cloned().chain(self.items.warning())
    }

    pub fn score_each_request(&mut self, mut visit: impl FnMut(&Request<'_>)) -> Outcome<()> {
        let mut scorers = [Scorer::new(), Scorer::new()];
        for request in &self.requests {
            let rows = &self.rows[request.clone()];
            let mut all = self.loaded.iter_mut().zip(&mut scorers).map(|(inputs, scorer)| {
                with_batch(inputs, rows, |formulas, batch| scorer.score(formulas, batch))
            });
            if let Some(scores) = all.next().transpose()? {
                visit(&Request {
                    start: request.start,
                    rows,
                    scores,
                    older: all.next().transpose()?,
                });
            }
        }
        Ok(())
    }

    pub fn explain(&mut self, item: usize) -> Outcome<Explanation> {
        let request = &self.requests[self.requests.partition_point(|request| request.end <= item)];
        let (rows, item) = (&self.rows[request.clone()], item - request.start);
        with_batch(&mut self.loaded[0], rows, |formulas, batch| formulas.explain(batch, item))
    }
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

fn with_batch<T>(
    inputs: &mut Inputs,
    rows: &[Row],
    work: impl FnOnce(&Formulas, &Batch<'_>) -> Result<T, ScoreError>,
) -> Outcome<T> {
    inputs
        .with_batch(rows, work)?
        .map_err(|error| Error::Refused(dsvm_items::describe(&error, rows)))
}
