//! What one cell means, given what the formulas do with it.

use dsvm_columns::Cell;
use dsvm_formula::Usage;

use super::marks::{ask_for_mark, has_mark};
use super::{Decimal, Parts, quoted, why_not_a_number};

/// How pandas, databases and spreadsheets write a missing value.
const MISSING: [&str; 8] = ["", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "\\N"];

/// These are missing where a number belongs. As text they may be meant: `NA` is also Namibia.
const PERHAPS_MISSING: [&str; 5] = ["NA", "N/A", "None", "Null", "NaN"];

/// How a file writes its values.
#[derive(Clone)]
pub struct Notation {
    /// None if the file may have either.
    pub decimal: Option<Decimal>,
    /// The user's own words for a missing value.
    pub missing: Vec<String>,
}

pub fn may_mean_missing(text: &str) -> bool {
    PERHAPS_MISSING.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Without the spaces round it, nor the quotes that a space after the separator has left in it.
pub fn unpadded(text: &str) -> &str {
    let trimmed = text.trim();
    let in_quotes = || trimmed.strip_prefix('"')?.strip_suffix('"');
    if text.starts_with(' ') { in_quotes().unwrap_or(trimmed) } else { trimmed }
}

impl Notation {
    /// A cell that holds a list or a map, unless it is missing.
    pub fn read_parts(&self, bytes: &[u8]) -> Result<Option<Parts>, String> {
        match self.read(bytes, false, Usage::Text)? {
            Cell::Text(text) if !may_mean_missing(text) => Parts::of(text.as_bytes()).map(Some),
            _ => Ok(None),
        }
    }

    /// A cell that `is_string` is known to be text, spaces and all, unless it has to be a number.
    pub fn read<'a>(
        &self,
        bytes: &'a [u8],
        is_string: bool,
        usage: Usage,
    ) -> Result<Cell<'a>, String> {
        let written = str::from_utf8(bytes)
            .map_err(|_| format!("{} is not UTF-8; save the file as UTF-8", quoted(bytes)))?;
        let is_verbatim = is_string && usage != Usage::Number;
        let text = if is_verbatim { written } else { unpadded(written) };
        if self.missing.iter().any(|word| word == text) || !is_verbatim && MISSING.contains(&text) {
            return Ok(Cell::Missing);
        }
        match usage {
            Usage::Text => Ok(Cell::Text(text)),
            Usage::Number if may_mean_missing(text) => Ok(Cell::Missing),
            Usage::Number => self.number(text),
            Usage::Either { .. } => Ok(self.plain_number(text).unwrap_or(Cell::Text(text))),
        }
    }

    fn number(&self, text: &str) -> Result<Cell<'static>, String> {
        let (bytes, decimal) = (text.as_bytes(), self.decimal.unwrap_or(Decimal::Point));
        if let Some(number) = decimal.parse(text) {
            let is_doubtful =
                self.decimal.is_none() && has_mark(bytes) && Decimal::may_have_thousands(text);
            return if is_doubtful { Err(ask_for_mark(&quoted(bytes))) } else { Ok(number) };
        }
        match dsvm_formula::seconds_since_1970(text) {
            Some(Ok((seconds, 0))) => return Ok(Cell::Integer(seconds.into())),
            Some(Ok((seconds, nanoseconds))) => {
                return Ok(Cell::Real(seconds as f64 + f64::from(nanoseconds) / 1e9));
            }
            Some(Err(problem)) => return Err(format!("{} is no time: {problem}", quoted(bytes))),
            None => {}
        }
        let help = match decimal {
            Decimal::Point if Decimal::Comma.parse(text).is_some() => {
                "pass --decimal comma if that is a decimal comma, or else remove it".to_owned()
            }
            Decimal::Comma if Decimal::Point.parse(text).is_some() => {
                "this file is read with decimal commas (see --decimal), so it can have no points"
                    .to_owned()
            }
            _ => why_not_a_number(text).unwrap_or_else(|| {
                "compare the column with text or, if this word stands for a missing value, name it \
                 with --missing"
                    .to_owned()
            }),
        };
        Err(format!("{} is not a number; {help}", quoted(bytes)))
    }

    /// Not a code that merely parses as a number: `007`, `12e45`, or an id of thirty digits. Programs
    /// write an exponent with its sign, as in `1e-05`.
    fn plain_number(&self, text: &str) -> Option<Cell<'static>> {
        if let [b'0', b'0'..=b'9', ..] | [b'+', ..] | [b'T' | b'F'] = text.as_bytes() {
            return None;
        }
        let has_signed_exponent = text.bytes().skip(1).any(|byte| matches!(byte, b'+' | b'-'));
        match self.decimal.unwrap_or(Decimal::Point).parse(text)? {
            Cell::Real(real) if real == 0.0 && text.starts_with('-') => Some(Cell::Integer(0)),
            Cell::Real(_) if !text.contains(['.', ',']) && !has_signed_exponent => None,
            number => Some(number),
        }
    }
}
