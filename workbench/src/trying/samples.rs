//! Formulas on the sample items.

use std::ops::Range;
use std::sync::Arc;

use dsvm_columns::Columns;
use dsvm_formula::{Explanation, Formulas, Scorer, Scores, Source};
use dsvm_items::settings::Setting;
use dsvm_items::{Decimal, Dialect, Inputs, Log, Opening, Quotes, Reading, Table, Totals};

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
    pub log: Log,
    /// The rows of each request stand together.
    pub table: Table,
    /// Which rows each request has. A file that is no log is one request.
    pub requests: Vec<Range<usize>>,
    /// The column of request ids, for a log.
    pub request_id: Option<String>,
    /// Whether the file has more rows than these.
    pub is_cut: bool,
    /// The inputs that no column gives.
    pub request_inputs: Vec<String>,
    reading: Reading,
    loaded: Vec<(Inputs, Columns)>,
}

/// One request, as the first of the loaded formulas score it, and perhaps the second.
pub struct Request<'a> {
    /// Which rows of the table it has.
    pub rows: Range<usize>,
    pub table: &'a Table,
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
        let opening = Opening::new(wanted.iter().copied(), dialect(setup));
        let mut log = Log::of_stream(name.clone(), file, opening)?;
        log.select(0..log.header.names.len())?;

        let decimal = setup.decimal.map(|mark| match mark {
            DecimalMark::Point => Decimal::Point,
            DecimalMark::Comma => Decimal::Comma,
        });
        let mut reading = Reading { settings: Vec::new(), decimal, missing: setup.missing.clone() };
        let mut request_inputs = Vec::new();
        for need in &needs {
            let (name, is_taken) = (need.name().to_owned(), |other: &str| wanted.contains(&other));
            if request_inputs.contains(&name) || log.header.find(&name, is_taken) != Ok(None) {
                continue;
            }
            let value = setup.inputs.get(&name).filter(|value| !value.is_empty());
            reading.settings.extend(value.map(|value| Setting::new(&name, value)));
            request_inputs.push(name);
        }
        let request_id = setup.request_id.as_deref().or_else(|| log.usual_id_column());
        Ok(Samples {
            request_id: request_id.filter(|column| !column.is_empty()).map(str::to_owned),
            table: log.empty_table(),
            log,
            requests: Vec::new(),
            is_cut: false,
            request_inputs,
            reading,
            loaded: Vec::new(),
        })
    }

    /// Compiles each of `sources`, then reads the rows.
    pub fn load(&mut self, sources: &[&Source]) -> Outcome<()> {
        let mut all = Vec::new();
        for source in sources {
            self.check_request(source)?;
            let mut inputs = Inputs::new(source, &self.log, &self.reading)?;
            inputs.load(&self.log)?;
            all.push(inputs);
        }
        self.read_rows()?;
        for mut inputs in all {
            let columns = inputs.columns(&self.table)?;
            self.loaded.push((inputs, columns));
        }
        Ok(())
    }

    fn read_rows(&mut self) -> Outcome<()> {
        let table = self.log.read_up_to(MOST_ROWS)?;
        if table.is_empty() {
            let name = &self.log.name;
            return Err(Error::Refused(format!("{name} has no items to try formulas on")));
        }
        let ids = self
            .request_id
            .as_ref()
            .map(|name| self.log.column(name, "--request-id"))
            .transpose()?;
        let mut kept = Vec::from_iter(0..table.len().min(MOST_ROWS));
        self.is_cut = table.len() > MOST_ROWS;
        if let Some(column) = ids.filter(|_| self.is_cut) {
            // The request that goes on past the cut would be ranked without some of its items.
            let ids = self.log.ids(&table.slice(0..MOST_ROWS + 1), column)?;
            let split = ids.get(MOST_ROWS);
            if kept.iter().any(|&row| ids.get(row) != split) {
                kept.retain(|&row| ids.get(row) != split);
            }
        }
        let table = table.gather(&dsvm_columns::arrays::runs(kept))?;
        (self.table, self.requests) = self.log.by_request(table, ids)?;
        Ok(())
    }

    fn check_request(&self, source: &Source) -> Outcome<()> {
        for need in
            source.needs().iter().filter(|need| need.assumed().0 == dsvm_formula::Shape::Single)
        {
            let setting = self.reading.settings.iter().find(|setting| setting.name == need.name());
            if let Some(Setting { name, value, .. }) =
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
        self.loaded.iter().map(|(_, columns)| &columns.formulas)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.loaded.iter().flat_map(|it| it.0.warnings()).cloned().chain(self.log.warnings())
    }

    pub fn score_each_request(&self, mut visit: impl FnMut(&Request<'_>)) -> Outcome<()> {
        let (mut scorers, table) = ([Scorer::new(), Scorer::new()], &self.table);
        for rows in &self.requests {
            let mut all = self.loaded.iter().zip(&mut scorers).map(|((_, columns), scorer)| {
                columns.score(scorer, rows.clone(), &|row| table.place(row))
            });
            if let Some(scores) = all.next().transpose()? {
                visit(&Request {
                    rows: rows.clone(),
                    table,
                    scores,
                    older: all.next().transpose()?,
                });
            }
        }
        Ok(())
    }

    pub fn explain(&self, item: usize) -> Outcome<Explanation> {
        let request = &self.requests[self.requests.partition_point(|request| request.end <= item)];
        let table = &self.table;
        Ok(self.loaded[0]
            .1
            .explain(Scorer::new(), (request.clone(), item), &|row| table.place(row))?)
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
