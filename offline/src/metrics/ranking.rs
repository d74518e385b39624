//! The top of one request's ranking. A tuner spends most of its time here.

use std::array;
use std::ops::Range;

use dsvm_formula::{Output, Standing};

use super::Ties;

/// Up to this many candidates, counting the better ones for each is faster than sorting.
const MOST_COUNTED: usize = 64;

/// Its memory serves one request after another.
#[derive(Default)]
pub struct Ranking {
    /// The best first, each with its position in the request.
    order: Vec<(Standing, u32)>,
    maxima: Vec<f64>,
    candidates: Vec<u32>,
}

/// Items that tie.
#[derive(Clone, Copy)]
pub struct Group {
    /// How many items rank above them, and how many of those are positive.
    pub start: usize,
    pub positives_above: usize,
    pub size: usize,
    pub positives: usize,
    pub gain: f64,
}

impl Group {
    /// Its places among the first `depth`, from 0.
    pub fn within(self, depth: usize) -> Range<usize> {
        self.start..depth.min(self.start + self.size)
    }
}

impl Ranking {
    /// Ranks the best `depth` of these `items` of `output`, all that tie with them, and perhaps more.
    pub fn rank(&mut self, output: &Output<'_>, items: Range<usize>, depth: usize) {
        let entry = |item: u32| (output.standing(items.start + item as usize), item);
        let values = &output.values()[items.clone()];
        self.order.clear();
        match self.lower_bound(values, depth) {
            Some(bound) => {
                let count = self.choose_candidates(values, bound, depth);
                self.order.extend(self.candidates[..count].iter().copied().map(entry));
            }
            None => {
                let is_kept = |&item: &u32| !output.is_dropped(items.start + item as usize);
                self.order.extend((0..values.len() as u32).filter(is_kept).map(entry));
            }
        }
        self.order.sort_unstable();
    }

    /// Puts first the items that reach `bound` and may be among the best `depth`, and says how many they are.
    /// It avoids branches, as which items those are cannot be predicted.
    fn choose_candidates(&mut self, values: &[f64], bound: f64, depth: usize) -> usize {
        self.candidates.resize(self.candidates.len().max(values.len()), 0);
        let (candidates, mut count) = (&mut self.candidates[..], 0);
        for (item, &value) in (0..values.len() as u32).zip(values) {
            candidates[count] = item;
            count += usize::from(value >= bound);
        }
        if count > MOST_COUNTED {
            return count;
        }
        // Floats compare twice as many at a time. What they cannot tell apart is left to the sort.
        let (mut items, mut scores) = ([0; MOST_COUNTED], [f32::NEG_INFINITY; MOST_COUNTED]);
        for (at, &item) in candidates[..count].iter().enumerate() {
            (items[at], scores[at]) = (item, values[item as usize] as f32);
        }
        let mut places = [0_u32; MOST_COUNTED];
        for (places, own) in places
            .as_chunks_mut::<16>()
            .0
            .iter_mut()
            .zip(scores.as_chunks::<16>().0)
            .take(count.div_ceil(16))
        {
            *places = scores[..count].iter().fold([0; 16], |places, other| {
                array::from_fn(|at| places[at] + u32::from(*other > own[at]))
            });
        }
        let (mut tied, mut kept) = ([0; MOST_COUNTED], 0);
        for (&item, &place) in items.iter().zip(&places).take(count) {
            let place = place as usize;
            candidates[place + tied[place]] = item;
            tied[place] += 1;
            kept += usize::from(place < depth);
        }
        kept
    }

    /// A number that at least `depth` values reach: the least of the maxima of that many disjoint sets.
    fn lower_bound(&mut self, values: &[f64], depth: usize) -> Option<f64> {
        (depth <= values.len() / 2).then_some(())?;
        self.maxima.clear();
        self.maxima.resize(depth, f64::NEG_INFINITY);
        for row in values.chunks(depth) {
            // What is missing or dropped is NaN, and is passed over.
            self.maxima
                .iter_mut()
                .zip(row)
                .for_each(|(most, &it)| *most = if it > *most { it } else { *most });
        }
        let least = self
            .maxima
            .iter()
            .fold(f64::INFINITY, |least, &it| if it < least { it } else { least });
        (least > f64::NEG_INFINITY).then_some(least)
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// From the best down.
    pub fn groups(&self, gains: &[f64], ties: Ties) -> impl Iterator<Item = Group> {
        let (mut start, mut positives_above) = (0, 0);
        self.order.chunk_by(move |a, b| ties == Ties::Average && a.0 == b.0).map(move |tied| {
            let own = || tied.iter().map(|it| gains[it.1 as usize]);
            let positives = own().filter(|&gain| gain > 0.0).count();
            let group =
                Group { start, positives_above, size: tied.len(), positives, gain: own().sum() };
            (start, positives_above) = (start + group.size, positives_above + positives);
            group
        })
    }
}
