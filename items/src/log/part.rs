//! One file of a log, in any format.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use arrow_schema::DataType;
use dsvm_columns::Failure;

use super::Opening;
use crate::columnar::ColumnarFile;
use crate::files::{Contents, PartFile};
use crate::table::Origin;
use crate::text::{Place, TextFile, refusal};
use crate::{Cells, Header};

pub enum Reader {
    Text(Box<TextFile>),
    Columnar(ColumnarFile),
}

pub struct Part {
    pub name: String,
    /// The file's own columns, and then those of its partition.
    pub header: Header,
    pub reader: Reader,
    partition: Vec<Vec<u8>>,
    rows_read: u64,
}

/// Some rows, with the place of each run of them and its length.
pub struct Chunk {
    pub cells: Vec<Cells>,
    pub places: Vec<(Place, usize)>,
}

fn cannot_read(name: &str, error: std::io::Error) -> Failure {
    Failure::Refused(format!("cannot read {name}: {error}"))
}

impl Part {
    pub fn open(
        PartFile { path, partition }: &PartFile,
        opening: &Opening,
    ) -> Result<Part, Failure> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| cannot_read(&name, error))?;
        let mut part = Part::of(name, Box::new(file), Some(path), opening)?;
        let mut names = part.header.cells.clone();
        for (column, value) in partition.iter().filter(|it| !part.header.names.contains(&it.0)) {
            names.push_field(column.as_bytes());
            part.partition.push(value.clone());
        }
        part.header = Header::new(names);
        Ok(part)
    }

    pub fn of(
        name: String,
        bytes: Box<dyn Read>,
        path: Option<&Path>,
        opening: &Opening,
    ) -> Result<Part, Failure> {
        let wanted: Vec<_> = opening.wanted.iter().map(String::as_str).collect();
        let columnar =
            |file: Result<_, String>| file.map(Reader::Columnar).map_err(|it| refusal(&name, it));
        let reader = match Contents::of(bytes, path, &opening.advance)
            .map_err(|it| cannot_read(&name, it))?
        {
            Contents::Text(bytes) => {
                Reader::Text(Box::new(TextFile::open(&name, bytes, &wanted, opening.dialect)?))
            }
            Contents::Parquet(file) => columnar(ColumnarFile::parquet(file, &wanted))?,
            Contents::ArrowFile(file) => columnar(ColumnarFile::arrow_file(file, &wanted))?,
            Contents::ArrowStream(bytes) => columnar(ColumnarFile::arrow_stream(bytes, &wanted))?,
        };
        let header = match &reader {
            Reader::Text(file) => file.header.clone(),
            Reader::Columnar(file) => Header::new(file.columns.iter().map(|it| &it.name).collect()),
        };
        Ok(Part { name, header, reader, partition: Vec::new(), rows_read: 0 })
    }

    pub fn as_text(&self) -> Option<&TextFile> {
        if let Reader::Text(file) = &self.reader { Some(file) } else { None }
    }

    fn partition_value(&self, column: usize) -> Option<&[u8]> {
        let own = self.header.names.len() - self.partition.len();
        Some(&self.partition[column.checked_sub(own)?])
    }

    /// None if its cells are written as text.
    pub fn ty(&self, column: usize) -> Option<&DataType> {
        let Reader::Columnar(file) = &self.reader else { return None };
        file.columns.get(column).map(|it| &it.ty)
    }

    /// The first of the cells that are written as text, and whether it is a string.
    pub fn first_cell(&self, column: usize) -> Option<(&[u8], bool)> {
        self.partition_value(column)
            .map(|it| (it, false))
            .or_else(|| self.as_text()?.first_cell(column))
    }

    /// The next rows, unless the file has ended. A column that is none is missing throughout.
    pub fn read(
        &mut self,
        columns: &[Option<usize>],
        opening: &Opening,
    ) -> Result<Option<Chunk>, Failure> {
        let is_own = |&column: &usize| self.partition_value(column).is_none();
        let own: Vec<_> = columns.iter().flatten().copied().filter(is_own).collect();
        let (cells, places): (Vec<_>, Vec<_>) = match &mut self.reader {
            Reader::Text(file) => match file.read_chunk(&own)? {
                (_, places) if places.is_empty() => return Ok(None),
                (cells, places) => (cells, places.into_iter().map(|place| (place, 1)).collect()),
            },
            Reader::Columnar(file) => {
                let chunk = file.read_chunk(&own, opening.threads, &opening.advance);
                let Some((len, arrays)) = chunk.map_err(|it| refusal(&self.name, it))? else {
                    return Ok(None);
                };
                let first = Place { row: self.rows_read + 1, line: self.rows_read + 1 };
                self.rows_read += len as u64;
                (arrays.into_iter().map(Cells::typed).collect(), vec![(first, len)])
            }
        };
        let (len, mut read) = (places.iter().map(|it| it.1).sum(), cells.into_iter());
        let cells =
            columns.iter().filter_map(|column| match column.map(|it| self.partition_value(it)) {
                None => Some(Cells::repeated(Origin::Json, b"", len)),
                Some(Some(value)) => Some(Cells::repeated(Origin::Csv, value, len)),
                Some(None) => read.next(),
            });
        Ok(Some(Chunk { cells: cells.collect(), places }))
    }
}
