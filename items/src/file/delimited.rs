//! CSV, with whichever separator it has.

use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};
use std::io::{Chain, Cursor, Read};

use csv::{ByteRecord, Reader, ReaderBuilder};

use super::header::{loosely, name_in};
use super::{Header, Place, Row, SAMPLE_ROWS, Stream};

/// Of those that fit a file equally well, the first is taken.
const SEPARATORS: [u8; 4] = *b",;\t|";

/// The header is one of this many first rows.
const HEADER_ROWS: usize = 50;

/// A last line that we add. The `csv` crate lets a quote that is never closed swallow the rest of
/// the file, and then it swallows this too.
const END: &[u8] = b"\0end\0";

pub struct Delimited {
    reader: Reader<Chain<Stream, Cursor<Vec<u8>>>>,
    pub separator: u8,
    has_crlf: bool,
    columns: usize,
    /// The cells in the first row, which may end in spare separators, or lack the header's.
    usual_cells: Option<usize>,
    /// The columns up to the last that has a name.
    named_columns: usize,
    rows_read: u64,
    pub warning: Option<String>,
}

fn reader<R: Read>(bytes: R, separator: u8) -> Reader<R> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).buffer_capacity(64 << 10);
    builder.from_reader(bytes)
}

fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

fn is_label_of_totals(cell: &[u8]) -> bool {
    ["total", "totals", "grand total"].iter().any(|it| cell.eq_ignore_ascii_case(it.as_bytes()))
}

/// The separator, and how many records stand above the header: the row with most `wanted` names.
fn find_header(head: &[u8], wanted: &[&str]) -> Option<(u8, usize)> {
    let wanted: HashSet<_> = wanted.iter().map(|name| loosely(name)).collect();
    let mut candidates = Vec::new();
    for separator in SEPARATORS {
        let records = reader(head, separator).into_byte_records().map_while(Result::ok);
        let filled = records.enumerate().filter(|(_, cells)| !cells.iter().all(is_blank));
        let mut widest = 0;
        for (above, cells) in filled.take(HEADER_ROWS) {
            let names: HashSet<_> = cells.iter().map(|cell| loosely(&name_in(cell))).collect();
            let matches = names.intersection(&wanted).count();
            // Below a row as full as itself it is an item, whose text happens to be a name.
            let is_under_title = matches > 0 && widest < cells.len().max(2);
            if widest == 0 || is_under_title {
                candidates.push(((matches, cells.len()), (separator, above)));
            }
            widest = widest.max(cells.iter().filter(|cell| !is_blank(cell)).count());
        }
    }
    candidates.into_iter().min_by_key(|&(fit, _)| Reverse(fit)).map(|(_, found)| found)
}

impl Delimited {
    pub fn start(
        stream: Stream,
        wanted: &[&str],
    ) -> Result<(Delimited, Header, VecDeque<Row>), String> {
        let (separator, above) = find_header(stream.head(), wanted).ok_or("it is empty")?;
        let first_line = stream.head().split(|&byte| byte == b'\n').next();
        let has_crlf = first_line.is_some_and(|line| line.ends_with(b"\r"));
        let end = [if has_crlf { &b"\r\n"[..] } else { b"\n" }, END].concat();
        let mut reader = reader(stream.chain(Cursor::new(end)), separator);
        let mut cells = ByteRecord::new();
        for _ in 0..=above {
            reader.read_byte_record(&mut cells).map_err(|error| error.to_string())?;
        }
        if cells.as_slice().ends_with(END) {
            return Err("the header opens a quote that is never closed".to_owned());
        }
        let header = Header::new(cells);
        let last_named = header.names.iter().rposition(|name| !name.is_empty());
        let mut file = Delimited {
            reader,
            separator,
            has_crlf,
            columns: header.names.len(),
            usual_cells: None,
            named_columns: last_named.map_or(0, |at| at + 1),
            rows_read: 0,
            warning: None,
        };
        let (mut sample, mut row) = (VecDeque::new(), Row::default());
        while sample.len() < SAMPLE_ROWS && file.read(&mut row)? {
            sample.push_back(std::mem::take(&mut row));
        }
        Ok((file, header, sample))
    }

    pub fn read(&mut self, row: &mut Row) -> Result<bool, String> {
        loop {
            let cells = &mut row.cells;
            let has_more = self.reader.read_byte_record(cells).map_err(|it| it.to_string())?;
            if !has_more || cells.as_slice() == END {
                return Ok(false);
            }
            if cells.as_slice().ends_with(END) {
                let row = self.rows_read + 1;
                return Err(format!("row {row} opens a quote that is never closed"));
            }
            // In a file of one column, `""` is how pandas writes a missing value.
            if self.columns == 1 || !is_blank(cells.as_slice()) {
                break;
            }
        }
        self.rows_read += 1;
        // The reader stops after a line feed, but between a carriage return and its line feed.
        let line = self.reader.position().line() - u64::from(!self.has_crlf);
        row.place = Place { row: self.rows_read, line };
        if self.warning.is_none() && row.cells.get(0).is_some_and(is_label_of_totals) {
            self.warning = Some(format!("{} looks like totals, but counts as an item", row.place));
        }
        self.fit_to_header(row).map(|()| true)
    }

    /// Any other difference could mean that cells have slipped into the wrong columns.
    fn fit_to_header(&mut self, Row { cells, place, .. }: &mut Row) -> Result<(), String> {
        let (count, columns) = (cells.len(), self.columns);
        let usual = *self.usual_cells.get_or_insert(count);
        if count == columns {
            return Ok(());
        }
        if count == usual && count >= self.named_columns && cells.iter().skip(columns).all(is_blank)
        {
            cells.truncate(columns);
            (count..columns).for_each(|_| cells.push_field(b""));
            return Ok(());
        }
        let help = match count > columns {
            true => format!("a cell that holds {:?} needs quotes", char::from(self.separator)),
            false => "a missing value needs an empty cell".to_owned(),
        };
        let plural = if count == 1 { "" } else { "s" };
        Err(format!("{place} has {count} cell{plural}, but the header has {columns}; {help}"))
    }
}
