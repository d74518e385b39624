//! Files of items, read a row at a time. Cells stay as they are written until a formula needs them.

mod cell;
mod delimited;
mod header;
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

pub use self::cell::{Cell, Notation, may_mean_missing};
use self::delimited::Delimited;
pub use self::delimited::{Dialect, Totals};
pub use self::header::Header;
pub use self::json::{Part, Parts};
use self::json_lines::JsonLines;
use self::marks::Marks;
pub use self::number::{Decimal, why_not_a_number};
pub use self::records::Quotes;
pub use self::row::{Place, Row, Selection};
use self::spool::Replay;
pub use self::spool::Spool;
use self::stream::Stream;
pub use self::stream::decoded;
use crate::Failure;

/// How many rows are read ahead, to see how the file is written.
const SAMPLE_ROWS: usize = 4096;

enum Format {
    Delimited(Box<Delimited>),
    JsonLines(Box<JsonLines>),
}

pub struct Items {
    /// What messages call the file.
    pub name: String,
    pub header: Header,
    /// The first rows, until they are handed out.
    sample: Option<Replay>,
    /// It shows the likely types of the columns.
    pub(crate) first_row: Option<Row>,
    marks: Marks,
    format: Format,
}

impl Items {
    /// Starts to read `bytes`. The header is the row with the `wanted` names.
    pub fn open(name: String, bytes: Box<dyn Read>, wanted: &[&str]) -> Result<Items, Failure> {
        Items::open_as(Dialect::default(), name, bytes, wanted)
    }

    /// The same, with what the user has said of the file.
    pub fn open_as(
        dialect: Dialect,
        name: String,
        bytes: Box<dyn Read>,
        wanted: &[&str],
    ) -> Result<Items, Failure> {
        let stream = Stream::open(bytes)
            .map_err(|error| Failure::Refused(format!("cannot read {name}: {error}")))?;
        Items::start(&name, stream, wanted, dialect).map_err(|problem| refusal(&name, problem))
    }

    fn start(
        name: &str,
        stream: Stream,
        wanted: &[&str],
        dialect: Dialect,
    ) -> Result<Items, String> {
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
        Ok(Items {
            name: name.to_owned(),
            header,
            sample: Some(sample.replay()?),
            first_row,
            marks,
            format,
        })
    }

    /// Fills `row` with the next, unless the file has ended.
    pub fn read(&mut self, row: &mut Row) -> Result<bool, Failure> {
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

    pub fn refuse(&self, problem: impl Display) -> Failure {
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

fn refusal(file: &str, problem: impl Display) -> Failure {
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
