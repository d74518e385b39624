//! CSV and JSON Lines, read a row at a time. Cells stay as they are written until a formula needs them.

mod cell;
mod delimited;
mod json;
mod json_lines;
mod layout;
mod marks;
mod number;
mod records;
mod row;
mod spool;
mod stream;

use std::fmt::Display;
use std::io::Read;

use dsvm_columns::Failure;

pub use self::cell::{Notation, may_mean_missing, unpadded};
use self::delimited::Delimited;
pub use self::delimited::{Dialect, Totals};
pub use self::json::{Part, Parts, members, text as json_text};
use self::json_lines::JsonLines;
use self::marks::Marks;
pub use self::number::{Decimal, why_not_a_number};
pub use self::records::Quotes;
pub use self::row::{Place, Row};
pub use self::spool::explain as cannot_spool;
use self::spool::{Replay, Spool};
use self::stream::Stream;
pub use self::stream::decoded;
use crate::Cells;
use crate::Header;
use crate::table::{Origin, WrittenBuilder};

/// Few enough to stay in the processor's cache.
const CHUNK_ROWS: usize = 1024;
const CHUNK_BYTES: usize = 512 << 10;

/// How many rows are read ahead, to see how the file is written.
const SAMPLE_ROWS: usize = 4096;

enum Format {
    Delimited(Box<Delimited>),
    JsonLines(Box<JsonLines>),
}

pub struct TextFile {
    /// What messages call the file.
    name: String,
    pub header: Header,
    /// The first rows, until they are handed out.
    sample: Option<Replay>,
    /// It shows the likely types of the columns.
    first_row: Option<Row>,
    marks: Marks,
    format: Format,
}

impl TextFile {
    /// Starts to read `bytes`. The header is the row with the `wanted` names.
    pub fn open(
        name: &str,
        bytes: Box<dyn Read>,
        wanted: &[&str],
        dialect: Dialect,
    ) -> Result<TextFile, Failure> {
        let stream = Stream::open(bytes)
            .map_err(|error| Failure::Refused(format!("cannot read {name}: {error}")))?;
        TextFile::start(name, stream, wanted, dialect).map_err(|problem| refusal(name, problem))
    }

    fn start(
        name: &str,
        stream: Stream,
        wanted: &[&str],
        dialect: Dialect,
    ) -> Result<TextFile, String> {
        let (mut sample, mut marks) = (Spool::new(), Marks::default());
        let (mut row, mut count) = (Row::default(), 0);
        let mut first_row = None;
        let mut keep = |row: &Row| {
            first_row.get_or_insert_with(|| row.clone());
            marks.note(row);
            sample.push(row)
        };
        let (header, format) = if is_json_lines(stream.head())? {
            let mut file = JsonLines::new(stream, wanted);
            while file.needs_more_than(count) && file.read(&mut row)? {
                keep(&row)?;
                count += 1;
            }
            (file.end_sample(), Format::JsonLines(Box::new(file)))
        } else {
            let (mut file, header) = Delimited::start(stream, wanted, dialect)?;
            while count < SAMPLE_ROWS && file.read(&mut row)? {
                keep(&row)?;
                count += 1;
            }
            (header, Format::Delimited(Box::new(file)))
        };
        Ok(TextFile {
            name: name.to_owned(),
            header,
            sample: Some(sample.replay()?),
            first_row,
            marks,
            format,
        })
    }

    pub fn is_json(&self) -> bool {
        matches!(self.format, Format::JsonLines(_))
    }

    /// The next rows of these `columns`, and where each is. At the end of the file there are none.
    pub fn read_chunk(&mut self, columns: &[usize]) -> Result<(Vec<Cells>, Vec<Place>), Failure> {
        let mut builders: Vec<_> = columns.iter().map(|_| WrittenBuilder::default()).collect();
        let (mut row, mut places, mut bytes) = (Row::default(), Vec::new(), 0);
        while places.len() < CHUNK_ROWS && bytes < CHUNK_BYTES && self.read(&mut row)? {
            for (builder, &column) in builders.iter_mut().zip(columns) {
                builder.push(self.origin(&row, column), &row.cells[column]);
            }
            places.push(row.place);
            bytes += row.bytes();
        }
        Ok((builders.into_iter().map(WrittenBuilder::finish).collect(), places))
    }

    /// The cell of the first row, if there is one, and whether it is a string.
    pub fn first_cell(&self, column: usize) -> Option<(&[u8], bool)> {
        let row = self.first_row.as_ref()?;
        Some((row.cells.get(column)?, row.is_string(column)))
    }

    fn origin(&self, row: &Row, column: usize) -> Origin {
        match self.format {
            Format::Delimited(_) => Origin::Csv,
            Format::JsonLines(_) if row.is_string(column) => Origin::String,
            Format::JsonLines(_) => Origin::Json,
        }
    }

    /// Fills `row` with the next, unless the file has ended.
    fn read(&mut self, row: &mut Row) -> Result<bool, Failure> {
        if let Some(sample) = &mut self.sample {
            if sample.read(row).map_err(|problem| refusal(&self.name, problem))? {
                // Later rows of JSON have added columns.
                (row.cells.len()..self.header.names.len()).for_each(|_| row.cells.push_field(b""));
                return Ok(true);
            }
            self.sample = None;
        }
        let outcome = match &mut self.format {
            Format::Delimited(file) => file.read(row),
            Format::JsonLines(file) => file.read(row),
        };
        outcome.map_err(|problem| self.refuse(problem))
    }

    /// The decimal mark that the first rows show, unless it may be either.
    pub fn decimal_mark(&self, number_columns: &[usize]) -> Result<Option<Decimal>, Failure> {
        let has_semicolons = matches!(&self.format, Format::Delimited(it) if it.separator == b';');
        self.marks.decide(number_columns, has_semicolons).map_err(|problem| self.refuse(problem))
    }

    fn refuse(&self, problem: impl Display) -> Failure {
        refusal(&self.name, problem)
    }

    pub fn warning(&self) -> Option<String> {
        let warning = match &self.format {
            Format::Delimited(file) => &file.warning,
            Format::JsonLines(file) => &file.warning,
        };
        warning.as_ref().map(|warning| format!("{}: {warning}", self.name))
    }
}

pub fn refusal(file: &str, problem: impl Display) -> Failure {
    Failure::Refused(format!("{file}: {problem}"))
}

fn is_blank(text: &[u8]) -> bool {
    text.trim_ascii().is_empty()
}

/// Otherwise a file that starts with `head` is CSV.
fn is_json_lines(head: &[u8]) -> Result<bool, String> {
    let mut marks = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    match (marks.next(), marks.next()) {
        _ if head.contains(&0) => {
            Err("it is not text, as it has a NUL byte (a workbook, an archive, or UTF-16 with no \
                 byte-order mark?); save it as CSV in UTF-8"
                .to_owned())
        }
        (Some(b'['), Some(b'{' | b']')) => {
            Err("it is a JSON array; write one object a line, as `jq -c '.[]'` does".to_owned())
        }
        (Some(b'{'), _) => Ok(true),
        _ => Ok(json::has_objects_after_comment(head)),
    }
}

/// Some of a user's text for a message: short, on one line, and with nothing that a terminal obeys.
pub fn quoted(text: &[u8]) -> String {
    const LONGEST: usize = 60;
    let text = String::from_utf8_lossy(text);
    let cut = text.floor_char_boundary(LONGEST);
    format!("{:?}{}", &text[..cut], if cut < text.len() { "..." } else { "" })
}
