//! JSON Lines. The keys of the first rows are the columns.

use std::collections::HashMap;
use std::io::BufReader;

use csv::ByteRecord;

use super::json::{self, Member};
use super::stream::append_line;
use super::{Header, Place, Row, SAMPLE_ROWS, Stream, quoted};
use crate::header::loosely;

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
    /// The wanted names with dots, which may be those of nested keys.
    dotted: Vec<String>,
    pub warning: Option<String>,
}

impl JsonLines {
    pub fn new(stream: Stream, wanted: &[&str]) -> JsonLines {
        JsonLines {
            reader: BufReader::with_capacity(64 << 10, stream),
            line: Vec::new(),
            place: Place::default(),
            columns: HashMap::new(),
            new_names: Some(ByteRecord::new()),
            spellings: wanted.iter().map(|name| (loosely(name), None)).collect(),
            dotted: wanted
                .iter()
                .filter(|name| name.contains('.'))
                .map(|&name| name.to_owned())
                .collect(),
            warning: None,
        }
    }

    /// From here on there are no new columns.
    pub fn end_sample(&mut self) -> Header {
        Header::new(self.new_names.take().unwrap_or_default())
    }

    pub fn needs_more_than(&self, rows: usize) -> bool {
        let lacks_a_key = || self.spellings.values().any(Option::is_none);
        rows * self.columns.len() < MOST_SAMPLE_CELLS
            && (rows < SAMPLE_ROWS || rows < MOST_SAMPLE_ROWS && lacks_a_key())
    }

    pub fn read(&mut self, row: &mut Row) -> Result<bool, String> {
        let mut line = std::mem::take(&mut self.line);
        line.clear();
        while line.trim_ascii().is_empty() {
            line.clear();
            if !append_line(&mut self.reader, &mut line).map_err(|error| error.to_string())? {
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
        let members = self.with_nested(json::members(line)?)?;
        let mut values = vec![None; self.columns.len()];
        for (key, value) in &members {
            let Some(column) = self.column(key, &members)? else { continue };
            values.resize(self.columns.len(), None);
            if values[column].replace(*value).is_some() {
                return Err(format!("the key {} is there twice", quoted(key.as_bytes())));
            }
        }
        row.cells.clear();
        row.is_string.clear();
        for value in values {
            let value = value.filter(|&value| value != b"null").unwrap_or_default();
            let is_string = value.starts_with(b"\"");
            row.is_string.push(is_string);
            if is_string {
                row.cells.push_field(json::text(value)?.as_bytes());
            } else {
                // A number keeps every digit, and an array or an object stays JSON.
                row.cells.push_field(value);
            }
        }
        Ok(())
    }

    /// `members`, and each wanted key within them under its dotted name, such as `user.age`.
    fn with_nested<'a>(&self, mut members: Vec<Member<'a>>) -> Result<Vec<Member<'a>>, String> {
        let is_inside = |name: &str, outer: &str| {
            name.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.'))
        };
        let has_wanted = |(key, value): &Member<'_>| {
            value.starts_with(b"{") && self.dotted.iter().any(|name| is_inside(name, key))
        };
        let mut objects: Vec<_> = members.iter().filter(|it| has_wanted(it)).cloned().collect();
        while let Some((outer, object)) = objects.pop() {
            for member in json::members(object)?
                .into_iter()
                .map(|(key, value)| (format!("{outer}.{key}"), value))
            {
                objects.extend(has_wanted(&member).then(|| member.clone()));
                members.extend(self.dotted.contains(&member.0).then_some(member));
            }
        }
        Ok(members)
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
