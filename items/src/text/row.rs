//! One item's cells.

use std::fmt::{self, Display};

use csv::ByteRecord;

#[derive(Clone, Default)]
pub struct Row {
    /// One for each column.
    pub cells: ByteRecord,
    /// Which cells were JSON strings. Empty for CSV, whose quotes say nothing of a cell's type.
    pub(super) is_string: Vec<bool>,
    pub place: Place,
}

impl Row {
    pub fn is_string(&self, column: usize) -> bool {
        self.is_string.get(column) == Some(&true)
    }

    /// The memory that its cells take.
    pub fn bytes(&self) -> usize {
        self.cells.as_slice().len() + self.cells.len() * size_of::<usize>()
    }
}

/// Where a row starts. Both count from 1.
#[derive(Clone, Copy, Default, PartialEq)]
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
