//! Calendars, time zones and their text, with `jiff`.
//!
//! An instant is a count of microseconds since 1970, and a zone is its name or its offset, with no
//! text for UTC. Zones come only from the database that is built in, whichever features of `jiff`
//! the host's other crates turn on, so every machine gives the same answer.

use std::fmt::Display;

use dsvm_compiler::feature::FeatureOp;
use jiff::civil::{DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::{DateTimeParser, Pieces};
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, ZonedDateTime};

use crate::host::Binding;
use crate::machine::Machine;
use crate::services::{Outcome, Run, Text, bind, excerpt};
use crate::{ErrorKind, RuntimeError};

/// Of any text that is read, so that each service is one short step.
const LONGEST: usize = 1024;

type Bytes<'a> = Run<'a, u8>;
type Reading<T> = Result<T, Box<dyn std::error::Error>>;

pub fn binding(op: FeatureOp) -> Option<Binding> {
    Some(match op {
        FeatureOp::TimeZone => {
            bind(|machine: &Machine, name: Bytes| name_of(machine, &zone(name)?))
        }
        FeatureOp::TimeOf => bind(|parts: Run<i64>, name: Bytes| instant_of(parts.0, zone(name)?)),
        FeatureOp::TimePart => bind(|instant: i64, name: Bytes, which: i32| {
            zoned(instant, name).map(|time| part(&time, which))
        }),
        FeatureOp::TimeAdd => bind(|instant: i64, name: Bytes, months: i64, days: i64| {
            let time = zoned(instant, name)?;
            let span = Span::new().try_months(months).and_then(|span| span.try_days(days));
            let later = span.and_then(|span| time.checked_add(span)).map_err(|_| out_of_range())?;
            Outcome::Ok(microseconds(later.timestamp()))
        }),
        FeatureOp::TimeRead => {
            bind(|machine: &Machine, text: Bytes, name: Bytes, instant: &mut [i64]| {
                let default = zone(name)?;
                give(machine, read(text, "a date", |text| rfc_3339(text, default))?, instant)
            })
        }
        FeatureOp::TimeReadAs => bind(
            |machine: &Machine, text: Bytes, format: Bytes, name: Bytes, instant: &mut [i64]| {
                let (format, default) = (read(format, "a format", Ok)?, zone(name)?);
                let time = read(text, "a date", |text| strptime(text, format, default))?;
                give(machine, time, instant)
            },
        ),
        FeatureOp::TimeWrite => bind(|machine: &Machine, instant: i64, name: Bytes| {
            Text::copy(machine, to_rfc_3339(&zoned(instant, name)?).as_bytes())
        }),
        FeatureOp::TimeWriteAs => {
            bind(|machine: &Machine, instant: i64, name: Bytes, format: Bytes| {
                let time = BrokenDownTime::from(&zoned(instant, name)?);
                let text = read(format, "a format", |format| Ok(time.to_string(format)?))?;
                Text::copy(machine, text.as_bytes())
            })
        }
        FeatureOp::DurationRead => bind(|text: Bytes| {
            read(text, "a duration", |text| {
                let length =
                    text.parse::<Span>()?.to_duration(SpanRelativeTo::days_are_24_hours())?;
                Ok(i64::try_from(length.as_micros())?)
            })
        }),
        FeatureOp::DurationWrite => bind(|machine: &Machine, length: i64| {
            let size = SignedDuration::from_micros(length).abs();
            let sign = if length < 0 { "-" } else { "" };
            Text::copy(machine, format!("{sign}{size:#}").as_bytes())
        }),
        _ => return None,
    })
}

/// What `parse` makes of `text`, which should be `what`.
fn read<'a, T>(
    text: Bytes<'a>,
    what: &str,
    parse: impl FnOnce(&'a str) -> Reading<T>,
) -> Outcome<T> {
    let invalid = |problem: &dyn Display| {
        let message = format!("{:?} is not {what}: {problem}", excerpt(text.0, 60));
        RuntimeError::new(ErrorKind::InvalidText, message)
    };
    if text.0.len() > LONGEST {
        return Err(invalid(&format_args!("it is longer than {LONGEST} bytes")));
    }
    parse(str::from_utf8(text.0).map_err(|_| invalid(&"it is not UTF-8"))?)
        .map_err(|problem| invalid(&problem))
}

fn out_of_range() -> RuntimeError {
    RuntimeError::new(ErrorKind::OutOfRange, "the date is out of range")
}

fn zone(name: Bytes<'_>) -> Outcome<TimeZone> {
    read(name, "a time zone", |name| match name.as_bytes() {
        b"" | b"Z" | b"UTC" => Ok(TimeZone::UTC),
        [b'+' | b'-', ..] => {
            Ok(DateTimeParser::new().parse_time_zone_with(&TimeZoneDatabase::none(), name)?)
        }
        _ => (TimeZoneDatabase::bundled().get(name).ok().filter(|zone| !zone.is_unknown()))
            .ok_or_else(|| "write a name such as Europe/Paris, or an offset such as +02:00".into()),
    })
}

fn name_of(machine: &Machine, zone: &TimeZone) -> Outcome<Text> {
    let name = match zone.iana_name() {
        Some("UTC") => String::new(),
        Some(name) => name.to_owned(),
        None => match zone.to_offset(Timestamp::UNIX_EPOCH) {
            Offset::UTC => String::new(),
            _ => Timestamp::UNIX_EPOCH.to_zoned_datetime(zone.clone()).strftime("%:z").to_string(),
        },
    };
    Text::copy(machine, name.as_bytes())
}

fn zoned(instant: i64, name: Bytes<'_>) -> Outcome<ZonedDateTime> {
    let instant = Timestamp::from_microsecond(instant).map_err(|_| out_of_range())?;
    Ok(instant.to_zoned_datetime(zone(name)?))
}

/// Rounds down, so that dropping digits never changes the second, even before 1970.
fn microseconds(instant: Timestamp) -> i64 {
    instant.as_nanosecond().div_euclid(1000) as i64
}

fn give(machine: &Machine, time: ZonedDateTime, instant: &mut [i64]) -> Outcome<Text> {
    instant.fill(microseconds(time.timestamp()));
    name_of(machine, time.time_zone())
}

fn instant_of(parts: &[i64], zone: TimeZone) -> Outcome<i64> {
    let small = |at: usize| i8::try_from(parts[at]).ok();
    let civil = || {
        let year = parts[0].try_into().ok()?;
        DateTime::new(year, small(1)?, small(2)?, small(3)?, small(4)?, small(5)?, 0).ok()
    };
    let civil = civil().ok_or_else(|| {
        let [year, month, day, hour, minute, second] = std::array::from_fn(|at| parts[at]);
        let message =
            format!("there is no {year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}");
        RuntimeError::new(ErrorKind::OutOfRange, message)
    })?;
    zone.to_timestamp(civil).map(microseconds).map_err(|_| out_of_range())
}

/// `which` is a `_TimePart` of `time.ds`.
fn part(time: &ZonedDateTime, which: i32) -> i32 {
    match which {
        0 => time.year().into(),
        1 => time.month().into(),
        2 => time.day().into(),
        3 => time.hour().into(),
        4 => time.minute().into(),
        5 => time.second().into(),
        6 => time.weekday().to_monday_one_offset().into(),
        7 => time.day_of_year().into(),
        8 => time.date().iso_week_date().week().into(),
        _ => time.offset().seconds(),
    }
}

fn rfc_3339(text: &str, default: TimeZone) -> Reading<ZonedDateTime> {
    let pieces = Pieces::parse(text)?;
    if pieces.time_zone_annotation().is_some() {
        let zones = TimeZoneDatabase::bundled();
        return Ok(DateTimeParser::new().parse_zoned_datetime_with(&zones, text)?);
    }
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    Ok(pieces.to_numeric_offset().map_or(default, TimeZone::fixed).to_zoned_datetime(civil)?)
}

fn strptime(text: &str, format: &str, default: TimeZone) -> Reading<ZonedDateTime> {
    let parts = BrokenDownTime::parse(format, text)?;
    Ok(match parts.timestamp() {
        _ if parts.offset().is_some() || parts.iana_time_zone().is_some() => {
            parts.to_zoned_datetime_with(&TimeZoneDatabase::bundled())?
        }
        Some(instant) => instant.to_zoned_datetime(default),
        None => default.to_zoned_datetime(parts.to_datetime()?)?,
    })
}

/// RFC 3339 has no offsets with seconds, as most zones once had. Such a time is written in UTC.
fn to_rfc_3339(time: &ZonedDateTime) -> String {
    match time.offset() {
        offset if offset.is_zero() || offset.seconds() % 60 != 0 => time.timestamp().to_string(),
        offset => time.timestamp().display_with_offset(offset).to_string(),
    }
}
