//! Formulas on a sample of items, as an editor or the workbench tries them.

use std::io::Read;
use std::ops::Range;

use dsvm_columns::{Columns, Failure, Ids};
use dsvm_formula::{Explanation, Formulas, Scorer, Scores, Source};

use crate::settings::Setting;
use crate::{Dialect, Inputs, Log, Opening, Reading, Table};

/// The rows of a sample that are read: a few requests' worth.
const MOST_ROWS: usize = 10_000;

pub struct SampleOptions {
    pub dialect: Dialect,
    /// Its settings are the request, which may have more than the formulas read.
    pub reading: Reading,
    /// The column that cuts the items into requests, or empty for none. Without it, one with a usual name does.
    pub request_id: Option<String>,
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
    /// All that the request has, whether or not it is used.
    pub request: Vec<Setting>,
    reading: Reading,
    loaded: Vec<(Inputs, Columns)>,
}

/// One request, as the first of the loaded formulas score it, and perhaps the second.
pub struct ScoredRequest<'a> {
    /// Which rows of the table it has.
    pub rows: Range<usize>,
    pub table: &'a Table,
    pub scores: Scores<'a>,
    pub older: Option<Scores<'a>>,
}

impl Samples {
    /// Opens the items, and reads no row yet. `sources` are what will be tried on them.
    pub fn open(
        name: &str,
        file: Box<dyn Read>,
        options: SampleOptions,
        sources: &[&Source],
    ) -> Result<Samples, Failure> {
        let SampleOptions { dialect, mut reading, request_id } = options;
        let needs: Vec<_> = sources.iter().flat_map(|source| source.needs()).collect();
        let wanted: Vec<_> = needs.iter().map(|need| need.name()).collect();
        let opening = Opening::new(wanted.iter().copied(), dialect);
        let mut log = Log::of_stream(name.to_owned(), file, opening)?;
        log.select(0..log.header.names.len())?;

        let request = std::mem::take(&mut reading.settings);
        let mut request_inputs = Vec::new();
        for need in &needs {
            let (name, is_taken) = (need.name().to_owned(), |other: &str| wanted.contains(&other));
            if request_inputs.contains(&name) || log.header.find(&name, is_taken) != Ok(None) {
                continue;
            }
            reading.settings.extend(request.iter().find(|it| it.name == name).cloned());
            request_inputs.push(name);
        }
        let request_id = request_id.as_deref().or_else(|| log.usual_id_column());
        Ok(Samples {
            request_id: request_id.filter(|column| !column.is_empty()).map(str::to_owned),
            table: log.empty_table(),
            log,
            requests: Vec::new(),
            is_cut: false,
            request_inputs,
            request,
            reading,
            loaded: Vec::new(),
        })
    }

    /// Compiles each of `sources`, then reads the rows.
    pub fn load(&mut self, sources: &[&Source]) -> Result<(), Failure> {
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

    fn read_rows(&mut self) -> Result<(), Failure> {
        let table = self.log.read_up_to(MOST_ROWS)?;
        if table.is_empty() {
            let name = &self.log.name;
            return Err(Failure::Refused(format!("{name} has no items to try formulas on")));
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

    fn check_request(&self, source: &Source) -> Result<(), Failure> {
        for need in
            source.needs().iter().filter(|need| need.assumed().0 == dsvm_formula::Shape::Single)
        {
            let setting = self.reading.settings.iter().find(|setting| setting.name == need.name());
            if let Some(Setting { name, value, .. }) =
                setting.filter(|it| it.cell(need.usage()).is_err())
            {
                return Err(Failure::Refused(format!(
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

    pub fn score_each_request(
        &self,
        mut visit: impl FnMut(&ScoredRequest<'_>),
    ) -> Result<(), Failure> {
        let (mut scorers, table) = ([Scorer::new(), Scorer::new()], &self.table);
        for rows in &self.requests {
            let mut all = self.loaded.iter().zip(&mut scorers).map(|((_, columns), scorer)| {
                columns.score(scorer, rows.clone(), &|row| table.place(row))
            });
            if let Some(scores) = all.next().transpose()? {
                visit(&ScoredRequest {
                    rows: rows.clone(),
                    table,
                    scores,
                    older: all.next().transpose()?,
                });
            }
        }
        Ok(())
    }

    /// The inputs for each of the loaded formulas, and the numbers in the column `label`.
    pub fn labelled(&mut self, label: &str) -> Result<(Vec<Columns>, Vec<f64>), Failure> {
        let labels = self.loaded[0].0.numbers(&self.table, self.log.column(label, "the label")?)?;
        let all = self.loaded.iter_mut().map(|(inputs, _)| inputs.columns(&self.table));
        Ok((all.collect::<Result<_, _>>()?, labels))
    }

    /// For a log, the id of each row's request.
    pub fn ids(&self) -> Result<Option<Ids>, Failure> {
        let ids = |name: &String| self.log.ids(&self.table, self.log.column(name, "--request-id")?);
        self.request_id.as_ref().map(ids).transpose()
    }

    pub fn explain(&self, item: usize) -> Result<Explanation, Failure> {
        let request = &self.requests[self.requests.partition_point(|request| request.end <= item)];
        let table = &self.table;
        self.loaded[0].1.explain(Scorer::new(), (request.clone(), item), &|row| table.place(row))
    }
}
