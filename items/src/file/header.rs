//! The names of the columns, and which of them a formula means.

use csv::ByteRecord;

use super::cell::unpadded;

pub struct Header {
    /// As they are written.
    pub cells: ByteRecord,
    /// Without the spaces round them.
    pub names: Vec<String>,
}

/// What is left of a name whichever way people type it: `Like Rate` is `like_rate`.
pub fn loosely(name: &str) -> String {
    name.to_lowercase().replace([' ', '-', '\u{a0}'], "_")
}

pub fn name_in(cell: &[u8]) -> String {
    unpadded(&String::from_utf8_lossy(cell)).to_owned()
}

impl Header {
    pub fn new(cells: ByteRecord) -> Header {
        Header { names: cells.iter().map(name_in).collect(), cells }
    }

    /// The column called `name`, or else the one that is loosely so and is not `taken`.
    pub fn find(&self, name: &str, taken: impl Fn(&str) -> bool) -> Result<Option<usize>, String> {
        let columns = |is_meant: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.names.len()).filter(|&at| is_meant(&self.names[at])).collect()
        };
        let mut found = columns(&|other| other == name);
        if found.is_empty() {
            let loose = loosely(name);
            found = columns(&|other| loosely(other) == loose && !taken(other));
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
