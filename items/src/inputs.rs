//! Feeds rows and settings to formulas, and loads those again when the data needs a wider type.

use std::collections::{BTreeMap, HashSet};

use dsvm_formula::{Batch, Formulas, Need, Schema, Scope, Shape, Source, Type, Usage};

use super::collections::{Collections, SeenParts};
use super::column::{Column, may_be_long_integer};
use super::settings::{self, Setting};
use super::spelling::Spellings;
use crate::Failure;
use crate::file::{Cell, Decimal, Items, Notation, Parts, Row, may_mean_missing, quoted};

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

impl Input {
    fn is_single(&self) -> bool {
        self.need.assumed().0 == Shape::Single
    }
}

#[derive(Clone, Copy, PartialEq)]
struct InputType {
    ty: Type,
    shape: Shape,
    has_rounded_integers: bool,
}

pub struct Inputs {
    file: String,
    notation: Notation,
    spellings: Spellings,
    inputs: Vec<Input>,
    /// For each input, what it has held, and the type for which the formulas are loaded.
    seen: Vec<SeenParts>,
    types: Vec<InputType>,
    params: Vec<(String, Option<f64>)>,
    formulas: Formulas,
    /// At most one for each input.
    warnings: BTreeMap<usize, String>,
}

impl Inputs {
    /// No row of `items` may have been read.
    pub fn new(source: &Source, items: &Items, data: &Reading) -> Result<Inputs, Failure> {
        let inputs = find_inputs(source, items, &data.settings)?;
        let number_columns = inputs.iter().filter_map(|input| match input.origin {
            Origin::Column(at) if input.need.usage() == Usage::Number && input.is_single() => {
                Some(at)
            }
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
            params: settings::of_params(&data.settings, source)?,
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
        let (cells, collections) =
            read_cells(&self.inputs, &mut self.seen, rows, &self.notation, &self.file)?;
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
        let flatten = |at: usize| {
            collections[at].flatten(
                &self.inputs[at].need,
                (self.types[at].shape, self.types[at].ty),
                &self.spellings,
            )
        };
        let (singles, others): (Vec<_>, Vec<_>) =
            (0..self.inputs.len()).partition(|&at| self.inputs[at].is_single());
        let flattened: Vec<_> = others.iter().map(|&at| flatten(at)).collect();
        let flat_texts: Vec<_> = flattened.iter().map(|it| it.texts()).collect();
        let slices: Vec<_> =
            flattened.iter().zip(&flat_texts).map(|(it, texts)| it.slices(texts)).collect();

        let (name, is_column) = (
            |at: usize| self.inputs[at].need.name(),
            |at: usize| matches!(self.inputs[at].origin, Origin::Column(_)),
        );
        let single = |at: usize| {
            (
                name(at),
                if is_column(at) {
                    columns[at].for_items(&texts[at])
                } else {
                    columns[at].for_request()
                },
            )
        };
        let others = others
            .iter()
            .zip(flattened.iter().zip(&slices))
            .map(|(&at, (it, slices))| (name(at), it.value(slices, is_column(at))));
        let params = self.params.iter().map(|(name, value)| (&**name, (*value).into()));
        let values = Vec::from_iter(singles.into_iter().map(single).chain(others).chain(params));
        Ok(work(&self.formulas, &Batch::new(rows.len(), &values)))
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
fn first_seen(
    input @ Input { need, origin }: &Input,
    items: &Items,
    notation: &Notation,
) -> SeenParts {
    let mut seen = SeenParts::default();
    let (cell, parts) = match (origin, &items.first_row) {
        (Origin::Setting(setting), _) if input.is_single() => {
            (setting.cell(need.usage()).ok(), None)
        }
        (Origin::Setting(setting), _) => (None, setting.parts().ok()),
        (&Origin::Column(at), Some(row)) if let Some(bytes) = row.cells.get(at) => {
            match input.is_single() {
                true => (notation.read(bytes, row.is_string(at), need.usage()).ok(), None),
                false => (None, notation.read_parts(bytes).ok()),
            }
        }
        _ => (None, None),
    };
    seen.firsts.note(cell.unwrap_or(Cell::Missing));
    parts.flatten().inspect(|parts| _ = seen.note(parts, need));
    seen
}

/// Inputs that are only compared with each other are all integers, or else all text, which keeps
/// long ids exact beside fractions.
fn types(inputs: &[Input], seen: &[SeenParts]) -> Vec<InputType> {
    let all = || inputs.iter().zip(seen);
    let compared = all().filter(|(input, seen)| input.is_single() || seen.is_searched(&input.need));
    let text_groups: HashSet<_> = compared
        .filter_map(|(input, seen)| match (input.need.usage(), seen.firsts.ty()) {
            (Usage::Either { group }, Type::F64 | Type::Text) => Some(group),
            _ => None,
        })
        .collect();
    let choose = |(input, seen): (&Input, &SeenParts)| {
        let ty = match input.need.usage() {
            Usage::Text => Type::Text,
            Usage::Either { group } if text_groups.contains(&group) => Type::Text,
            _ => seen.firsts.ty(),
        };
        let (shape, ty) =
            if input.is_single() { (Shape::Single, ty) } else { seen.ty(&input.need, ty) };
        InputType {
            ty,
            shape,
            has_rounded_integers: ty == Type::F64 && seen.firsts.has_long_integers(),
        }
    };
    all().map(choose).collect()
}

fn with_inputs(schema: Schema, inputs: &[Input], types: &[InputType]) -> Schema {
    inputs.iter().zip(types).fold(schema, |schema, (Input { need, origin }, input_type)| {
        let scope = if let Origin::Column(_) = origin { Scope::Item } else { Scope::Request };
        let schema = schema.input_of(need.name(), scope, input_type.shape, input_type.ty);
        match input_type.has_rounded_integers {
            true => schema.with_rounded_integers(need.name()),
            false => schema,
        }
    })
}

/// The cells of each input, as single values or else as lists and maps, which it also notes in `seen`. It
/// goes row by row, so the bad cell that it reports is the first.
fn read_cells<'a>(
    inputs: &'a [Input],
    seen: &mut [SeenParts],
    rows: &'a [Row],
    notation: &Notation,
    file: &str,
) -> Result<(Vec<Vec<Cell<'a>>>, Vec<Collections>), Failure> {
    let mut cells = vec![Vec::new(); inputs.len()];
    let mut collections: Vec<_> = inputs.iter().map(|_| Collections(Vec::new())).collect();
    let are_single: Vec<_> = inputs.iter().map(Input::is_single).collect();
    let mut add_parts = |at: usize, parts: Option<Parts>| {
        parts.iter().try_for_each(|parts| seen[at].note(parts, &inputs[at].need))?;
        collections[at].0.push(parts);
        Ok::<_, String>(())
    };
    for (at, Input { need, origin }) in inputs.iter().enumerate() {
        match origin {
            Origin::Column(_) => cells[at].reserve(rows.len()),
            Origin::Setting(setting) if are_single[at] => {
                cells[at].push(setting.cell(need.usage())?)
            }
            Origin::Setting(setting) => {
                add_parts(at, setting.parts()?).map_err(|problem| setting.refuse(problem))?
            }
        }
    }
    for row in rows {
        for (at, Input { need, origin }) in inputs.iter().enumerate() {
            let &Origin::Column(column) = origin else { continue };
            let outcome = match are_single[at] {
                true => notation
                    .read(row.cell(column), row.is_string(column), need.usage())
                    .map(|cell| cells[at].push(cell)),
                false => {
                    notation.read_parts(row.cell(column)).and_then(|parts| add_parts(at, parts))
                }
            };
            outcome.map_err(|problem| {
                let (place, name) = (row.place, need.name());
                Failure::Refused(format!("{file}: {place}, column `{name}`: {problem}"))
            })?;
        }
    }
    for (seen, cells) in seen.iter_mut().zip(&cells) {
        cells.iter().for_each(|&cell| seen.firsts.note(cell));
    }
    Ok((cells, collections))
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
