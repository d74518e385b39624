//! The order of items, for the rank functions and for whoever ranks an output.

use crate::graph::{Side, Ties};

/// What an item is ranked by. The best is the least: the greatest value, then on down to NaN, and
/// then the missing. Those of one output can be compared across batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Standing {
    value: u64,
    residual: i32,
}

impl Standing {
    /// That of a score, from what [`Output::get`](crate::Output::get) and
    /// [`Output::long_integer`](crate::Output::long_integer) gave.
    #[doc(hidden)]
    pub fn of(score: Option<f64>, long_integer: Option<i128>) -> Standing {
        let value = score.unwrap_or(f64::NAN);
        let residual = long_integer.map_or(0.0, |exact| (exact - value as i128) as f64);
        let (missing, residuals) = (&[score.is_none()], &[residual]);
        Keys { values: &[value], missing: Some(missing), residuals: Some(residuals) }.standing(0)
    }
}

/// Each item's key and position, as they are sorted.
pub type Order = Vec<(Standing, u32)>;

/// A value for each item.
#[derive(Clone, Copy, Debug)]
pub struct Keys<'a> {
    pub values: &'a [f64],
    pub missing: Option<&'a [bool]>,
    /// What each integer exceeds its double by. NaN for one that is not exact.
    pub residuals: Option<&'a [f64]>,
}

impl Keys<'_> {
    #[inline]
    pub fn is_missing(&self, item: usize) -> bool {
        self.missing.is_some_and(|missing| missing[item])
    }

    #[inline]
    pub fn standing(&self, item: usize) -> Standing {
        // Adding zero makes the two zeros tie.
        let value = match (self.values[item] + 0.0).to_bits() {
            _ if self.is_missing(item) => u64::MAX,
            _ if self.values[item].is_nan() => u64::MAX - 1,
            negative if self.values[item] < 0.0 => negative,
            positive => i64::MAX as u64 - positive,
        };
        Standing { value, residual: self.residuals.map_or(0, |all| -all[item] as i32) }
    }

    /// Puts the best first. Equal ones keep their order.
    pub fn sort(&self, items: impl Iterator<Item = u32>, order: &mut Order) {
        order.clear();
        order.extend(items.map(|item| (self.standing(item as usize), item)));
        // Ties are put in order apart, as comparing one word is much the faster.
        order.sort_unstable_by_key(|it| it.0.value);
        order
            .chunk_by_mut(|a, b| a.0.value == b.0.value)
            .filter(|ties| ties.len() > 1)
            .for_each(<[_]>::sort_unstable);
    }
}

/// Gives each item of `order` its place, from 1.
pub fn write_places(order: &Order, ties: Ties, places: &mut [f64]) {
    let mut place = 1;
    for group in order.chunk_by(|a, b| ties == Ties::Shared && a.0 == b.0) {
        group.iter().for_each(|&(_, item)| places[item as usize] = place as f64);
        place += group.len();
    }
}

/// Gives each item of `order` the position of the one on that `side`, if there is one.
pub fn write_neighbours(order: &Order, side: Side, positions: &mut [i64]) {
    for &[(_, above), (_, below)] in order.array_windows() {
        let (item, neighbour) = if side == Side::Next { (above, below) } else { (below, above) };
        positions[item as usize] = neighbour.into();
    }
}

/// Marks the items of `order` that have the same finite value as one with another bound on its error.
pub fn mark_false_ties(order: &Order, values: &[f64], bounds: &[f64], marks: &mut [bool]) {
    for group in order.chunk_by(|a, b| a.0 == b.0) {
        let first = group[0].1 as usize;
        let differs = |item: u32| (bounds[item as usize] - bounds[first]).abs() > 0.0;
        if values[first].is_finite() && group.iter().any(|&(_, item)| differs(item)) {
            group.iter().for_each(|&(_, item)| marks[item as usize] = true);
        }
    }
}
