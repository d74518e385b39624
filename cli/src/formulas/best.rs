//! The best few of a stream of scored rows.

use std::collections::BTreeMap;

use csv::ByteRecord;
use dsvm_formula::Standing;

pub struct Best {
    limit: usize,
    /// The row's number breaks ties.
    kept: BTreeMap<(Standing, u64), ByteRecord>,
}

impl Best {
    pub fn new(limit: usize) -> Best {
        Best { limit, kept: BTreeMap::new() }
    }

    /// Calls `record` only for a row that is among the best so far.
    pub fn offer(&mut self, standing: Standing, row: u64, record: impl FnOnce() -> ByteRecord) {
        let key = (standing, row);
        if self.kept.len() == self.limit {
            match self.kept.last_entry() {
                Some(worst) if key < *worst.key() => drop(worst.remove()),
                _ => return,
            }
        }
        self.kept.insert(key, record());
    }

    /// The best first. It then starts afresh.
    pub fn take(&mut self) -> impl Iterator<Item = ByteRecord> + use<> {
        std::mem::take(&mut self.kept).into_values()
    }
}
