//! Universal Binary JSON, in which a marker precedes each value, and numbers are big-endian.

use std::borrow::Cow;

use super::document::{Cursor, Value};

pub fn read(file: &[u8]) -> Result<Value<'_>, String> {
    value(&mut Cursor::new(file), 0)
}

/// The bytes in a number of this type.
fn size(marker: u8) -> Option<usize> {
    match marker {
        b'i' | b'U' | b'C' => Some(1),
        b'I' => Some(2),
        b'l' | b'd' => Some(4),
        b'L' | b'D' => Some(8),
        _ => None,
    }
}

pub fn unpack(marker: u8, bytes: &[u8]) -> impl Iterator<Item = f64> {
    bytes.chunks_exact(size(marker).unwrap_or(1)).map(move |bytes| {
        let bits = bytes.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match marker {
            b'i' => (bits as i8).into(),
            b'I' => (bits as i16).into(),
            b'l' => (bits as i32).into(),
            b'd' => f32::from_bits(bits as u32).into(),
            b'D' => f64::from_bits(bits),
            _ => bits.cast_signed() as f64,
        }
    })
}

fn packed<'a>(cursor: &mut Cursor<'a>, marker: u8, count: usize) -> Result<&'a [u8], String> {
    let size = size(marker).ok_or_else(|| cursor.damage())?;
    cursor.take(size.saturating_mul(count))
}

fn length(cursor: &mut Cursor<'_>) -> Result<usize, String> {
    let marker = cursor.take(1)?[0];
    let length = unpack(marker, packed(cursor, marker, 1)?).next().filter(|&it| it >= 0.0);
    length.map(|it| it as usize).ok_or_else(|| cursor.damage())
}

fn text<'a>(cursor: &mut Cursor<'a>) -> Result<Cow<'a, str>, String> {
    let length = length(cursor)?;
    str::from_utf8(cursor.take(length)?).map(Cow::from).map_err(|_| cursor.damage())
}

fn value<'a>(cursor: &mut Cursor<'a>, depth: usize) -> Result<Value<'a>, String> {
    cursor.enter(depth)?;
    Ok(match cursor.take(1)?[0] {
        b'{' => Value::Object(contents(cursor, b'}', |cursor| {
            Ok((text(cursor)?, value(cursor, depth + 1)?))
        })?),
        b'[' if cursor.accept(b'$') => {
            let &[marker, b'#'] = cursor.take(2)? else { return Err(cursor.damage()) };
            let count = length(cursor)?;
            Value::Packed(marker, packed(cursor, marker, count)?)
        }
        b'[' => Value::Array(contents(cursor, b']', |cursor| value(cursor, depth + 1))?),
        b'S' => Value::Text(text(cursor)?),
        b'T' => Value::Written("true"),
        b'F' => Value::Written("false"),
        b'Z' => Value::Written("null"),
        marker => Value::Packed(marker, packed(cursor, marker, 1)?),
    })
}

/// A container starts with a count, or else has an `end`.
fn contents<'a, T>(
    cursor: &mut Cursor<'a>,
    end: u8,
    element: impl Fn(&mut Cursor<'a>) -> Result<T, String>,
) -> Result<Vec<T>, String> {
    let (count, mut all) = (cursor.accept(b'#').then(|| length(cursor)).transpose()?, Vec::new());
    while !count.map_or_else(|| cursor.accept(end), |count| all.len() == count) {
        all.push(element(cursor)?);
    }
    Ok(all)
}
