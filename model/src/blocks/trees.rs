//! From strips to each item's leaf in each tree, and to the sum of those.

use std::ops::Add;

use super::lanes::{Lanes, word_of};
use super::quantising::SIGN;
use super::tables::{LEAVES, Membership, Split};
use super::{ITEMS, Strip, Tables};
use crate::Library;
use crate::forest::Forest;

/// For each output, each item's sum so far.
#[derive(Default)]
pub struct Sums {
    floats: Vec<[f32; ITEMS]>,
    doubles: Vec<[f64; ITEMS]>,
}

impl Sums {
    /// Writes the raw scores, item after item.
    pub(super) fn add_trees(
        &mut self,
        lanes: impl Lanes,
        (forest, tables): (&Forest, &Tables),
        strips: &mut [Strip],
        scores: &mut [f64],
    ) {
        self.floats.clear();
        self.doubles.clear();
        match forest.library {
            Library::XgBoost => {
                self.floats.extend(forest.base.iter().map(|&base| [base as f32; ITEMS]));
                add_trees(lanes, (tables, &tables.float_leaves), strips, &mut self.floats, scores);
            }
            Library::LightGbm => {
                self.doubles.extend(forest.base.iter().map(|&base| [base; ITEMS]));
                add_trees(
                    lanes,
                    (tables, &tables.double_leaves),
                    strips,
                    &mut self.doubles,
                    scores,
                );
            }
        }
    }
}

fn add_trees<L: Lanes, T: Copy + Add<Output = T> + Into<f64>>(
    lanes: L,
    (tables, values): (&Tables, &[T]),
    strips: &mut [Strip],
    sums: &mut [[T; ITEMS]],
    scores: &mut [f64],
) {
    let (len, mut leaves) = (scores.len() / sums.len(), Strip::default());
    lanes.enter(
        #[inline(always)]
        || {
            let vectors = len.div_ceil(L::WIDTH);
            for tree in &tables.trees {
                for (outcome, membership) in
                    tables.memberships[tree.memberships.clone()].iter().enumerate()
                {
                    test_membership(lanes, membership, strips, outcome, vectors);
                }
                find_leaves(
                    lanes,
                    &tables.splits[tree.splits.clone()],
                    strips,
                    &mut leaves,
                    vectors,
                );
                let values = values[tree.first_leaf..].first_chunk().expect("they are padded");
                add_leaves(&mut sums[tree.output], values, &leaves, len);
            }
        },
    );
    for (item, scores) in scores.chunks_exact_mut(sums.len()).enumerate() {
        scores.iter_mut().zip(&*sums).for_each(|(score, sums)| *score = sums[item].into());
    }
}

/// Makes the strip `outcome` above its least just for the members.
#[inline(always)]
fn test_membership<L: Lanes>(
    lanes: L,
    set: &Membership,
    strips: &mut [Strip],
    outcome: usize,
    vectors: usize,
) {
    for vector in 0..vectors {
        let (lows, mut found) = (lanes.load(&strips[set.strip_of_lows], vector), lanes.repeat(0));
        for &(strip, table) in &set.parts {
            let [bits] = lanes.look_up(&[[table]], lows);
            found = lanes.or(found, lanes.and(bits, lanes.load(&strips[strip], vector)));
        }
        lanes.store(&mut strips[outcome], vector, lanes.add(found, lanes.repeat(word_of(SIGN))));
    }
}

#[inline(always)]
fn find_leaves<L: Lanes>(
    lanes: L,
    splits: &[Split],
    strips: &[Strip],
    leaves: &mut Strip,
    vectors: usize,
) {
    let mut done = 0;
    while done < vectors {
        done += match vectors - done {
            8.. if L::WIDTH < 64 => descend::<L, 8>(lanes, splits, strips, leaves, done),
            4.. => descend::<L, 4>(lanes, splits, strips, leaves, done),
            3 => descend::<L, 3>(lanes, splits, strips, leaves, done),
            2 => descend::<L, 2>(lanes, splits, strips, leaves, done),
            _ => descend::<L, 1>(lanes, splits, strips, leaves, done),
        };
    }
}

/// Takes `VECTORS` from `first` on through a tree, in registers, and gives that number.
#[inline(always)]
fn descend<L: Lanes, const VECTORS: usize>(
    lanes: L,
    splits: &[Split],
    strips: &[Strip],
    leaves: &mut Strip,
    first: usize,
) -> usize {
    // This spares the loop its checks.
    assert!(first <= (ITEMS / L::WIDTH).saturating_sub(VECTORS));
    let mut held = [lanes.repeat(0); VECTORS];
    for split in splits {
        let (strip, threshold) = (&strips[split.strip as usize], lanes.repeat(split.threshold));
        let (first_leaf, right_leaf) =
            (lanes.repeat(split.first_leaf), lanes.repeat(split.right_leaf));
        for (at, held) in held.iter_mut().enumerate() {
            let goes_right = lanes.greater(lanes.load(strip, first + at), threshold);
            *held = lanes.raise(
                *held,
                lanes.both(goes_right, lanes.equal(*held, first_leaf)),
                right_leaf,
            );
        }
    }
    for (at, held) in held.into_iter().enumerate() {
        lanes.store(leaves, first + at, held);
    }
    VECTORS
}

#[inline(always)]
fn add_leaves<T: Copy + Add<Output = T>>(
    sums: &mut [T; ITEMS],
    values: &[T; LEAVES],
    leaves: &Strip,
    len: usize,
) {
    const GROUP: usize = 8;
    let groups = sums.as_chunks_mut::<GROUP>().0.iter_mut().zip(leaves.0.as_chunks::<GROUP>().0);
    for (sums, leaves) in groups.take(len.div_ceil(GROUP)) {
        let (before, mut after) = (*sums, *sums);
        for at in 0..GROUP {
            after[at] = before[at] + values[usize::from(leaves[at])];
        }
        *sums = after;
    }
}
