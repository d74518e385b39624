//! One item's cells.

use std::fmt::{self, Display};
use std::sync::Arc;

use csv::ByteRecord;

#[derive(Clone, Default)]
pub struct Row {
    /// One for each column, unless the row is [narrowed](Row::narrowed).
    pub cells: ByteRecord,
    /// Which cells were JSON strings. Empty for CSV, whose quotes say nothing of a cell's type.
    pub(super) is_string: Vec<bool>,
    pub place: Place,
    selection: Option<Selection>,
}

/// Some of a file's columns.
#[derive(Clone)]
pub struct Selection(Arc<Vec<usize>>);

impl FromIterator<usize> for Selection {
    fn from_iter<I: IntoIterator<Item = usize>>(columns: I) -> Selection {
        let mut columns = Vec::from_iter(columns);
        columns.sort_unstable();
        columns.dedup();
        Selection(Arc::new(columns))
    }
}

impl Row {
    /// A copy that has only the cells of `selection`, to be kept for long.
    pub fn narrowed(&self, selection: &Selection) -> Row {
        let columns = || selection.0.iter().copied();
        let bytes = columns().map(|column| self.cell(column).len()).sum();
        let mut cells = ByteRecord::with_capacity(bytes, selection.0.len());
        cells.extend(columns().map(|column| self.cell(column)));
        let is_string = match self.is_string.is_empty() {
            true => Vec::new(),
            false => columns().map(|column| self.is_string(column)).collect(),
        };
        Row { cells, is_string, place: self.place, selection: Some(selection.clone()) }
    }

    fn position(&self, column: usize) -> usize {
        self.selection.as_ref().map_or(column, |selection| {
            selection.0.binary_search(&column).expect("a row is narrowed to all that is read of it")
        })
    }

    pub fn cell(&self, column: usize) -> &[u8] {
        &self.cells[self.position(column)]
    }

    pub fn is_string(&self, column: usize) -> bool {
        self.is_string.get(self.position(column)) == Some(&true)
    }

    /// The memory that its cells take.
    pub fn bytes(&self) -> usize {
        self.cells.as_slice().len() + self.cells.len() * size_of::<usize>()
    }
}

/// Where a row starts. Both count from 1.
#[derive(Clone, Copy, Default)]
pub struct Place {
    /// Among the items: the header and empty rows do not count.
    pub row: u64,
    pub line: u64,
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line > self.row {
            true => write!(f, "row {} (line {})", self.row, self.line),
            false => write!(f, "row {}", self.row),
        }
    }
}
