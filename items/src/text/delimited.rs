//! The rows of a CSV file, each of which must fit the header.

use std::fmt::Display;
use std::io::{self, BufReader, Read};

use csv::ByteRecord;

use super::layout::Layout;
use super::records::{Quotes, Records, Slip};
use super::stream::is_line_end;
use super::{Header, Place, Row, Stream, is_blank};

/// What a file does not show for certain. Where it matters and is not given, the file is refused.
#[derive(Clone, Copy, Default)]
pub struct Dialect {
    pub quotes: Option<Quotes>,
    pub totals: Option<Totals>,
}

/// What becomes of the rows that start with `Total`.
#[derive(Clone, Copy, PartialEq)]
pub enum Totals {
    Skip,
    Keep,
}

pub struct Delimited {
    records: Records<BufReader<Stream>>,
    pub separator: u8,
    dialect: Dialect,
    columns: usize,
    /// The cells in the first row, which may end in spare separators, or lack the header's.
    usual_cells: Option<usize>,
    /// The columns up to the last that has a name.
    named_columns: usize,
    rows_read: u64,
    lines_read: u64,
    /// The latest row, if it looks like totals.
    totals: Option<Place>,
    pub warning: Option<String>,
}

fn is_label_of_totals(cell: &[u8]) -> bool {
    let label = cell.trim_ascii();
    let label = label.strip_suffix(b":").unwrap_or(label);
    ["total", "totals", "grand total"].iter().any(|it| label.eq_ignore_ascii_case(it.as_bytes()))
}

impl Delimited {
    pub fn start(
        mut stream: Stream,
        wanted: &[&str],
        dialect: Dialect,
    ) -> Result<(Delimited, Header), String> {
        let quotes = dialect.quotes.unwrap_or(Quotes::Standard);
        let layout = Layout::find(stream.head(), wanted, quotes).ok_or("it is empty")?;
        io::copy(&mut stream.by_ref().take(layout.title_bytes as u64), &mut io::sink())
            .map_err(|error| error.to_string())?;
        let mut file = Delimited {
            records: Records::new(
                BufReader::with_capacity(64 << 10, stream),
                layout.separator,
                quotes,
            ),
            separator: layout.separator,
            dialect,
            columns: 0,
            usual_cells: None,
            named_columns: 0,
            rows_read: 0,
            lines_read: layout.title_lines,
            totals: None,
            warning: None,
        };
        let mut cells = ByteRecord::new();
        file.read_record(&mut cells, "the header")?;
        file.refuse_merged_rows(cells.len(), "the header")?;
        let header = Header::new(cells);
        file.columns = header.names.len();
        file.named_columns =
            header.names.iter().rposition(|it| !it.is_empty()).map_or(0, |at| at + 1);
        Ok((file, header))
    }

    pub fn read(&mut self, row: &mut Row) -> Result<bool, String> {
        let mut empty_line = None;
        loop {
            row.place = Place { row: self.rows_read + 1, line: self.lines_read + 1 };
            if !self.read_record(&mut row.cells, row.place)? {
                return self.refuse_last_totals().map(|()| false);
            }
            // In a file of one column, `""` is how pandas writes a missing value.
            let text = if self.columns == 1 { &self.records.text } else { row.cells.as_slice() };
            if is_blank(text) {
                empty_line.get_or_insert(row.place.line);
            } else if self.dialect.totals != Some(Totals::Skip) || !self.is_totals(row) {
                break;
            }
        }
        self.rows_read += 1;
        self.totals = (self.dialect.totals.is_none() && self.is_totals(row)).then_some(row.place);
        if self.warning.is_none() {
            self.warning = self.doubt(empty_line);
        }
        self.fit_to_header(row)?;
        let least_cells = self.usual_cells.map_or(self.columns, |usual| usual.min(self.columns));
        self.refuse_merged_rows(least_cells, row.place).map(|()| true)
    }

    fn read_record(&mut self, cells: &mut ByteRecord, row: impl Display) -> Result<bool, String> {
        let outcome = self.records.read(cells);
        self.lines_read += self.records.lines;
        outcome.map_err(|slip| {
            let problem = match slip {
                Slip::Io(error) => return error.to_string(),
                Slip::NeverClosed => "opens a quote that is never closed".to_owned(),
                Slip::TextAfterQuote if self.records.lines > 1 => format!(
                    "opens a quote that closes only on line {}, in the middle of a cell",
                    self.lines_read
                ),
                Slip::TextAfterQuote => {
                    "has a quote that closes in the middle of a cell".to_owned()
                }
            };
            format!("{row} {problem}; {}", self.help_with_quotes())
        })
    }

    fn has_backslash_before_quote(&self) -> bool {
        self.records.text.windows(2).any(|pair| pair == b"\\\"")
    }

    fn help_with_quotes(&self) -> &'static str {
        match self.dialect.quotes {
            Some(Quotes::Backslash) => "mend it, or pass --quotes standard if quotes are doubled",
            _ if self.has_backslash_before_quote() => {
                "pass --quotes backslash if `\\\"` stands for a quote, or --quotes none if the \
                 file does not quote its cells"
            }
            _ => "mend it, or pass --quotes none if the file does not quote its cells",
        }
    }

    /// Two stray quotes make one valid cell of all the rows between them.
    fn refuse_merged_rows(&self, least_cells: usize, row: impl Display) -> Result<(), String> {
        if self.records.lines == 1 || self.dialect.quotes.is_some() {
            return Ok(());
        }
        let cells_in = |line: &[u8]| line.split(|&byte| byte == self.separator).count();
        let mut lines = self.records.text.split(is_line_end).filter(|line| !is_blank(line));
        if !lines.all(|line| cells_in(line) >= least_cells) {
            return Ok(());
        }
        let backslash =
            if self.has_backslash_before_quote() { " or --quotes backslash" } else { "" };
        Err(format!(
            "{row} has a quoted cell that goes on to line {}, but each of those lines looks like a \
             whole row; pass --quotes standard if it is one cell, or --quotes none{backslash} if \
             they are rows",
            self.lines_read
        ))
    }

    fn is_totals(&self, row: &Row) -> bool {
        self.columns > 1 && is_label_of_totals(&row.cells[0])
    }

    /// It would come first in most rankings, and double every sum.
    fn refuse_last_totals(&self) -> Result<(), String> {
        self.totals.map_or(Ok(()), |place| {
            Err(format!(
                "{place} looks like totals; pass --totals skip to leave it out, or --totals keep \
                 if it is an item"
            ))
        })
    }

    /// A warning for the latest row, or for an `empty_line` above it.
    fn doubt(&self, empty_line: Option<u64>) -> Option<String> {
        match (self.totals, empty_line) {
            (Some(place), _) => {
                Some(format!("{place} looks like totals, but counts as an item; see --totals"))
            }
            (_, Some(line)) if self.columns == 1 => {
                Some(format!("line {line} is empty and is skipped; write a missing value as \"\""))
            }
            _ => None,
        }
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
        let has_swallowed = cells.as_slice().contains(&self.separator) && count < columns;
        let has_odd_quotes =
            has_swallowed || self.records.lines > 1 || self.has_backslash_before_quote();
        let help = if self.records.text.starts_with(b"```") {
            "it is a fence of Markdown, so remove it".to_owned()
        } else if has_odd_quotes && self.dialect.quotes != Some(Quotes::None) {
            format!("a quote may be out of place: {}", self.help_with_quotes())
        } else if count > columns {
            format!("a cell that holds {:?} needs quotes", char::from(self.separator))
        } else {
            "a missing value needs an empty cell".to_owned()
        };
        let plural = if count == 1 { "" } else { "s" };
        Err(format!("{place} has {count} cell{plural}, but the header has {columns}; {help}"))
    }
}
