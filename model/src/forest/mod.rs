//! The trees of either library, in one form that has been checked.
//!
//! Invariant: a tree's nodes lie together, each before its children, and every index here is in range.
//! Only a [`Builder`] makes a forest.
//!
//! An item is first turned into *keys*: integers in the order of its values, two for each [`Source`].
//! A missing value is the least in the first and the greatest in the second, so a node gets its default
//! direction by the key that it reads.

mod builder;

use std::ops::Range;

pub use self::builder::{Builder, Raw, Split, Test};
use crate::{Items, Library};

/// LightGBM takes anything this small for zero.
pub const TINY: f64 = 1e-35_f32 as f64;

pub struct Forest {
    pub library: Library,
    /// Each output's score before any tree.
    pub base: Vec<f64>,
    pub trees: Vec<Tree>,
    pub nodes: Vec<Node>,
    /// For each node: its value if it is a leaf, and the weight of the training rows that came to it.
    pub values: Vec<f64>,
    pub covers: Vec<f64>,
    pub sources: Vec<Source>,
    /// The categories that go right at each categorical node, sorted.
    pub sets: Vec<Box<[u32]>>,
    /// By their nodes.
    pub linear_leaves: foldhash::HashMap<usize, Linear>,
}

pub struct Tree {
    pub nodes: Range<usize>,
    pub output: usize,
}

/// An item goes to `left`, or to the node after that if its key is above the threshold. A leaf leads to itself.
#[derive(Clone, Copy)]
pub struct Node {
    /// At a categorical node, a position in [`Forest::sets`].
    pub threshold: i64,
    pub key: u32,
    pub left: u32,
}

/// One way of reading one feature.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Source {
    pub feature: usize,
    pub reading: Reading,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reading {
    Number,
    ZeroIsMissing,
    /// Both its keys are the [category](Forest::category).
    Category,
}

/// A leaf that is a constant plus a multiple of some features.
pub struct Linear {
    pub constant: f64,
    pub terms: Vec<(usize, f64)>,
}

/// The categories of a missing value, and of one that is no category.
pub const MISSING: u32 = u32::MAX - 1;
const INVALID: u32 = u32::MAX;

/// Integers in the order of doubles. It is its own inverse.
#[inline(always)]
pub fn ordered(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

impl Node {
    pub fn source(self) -> usize {
        self.key as usize / 2
    }

    pub fn sends_missing_right(self) -> bool {
        self.key % 2 == 1
    }

    /// The greatest number that goes left.
    pub fn bound(self) -> f64 {
        f64::from_bits(ordered(self.threshold).cast_unsigned())
    }
}

impl Forest {
    pub fn is_leaf(&self, node: usize) -> bool {
        self.nodes[node].left as usize == node
    }

    /// Some may come more than once.
    pub fn features_in_use(&self) -> impl Iterator<Item = usize> {
        let of_leaves = self.linear_leaves.values().flat_map(|leaf| &leaf.terms).map(|term| term.0);
        self.sources.iter().map(|source| source.feature).chain(of_leaves)
    }

    /// Both libraries truncate, but LightGBM does so before it looks at the sign.
    #[inline]
    pub fn category(&self, value: f64) -> u32 {
        match self.library {
            _ if value.is_nan() => MISSING,
            Library::XgBoost if (0.0..16_777_216.0).contains(&(value as f32)) => {
                value as f32 as u32
            }
            Library::LightGbm if value > -1.0 && value < 2_147_483_648.0 => value as u32,
            _ => INVALID,
        }
    }

    /// How many keys an item has. A leaf reads the first, so there is one.
    pub fn key_count(&self) -> usize {
        2 * self.sources.len().max(1)
    }

    #[inline]
    pub fn write_keys(&self, items: &impl Items, item: usize, keys: &mut [i64]) {
        for (source, keys) in self.sources.iter().zip(keys.as_chunks_mut().0) {
            let value = items.value(source.feature, item);
            let number =
                if self.library == Library::XgBoost { (value as f32).into() } else { value };
            let is_missing =
                value.is_nan() | (source.reading == Reading::ZeroIsMissing && value.abs() <= TINY);
            let key = ordered(number.to_bits().cast_signed());
            *keys = match source.reading {
                Reading::Category => [self.category(value).into(); 2],
                _ => [i64::MIN, i64::MAX]
                    .map(|missing| std::hint::select_unpredictable(is_missing, missing, key)),
            };
        }
    }

    /// The node after `node`, for an item with these keys.
    #[inline(always)]
    pub fn next<const HAS_CATEGORIES: bool>(&self, node: usize, keys: &[i64]) -> usize {
        let Node { threshold, key, left } = self.nodes[node];
        let is_categorical =
            || threshold != i64::MAX && self.sources[key as usize / 2].reading == Reading::Category;
        let goes_right = match HAS_CATEGORIES && is_categorical() {
            true => {
                self.sets[threshold as usize].binary_search(&(keys[key as usize] as u32)).is_ok()
            }
            false => keys[key as usize] > threshold,
        };
        left as usize + usize::from(goes_right)
    }
}
