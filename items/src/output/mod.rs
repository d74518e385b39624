//! Writing scored rows, in any format.

mod columnar;
mod spelling;
mod text;

use std::collections::HashSet;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::Float64Array;
use csv::ByteRecord;
use dsvm_columns::{Cell, Irregular, spell};
use dsvm_formula::Usage;
use flate2::write::GzEncoder;

use self::columnar::ColumnarWriter;
pub use self::spelling::spelled;
use self::text::TextWriter;
use crate::header::name_in;
use crate::table::{Origin, WrittenBuilder};
use crate::text::Notation;
use crate::{Cells, Inputs, Table};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Csv(Compression),
    JsonLines(Compression),
    Parquet,
    Arrow,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
}

impl Format {
    pub const CSV: Format = Format::Csv(Compression::None);

    /// The one that the end of its name stands for.
    pub fn of(path: &Path) -> Option<Format> {
        let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
        let (name, compression) = match name.rsplit_once('.')? {
            (rest, "gz") => (rest, Compression::Gzip),
            (rest, "zst") => (rest, Compression::Zstd),
            _ => (&*name, Compression::None),
        };
        match (name.rsplit_once('.')?.1, compression) {
            ("csv", _) => Some(Format::Csv(compression)),
            ("jsonl" | "ndjson", _) => Some(Format::JsonLines(compression)),
            ("parquet", Compression::None) => Some(Format::Parquet),
            ("arrow" | "feather", Compression::None) => Some(Format::Arrow),
            _ => None,
        }
    }

    /// The scores of those `runs` of rows, as this format keeps them. It fails with a row whose integer it would round.
    pub fn scores(
        self,
        values: &[f64],
        irregular: &Irregular,
        runs: &[Range<usize>],
    ) -> Result<Cells, (usize, i128)> {
        let rows = || runs.iter().cloned().flatten();
        if let Format::Parquet | Format::Arrow = self {
            if !irregular.long_integers.is_empty() {
                rows().try_for_each(|row| {
                    irregular.long_integer(row).map_or(Ok(()), |it| Err((row, it)))
                })?;
            }
            let scores = match irregular.missing.is_empty() {
                true => Float64Array::from(
                    Vec::from_iter(runs.iter().map(|run| &values[run.clone()])).concat(),
                ),
                false => rows().map(|row| irregular.get(values, row)).collect(),
            };
            return Ok(Cells::typed(Arc::new(scores)));
        }
        let mut cells = WrittenBuilder::default();
        for row in rows() {
            match (irregular.long_integer(row), irregular.get(values, row)) {
                (Some(exact), _) => cells.push(Origin::Json, exact.to_string().as_bytes()),
                (_, score) => {
                    let origin = if score.is_none_or(f64::is_finite) {
                        Origin::Json
                    } else {
                        Origin::String
                    };
                    cells.push(origin, spell(score, &mut zmij::Buffer::new()).as_bytes());
                }
            }
        }
        Ok(cells.finish())
    }
}

/// Why rows were not written.
pub enum Unwritten {
    Refused(String),
    Io(io::Error),
}

impl From<io::Error> for Unwritten {
    fn from(error: io::Error) -> Unwritten {
        Unwritten::Io(error)
    }
}

type Target<'a> = &'a mut (dyn Write + Send);

/// A stream of bytes whose end must be written.
enum Compressed<'a> {
    None(Target<'a>),
    Gzip(Box<GzEncoder<Target<'a>>>),
    Zstd(zstd::Encoder<'static, Target<'a>>),
}

impl<'a> Compressed<'a> {
    fn new(target: Target<'a>, compression: Compression) -> io::Result<Compressed<'a>> {
        Ok(match compression {
            Compression::None => Compressed::None(target),
            Compression::Gzip => {
                Compressed::Gzip(Box::new(GzEncoder::new(target, Default::default())))
            }
            Compression::Zstd => Compressed::Zstd(zstd::Encoder::new(target, 0)?),
        })
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Compressed::None(target) => target.write_all(bytes),
            Compressed::Gzip(encoder) => encoder.write_all(bytes),
            Compressed::Zstd(encoder) => encoder.write_all(bytes),
        }
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Compressed::None(target) => target.flush(),
            Compressed::Gzip(encoder) => encoder.finish()?.flush(),
            Compressed::Zstd(encoder) => encoder.finish()?.flush(),
        }
    }
}

pub struct Writer<'a>(Kind<'a>);

enum Kind<'a> {
    Text(Box<TextWriter<'a>>),
    Columnar(Box<ColumnarWriter<'a>>),
}

impl<'a> Writer<'a> {
    /// For rows with the columns that `header` names, and the types of those of `empty`. `inputs` say how
    /// the log writes its numbers.
    pub fn new(
        format: Format,
        target: Target<'a>,
        (header, empty): (ByteRecord, &Table),
        inputs: &Inputs,
    ) -> Result<Writer<'a>, Unwritten> {
        let (names, notation) =
            (Vec::from_iter(header.iter().map(name_in)), inputs.notation.clone());
        let mut known = HashSet::new();
        if let Some(name) =
            names.iter().find(|&name| !known.insert(name) && !matches!(format, Format::Csv(_)))
        {
            return Err(Unwritten::Refused(format!(
                "two columns are called `{name}`, which only CSV allows; choose columns with --columns"
            )));
        }
        Ok(Writer(match format {
            Format::Csv(compression) => Kind::Text(Box::new(TextWriter::csv(
                Compressed::new(target, compression)?,
                names,
                &header,
            ))),
            Format::JsonLines(compression) => Kind::Text(Box::new(TextWriter::json(
                Compressed::new(target, compression)?,
                names,
                notation,
            ))),
            _ => Kind::Columnar(Box::new(ColumnarWriter::new(
                format,
                target,
                (names, empty),
                notation,
            )?)),
        }))
    }

    pub fn write(&mut self, table: &Table) -> Result<(), Unwritten> {
        match &mut self.0 {
            Kind::Text(writer) => writer.write(table),
            Kind::Columnar(writer) => writer.write(table),
        }
    }

    pub fn finish(self) -> Result<(), Unwritten> {
        match self.0 {
            Kind::Text(writer) => Ok(writer.finish()?),
            Kind::Columnar(writer) => writer.finish(),
        }
    }
}

/// What a written cell is in a format that has types. Only a plain number is one, so `007` and `true` stay text.
fn passed_on<'a>(
    (origin, bytes): (Origin, &'a [u8]),
    notation: &Notation,
) -> Result<Cell<'a>, String> {
    let text = || str::from_utf8(bytes).map(Cell::Text).map_err(|error| error.to_string());
    let is_numeral = matches!(bytes.trim_ascii_start().first(), Some(b'0'..=b'9' | b'-'));
    let is_doubtful = notation.decimal.is_none() && bytes.iter().any(|byte| b".,".contains(byte));
    match notation.read(bytes, origin == Origin::String, Usage::Either { group: 0 })? {
        _ if origin == Origin::String => text(),
        Cell::Missing => Ok(Cell::Missing),
        Cell::Real(real) if !real.is_finite() => text(),
        number @ (Cell::Integer(_) | Cell::Real(_)) if is_numeral && !is_doubtful => Ok(number),
        _ => text(),
    }
}

fn refusal(table: &Table, row: usize, name: &str, problem: &str) -> Unwritten {
    Unwritten::Refused(format!("{}, column `{name}`: {problem}", table.place(row)))
}
