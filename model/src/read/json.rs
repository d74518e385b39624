//! JSON as XGBoost writes it.

use std::borrow::Cow;

use super::document::{Cursor, Value};

pub fn read(file: &[u8]) -> Result<Value<'_>, String> {
    let cursor = &mut Cursor::new(file);
    let whole = value(cursor, 0)?;
    if cursor.rest.trim_ascii().is_empty() { Ok(whole) } else { Err(cursor.damage()) }
}

fn accept(cursor: &mut Cursor<'_>, byte: u8) -> bool {
    cursor.rest = cursor.rest.trim_ascii_start();
    cursor.accept(byte)
}

fn value<'a>(cursor: &mut Cursor<'a>, depth: usize) -> Result<Value<'a>, String> {
    cursor.enter(depth)?;
    if accept(cursor, b'{') {
        let member = |cursor: &mut Cursor<'a>| {
            let key = text(cursor)?;
            if accept(cursor, b':') {
                Ok((key, value(cursor, depth + 1)?))
            } else {
                Err(cursor.damage())
            }
        };
        return separated(cursor, b'}', member).map(Value::Object);
    }
    let is_array = accept(cursor, b'[');
    match (is_array, cursor.rest.trim_ascii_start().first()) {
        (false, Some(b'"')) => text(cursor).map(Value::Text),
        (false, _) => written(cursor, memchr::memchr3(b',', b'}', b']', cursor.rest)),
        (true, Some(b'"' | b'{' | b'[')) => {
            separated(cursor, b']', |cursor| value(cursor, depth + 1)).map(Value::Array)
        }
        (true, _) => {
            written(cursor, memchr::memchr(b']', cursor.rest)).inspect(|_| _ = cursor.accept(b']'))
        }
    }
}

fn written<'a>(cursor: &mut Cursor<'a>, length: Option<usize>) -> Result<Value<'a>, String> {
    let bytes = cursor.take(length.unwrap_or(usize::MAX))?;
    str::from_utf8(bytes.trim_ascii()).map(Value::Written).map_err(|_| cursor.damage())
}

fn separated<'a, T>(
    cursor: &mut Cursor<'a>,
    end: u8,
    element: impl Fn(&mut Cursor<'a>) -> Result<T, String>,
) -> Result<Vec<T>, String> {
    let mut all = Vec::new();
    while !accept(cursor, end) {
        if !all.is_empty() && !accept(cursor, b',') {
            return Err(cursor.damage());
        }
        all.push(element(cursor)?);
    }
    Ok(all)
}

fn text<'a>(cursor: &mut Cursor<'a>) -> Result<Cow<'a, str>, String> {
    let mut texts = serde_json::Deserializer::from_slice(cursor.rest).into_iter::<String>();
    match texts.next() {
        Some(Ok(text)) => cursor.take(texts.byte_offset()).map(|_| text.into()),
        Some(Err(error)) if error.is_eof() => Err("it is cut short".to_owned()),
        _ => Err(cursor.damage()),
    }
}
