//! The methods of text. Positions count bytes. Bytes that are not UTF-8 pass through unchanged.

use std::ffi::CStr;
use std::str::FromStr;

use bstr::ByteSlice;
use dsvm_compiler::service::{ByteOp, TextOp};

use super::bulk::{STEP, Search, UntilStopped, compare, equal, find, find_last};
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
        TextOp::Equal => bind(|machine: &Machine, a: Bytes, b: Bytes| equal(machine, a.0, b.0)),
        TextOp::Compare => {
            bind(|machine: &Machine, a: Bytes, b: Bytes| compare(machine, a.0, b.0) as i32)
        }
        TextOp::Slice => {
            bind(|text: Bytes, start: i64, end: i64| slice(text.0, start, end).map(Text::part))
        }
        TextOp::SliceFrom => bind(|text: Bytes, start: i64| {
            slice(text.0, start, text.0.len() as i64).map(Text::part)
        }),
        TextOp::Find => bind(move |machine: &Machine, text: Bytes, wanted: Bytes| {
            position(find(machine, text.0, wanted.0))
        }),
        TextOp::FindFrom => {
            bind(move |machine: &Machine, text: Bytes, wanted: Bytes, from: i64| {
                let rest = range(text.0, from, text.0.len() as i64)?;
                Outcome::Ok(position(find(machine, rest, wanted.0).map(|at| at + from as usize)))
            })
        }
        TextOp::FindLast => bind(move |machine: &Machine, text: Bytes, wanted: Bytes| {
            position(find_last(machine, text.0, wanted.0))
        }),
        TextOp::Contains => bind(|machine: &Machine, text: Bytes, wanted: Bytes| {
            find(machine, text.0, wanted.0).is_some()
        }),
        TextOp::StartsWith => bind(|machine: &Machine, text: Bytes, start: Bytes| {
            text.0.get(..start.0.len()).is_some_and(|own| equal(machine, own, start.0))
        }),
        TextOp::EndsWith => bind(|machine: &Machine, text: Bytes, end: Bytes| {
            text.0
                .len()
                .checked_sub(end.0.len())
                .is_some_and(|at| equal(machine, &text.0[at..], end.0))
        }),
        TextOp::Trim => bind(|machine: &Machine, text: Bytes| Text::part(trim(machine, text.0))),
        TextOp::TrimStart => bind(|machine: &Machine, text: Bytes| {
            Text::part(text.0.trim_start_with(is_trimmed(machine)))
        }),
        TextOp::TrimEnd => bind(|machine: &Machine, text: Bytes| {
            Text::part(text.0.trim_end_with(is_trimmed(machine)))
        }),
        TextOp::Split => bind(|machine: &Machine, text: Bytes, separator: Bytes| {
            let separator = not_empty(separator.0, "the separator of `split`")?;
            parts(machine, Search::new(machine, separator).split(text.0))
        }),
        TextOp::SplitWords => {
            bind(|machine: &Machine, text: Bytes| parts(machine, words(machine, text.0)))
        }
        TextOp::Lines => {
            bind(|machine: &Machine, text: Bytes| parts(machine, lines(machine, text.0)))
        }
        TextOp::Chars => bind(|machine: &Machine, text: Bytes| {
            parts(machine, text.0.char_indices().map(|(start, end, _)| &text.0[start..end]))
        }),
        TextOp::Replace => bind(|machine: &Machine, text: Bytes, old: Bytes, new: Bytes| {
            let old = not_empty(old.0, "the text to replace")?;
            join(machine, Search::new(machine, old).split(text.0), new.0)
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
        TextOp::ToInt => bind(|machine: &Machine, text: Bytes| {
            parse::<i32>(machine, text.0).ok_or_else(|| not_a(text.0, "an `int`"))
        }),
        TextOp::ToLong => bind(|machine: &Machine, text: Bytes| {
            parse::<i64>(machine, text.0).ok_or_else(|| not_a(text.0, "a `long`"))
        }),
        TextOp::ToDouble => bind(|machine: &Machine, text: Bytes| {
            parse::<f64>(machine, text.0).ok_or_else(|| not_a(text.0, "a number"))
        }),
        TextOp::ToIntOr => bind(|machine: &Machine, text: Bytes, fallback: i32| {
            parse(machine, text.0).unwrap_or(fallback)
        }),
        TextOp::ToLongOr => bind(|machine: &Machine, text: Bytes, fallback: i64| {
            parse(machine, text.0).unwrap_or(fallback)
        }),
        TextOp::ToDoubleOr => bind(|machine: &Machine, text: Bytes, fallback: f64| {
            parse(machine, text.0).unwrap_or(fallback)
        }),
        TextOp::Byte(op) => bind(move |code: i32| classify(op, code)),
    }
}

fn is_trimmed(machine: &Machine) -> impl Fn(char) -> bool {
    |c| c.is_whitespace() && !machine.is_asked_to_stop()
}

fn trim<'a>(machine: &Machine, text: &'a [u8]) -> &'a [u8] {
    text.trim_with(is_trimmed(machine))
}

fn words<'a>(machine: &Machine, mut text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    std::iter::from_fn(move || {
        text = text.trim_start_with(is_trimmed(machine));
        let space = text.char_indices().until_stopped(machine).find(|(.., c)| c.is_whitespace());
        text.split_off(..space.map_or(text.len(), |(start, ..)| start))
            .filter(|word| !word.is_empty())
    })
}

fn lines<'a>(machine: &'a Machine, mut text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let line_feed = Search::new(machine, b"\n");
    std::iter::from_fn(move || {
        let line = text.split_off(..line_feed.first_in(text).map_or(text.len(), |at| at + 1))?;
        let content = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
        (!line.is_empty()).then_some(content)
    })
}

fn range(text: &[u8], start: i64, end: i64) -> Outcome<&[u8]> {
    text.get(start as usize..end as usize)
        .ok_or_else(|| RuntimeError::bad_slice(start, end, text.len() as i64))
}

fn slice(text: &[u8], start: i64, end: i64) -> Outcome<&[u8]> {
    let part = range(text, start, end)?;
    let splits_a_character =
        |&at: &i64| at > 0 && text.get(at as usize).copied().is_some_and(continues_a_character);
    match [start, end].into_iter().find(splits_a_character) {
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
    let parts = parts.until_stopped(machine);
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
        (0..count).until_stopped(machine).for_each(|_| text.put(piece))
    })
}

fn change_case<Changed: Iterator<Item = char>>(
    machine: &Machine,
    text: &[u8],
    change: fn(char) -> Changed,
) -> Outcome<Text> {
    let convert = |put: &mut dyn FnMut(&[u8])| {
        for chunk in pieces(text).until_stopped(machine).flat_map(<[u8]>::utf8_chunks) {
            chunk
                .valid()
                .chars()
                .flat_map(change)
                .for_each(|it| put(it.encode_utf8(&mut [0; 4]).as_bytes()));
            put(chunk.invalid());
        }
    };
    let mut length = text.len();
    if !pieces(text).until_stopped(machine).all(<[u8]>::is_ascii) {
        length = 0;
        convert(&mut |bytes| length += bytes.len());
    }
    Text::build(machine, length, |new| convert(&mut |bytes| new.put(bytes)))
}

/// `text` in steps that split no character.
pub(super) fn pieces(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let continuations =
            text.iter().skip(STEP).take(3).take_while(|&&byte| continues_a_character(byte));
        let end = text.len().min(STEP + continuations.count());
        text.split_off(..end).filter(|piece| !piece.is_empty())
    })
}

pub(super) fn continues_a_character(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

/// Parsing is one step, so longer text is not a number.
fn parse<T: FromStr>(machine: &Machine, text: &[u8]) -> Option<T> {
    Some(trim(machine, text)).filter(|digits| digits.len() <= STEP)?.to_str().ok()?.parse().ok()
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
