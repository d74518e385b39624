//! The methods of text. Positions count bytes. Bytes that are not UTF-8 pass through unchanged.

use std::ffi::CStr;
use std::str::FromStr;

use bstr::ByteSlice;
use dsvm_compiler::service::{ByteOp, TextOp};

use super::string::excerpt;
use super::{List, Outcome, Run, Text, bind};
use crate::host::{Address, Binding, Pair};
use crate::machine::Machine;
use crate::{ErrorKind, RuntimeError};

type Bytes<'a> = Run<'a, u8>;

pub fn binding(op: TextOp) -> Binding {
    let position = |found: Option<usize>| found.map_or(-1, |at| at as i32);
    match op {
        TextOp::Copy => bind(|machine: &Machine, text: Bytes| Text::copy(machine, text.0)),
        TextOp::FromC => bind(|text: Address| {
            match text.0 {
                0 => Ok(Pair::default()),
                // SAFETY: the host said that this field is null or a C string, which it keeps for the call.
                _ => Pair::of(unsafe { CStr::from_ptr(text.pointer()) }.to_bytes()).checked(),
            }
            .map(Text::view)
        }),
        TextOp::Equal => bind(|a: Bytes, b: Bytes| a.0 == b.0),
        TextOp::Compare => bind(|a: Bytes, b: Bytes| a.0.cmp(b.0) as i32),
        TextOp::Slice => {
            bind(|text: Bytes, start: i64, end: i64| slice(text.0, start, end).map(Text::part))
        }
        TextOp::SliceFrom => bind(|text: Bytes, start: i64| {
            slice(text.0, start, text.0.len() as i64).map(Text::part)
        }),
        TextOp::Find => bind(move |text: Bytes, wanted: Bytes| position(text.0.find(wanted.0))),
        TextOp::FindFrom => bind(move |text: Bytes, wanted: Bytes, from: i64| {
            let rest = range(text.0, from, text.0.len() as i64)?;
            Outcome::Ok(position(rest.find(wanted.0).map(|at| at + from as usize)))
        }),
        TextOp::FindLast => {
            bind(move |text: Bytes, wanted: Bytes| position(text.0.rfind(wanted.0)))
        }
        TextOp::Contains => bind(|text: Bytes, wanted: Bytes| text.0.contains_str(wanted.0)),
        TextOp::StartsWith => bind(|text: Bytes, start: Bytes| text.0.starts_with(start.0)),
        TextOp::EndsWith => bind(|text: Bytes, end: Bytes| text.0.ends_with(end.0)),
        TextOp::Trim => bind(|text: Bytes| Text::part(trim(text.0))),
        TextOp::TrimStart => {
            bind(|text: Bytes| Text::part(text.0.trim_start_with(char::is_whitespace)))
        }
        TextOp::TrimEnd => {
            bind(|text: Bytes| Text::part(text.0.trim_end_with(char::is_whitespace)))
        }
        TextOp::Split => bind(|machine: &Machine, text: Bytes, separator: Bytes| {
            parts(machine, text.0.split_str(not_empty(separator.0, "the separator of `split`")?))
        }),
        TextOp::SplitWords => bind(|machine: &Machine, text: Bytes| {
            parts(machine, text.0.fields_with(char::is_whitespace))
        }),
        TextOp::Lines => bind(|machine: &Machine, text: Bytes| parts(machine, text.0.lines())),
        TextOp::Chars => bind(|machine: &Machine, text: Bytes| {
            parts(machine, text.0.char_indices().map(|(start, end, _)| &text.0[start..end]))
        }),
        TextOp::Replace => bind(|machine: &Machine, text: Bytes, old: Bytes, new: Bytes| {
            join(machine, text.0.split_str(not_empty(old.0, "the text to replace")?), new.0)
        }),
        TextOp::Join => bind(|machine: &Machine, parts: Run<Text>, separator: Bytes| {
            join(machine, parts.0.iter().map(Text::bytes), separator.0)
        }),
        TextOp::Repeat => {
            bind(|machine: &Machine, text: Bytes, count: i64| repeat(machine, text.0, count))
        }
        TextOp::ToUpper => {
            bind(|machine: &Machine, text: Bytes| change_case(machine, text.0, char::to_uppercase))
        }
        TextOp::ToLower => {
            bind(|machine: &Machine, text: Bytes| change_case(machine, text.0, char::to_lowercase))
        }
        TextOp::ToInt => {
            bind(|text: Bytes| parse::<i32>(text.0).ok_or_else(|| not_a(text.0, "an `int`")))
        }
        TextOp::ToLong => {
            bind(|text: Bytes| parse::<i64>(text.0).ok_or_else(|| not_a(text.0, "a `long`")))
        }
        TextOp::ToDouble => {
            bind(|text: Bytes| parse::<f64>(text.0).ok_or_else(|| not_a(text.0, "a number")))
        }
        TextOp::ToIntOr => bind(|text: Bytes, fallback: i32| parse(text.0).unwrap_or(fallback)),
        TextOp::ToLongOr => bind(|text: Bytes, fallback: i64| parse(text.0).unwrap_or(fallback)),
        TextOp::ToDoubleOr => bind(|text: Bytes, fallback: f64| parse(text.0).unwrap_or(fallback)),
        TextOp::Byte(op) => bind(move |code: i32| classify(op, code)),
    }
}

fn trim(text: &[u8]) -> &[u8] {
    text.trim_with(char::is_whitespace)
}

fn range(text: &[u8], start: i64, end: i64) -> Outcome<&[u8]> {
    text.get(start as usize..end as usize)
        .ok_or_else(|| RuntimeError::bad_slice(start, end, text.len() as i64))
}

fn slice(text: &[u8], start: i64, end: i64) -> Outcome<&[u8]> {
    let part = range(text, start, end)?;
    let continues_a_character =
        |&at: &i64| at > 0 && text.get(at as usize).is_some_and(|byte| byte & 0xc0 == 0x80);
    match [start, end].into_iter().find(continues_a_character) {
        Some(at) => Err(RuntimeError::new(
            ErrorKind::InvalidText,
            format!("a slice at byte {at} would split a character"),
        )),
        None => Ok(part),
    }
}

fn not_empty<'a>(text: &'a [u8], what: &str) -> Outcome<&'a [u8]> {
    if text.is_empty() {
        Err(RuntimeError::new(ErrorKind::InvalidText, format!("{what} is empty")))
    } else {
        Ok(text)
    }
}

fn parts<'a>(machine: &Machine, parts: impl Iterator<Item = &'a [u8]>) -> Outcome<List> {
    List::of_texts(machine, parts.map(|part| Ok(Text::part(part))))
}

fn join<'a>(
    machine: &Machine,
    parts: impl Iterator<Item = &'a [u8]> + Clone,
    separator: &[u8],
) -> Outcome<Text> {
    let with_separators: usize = parts.clone().map(|part| part.len() + separator.len()).sum();
    Text::build(machine, with_separators.saturating_sub(separator.len()), |text| {
        for (at, part) in parts.enumerate() {
            text.put(if at == 0 { &[] } else { separator });
            text.put(part);
        }
    })
}

fn repeat(machine: &Machine, piece: &[u8], count: i64) -> Outcome<Text> {
    let negative =
        |_| RuntimeError::new(ErrorKind::OutOfRange, format!("cannot repeat text {count} times"));
    let count = usize::try_from(count).map_err(negative)?;
    Text::build(machine, piece.len().saturating_mul(count), |text| {
        (0..count).for_each(|_| text.put(piece))
    })
}

fn change_case<Changed: Iterator<Item = char>>(
    machine: &Machine,
    text: &[u8],
    change: fn(char) -> Changed,
) -> Outcome<Text> {
    let convert = |put: &mut dyn FnMut(&[u8])| {
        for chunk in text.utf8_chunks() {
            chunk
                .valid()
                .chars()
                .flat_map(change)
                .for_each(|it| put(it.encode_utf8(&mut [0; 4]).as_bytes()));
            put(chunk.invalid());
        }
    };
    let mut length = text.len();
    if !text.is_ascii() {
        length = 0;
        convert(&mut |bytes| length += bytes.len());
    }
    Text::build(machine, length, |new| convert(&mut |bytes| new.put(bytes)))
}

fn parse<T: FromStr>(text: &[u8]) -> Option<T> {
    trim(text).to_str().ok()?.parse().ok()
}

fn not_a(text: &[u8], what: &str) -> RuntimeError {
    RuntimeError::new(ErrorKind::InvalidText, format!("{:?} is not {what}", excerpt(text, 60)))
}

fn classify(op: ByteOp, code: i32) -> i32 {
    let Some(byte) = u8::try_from(code).ok().filter(u8::is_ascii) else {
        return if matches!(op, ByteOp::ToLower | ByteOp::ToUpper) { code } else { 0 };
    };
    match op {
        ByteOp::IsAlnum => byte.is_ascii_alphanumeric().into(),
        ByteOp::IsAlpha => byte.is_ascii_alphabetic().into(),
        ByteOp::IsDigit => byte.is_ascii_digit().into(),
        ByteOp::IsLower => byte.is_ascii_lowercase().into(),
        ByteOp::IsPunct => byte.is_ascii_punctuation().into(),
        ByteOp::IsSpace => char::from(byte).is_whitespace().into(),
        ByteOp::IsUpper => byte.is_ascii_uppercase().into(),
        ByteOp::IsXDigit => byte.is_ascii_hexdigit().into(),
        ByteOp::ToLower => byte.to_ascii_lowercase().into(),
        ByteOp::ToUpper => byte.to_ascii_uppercase().into(),
    }
}
