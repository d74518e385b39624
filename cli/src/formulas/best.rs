//! The best few of a stream of scored rows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use csv::ByteRecord;

/// Ordered as the library ranks: the best is the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Number(Reverse<i64>),
    NotANumber,
    Missing,
}

impl Standing {
    fn of(score: Option<f64>) -> Standing {
        let Some(score) = score else { return Standing::Missing };
        if score.is_nan() {
            return Standing::NotANumber;
        }
        // The bits of a magnitude are in its order, and the two zeros tie.
        let magnitude = score.abs().to_bits().cast_signed();
        Standing::Number(Reverse(if score < 0.0 { -magnitude } else { magnitude }))
    }
}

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
    pub fn offer(&mut self, score: Option<f64>, row: u64, record: impl FnOnce() -> ByteRecord) {
        let key = (Standing::of(score), row);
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
