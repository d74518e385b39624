//! A forest laid out for blocks.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;

use super::lanes::{Table, word_of};
use super::quantising::{CATEGORIES, Quantiser, SIGN, Search, THRESHOLDS};
use crate::Library;
use crate::forest::{Forest, Node, Reading, Tree};

/// A byte numbers this many leaves.
pub const LEAVES: usize = 256;

/// The first strips hold the outcomes of one tree's categorical splits.
const OUTCOME_STRIPS: usize = LEAVES - 1;

pub struct Tables {
    pub(super) strips: usize,
    /// For each source.
    pub(super) quantisers: Vec<Quantiser>,
    pub(super) trees: Vec<Laid>,
    pub(super) splits: Vec<Split>,
    pub(super) memberships: Vec<Membership>,
    /// One of them is empty. The other is padded, so that any byte is an index into any tree's.
    pub(super) float_leaves: Vec<f32>,
    pub(super) double_leaves: Vec<f64>,
}

pub(super) struct Laid {
    pub splits: Range<usize>,
    pub memberships: Range<usize>,
    pub first_leaf: usize,
    pub output: usize,
}

/// The items that hold `first_leaf`, and whose byte in `strip` is above `threshold`, get `right_leaf`. Each byte is
/// there four times.
pub(super) struct Split {
    pub strip: u32,
    pub threshold: u32,
    pub first_leaf: u32,
    pub right_leaf: u32,
}

/// A set of categories.
pub(super) struct Membership {
    pub strip_of_lows: usize,
    /// Each strip of bits in which it has members, and for each low number the bits of those.
    pub parts: Vec<(usize, Table)>,
}

impl Tables {
    pub fn of(forest: &Forest) -> Option<Tables> {
        if !forest.linear_leaves.is_empty()
            || forest.trees.iter().any(|tree| tree.nodes.len() >= 2 * LEAVES)
        {
            return None;
        }
        // For each source, its thresholds or its categories.
        let mut distinct = vec![Vec::new(); forest.sources.len()];
        for node in (0..forest.nodes.len())
            .filter(|&node| !forest.is_leaf(node))
            .map(|node| forest.nodes[node])
        {
            match forest.sources[node.source()].reading {
                Reading::Category => distinct[node.source()]
                    .extend(forest.sets[node.threshold as usize].iter().map(|&it| i64::from(it))),
                _ => distinct[node.source()].push(node.threshold),
            }
        }
        let (quantisers, trees, splits, memberships, float_leaves, double_leaves) =
            Default::default();
        let strips = if forest.sets.is_empty() { 0 } else { OUTCOME_STRIPS };
        let mut tables =
            Tables { strips, quantisers, trees, splits, memberships, float_leaves, double_leaves };
        for (source, all) in forest.sources.iter().zip(&mut distinct) {
            all.sort_unstable();
            all.dedup();
            tables.add_quantiser(forest.library, source.reading, all);
        }
        forest.trees.iter().for_each(|tree| tables.add_tree(forest, tree, &distinct));
        tables.double_leaves.extend([0.0; LEAVES]);
        if forest.library == Library::XgBoost {
            tables.float_leaves =
                std::mem::take(&mut tables.double_leaves).into_iter().map(|it| it as f32).collect();
        }
        tables.splits.shrink_to_fit();
        Some(tables)
    }

    fn add_quantiser(&mut self, library: Library, reading: Reading, distinct: &[i64]) {
        self.quantisers.push(match reading {
            Reading::Category => {
                let numbers: HashMap<_, _> =
                    distinct.iter().map(|&category| category as u32).zip(0..).collect();
                let first_strip = self.strips;
                self.strips += 1 + numbers.len().div_ceil(CATEGORIES);
                Quantiser::Category { numbers, first_strip }
            }
            _ => {
                let bounds: Vec<_> = distinct
                    .iter()
                    .map(|&threshold| Node { threshold, key: 0, left: 0 }.bound())
                    .collect();
                Quantiser::Number(
                    bounds.chunks(THRESHOLDS).map(|bounds| Search::new(library, bounds)).collect(),
                )
            }
        });
    }

    fn add_tree(&mut self, forest: &Forest, tree: &Tree, distinct: &[Vec<i64>]) {
        let left_of = |node: usize| forest.nodes[node].left as usize - tree.nodes.start;
        let splits = tree.nodes.clone().filter(|&node| !forest.is_leaf(node));
        let mut leaves_below = vec![1; tree.nodes.len()];
        for node in splits.clone().rev() {
            leaves_below[node - tree.nodes.start] =
                leaves_below[left_of(node)] + leaves_below[left_of(node) + 1];
        }

        let (first_split, first_membership) = (self.splits.len(), self.memberships.len());
        let mut first_leaves = vec![0; tree.nodes.len()];
        for node in splits {
            let (first, left) = (first_leaves[node - tree.nodes.start], left_of(node));
            (first_leaves[left], first_leaves[left + 1]) = (first, first + leaves_below[left]);
            let (strip, threshold) =
                self.test(forest, forest.nodes[node], distinct, first_membership);
            let [first_leaf, right_leaf] =
                [left, left + 1].map(|child| word_of(first_leaves[child] as u8));
            self.splits.push(Split {
                strip: strip as u32,
                threshold: word_of(threshold),
                first_leaf,
                right_leaf,
            });
        }

        let first_leaf = self.double_leaves.len();
        self.double_leaves.resize(first_leaf + leaves_below[0], 0.0);
        for leaf in tree.nodes.clone().filter(|&node| forest.is_leaf(node)) {
            self.double_leaves[first_leaf + first_leaves[leaf - tree.nodes.start]] =
                forest.values[leaf];
        }
        let (splits, memberships) =
            (first_split..self.splits.len(), first_membership..self.memberships.len());
        self.trees.push(Laid { splits, memberships, first_leaf, output: tree.output });
    }

    /// The strip that `node` reads, and the byte above which an item goes right.
    fn test(
        &mut self,
        forest: &Forest,
        node: Node,
        distinct: &[Vec<i64>],
        first_membership: usize,
    ) -> (usize, u8) {
        match &mut self.quantisers[node.source()] {
            Quantiser::Number(searches) => {
                let position = distinct[node.source()].partition_point(|&it| it < node.threshold);
                let strip = &mut searches[position / THRESHOLDS].strips
                    [usize::from(node.sends_missing_right())];
                let strip = *strip.get_or_insert_with(|| {
                    self.strips += 1;
                    self.strips - 1
                });
                (strip, (position % THRESHOLDS) as u8 ^ SIGN)
            }
            Quantiser::Category { numbers, first_strip } => {
                let mut parts = BTreeMap::<_, Table>::new();
                for number in forest.sets[node.threshold as usize]
                    .iter()
                    .map(|category| numbers[category] as usize)
                {
                    parts.entry(*first_strip + 1 + number / CATEGORIES).or_default()
                        [number % 16] |= 1 << (number / 16 % 8);
                }
                self.memberships.push(Membership {
                    strip_of_lows: *first_strip,
                    parts: parts.into_iter().collect(),
                });
                (self.memberships.len() - 1 - first_membership, SIGN)
            }
        }
    }
}
