//! JSON Lines. The keys of the first rows are the columns.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::io::{BufRead, BufReader};

use csv::ByteRecord;
use serde_core::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::header::loosely;
use super::{Header, Place, Row, SAMPLE_ROWS, Stream, quoted};

/// How far to look for a key that the formulas need, before calling it unknown.
const MOST_SAMPLE_ROWS: usize = 100_000;

/// Every row is as wide as all keys together, so keys that never repeat must not go on for ever.
const MOST_SAMPLE_CELLS: usize = 1 << 24;

pub struct JsonLines {
    reader: BufReader<Stream>,
    line: Vec<u8>,
    place: Place,
    columns: HashMap<String, usize>,
    /// Until the sample ends, a new key makes a new column.
    new_names: Option<ByteRecord>,
    /// The loose form of each wanted name, and the key that has been seen for it.
    spellings: HashMap<String, Option<String>>,
    pub warning: Option<String>,
}

impl JsonLines {
    pub fn start(
        stream: Stream,
        wanted: &[&str],
    ) -> Result<(JsonLines, Header, VecDeque<Row>), String> {
        let mut file = JsonLines {
            reader: BufReader::with_capacity(64 << 10, stream),
            line: Vec::new(),
            place: Place::default(),
            columns: HashMap::new(),
            new_names: Some(ByteRecord::new()),
            spellings: wanted.iter().map(|name| (loosely(name), None)).collect(),
            warning: None,
        };
        let (mut sample, mut row) = (VecDeque::new(), Row::default());
        while file.needs_more_than(sample.len()) && file.read(&mut row)? {
            sample.push_back(std::mem::take(&mut row));
        }
        let names = file.new_names.take().unwrap_or_default();
        for Row { cells, .. } in &mut sample {
            (cells.len()..names.len()).for_each(|_| cells.push_field(b""));
        }
        Ok((file, Header::new(names), sample))
    }

    fn needs_more_than(&self, rows: usize) -> bool {
        let lacks_a_key = || self.spellings.values().any(Option::is_none);
        rows * self.columns.len() < MOST_SAMPLE_CELLS
            && (rows < SAMPLE_ROWS || rows < MOST_SAMPLE_ROWS && lacks_a_key())
    }

    pub fn read(&mut self, row: &mut Row) -> Result<bool, String> {
        let mut line = std::mem::take(&mut self.line);
        line.clear();
        while line.trim_ascii().is_empty() {
            line.clear();
            if self.reader.read_until(b'\n', &mut line).map_err(|error| error.to_string())? == 0 {
                return Ok(false);
            }
            self.place.line += 1;
        }
        self.place.row += 1;
        row.place = self.place;
        self.fill(row, line.trim_ascii_end()).map_err(|it| format!("{}: {it}", self.place))?;
        self.line = line;
        Ok(true)
    }

    fn fill(&mut self, row: &mut Row, line: &[u8]) -> Result<(), String> {
        let Members(members) = serde_json::from_slice(line).map_err(|it| explain(&it, line))?;
        let mut values = vec![None; self.columns.len()];
        for (key, value) in &members {
            let Some(column) = self.column(key, &members)? else { continue };
            values.resize(self.columns.len(), None);
            if values[column].replace(value.get()).is_some() {
                return Err(format!("the key {} is there twice", quoted(key.as_bytes())));
            }
        }
        row.cells.clear();
        row.is_string.clear();
        for json in values.into_iter().map(|value| value.filter(|&json| json != "null")) {
            let json = json.unwrap_or_default();
            row.is_string.push(json.starts_with('"'));
            if json.starts_with('"') {
                let text: String = serde_json::from_str(json).map_err(|it| explain(&it, line))?;
                row.cells.push_field(text.as_bytes());
            } else {
                // A number keeps every digit, and an array or an object stays JSON.
                row.cells.push_field(json.as_bytes());
            }
        }
        Ok(())
    }

    /// The column of `key`, which is one of `members`. It has none if it comes after the sample.
    fn column(&mut self, key: &str, members: &[Member<'_>]) -> Result<Option<usize>, String> {
        if let Some(&column) = self.columns.get(key) {
            return Ok(Some(column));
        }
        let shown = || quoted(key.as_bytes());
        if let Some(spelling) = self.spellings.get_mut(&loosely(key.trim())) {
            let first = spelling.get_or_insert_with(|| key.to_owned());
            // Side by side they are two keys. Otherwise this row would seem to lack the value.
            if !members.iter().any(|(other, _)| other == first) {
                let first = quoted(first.as_bytes());
                return Err(format!("the key {} is spelled {first} in earlier rows", shown()));
            }
        }
        let Some(names) = &mut self.new_names else {
            let place = self.place;
            self.warning.get_or_insert_with(|| {
                format!("{place}: the key {} is not in the first rows, so it is left out", shown())
            });
            return Ok(None);
        };
        self.columns.insert(key.to_owned(), names.len());
        names.push_field(key.as_bytes());
        Ok(Some(names.len() - 1))
    }
}

fn explain(error: &serde_json::Error, line: &[u8]) -> String {
    let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    let help = match rest {
        _ if str::from_utf8(line).is_err() => "save the file as UTF-8",
        [b'N', b'a', b'N', ..] | [b'I', b'n', b'f', ..] => {
            "JSON has no NaN or Infinity, so write null"
        }
        _ => "each line must be one whole JSON object",
    };
    // To the parser, every line is the first.
    format!("{}; {help}", error.to_string().replace(" at line 1 column ", " at character "))
}

type Member<'a> = (String, &'a RawValue);

/// An object's members as they are written. A map would lose their order, and any duplicates.
struct Members<'a>(Vec<Member<'a>>);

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
