//! Files of items, read a row at a time. Cells stay as they are written until a formula needs them.

mod cell;
mod delimited;
mod header;
mod json_lines;
mod number;
mod stream;

use std::collections::VecDeque;
use std::fmt::{self, Display};
use std::io::Read;

use csv::ByteRecord;

pub use self::cell::{Cell, Notation, may_mean_missing};
use self::delimited::Delimited;
pub use self::header::Header;
use self::json_lines::JsonLines;
pub use self::number::Decimal;
use self::stream::Stream;
pub use self::stream::decoded;
use crate::Failure;

/// How many rows are read ahead, to see how the file is written.
const SAMPLE_ROWS: usize = 4096;

#[derive(Default)]
pub struct Row {
    /// One for each column.
    pub cells: ByteRecord,
    /// Which cells were JSON strings. Empty for CSV, whose quotes say nothing of a cell's type.
    is_string: Vec<bool>,
    pub place: Place,
}

impl Row {
    pub fn is_string(&self, column: usize) -> bool {
        self.is_string.get(column) == Some(&true)
    }
}

/// Where a row is. Both count from 1.
#[derive(Clone, Copy, Default)]
pub struct Place {
    /// Among the items: the header and empty rows do not count.
    pub row: u64,
    pub line: u64,
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Lines that end in a lone carriage return are not counted.
        match self.line > self.row {
            true => write!(f, "row {} (line {})", self.row, self.line),
            false => write!(f, "row {}", self.row),
        }
    }
}

enum Format {
    Delimited(Box<Delimited>),
    JsonLines(Box<JsonLines>),
}

pub struct Items {
    /// What messages call the file.
    pub name: String,
    pub header: Header,
    /// The first rows, until they are handed out.
    sample: VecDeque<Row>,
    format: Format,
}

impl Items {
    /// Starts to read `bytes`. The header is the row with the `wanted` names.
    pub fn open(name: String, bytes: Box<dyn Read>, wanted: &[&str]) -> Result<Items, Failure> {
        let stream = Stream::open(bytes)
            .map_err(|error| Failure::Refused(format!("cannot read {name}: {error}")))?;
        let (header, sample, format) =
            start(stream, wanted).map_err(|problem| refusal(&name, problem))?;
        Ok(Items { name, header, sample, format })
    }

    /// Fills `row` with the next, unless the file has ended.
    pub fn read(&mut self, row: &mut Row) -> Result<bool, Failure> {
        if let Some(sampled) = self.sample.pop_front() {
            *row = sampled;
            return Ok(true);
        }
        let outcome = match &mut self.format {
            Format::Delimited(file) => file.read(row),
            Format::JsonLines(file) => file.read(row),
        };
        outcome.map_err(|problem| self.refuse(problem))
    }

    /// The decimal mark that the first rows show. Ask before reading any.
    pub fn decimal_mark(&self, number_columns: &[usize]) -> Result<Decimal, Failure> {
        let numbers = || {
            let rows = self.sample.iter();
            rows.flat_map(|row| number_columns.iter().map(move |&at| (row.place, &row.cells[at])))
        };
        let shown = numbers().find_map(|(_, cell)| Decimal::shown_by(cell));
        let has_semicolons = matches!(&self.format, Format::Delimited(it) if it.separator == b';');
        if shown.is_some() || !has_semicolons {
            return Ok(shown.unwrap_or(Decimal::Point));
        }
        // Between semicolons `1.234` may well be a thousand, so the other columns have their say.
        let shown = self.sample.iter().flat_map(|row| &row.cells).find_map(Decimal::shown_by);
        let has_mark = |cell: &[u8]| cell.contains(&b'.') || cell.contains(&b',');
        match (shown, numbers().find(|(_, cell)| has_mark(cell))) {
            (None, Some((place, cell))) => Err(self.refuse(format!(
                "{place}: {} may have decimals or thousands; \
                 pass --decimal point or --decimal comma",
                quoted(cell)
            ))),
            _ => Ok(shown.unwrap_or(Decimal::Point)),
        }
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

fn start(stream: Stream, wanted: &[&str]) -> Result<(Header, VecDeque<Row>, Format), String> {
    let head = stream.head();
    let mut marks = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    match (marks.next(), marks.next()) {
        _ if head.contains(&0) => {
            Err("it is not text (a workbook, an archive, or UTF-16 with no byte-order mark?); \
                 save it as CSV in UTF-8"
                .to_owned())
        }
        (Some(b'['), Some(b'{' | b']')) => {
            Err("it is a JSON array; write one object a line, as `jq -c '.[]'` does".to_owned())
        }
        (Some(b'{'), _) => {
            let (file, header, sample) = JsonLines::start(stream, wanted)?;
            Ok((header, sample, Format::JsonLines(Box::new(file))))
        }
        _ => {
            let (file, header, sample) = Delimited::start(stream, wanted)?;
            Ok((header, sample, Format::Delimited(Box::new(file))))
        }
    }
}

/// Some of a user's text for a message: short, on one line, and with nothing that a terminal obeys.
pub fn quoted(text: &[u8]) -> String {
    const LONGEST: usize = 60;
    let text = String::from_utf8_lossy(text);
    let cut = text.floor_char_boundary(LONGEST);
    format!("{:?}{}", &text[..cut], if cut < text.len() { "..." } else { "" })
}
