//! Times as text.

use jiff::fmt::temporal::{Pieces, PiecesOffset};
use jiff::tz::Offset;

/// Reads a hyphenated ISO 8601 date, with any time and offset, as whole seconds and the nanoseconds after
/// them. It is in UTC unless it has an offset. None if `text` does not start as such a date does.
pub fn seconds_since_1970(text: &str) -> Option<Result<(i64, u32), String>> {
    let is_date = |start: &[u8]| {
        start
            .iter()
            .zip(b"0000-00-00")
            .all(|(it, form)| it == form || it.is_ascii_digit() && *form == b'0')
    };
    text.as_bytes().get(..10).filter(|start| is_date(start))?;
    let read = || {
        // BigQuery exports a timestamp so.
        let pieces = Pieces::parse(text.strip_suffix(" UTC").unwrap_or(text))
            .map_err(|error| error.to_string())?;
        let offset = match pieces.offset() {
            Some(PiecesOffset::Numeric(numeric)) => numeric.offset(),
            None if pieces.time_zone_annotation().is_some() => {
                return Err("a zone needs its offset".to_owned());
            }
            _ => Offset::UTC,
        };
        let time = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        let nanoseconds =
            offset.to_timestamp(time).map_err(|error| error.to_string())?.as_nanosecond();
        Ok((
            nanoseconds.div_euclid(1_000_000_000) as i64,
            nanoseconds.rem_euclid(1_000_000_000) as u32,
        ))
    };
    Some(read())
}
