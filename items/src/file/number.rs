//! Numbers as files spell them.

use super::Cell;

/// What stands before the decimals.
#[derive(Clone, Copy, PartialEq)]
pub enum Decimal {
    /// 0.25
    Point,
    /// 0,25
    Comma,
}

impl Decimal {
    /// The mark in `cell`, if it is a number with one that cannot be a separator of thousands.
    pub fn shown_by(cell: &[u8]) -> Option<Decimal> {
        let text = str::from_utf8(cell).ok()?.trim().trim_start_matches(['-', '+']);
        let (whole, decimals) = text.split_once(['.', ','])?;
        let mark = if text.contains(',') { Decimal::Comma } else { Decimal::Point };
        let may_be_thousands =
            (1..=3).contains(&whole.len()) && !whole.starts_with('0') && decimals.len() == 3;
        (!may_be_thousands && mark.parse(text).is_some()).then_some(mark)
    }

    /// The number that `text` spells. A whole one is exact, even with the `.0` that pandas adds.
    pub fn parse(self, text: &str) -> Option<Cell<'static>> {
        match self {
            Decimal::Point => parse(text),
            Decimal::Comma if text.contains('.') => None,
            Decimal::Comma => parse(&text.replace(',', ".")),
        }
    }

    /// What to do about `text`, which is not a number.
    pub fn help(self, text: &str) -> &'static str {
        let is_numeric = |it: char| it.is_ascii_digit() || "+-.,' \u{a0}\u{202f}".contains(it);
        match self {
            _ if !text.chars().all(is_numeric)
                || !text.contains(|it: char| it.is_ascii_digit()) =>
            {
                "if it stands for a missing value, name it with --missing"
            }
            Decimal::Point if Decimal::Comma.parse(text).is_some() => {
                "pass --decimal comma if that is a decimal comma, or else remove it"
            }
            Decimal::Comma if Decimal::Point.parse(text).is_some() => {
                "this file is read with decimal commas (see --decimal), so it can have no points"
            }
            _ => "write it without separators of thousands",
        }
    }
}

fn parse(text: &str) -> Option<Cell<'static>> {
    const INTEGERS: std::ops::RangeInclusive<i128> = i64::MIN as i128..=u64::MAX as i128;
    let whole = text.trim_end_matches('0').strip_suffix('.').unwrap_or(text);
    match whole.parse() {
        // No integer is a negative zero.
        Ok(0) if text.starts_with('-') => Some(Cell::Real(-0.0)),
        Ok(integer) if INTEGERS.contains(&integer) => Some(Cell::Integer(integer)),
        _ => match text.parse() {
            Ok(real) => Some(Cell::Real(real)),
            Err(_) if text.eq_ignore_ascii_case("true") => Some(Cell::Integer(1)),
            Err(_) if text.eq_ignore_ascii_case("false") => Some(Cell::Integer(0)),
            Err(_) => None,
        },
    }
}
