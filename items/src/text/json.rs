//! One line of JSON, with what Python's `json` module adds to the standard.

use std::fmt::{self, Write};

use serde_core::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// Words for what JSON has no number for, each with a number of the same length.
const BARE_WORDS: [(&[u8], &[u8]); 2] = [(b"NaN", b"0.0"), (b"Infinity", b"0.000000")];

/// A key, and its value as it is written.
pub type Member<'a> = (String, &'a [u8]);

fn is_comment(line: &[u8]) -> bool {
    ["#", "//", "/*", "--", "```"]
        .iter()
        .any(|start| line.trim_ascii().starts_with(start.as_bytes()))
}

/// Whether `head` is JSON Lines but for a comment at its top, which would pass for a header of CSV.
pub fn has_objects_after_comment(head: &[u8]) -> bool {
    const LINES: usize = 50;
    let mut lines = head.split(super::stream::is_line_end).filter(|line| !super::is_blank(line));
    lines.next().is_some_and(is_comment) && lines.take(LINES).any(|line| members(line).is_ok())
}

/// The members of the object that `line` is. A map would lose their order, and any duplicates.
pub fn members(line: &[u8]) -> Result<Vec<Member<'_>>, String> {
    let parse = |standard: &[u8]| {
        let Members(members) = serde_json::from_slice(standard)?;
        Ok(members
            .into_iter()
            .map(|(Text(key), value)| (key, in_line(line, standard, value)))
            .collect())
    };
    parse(line).or_else(|_| parse(&without_bare_words(line))).map_err(|error| explain(&error, line))
}

/// The elements of an array, or the keys and the values of an object.
pub struct Parts {
    pub firsts: Vec<Part>,
    pub values: Option<Vec<Part>>,
}

pub struct Part {
    pub text: String,
    pub is_string: bool,
}

impl Part {
    fn of(value: &[u8]) -> Result<Part, String> {
        match value.first() {
            Some(b'[' | b'{') => Err("a list or a map cannot hold another".to_owned()),
            Some(b'"') => Ok(Part { text: text(value)?, is_string: true }),
            _ => Ok(Part { text: String::from_utf8_lossy(value).into_owned(), is_string: false }),
        }
    }
}

impl Parts {
    pub fn of(cell: &[u8]) -> Result<Parts, String> {
        let refuse = || {
            format!(
                "{} is no list or map; write it as JSON, such as [1, 2] or {{\"a\": 1}}",
                super::quoted(cell)
            )
        };
        if cell.starts_with(b"{") {
            let members = members(cell).map_err(|_| refuse())?;
            let values =
                members.iter().map(|member| Part::of(member.1)).collect::<Result<_, _>>()?;
            let firsts =
                members.into_iter().map(|(text, _)| Part { text, is_string: true }).collect();
            return Ok(Parts { firsts, values: Some(values) });
        }
        let standard = without_bare_words(cell);
        let elements: Vec<&RawValue> = serde_json::from_slice(&standard).map_err(|_| refuse())?;
        let firsts = elements.into_iter().map(|it| Part::of(in_line(cell, &standard, it)));
        Ok(Parts { firsts: firsts.collect::<Result<_, _>>()?, values: None })
    }
}

/// `standard` is as long as `line`, so its `value` is at the same place there.
fn in_line<'a>(line: &'a [u8], standard: &[u8], value: &RawValue) -> &'a [u8] {
    &line[value.get().as_ptr().addr() - standard.as_ptr().addr()..][..value.get().len()]
}

/// The text that the JSON string `value` stands for.
pub fn text(value: &[u8]) -> Result<String, String> {
    let parsed = serde_json::from_slice(value).map(|Text(text)| text);
    parsed.map_err(|error| explain(&error, value))
}

fn without_bare_words(line: &[u8]) -> Vec<u8> {
    let (mut line, mut at, mut is_in_string) = (line.to_owned(), 0, false);
    while at < line.len() {
        match line[at] {
            b'"' => is_in_string = !is_in_string,
            b'\\' => at += 1,
            _ if is_in_string => {}
            _ => {
                if let Some((word, number)) =
                    BARE_WORDS.iter().find(|it| line[at..].starts_with(it.0))
                {
                    line[at..][..word.len()].copy_from_slice(number);
                }
            }
        }
        at += 1;
    }
    line
}

fn explain(error: &serde_json::Error, line: &[u8]) -> String {
    if is_comment(line) {
        return "this is a comment or a fence, and JSON Lines has none; remove it".to_owned();
    }
    let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    let help = match rest {
        _ if str::from_utf8(line).is_err() => "save the file as UTF-8",
        [b'\'', ..] => {
            "JSON needs double quotes: write rows with `json.dumps`, and not with `print`"
        }
        _ if is_comment(rest) => "JSON Lines has no comments",
        _ => "each line must be one whole JSON object",
    };
    // To the parser, every line is the first.
    format!("{}; {help}", error.to_string().replace(" at line 1 column ", " at character "))
}

/// A string. Half of a surrogate pair, as a text that was cut has, stays written as `\ud83d`.
struct Text(String);

impl<'a> Deserialize<'a> for Text {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(Text(String::new()))
    }
}

impl Visitor<'_> for Text {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    /// The bytes are WTF-8, which encodes a surrogate as UTF-8 does any other code point.
    fn visit_bytes<E: serde_core::de::Error>(mut self, mut bytes: &[u8]) -> Result<Self, E> {
        while let Some(chunk) = bytes.utf8_chunks().next() {
            self.0 += chunk.valid();
            bytes = match &bytes[chunk.valid().len()..] {
                [] => &[],
                [0xed, high @ 0xa0..=0xbf, low @ 0x80..=0xbf, rest @ ..] => {
                    let unit = 0xd000 | u16::from(high & 0x3f) << 6 | u16::from(low & 0x3f);
                    _ = write!(self.0, "\\u{unit:x}");
                    rest
                }
                _ => return Err(E::custom("invalid UTF-8")),
            };
        }
        Ok(self)
    }
}

struct Members<'a>(Vec<(Text, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut object: M) -> Result<Self, M::Error> {
        while let Some(member) = object.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
