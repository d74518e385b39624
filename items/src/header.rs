//! The names of the columns, and which of them a formula means.

use std::collections::HashMap;

use csv::ByteRecord;
use unicode_normalization::UnicodeNormalization;

use crate::text::unpadded;

#[derive(Clone)]
pub struct Header {
    /// As they are written.
    pub cells: ByteRecord,
    /// Without the spaces round them.
    pub names: Vec<String>,
    /// The columns that have each name, taken loosely.
    columns: HashMap<String, Vec<usize>>,
}

/// What is left of a name whichever way people type it: `Like Rate` is `like_rate`.
pub fn loosely(name: &str) -> String {
    name.to_lowercase().nfc().collect::<String>().replace([' ', '-', '\u{a0}'], "_")
}

pub fn name_in(cell: &[u8]) -> String {
    unpadded(&String::from_utf8_lossy(cell)).to_owned()
}

impl Header {
    pub fn new(cells: ByteRecord) -> Header {
        let names: Vec<_> = cells.iter().map(name_in).collect();
        let mut columns: HashMap<_, Vec<_>> = HashMap::new();
        for (at, name) in names.iter().enumerate() {
            columns.entry(loosely(name)).or_default().push(at);
        }
        Header { cells, names, columns }
    }

    /// The column called `name`, or else the one that is loosely so and is not `taken`.
    pub fn find(&self, name: &str, taken: impl Fn(&str) -> bool) -> Result<Option<usize>, String> {
        let similar = self.columns.get(&loosely(name)).map_or(&[][..], Vec::as_slice);
        let columns = |is_meant: &dyn Fn(&str) -> bool| -> Vec<usize> {
            similar.iter().copied().filter(|&at| is_meant(&self.names[at])).collect()
        };
        let mut found = columns(&|other| other == name);
        if found.is_empty() {
            found = columns(&|other| !taken(other));
        }
        match found[..] {
            [first, second, ..] => Err(format!(
                "columns {} and {} are both called `{name}`; rename one",
                first + 1,
                second + 1
            )),
            _ => Ok(found.first().copied()),
        }
    }

    pub fn is_utf8(&self) -> bool {
        self.cells.iter().all(|cell| str::from_utf8(cell).is_ok())
    }
}
