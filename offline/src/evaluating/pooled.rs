//! The AUC of all items together. It alone needs memory for each row.

use dsvm_formula::Standing;

use super::statistics::Estimate;

#[derive(Clone, Copy)]
pub struct Entry {
    /// A dropped item ranks below all others.
    pub key: (bool, Standing),
    pub is_positive: bool,
    pub request: u32,
}

pub struct Area {
    /// NaN unless there are positives and negatives.
    pub value: f64,
    /// How much each request adds to that, over what an average one would.
    influences: Vec<f64>,
}

impl Area {
    pub fn of(entries: &mut [Entry], requests: usize) -> Area {
        entries.sort_unstable_by_key(|entry| entry.key);
        let positives_in =
            |entries: &[Entry]| entries.iter().filter(|it| it.is_positive).count() as u64;
        let (positives, mut half_pairs) = (positives_in(entries), 0_u128);
        let negatives = entries.len() as u64 - positives;
        // For each request, the half pairs that its items are in and that are in order; and its items of each kind.
        let (mut own, mut positives_above, mut negatives_above) =
            (vec![(0_u128, [0_u64; 2]); requests], 0, 0);
        for tied in entries.chunk_by(|a, b| a.key == b.key) {
            let (tied_positives, size) = (positives_in(tied), tied.len() as u64);
            let of_positive = 2 * (negatives - negatives_above) - (size - tied_positives);
            let of_negative = 2 * positives_above + tied_positives;
            half_pairs += u128::from(tied_positives) * u128::from(of_positive);
            for entry in tied {
                let (pairs, counts) = &mut own[entry.request as usize];
                *pairs += u128::from(if entry.is_positive { of_positive } else { of_negative });
                counts[usize::from(entry.is_positive)] += 1;
            }
            (positives_above, negatives_above) =
                (positives_above + tied_positives, negatives_above + size - tied_positives);
        }
        let (positives, negatives) = (positives as f64, negatives as f64);
        let share = |half_pairs: u128| half_pairs as f64 / (2.0 * positives * negatives);
        let value = share(half_pairs);
        let influence = |(pairs, [own_negatives, own_positives]): (u128, [u64; 2])| {
            share(pairs)
                - value * (own_positives as f64 / positives + own_negatives as f64 / negatives)
        };
        Area { value, influences: own.into_iter().map(influence).collect() }
    }

    /// DeLong's variance, with each request as one cluster, as Obuchowski extended it.
    pub fn compared_with(&self, base: &Area) -> Estimate {
        let squares = self.influences.iter().zip(&base.influences).map(|(a, b)| (a - b) * (a - b));
        Estimate::new(self.value - base.value, squares.sum(), self.influences.len() as u64)
    }
}
