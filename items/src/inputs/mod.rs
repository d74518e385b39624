//! Makes a table and the settings into typed columns, for one set of formulas.

mod collections;
pub mod settings;
mod spelling;
mod types;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use dsvm_columns::{
    Cell, Columns, Failure, Input, Loader, holds_text, is_text, may_be_long_integer, numbers,
};
use dsvm_formula::{Formulas, Need, Scope, Source, Type, Usage};

use self::collections::{Collections, SeenParts};
use self::settings::Setting;
use self::spelling::Spellings;
use self::types::{Evidence, is_single};
use crate::table::{Origin, Written};
use crate::text::{Decimal, Notation, Parts, may_mean_missing, quoted};
use crate::{Log, Table};

/// What the file itself does not say.
#[derive(Default)]
pub struct Reading {
    /// Each name is there once.
    pub settings: Vec<Setting>,
    pub decimal: Option<Decimal>,
    /// More words that stand for a missing value.
    pub missing: Vec<String>,
}

enum Supply {
    Column(usize),
    Setting(Setting),
}

/// One of the formulas' needs that the log or a setting meets.
struct Found {
    /// Its position among the needs.
    position: usize,
    need: Need,
    supply: Supply,
    seen: SeenParts,
}

pub struct Inputs {
    file: String,
    names: Vec<String>,
    pub(crate) notation: Notation,
    spellings: Spellings,
    loader: Loader,
    found: Vec<Found>,
    params: Vec<(String, Option<f64>)>,
    /// Those for the latest table.
    formulas: Option<Formulas>,
    /// At most one for each input.
    warnings: BTreeMap<usize, String>,
}

/// The cells of one input: single values, or else lists and maps.
struct Read<'a> {
    singles: Vec<Cell<'a>>,
    collections: Collections,
}

impl Inputs {
    /// No row of `log` may have been read. Once its columns are selected, [load](Inputs::load) the formulas.
    pub fn new(source: &Source, log: &Log, data: &Reading) -> Result<Inputs, Failure> {
        let loader = Loader::new(source);
        let mut found = find_inputs(&loader, log, &data.settings)?;
        let number_columns = found.iter().filter_map(|it| match it.supply {
            Supply::Column(at) if it.need.usage() == Usage::Number && is_single(&it.need) => {
                Some(at)
            }
            _ => None,
        });
        let decimal = match data.decimal {
            Some(decimal) => Some(decimal),
            None => log.decimal_mark(&Vec::from_iter(number_columns))?,
        };
        let notation = Notation { decimal, missing: data.missing.clone() };
        found.iter_mut().for_each(|it| it.note_first_cell(log, &notation));
        Ok(Inputs {
            params: settings::of_params(&data.settings, source)?,
            file: log.name.clone(),
            names: log.header.names.clone(),
            notation,
            spellings: Spellings::of(source),
            loader,
            found,
            formulas: None,
            warnings: BTreeMap::new(),
        })
    }

    /// Loads the formulas for the likely types, so that their errors come before those of any row.
    pub fn load(&mut self, log: &Log) -> Result<(), Failure> {
        self.columns(&log.empty_table()).map(drop)
    }

    pub fn formulas(&self) -> &Formulas {
        self.formulas.as_ref().expect("they are loaded first")
    }

    /// The columns that it reads.
    pub fn used(&self) -> impl Iterator<Item = usize> {
        self.found
            .iter()
            .filter_map(|it| if let Supply::Column(at) = it.supply { Some(at) } else { None })
    }

    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        self.warnings.values()
    }

    /// The inputs of `table`, and formulas that fit them. A column of text only ever gets a wider type.
    pub fn columns(&mut self, table: &Table) -> Result<Columns, Failure> {
        let written: Vec<_> = self.found.iter().map(|it| it.written(table)).collect();
        let supplies: Vec<_> = self.found.iter().map(|it| (&it.need, &it.supply)).collect();
        let mut seen: Vec<_> = self.found.iter().map(|it| it.seen).collect();
        let mut read = read_settings(&supplies, &mut seen)?;
        let unread: Vec<_> =
            written.iter().enumerate().filter_map(|it| Some((it.0, it.1.as_ref()?))).collect();
        // It goes row by row, so the bad cell that it reports is the first.
        for row in (0..table.len()).take_while(|_| !unread.is_empty()) {
            for &(at, written) in &unread {
                let need = supplies[at].0;
                read[at].add(written.get(row), need, &mut seen[at], &self.notation).map_err(
                    |problem| {
                        let (file, place, name) = (&self.file, table.place(row), need.name());
                        Failure::Refused(format!("{file}: {place}, column `{name}`: {problem}"))
                    },
                )?;
            }
        }

        let evidence = |at: usize| match (supplies[at].1, &written[at]) {
            (&Supply::Column(column), None) => {
                Evidence::Typed { holds_text: holds_text(table.cells(column).array.data_type()) }
            }
            _ => Evidence::Written(seen[at]),
        };
        let types = types::choose(&Vec::from_iter(
            (0..seen.len()).map(|at| (supplies[at].0, evidence(at))),
        ));
        let mut inputs: Vec<_> = self.loader.needs().iter().map(|_| None).collect();
        for (at, Found { position, need, supply, .. }) in self.found.iter().enumerate() {
            let values = match (types[at], supply) {
                (Some((_, ty)), _) if is_single(need) => {
                    Cell::array(&read[at].singles, ty, |text| self.spellings.unify(text))
                }
                (Some(ty), _) => read[at]
                    .collections
                    .array(need, ty, &self.spellings)
                    .map_err(Failure::Refused)?,
                (None, &Supply::Column(column)) => Arc::clone(&table.cells(column).array),
                (None, Supply::Setting(_)) => unreachable!("a setting is written"),
            };
            let doubt = written[at]
                .as_ref()
                .zip(types[at])
                .and_then(|(it, ty)| first_doubt(it, &read[at].singles, ty.1));
            if let Some((row, doubt)) = doubt {
                let (file, place, name) = (&self.file, table.place(row), need.name());
                self.warnings
                    .entry(at)
                    .or_insert_with(|| format!("{file}: {place}, column `{name}`: {doubt}"));
            }
            let scope = if let Supply::Column(_) = supply { Scope::Item } else { Scope::Request };
            inputs[*position] = Some(Input {
                scope,
                values,
                has_rounded_integers: seen[at].firsts.has_long_integers(),
            });
        }
        self.found.iter_mut().zip(seen).for_each(|(found, seen)| found.seen = seen);

        let columns = self.loader.load(inputs, || self.names.clone(), &|row| table.place(row));
        let mut columns = columns.map_err(|failure| failure.within(&self.file))?;
        columns.params.clone_from(&self.params);
        self.formulas = Some(columns.formulas.clone());
        Ok(columns)
    }

    /// A column that no formula need read, such as the labels, with NaN for what is missing.
    pub fn numbers(&self, table: &Table, column: usize) -> Result<Vec<f64>, Failure> {
        let (cells, file, name) = (table.cells(column), &self.file, &self.names[column]);
        let refuse = |problem| Failure::Refused(format!("{file}: column `{name}`: {problem}"));
        if !cells.is_written && !is_text(cells.array.data_type()) {
            return numbers(&cells.array).map_err(refuse);
        }
        let written = cells.written().map_err(refuse)?;
        let number = |row| match self.notation.read(written.get(row).1, false, Usage::Number) {
            Ok(cell) => Ok(cell.real().unwrap_or(f64::NAN)),
            Err(problem) => Err(Failure::Refused(format!(
                "{file}: {}, column `{name}`: {problem}",
                table.place(row)
            ))),
        };
        (0..table.len()).map(number).collect()
    }
}

impl Found {
    /// So the formulas are seldom loaded twice. A bad cell is reported when its table is read.
    fn note_first_cell(&mut self, log: &Log, notation: &Notation) {
        if let Supply::Column(column) = self.supply
            && let Some((bytes, is_string)) = log.first_cell(column)
        {
            let origin = if is_string { Origin::String } else { Origin::Csv };
            _ = Read::new().add((origin, bytes), &self.need, &mut self.seen, notation);
        }
    }

    /// Its cells as text, if they are to be read so. A file with types may have times, numbers or lists as text too.
    fn written(&self, table: &Table) -> Option<Written> {
        let Supply::Column(column) = self.supply else { return None };
        let (cells, wants_no_text) =
            (table.cells(column), self.need.usage() == Usage::Number || !is_single(&self.need));
        (cells.is_written || wants_no_text && is_text(cells.array.data_type()))
            .then(|| cells.written().ok())?
    }
}

impl<'a> Read<'a> {
    fn new() -> Read<'a> {
        Read { singles: Vec::new(), collections: Collections(Vec::new()) }
    }

    #[inline]
    fn add(
        &mut self,
        (origin, bytes): (Origin, &'a [u8]),
        need: &Need,
        seen: &mut SeenParts,
        notation: &Notation,
    ) -> Result<(), String> {
        if is_single(need) {
            self.add_single(notation.read(bytes, origin == Origin::String, need.usage())?, seen);
            return Ok(());
        }
        self.add_parts(notation.read_parts(bytes)?, need, seen)
    }

    fn add_single(&mut self, cell: Cell<'a>, seen: &mut SeenParts) {
        seen.firsts.note(cell);
        self.singles.push(cell);
    }

    fn add_parts(
        &mut self,
        parts: Option<Parts>,
        need: &Need,
        seen: &mut SeenParts,
    ) -> Result<(), String> {
        parts.iter().try_for_each(|parts| seen.note(parts, need))?;
        self.collections.0.push(parts);
        Ok(())
    }
}

/// One for each input, of which only the settings have a cell yet.
fn read_settings<'a>(
    inputs: &[(&Need, &'a Supply)],
    seen: &mut [SeenParts],
) -> Result<Vec<Read<'a>>, Failure> {
    let read = |(&(need, supply), seen): (&(&Need, &'a Supply), &mut SeenParts)| {
        let mut read = Read::new();
        match supply {
            Supply::Column(_) => {}
            Supply::Setting(setting) if is_single(need) => {
                read.add_single(setting.cell(need.usage())?, seen)
            }
            Supply::Setting(setting) => read
                .add_parts(setting.parts()?, need, seen)
                .map_err(|problem| setting.refuse(problem))?,
        }
        Ok(read)
    };
    inputs.iter().zip(seen).map(read).collect()
}

/// A name that is found nowhere is left out, for loading to report with its place in the formulas.
fn find_inputs(loader: &Loader, log: &Log, settings: &[Setting]) -> Result<Vec<Found>, Failure> {
    let needs = loader.needs();
    let names: HashSet<_> = needs.iter().map(Need::name).chain(loader.source().outputs()).collect();
    let mut found = Vec::new();
    for (position, need) in needs.iter().enumerate() {
        let name = need.name();
        let column = log.header.find(name, |other| names.contains(other));
        let setting = settings.iter().find(|setting| setting.name == name);
        let supply = match (column.map_err(|problem| log.refuse(problem))?, setting) {
            (Some(_), Some(Setting { file: None, .. })) => {
                return Err(log.refuse(format!("`{name}` is a column, so --set cannot give it")));
            }
            (Some(at), _) => Supply::Column(at),
            (None, Some(setting)) => Supply::Setting(setting.clone()),
            (None, None) if !name.is_ascii() && !log.header.is_utf8() => {
                return Err(log.refuse(format!(
                    "there is no column `{name}`, and the header is not UTF-8; \
                     save the file as UTF-8"
                )));
            }
            (None, None) => continue,
        };
        found.push(Found { position, need: need.clone(), supply, seen: SeenParts::default() });
    }
    Ok(found)
}

/// The first of the `cells` that may not be read as its author meant it, and why.
fn first_doubt(written: &Written, cells: &[Cell<'_>], ty: Type) -> Option<(usize, String)> {
    cells.iter().enumerate().find_map(|(row, &cell)| {
        let doubt = match cell {
            Cell::Text(text) if may_mean_missing(text) && written.get(row).0 != Origin::String => {
                format!("is read as text; if it is a missing value, pass --missing {text}")
            }
            _ if ty == Type::F64
                && may_be_long_integer(cell)
                && !written.get(row).1.iter().any(u8::is_ascii_alphabetic) =>
            {
                "is rounded, as no integer type holds the whole column".to_owned()
            }
            _ => return None,
        };
        Some((row, format!("{} {doubt}", quoted(written.get(row).1))))
    })
}
