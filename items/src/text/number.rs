//! Numbers as files spell them.

use dsvm_columns::Cell;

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
        let text = str::from_utf8(cell).ok()?.trim();
        let mark = if text.contains(',') { Decimal::Comma } else { Decimal::Point };
        let is_certain = text.contains(['.', ',']) && !Decimal::may_have_thousands(text);
        (is_certain && mark.parse(text).is_some()).then_some(mark)
    }

    /// Whether `text` is like `1,234` or `12.345`.
    pub fn may_have_thousands(text: &str) -> bool {
        let parts = text.trim_start_matches(['-', '+']).split_once(['.', ',']);
        parts.is_some_and(|(whole, decimals)| {
            (1..=3).contains(&whole.len()) && !whole.starts_with('0') && decimals.len() == 3
        })
    }

    /// The number that `text` spells. A whole one is exact, even with the `.0` that pandas adds.
    pub fn parse(self, text: &str) -> Option<Cell<'static>> {
        match self {
            Decimal::Point => parse(text),
            Decimal::Comma if text.contains('.') => None,
            Decimal::Comma => parse(&text.replace(',', ".")),
        }
    }
}

/// Why `text` is not a number, and what to write. It is none for a word, which may be a blank.
pub fn why_not_a_number(text: &str) -> Option<String> {
    const DASHES: [char; 5] = ['−', '–', '—', '‐', '－'];
    if ["yes", "no", "y", "n", "on", "off"].iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return Some(
            "write true or false, or compare it with text, as in `x == \"yes\"`".to_owned(),
        );
    }
    if text.starts_with('#') && text.ends_with(['!', '?']) {
        return Some(
            "it is an error of a spreadsheet: mend it, or name it with --missing".to_owned(),
        );
    }
    if text.starts_with(['[', '{']) {
        return Some("formulas cannot read a list or an object".to_owned());
    }
    let first_digit = text.find(char::is_numeric)?;
    let last_digit = text.rmatch_indices(char::is_numeric).next().map(|(at, it)| at + it.len())?;
    let (before, digits, after) =
        (&text[..first_digit], &text[first_digit..last_digit], &text[last_digit..]);
    let unit = [before, after]
        .map(|it| it.trim_matches(|it: char| it.is_whitespace() || "+-.,".contains(it)));
    let is_grouping = |it: char| it.is_ascii_digit() || it.is_whitespace() || ".,'’_".contains(it);
    let cause = match unit {
        _ if let Some(dash) = text.chars().find(|it| DASHES.contains(it)) => {
            return Some(format!("its `{dash}` is not the minus sign of a keyboard: write `-`"));
        }
        _ if digits.contains(|it: char| it.is_numeric() && !it.is_ascii()) => {
            "write it with the digits 0 to 9"
        }
        _ if digits.contains(['-', '/', ':']) => {
            "it looks like a date or a time, which is ambiguous in that form: write it as 2024-03-01 or 2024-03-01T18:30:00Z"
        }
        _ if !digits.chars().all(is_grouping) => "if it is a code, compare it with text",
        ["", "%"] => "it is a percentage: write a fraction, such as 0.05 for 5%",
        ["(", ")"] => "write a negative number with `-`, and not in brackets",
        ["", ""] if after.contains('-') => "write its `-` first",
        ["", ""] if digits.contains(|it: char| !it.is_ascii_digit()) => {
            "write it without separators of thousands"
        }
        ["", ""] => "write only its digits, after one sign",
        _ => {
            let unit = super::quoted(unit.concat().as_bytes());
            return Some(format!("write only the number, without the unit or sign {unit}"));
        }
    };
    Some(cause.to_owned())
}

fn parse(text: &str) -> Option<Cell<'static>> {
    const INTEGERS: std::ops::RangeInclusive<i128> = i64::MIN as i128..=u64::MAX as i128;
    let whole = text.trim_end_matches('0').strip_suffix('.').unwrap_or(text);
    let is_any_of = |words: [&str; 2]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    match whole.parse() {
        // No integer is a negative zero.
        Ok(0) if text.starts_with('-') => Some(Cell::Real(-0.0)),
        Ok(integer) if INTEGERS.contains(&integer) => Some(Cell::Integer(integer)),
        _ => match text.parse() {
            Ok(real) => Some(Cell::Real(real)),
            // Postgres writes the single letters.
            Err(_) if is_any_of(["true", "t"]) => Some(Cell::Integer(1)),
            Err(_) if is_any_of(["false", "f"]) => Some(Cell::Integer(0)),
            Err(_) => None,
        },
    }
}
