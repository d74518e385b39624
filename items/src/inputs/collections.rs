//! Cells that hold a list or a map, as JSON, in any kind of file.

use arrow_array::ArrayRef;
use dsvm_columns::{Cell, Seen, arrays};
use dsvm_formula::{Need, Shape, Type, Usage};

use super::spelling::Spellings;
use crate::text::{Decimal, Notation, Part, Parts};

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

impl Collections {
    /// Each cell must have been [noted](SeenParts::note), and fit the type.
    pub fn array(
        &self,
        need: &Need,
        (shape, ty): (Shape, Type),
        spellings: &Spellings,
    ) -> Result<ArrayRef, String> {
        let (mut cells, mut lengths) = ([Vec::new(), Vec::new()], Vec::new());
        for parts in &self.0 {
            let own = parts.as_ref().map(|it| it.cells(need)).transpose()?;
            lengths.push(own.as_ref().map(|[firsts, _]| firsts.len()));
            cells.iter_mut().zip(own.into_iter().flatten()).for_each(|(all, own)| all.extend(own));
        }
        let array = |at: usize, ty| Cell::array(&cells[at], ty, |text| spellings.unify(text));
        match shape {
            Shape::Map { key } => arrays::collections(array(0, key), Some(array(1, ty)), &lengths),
            _ => arrays::collections(array(0, ty), None, &lengths),
        }
    }
}
