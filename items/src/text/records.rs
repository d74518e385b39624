//! Splits CSV into records and cells, and refuses quotes that are out of place.
//!
//! The `csv` crate never refuses a quote: it reads on to the next one, and so merges rows.

use std::io::{self, BufRead};

use csv::ByteRecord;

use super::stream::{append_line, is_line_end};

/// What a `"` at the start of a cell means.
#[derive(Clone, Copy, PartialEq)]
pub enum Quotes {
    /// It opens a quoted cell, in which `""` is a quote, as in RFC 4180.
    Standard,
    /// It opens a quoted cell, in which `\"` is a quote and `\\` a backslash, as Spark writes.
    Backslash,
    /// Nothing: it is a character like any other.
    None,
}

/// Why a record cannot be read.
pub enum Slip {
    NeverClosed,
    /// More follows the closing quote in the same cell.
    TextAfterQuote,
    Io(io::Error),
}

pub struct Records<R> {
    reader: R,
    separator: u8,
    quotes: Quotes,
    /// The latest record as it is written, with the ends of its lines.
    pub text: Vec<u8>,
    /// How many lines that has.
    pub lines: u64,
    cell: Vec<u8>,
}

impl<R: BufRead> Records<R> {
    pub fn new(reader: R, separator: u8, quotes: Quotes) -> Records<R> {
        Records { reader, separator, quotes, text: Vec::new(), lines: 0, cell: Vec::new() }
    }

    /// Fills `cells` with the next record, unless the file has ended. An empty line has one cell.
    pub fn read(&mut self, cells: &mut ByteRecord) -> Result<bool, Slip> {
        cells.clear();
        self.text.clear();
        self.lines = 0;
        if !self.add_line().map_err(Slip::Io)? {
            return Ok(false);
        }
        let mut at = 0;
        loop {
            if self.text.get(at) == Some(&b'"') && self.quotes != Quotes::None {
                at = self.quoted_cell(at + 1)?;
                at += self.text[at..].iter().take_while(|&&byte| byte == b' ').count();
                cells.push_field(&self.cell);
            } else {
                let rest = &self.text[at..];
                let end = rest.iter().position(|byte| *byte == self.separator || is_line_end(byte));
                let cell = &rest[..end.unwrap_or(rest.len())];
                cells.push_field(cell);
                at += cell.len();
            }
            match self.text.get(at) {
                Some(&byte) if byte == self.separator => at += 1,
                Some(byte) if !is_line_end(byte) => return Err(Slip::TextAfterQuote),
                _ => return Ok(true),
            }
        }
    }

    /// Reads into `cell` from `at`, which is after an opening quote. Gives the position after the
    /// closing one.
    fn quoted_cell(&mut self, mut at: usize) -> Result<usize, Slip> {
        self.cell.clear();
        loop {
            at += match (&self.text[at..], self.quotes) {
                ([b'"', escaped @ b'"', ..], Quotes::Standard)
                | ([b'\\', escaped @ (b'"' | b'\\'), ..], Quotes::Backslash) => {
                    self.cell.push(*escaped);
                    2
                }
                ([b'"', ..], _) => return Ok(at + 1),
                ([plain, ..], _) => {
                    self.cell.push(*plain);
                    1
                }
                ([], _) => match self.add_line().map_err(Slip::Io)? {
                    true => 0,
                    false => return Err(Slip::NeverClosed),
                },
            };
        }
    }

    fn add_line(&mut self) -> io::Result<bool> {
        let has_line = append_line(&mut self.reader, &mut self.text)?;
        self.lines += u64::from(has_line);
        Ok(has_line)
    }
}
