//! Some rows of a log, column by column.

mod spool;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, LargeBinaryArray};
use arrow_buffer::OffsetBuffer;
use dsvm_columns::{Failure, arrays};

pub use self::spool::Spool;
use crate::output::spelled;
use crate::text::Place;

/// One column's part of a table.
#[derive(Clone)]
pub struct Cells {
    pub(crate) array: ArrayRef,
    /// Whether each is still text as a file had it: a byte for its [`Origin`], and then its own.
    pub(crate) is_written: bool,
}

/// What is known of a written cell.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Origin {
    Csv,
    /// It is text, whatever it looks like.
    String,
    /// Any other value of JSON. It is empty for `null`.
    Json,
}

pub struct WrittenBuilder {
    offsets: Vec<i64>,
    bytes: Vec<u8>,
}

impl Default for WrittenBuilder {
    fn default() -> WrittenBuilder {
        WrittenBuilder { offsets: vec![0], bytes: Vec::new() }
    }
}

impl WrittenBuilder {
    #[inline]
    pub fn push(&mut self, origin: Origin, cell: &[u8]) {
        self.bytes.push(origin as u8);
        self.bytes.extend_from_slice(cell);
        self.offsets.push(self.bytes.len() as i64);
    }

    pub fn finish(self) -> Cells {
        let array =
            LargeBinaryArray::new(OffsetBuffer::new(self.offsets.into()), self.bytes.into(), None);
        Cells { array: Arc::new(array), is_written: true }
    }
}

/// Cells as text.
#[derive(Clone)]
pub struct Written(LargeBinaryArray);

impl Written {
    #[inline]
    pub fn get(&self, row: usize) -> (Origin, &[u8]) {
        let cell = self.0.value(row);
        ([Origin::Csv, Origin::String, Origin::Json][usize::from(cell[0])], &cell[1..])
    }
}

impl Cells {
    pub(crate) fn typed(array: ArrayRef) -> Cells {
        Cells { array, is_written: false }
    }

    /// The same cell `len` times.
    pub(crate) fn repeated(origin: Origin, cell: &[u8], len: usize) -> Cells {
        let mut builder = WrittenBuilder::default();
        (0..len).for_each(|_| builder.push(origin, cell));
        builder.finish()
    }

    /// Typed values are written as JSON Lines would have them.
    pub(crate) fn written(&self) -> Result<Written, String> {
        let cells =
            if self.is_written { Cow::Borrowed(self) } else { Cow::Owned(spelled(&self.array)?) };
        Ok(Written(cells.array.as_binary().clone()))
    }

    fn with(&self, array: ArrayRef) -> Cells {
        Cells { array, is_written: self.is_written }
    }
}

#[derive(Clone)]
pub struct Table {
    /// One for each column of the header. Those that were not read are none.
    pub(crate) columns: Vec<Option<Cells>>,
    len: usize,
    /// The rows at which the place is not simply the next line.
    jumps: Vec<Jump>,
}

#[derive(Clone)]
struct Jump {
    row: usize,
    /// Only for a log of several files.
    file: Option<Arc<str>>,
    place: Place,
}

impl Jump {
    fn place_of(&self, row: usize) -> Place {
        let further = (row - self.row) as u64;
        Place { row: self.place.row + further, line: self.place.line + further }
    }
}

impl Table {
    /// With no rows, until they are [added](Table::add_places).
    pub(crate) fn new(columns: Vec<Option<Cells>>) -> Table {
        Table { columns, len: 0, jumps: Vec::new() }
    }

    /// Says that the next `count` rows are lines of `file` from `place` on.
    pub(crate) fn add_places(&mut self, file: &Option<Arc<str>>, place: Place, count: usize) {
        let follows = |last: &Jump| last.place_of(self.len) == place && last.file == *file;
        if count > 0 && !self.jumps.last().is_some_and(follows) {
            self.jumps.push(Jump { row: self.len, file: file.clone(), place });
        }
        self.len += count;
    }

    fn add_places_of(&mut self, other: &Table, mut rows: Range<usize>) {
        while !rows.is_empty() {
            let at = other.jump_before(rows.start);
            let end = other.jumps.get(at + 1).map_or(rows.end, |next| next.row.min(rows.end));
            let jump = &other.jumps[at];
            self.add_places(&jump.file, jump.place_of(rows.start), end - rows.start);
            rows.start = end;
        }
    }

    fn jump_before(&self, row: usize) -> usize {
        self.jumps.partition_point(|jump| jump.row <= row) - 1
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where `row` is, for a message.
    pub fn place(&self, row: usize) -> String {
        self.in_file(row, self.jumps[self.jump_before(row)].place_of(row))
    }

    /// The same without its line.
    pub fn numbered(&self, row: usize) -> String {
        self.in_file(row, format_args!("row {}", self.number(row)))
    }

    fn in_file(&self, row: usize, place: impl std::fmt::Display) -> String {
        match &self.jumps[self.jump_before(row)].file {
            Some(file) => format!("{place} of {file}"),
            None => place.to_string(),
        }
    }

    /// The number that `row` has in its file, from 1.
    pub fn number(&self, row: usize) -> u64 {
        self.jumps[self.jump_before(row)].place_of(row).row
    }

    pub fn cells(&self, column: usize) -> &Cells {
        self.columns[column].as_ref().expect("a column is selected before it is used")
    }

    /// One cell, for people.
    pub fn shown(&self, row: usize, column: usize) -> String {
        let cells = self.cells(column);
        let written = cells.with(cells.array.slice(row, 1)).written();
        written.map(|it| String::from_utf8_lossy(it.get(0).1).into_owned()).unwrap_or_default()
    }

    /// It shares this one's memory.
    pub fn slice(&self, rows: Range<usize>) -> Table {
        let part = |cells: &Cells| cells.with(cells.array.slice(rows.start, rows.len()));
        let mut table = Table::new(self.columns.iter().map(|it| it.as_ref().map(part)).collect());
        table.add_places_of(self, rows);
        table
    }

    /// A copy of those `runs` of rows, end to end.
    pub fn gather(&self, runs: &[Range<usize>]) -> Result<Table, Failure> {
        let part = |cells: &Cells| Ok(cells.with(arrays::gather(&cells.array, runs)?));
        let columns = self.columns.iter().map(|it| it.as_ref().map(part).transpose());
        let mut table = Table::new(columns.collect::<Result<_, _>>().map_err(Failure::Refused)?);
        runs.iter().for_each(|run| table.add_places_of(self, run.clone()));
        Ok(table)
    }

    /// There must be one, and all must have the same columns.
    pub fn concatenate(mut parts: Vec<Table>) -> Result<Table, Failure> {
        let mut table = Table::new(Vec::new());
        parts.iter().for_each(|part| table.add_places_of(part, 0..part.len));
        for column in 0..parts[0].columns.len() {
            // Each is freed once it is copied.
            let all: Vec<_> = parts.iter_mut().filter_map(|it| it.columns[column].take()).collect();
            let arrays: Vec<_> = all.iter().map(|it| Arc::clone(&it.array)).collect();
            let whole = all.first().map(|first| Ok(first.with(arrays::concatenate(&arrays)?)));
            table.columns.push(whole.transpose().map_err(Failure::Refused)?);
        }
        Ok(table)
    }

    /// Adds a column after the others.
    pub fn push(&mut self, cells: Cells) {
        self.columns.push(Some(cells));
    }

    /// The same rows with only these `columns`, in this order.
    pub fn project(&self, columns: &[usize]) -> Table {
        let columns = columns.iter().map(|&column| self.columns[column].clone()).collect();
        Table { columns, len: self.len, jumps: self.jumps.clone() }
    }
}
