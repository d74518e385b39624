//! Feeds rows and settings to formulas, and loads those again when the data needs a wider type.

use std::collections::{BTreeMap, HashSet};

use dsvm_formula::{Batch, Formulas, Need, Schema, Source, Type, Usage};

use super::column::{Column, Seen, may_be_long_integer};
use super::settings::Setting;
use super::spelling::Spellings;
use crate::Failure;
use crate::file::{Cell, Decimal, Items, Notation, Row, may_mean_missing, quoted};

/// What the file itself does not say.
#[derive(Default)]
pub struct Reading {
    pub settings: Vec<Setting>,
    pub decimal: Option<Decimal>,
    /// More words that stand for a missing value.
    pub missing: Vec<String>,
}

enum Origin {
    Column(usize),
    Setting(Setting),
}

struct Input {
    need: Need,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
struct InputType {
    ty: Type,
    has_rounded_integers: bool,
}

pub struct Inputs {
    file: String,
    notation: Notation,
    spellings: Spellings,
    inputs: Vec<Input>,
    /// For each input, what it has held, and the type for which the formulas are loaded.
    seen: Vec<Seen>,
    types: Vec<InputType>,
    formulas: Formulas,
    /// At most one for each input.
    warnings: BTreeMap<usize, String>,
}

impl Inputs {
    /// No row of `items` may have been read.
    pub fn new(source: &Source, items: &Items, data: &Reading) -> Result<Inputs, Failure> {
        let inputs = find_inputs(source, items, &data.settings)?;
        let number_columns = inputs.iter().filter_map(|input| match input.origin {
            Origin::Column(at) if input.need.usage() == Usage::Number => Some(at),
            _ => None,
        });
        let decimal = match data.decimal {
            Some(decimal) => Some(decimal),
            None => items.decimal_mark(&Vec::from_iter(number_columns))?,
        };
        let notation = Notation { decimal, missing: data.missing.clone() };
        let seen: Vec<_> = inputs.iter().map(|it| first_seen(it, items, &notation)).collect();
        let types = types(&inputs, &seen);

        // With the other columns, a message can suggest them, or say that a formula hides one.
        let is_old_score = |name: &str| {
            source.outputs().any(|output| output == name)
                || source.definition(name).is_some()
                    && source.definitions().all(|needed| needed.name() != name)
        };
        let names = items.header.names.iter();
        let others = names.filter(|name| !name.contains(char::is_control) && !is_old_score(name));
        let schema = others.fold(Schema::new(), |schema, name| schema.item(name, Type::Text));
        let formulas = Formulas::load(source, &with_inputs(schema, &inputs, &types));
        Ok(Inputs {
            file: items.name.clone(),
            notation,
            spellings: Spellings::of(source),
            formulas: formulas.map_err(Failure::Diagnosed)?,
            inputs,
            seen,
            types,
            warnings: BTreeMap::new(),
        })
    }

    pub fn formulas(&self) -> &Formulas {
        &self.formulas
    }

    /// The columns that it reads.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().filter_map(|input| match input.origin {
            Origin::Column(at) => Some(at),
            Origin::Setting(_) => None,
        })
    }

    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        self.warnings.values()
    }

    /// Calls `work` with the `rows` as a batch, and with formulas that fit it.
    pub fn with_batch<T>(
        &mut self,
        rows: &[Row],
        work: impl FnOnce(&Formulas, &Batch<'_>) -> T,
    ) -> Result<T, Failure> {
        let cells = read_cells(&self.inputs, rows, &self.notation, &self.file)?;
        for (seen, cells) in self.seen.iter_mut().zip(&cells) {
            cells.iter().for_each(|&cell| seen.note(cell));
        }
        let types = types(&self.inputs, &self.seen);
        if types != self.types {
            let schema = with_inputs(Schema::new(), &self.inputs, &types);
            self.formulas =
                Formulas::load(self.formulas.source(), &schema).map_err(Failure::Diagnosed)?;
            self.types = types;
        }

        let mut columns = Vec::new();
        for (at, (input, cells)) in self.inputs.iter().zip(&cells).enumerate() {
            if let Some(doubt) = first_doubt(input, cells, self.types[at].ty, rows) {
                self.warnings.entry(at).or_insert_with(|| format!("{}: {doubt}", self.file));
            }
            columns.push(Column::new(cells, self.types[at].ty, &self.spellings));
        }
        let texts: Vec<_> = columns.iter().map(Column::texts).collect();
        let values = self.inputs.iter().enumerate().map(|(at, input)| match input.origin {
            Origin::Column(_) => (input.need.name(), columns[at].for_items(&texts[at])),
            Origin::Setting(_) => (input.need.name(), columns[at].for_request()),
        });
        Ok(work(&self.formulas, &Batch::new(rows.len(), &Vec::from_iter(values))))
    }
}

/// A name that is found nowhere is left out, for loading to report with its place in the formulas.
fn find_inputs(
    source: &Source,
    items: &Items,
    settings: &[Setting],
) -> Result<Vec<Input>, Failure> {
    let needs = source.needs();
    let names: HashSet<_> = needs.iter().map(Need::name).chain(source.outputs()).collect();
    let mut inputs = Vec::new();
    for need in &needs {
        let name = need.name();
        let column = items.header.find(name, |other| names.contains(other));
        let setting = settings.iter().find(|setting| setting.name == name);
        let origin = match (column.map_err(|problem| items.refuse(problem))?, setting) {
            (Some(_), Some(_)) => {
                return Err(items.refuse(format!("`{name}` is a column, so --set cannot give it")));
            }
            (Some(at), None) => Origin::Column(at),
            (None, Some(setting)) => Origin::Setting(setting.clone()),
            (None, None) if !name.is_ascii() && !items.header.is_utf8() => {
                return Err(items.refuse(format!(
                    "there is no column `{name}`, and the header is not UTF-8; \
                     save the file as UTF-8"
                )));
            }
            (None, None) => continue,
        };
        inputs.push(Input { need: need.clone(), origin });
    }
    Ok(inputs)
}

/// What the first row has, so that the formulas are seldom loaded twice. A bad cell is reported
/// when its batch is read.
fn first_seen(Input { need, origin }: &Input, items: &Items, notation: &Notation) -> Seen {
    let cell = match origin {
        Origin::Setting(setting) => setting.cell(need.usage()).ok(),
        &Origin::Column(at) => items.first_row.as_ref().and_then(|row| {
            notation.read(row.cells.get(at)?, row.is_string(at), need.usage()).ok()
        }),
    };
    let mut seen = Seen::default();
    seen.note(cell.unwrap_or(Cell::Missing));
    seen
}

/// Inputs that are only compared with each other are all integers, or else all text, which keeps
/// long ids exact beside fractions.
fn types(inputs: &[Input], seen: &[Seen]) -> Vec<InputType> {
    let all = || inputs.iter().zip(seen).map(|(input, seen)| (input.need.usage(), seen.ty()));
    let text_groups: HashSet<_> = all()
        .filter_map(|it| match it {
            (Usage::Either { group }, Type::F64 | Type::Text) => Some(group),
            _ => None,
        })
        .collect();
    let choose = |(usage, narrowest)| match usage {
        Usage::Text => Type::Text,
        Usage::Either { group } if text_groups.contains(&group) => Type::Text,
        _ => narrowest,
    };
    let with_rounding = |(ty, seen): (Type, &Seen)| InputType {
        ty,
        has_rounded_integers: ty == Type::F64 && seen.has_long_integers(),
    };
    all().map(choose).zip(seen).map(with_rounding).collect()
}

fn with_inputs(schema: Schema, inputs: &[Input], types: &[InputType]) -> Schema {
    inputs.iter().zip(types).fold(schema, |schema, (Input { need, origin }, input_type)| {
        let schema = match origin {
            Origin::Column(_) => schema.item(need.name(), input_type.ty),
            Origin::Setting(_) => schema.request(need.name(), input_type.ty),
        };
        match input_type.has_rounded_integers {
            true => schema.with_rounded_integers(need.name()),
            false => schema,
        }
    })
}

/// The cells of each input. It goes row by row, so the bad cell that it reports is the first.
fn read_cells<'a>(
    inputs: &'a [Input],
    rows: &'a [Row],
    notation: &Notation,
    file: &str,
) -> Result<Vec<Vec<Cell<'a>>>, Failure> {
    let mut all = Vec::new();
    for Input { need, origin } in inputs {
        all.push(match origin {
            Origin::Column(_) => Vec::with_capacity(rows.len()),
            Origin::Setting(setting) => vec![setting.cell(need.usage())?],
        });
    }
    for row in rows {
        for (Input { need, origin }, cells) in inputs.iter().zip(&mut all) {
            let &Origin::Column(at) = origin else { continue };
            let cell = notation.read(row.cell(at), row.is_string(at), need.usage());
            cells.push(cell.map_err(|problem| {
                let (place, name) = (row.place, need.name());
                Failure::Refused(format!("{file}: {place}, column `{name}`: {problem}"))
            })?);
        }
    }
    Ok(all)
}

/// Describes the first of the `cells` that may not be read as its author meant it.
fn first_doubt(input: &Input, cells: &[Cell<'_>], ty: Type, rows: &[Row]) -> Option<String> {
    let Origin::Column(at) = input.origin else { return None };
    cells.iter().zip(rows).find_map(|(&cell, row)| {
        let doubt = match cell {
            Cell::Text(text) if may_mean_missing(text) && !row.is_string(at) => {
                format!("is read as text; if it is a missing value, pass --missing {text}")
            }
            _ if ty == Type::F64
                && may_be_long_integer(cell)
                && !row.cell(at).iter().any(u8::is_ascii_alphabetic) =>
            {
                "is rounded, as no integer type holds the whole column".to_owned()
            }
            _ => return None,
        };
        let (place, name) = (row.place, input.need.name());
        Some(format!("{place}, column `{name}`: {} {doubt}", quoted(row.cell(at))))
    })
}
