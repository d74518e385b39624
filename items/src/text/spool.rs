//! The first rows of a file, which wait while it is seen how that is written. Past a few megabytes they do so in a temporary file.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use tempfile::SpooledTempFile;

use super::{Place, Row};

const BYTES_IN_MEMORY: usize = 4 << 20;

/// Marks a count that takes eight more bytes. Most cells' lengths take one.
const LONG_COUNT: u8 = u8::MAX;

pub struct Spool(BufWriter<SpooledTempFile>);

/// The rows of a [`Spool`], in the order in which they came.
pub struct Replay {
    reader: BufReader<SpooledTempFile>,
    cell: Vec<u8>,
}

pub fn explain(error: impl std::fmt::Display) -> String {
    let folder = tempfile::env::temp_dir();
    format!("cannot keep rows in {} (TMPDIR names another folder): {error}", folder.display())
}

impl Spool {
    pub fn new() -> Spool {
        Spool(BufWriter::new(SpooledTempFile::new(BYTES_IN_MEMORY)))
    }

    pub fn push(&mut self, row: &Row) -> Result<(), String> {
        self.write_row(row).map_err(explain)
    }

    fn write_row(&mut self, row: &Row) -> io::Result<()> {
        for count in [row.place.row, row.place.line, row.cells.len() as u64] {
            self.write_count(count)?;
        }
        for (column, cell) in row.cells.iter().enumerate() {
            self.write_count(2 * cell.len() as u64 + u64::from(row.is_string(column)))?;
            self.0.write_all(cell)?;
        }
        Ok(())
    }

    fn write_count(&mut self, count: u64) -> io::Result<()> {
        if count < LONG_COUNT.into() {
            return self.0.write_all(&[count as u8]);
        }
        self.0.write_all(&[LONG_COUNT])?;
        self.0.write_all(&count.to_le_bytes())
    }

    pub fn replay(self) -> Result<Replay, String> {
        let mut file = self.0.into_inner().map_err(|error| explain(error.into_error()))?;
        file.rewind().map_err(explain)?;
        Ok(Replay { reader: BufReader::new(file), cell: Vec::new() })
    }
}

impl Replay {
    /// Fills `row` with the next, unless all have been read.
    pub fn read(&mut self, row: &mut Row) -> Result<bool, String> {
        self.read_row(row).map_err(explain)
    }

    fn read_row(&mut self, row: &mut Row) -> io::Result<bool> {
        if self.reader.fill_buf()?.is_empty() {
            return Ok(false);
        }
        row.place = Place { row: self.read_count()?, line: self.read_count()? };
        row.cells.clear();
        row.is_string.clear();
        for column in 0..self.read_count()? as usize {
            let count = self.read_count()?;
            self.cell.resize(count as usize / 2, 0);
            self.reader.read_exact(&mut self.cell)?;
            row.cells.push_field(&self.cell);
            if count % 2 == 1 {
                row.is_string.resize(column, false);
                row.is_string.push(true);
            }
        }
        Ok(true)
    }

    fn read_count(&mut self) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.reader.read_exact(&mut bytes[..1])?;
        if bytes[0] == LONG_COUNT {
            self.reader.read_exact(&mut bytes)?;
        }
        Ok(u64::from_le_bytes(bytes))
    }
}
