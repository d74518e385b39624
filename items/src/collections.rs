//! Cells that hold a list or a map, as JSON, in any kind of file.

use dsvm_formula::{Need, Shape, Type, Usage, Value};

use crate::column::{Column, Seen};
use crate::file::{Cell, Decimal, Notation, Part, Parts};
use crate::spelling::Spellings;

/// The cells of one input. None is missing.
pub struct Collections(pub Vec<Option<Parts>>);

/// What such an input has held so far.
#[derive(Clone, Copy, Default)]
pub struct SeenParts {
    pub is_map: Option<bool>,
    /// A list's elements, or a map's keys.
    pub firsts: Seen,
    pub values: Seen,
}

/// How the formulas use the elements of a list, or the keys and the values of a map.
fn usages(need: &Need, is_map: bool) -> [Usage; 2] {
    let own = if need.assumed().1 == Type::Text {
        Usage::Text
    } else {
        Usage::Either { group: usize::MAX }
    };
    [if need.is_looked_up() && !is_map { own } else { need.usage() }, own]
}

fn read(part: &Part, usage: Usage) -> Result<Cell<'_>, String> {
    let notation = Notation { decimal: Some(Decimal::Point), missing: Vec::new() };
    match (notation.read(part.text.as_bytes(), part.is_string, usage)?, usage) {
        (Cell::Missing, Usage::Number) if part.text == "NaN" => Ok(Cell::Real(f64::NAN)),
        (Cell::Missing, _) => Err("a list or a map cannot hold a missing value".to_owned()),
        (cell, _) => Ok(cell),
    }
}

impl Parts {
    /// Its elements or its keys, and then any values.
    fn cells(&self, need: &Need) -> Result<[Vec<Cell<'_>>; 2], String> {
        let usages = usages(need, self.values.is_some());
        let firsts = self.firsts.iter().map(|it| read(it, usages[0]));
        // A value that is a string is text, whatever it looks like.
        let values = self
            .values
            .iter()
            .flatten()
            .map(|it| read(it, if it.is_string { Usage::Text } else { usages[1] }));
        Ok([firsts.collect::<Result<_, _>>()?, values.collect::<Result<_, _>>()?])
    }
}

impl SeenParts {
    pub fn note(&mut self, parts: &Parts, need: &Need) -> Result<(), String> {
        let is_map = parts.values.is_some();
        if *self.is_map.get_or_insert(is_map) != is_map {
            return Err("it has lists in some rows, and maps in others".to_owned());
        }
        for (seen, cells) in
            [&mut self.firsts, &mut self.values].into_iter().zip(parts.cells(need)?)
        {
            cells.into_iter().for_each(|cell| seen.note(cell));
        }
        Ok(())
    }

    pub fn is_map(&self, need: &Need) -> bool {
        self.is_map.unwrap_or(need.assumed().0 != Shape::List)
    }

    /// Whether its first parts are what the formulas compare with other inputs.
    pub fn is_searched(&self, need: &Need) -> bool {
        self.is_map(need) || !need.is_looked_up()
    }

    /// `searched` is the type of its first parts, if they are.
    pub fn ty(&self, need: &Need, searched: Type) -> (Shape, Type) {
        let own = |seen: Seen| if need.assumed().1 == Type::Text { Type::Text } else { seen.ty() };
        match self.is_map(need) {
            true => (
                Shape::Map { key: if searched == Type::F64 { Type::Text } else { searched } },
                own(self.values),
            ),
            false if need.is_embedding() => (Shape::List, Type::F64),
            false => {
                (Shape::List, if self.is_searched(need) { searched } else { own(self.firsts) })
            }
        }
    }
}

/// The parts of all cells, end to end.
pub struct Flattened<'a> {
    columns: [Column<'a>; 2],
    ends: Vec<usize>,
    missing: Vec<bool>,
    is_map: bool,
}

impl Collections {
    /// Each cell must have been [noted](SeenParts::note), and fit the type.
    pub fn flatten<'a>(
        &'a self,
        need: &Need,
        (shape, ty): (Shape, Type),
        spellings: &'a Spellings,
    ) -> Flattened<'a> {
        let (mut cells, mut ends) = ([Vec::new(), Vec::new()], Vec::new());
        for parts in &self.0 {
            let own = parts.as_ref().and_then(|it| it.cells(need).ok()).unwrap_or_default();
            cells.iter_mut().zip(own).for_each(|(all, own)| all.extend(own));
            ends.push(cells[0].len());
        }
        let first = if let Shape::Map { key } = shape { key } else { ty };
        let columns =
            [Column::new(&cells[0], first, spellings), Column::new(&cells[1], ty, spellings)];
        Flattened {
            columns,
            ends,
            missing: self.0.iter().map(Option::is_none).collect(),
            is_map: shape != Shape::List,
        }
    }
}

/// For each cell, its part of one column.
pub enum Slices<'a> {
    Signed(Vec<&'a [i64]>),
    Unsigned(Vec<&'a [u64]>),
    Real(Vec<&'a [f64]>),
    Text(Vec<&'a [&'a str]>),
}

impl Flattened<'_> {
    pub fn texts(&self) -> [Vec<&str>; 2] {
        self.columns.each_ref().map(Column::texts)
    }

    pub fn slices<'b>(&'b self, texts: &'b [Vec<&'b str>; 2]) -> Vec<Slices<'b>> {
        let count = 1 + usize::from(self.is_map);
        (0..count).map(|at| self.columns[at].slices(&texts[at], &self.ends)).collect()
    }

    pub fn value<'b>(&'b self, slices: &'b [Slices<'b>], is_per_item: bool) -> Value<'b> {
        macro_rules! with {
            ($slices:expr, |$all:ident| $body:expr $(, $real:ident)?) => {
                match $slices {
                    Slices::Signed($all) => $body,
                    Slices::Unsigned($all) => $body,
                    Slices::Text($all) => $body,
                    $(Slices::$real($all) => $body,)?
                    #[allow(unreachable_patterns, reason = "only keys cannot be fractions")]
                    _ => unreachable!("a key is no fraction"),
                }
            };
        }
        match (slices, is_per_item) {
            (_, false) if self.missing[0] => Value::MISSING,
            ([keys, values], true) => {
                with!(keys, |keys| with!(values, |values| Value::maps(keys, values), Real))
                    .with_missing(&self.missing)
            }
            ([keys, values], false) => {
                with!(keys, |keys| with!(values, |values| Value::map(keys[0], values[0]), Real))
            }
            (_, true) => {
                with!(&slices[0], |all| Value::lists(all), Real).with_missing(&self.missing)
            }
            (_, false) => with!(&slices[0], |all| Value::list(all[0]), Real),
        }
    }
}
