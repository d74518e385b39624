//! Following trees from their roots, for a few items, for large trees and for linear leaves.
//!
//! Several trees are walked in step and without branches, so that their loads overlap.

use std::ops::Range;

use crate::forest::{Forest, TINY, Tree};
use crate::{Items, Library};

const IN_STEP: usize = 16;

/// These many items go through some trees before the next trees are fetched.
pub const ITEMS: usize = 32;

/// Writes the raw scores of `part`, item after item.
pub fn score(
    forest: &Forest,
    items: &impl Items,
    part: Range<usize>,
    keys: &mut Vec<i64>,
    scores: &mut [f64],
) {
    let (width, outputs) = (forest.key_count(), forest.base.len());
    keys.resize(keys.len().max(part.len() * width), 0);
    let keys = &mut keys[..part.len() * width];
    part.clone()
        .zip(keys.chunks_exact_mut(width))
        .for_each(|(item, keys)| forest.write_keys(items, item, keys));
    scores.chunks_exact_mut(outputs).for_each(|scores| scores.copy_from_slice(&forest.base));
    add_trees(forest, keys, scores, &|feature, at| items.value(feature, part.start + at));
}

fn add_trees(
    forest: &Forest,
    keys: &[i64],
    scores: &mut [f64],
    feature_of: &dyn Fn(usize, usize) -> f64,
) {
    for trees in forest.trees.chunks(IN_STEP) {
        let items =
            keys.chunks_exact(forest.key_count()).zip(scores.chunks_exact_mut(forest.base.len()));
        for (item, (keys, scores)) in items.enumerate() {
            let leaves = match forest.sets.is_empty() {
                true => leaves::<false>(forest, trees, keys),
                false => leaves::<true>(forest, trees, keys),
            };
            let values = leaves.map(|leaf| match forest.linear_leaves.is_empty() {
                true => forest.values[leaf],
                false => linear_value(forest, leaf, |feature| feature_of(feature, item)),
            });
            match forest.library {
                Library::LightGbm => {
                    add(trees, values, scores, |sum| sum, |sum, value| sum + value)
                }
                Library::XgBoost => {
                    add(trees, values, scores, |sum| sum as f32, |sum, value| sum + value as f32)
                }
            }
        }
    }
}

/// Adds in the order of the trees, and in the library's own type.
#[inline(always)]
fn add<T: Into<f64>>(
    trees: &[Tree],
    values: [f64; IN_STEP],
    scores: &mut [f64],
    narrow: fn(f64) -> T,
    plus: fn(T, f64) -> T,
) {
    match scores {
        [only] => *only = values[..trees.len()].iter().copied().fold(narrow(*only), plus).into(),
        _ => trees.iter().zip(values).for_each(|(tree, value)| {
            scores[tree.output] = plus(narrow(scores[tree.output]), value).into()
        }),
    }
}

fn leaves<const HAS_CATEGORIES: bool>(
    forest: &Forest,
    trees: &[Tree],
    keys: &[i64],
) -> [usize; IN_STEP] {
    let mut nodes = std::array::from_fn(|at| trees.get(at).unwrap_or(&trees[0]).nodes.start);
    loop {
        let mut moved = 0;
        for node in &mut nodes {
            let next = forest.next::<HAS_CATEGORIES>(*node, keys);
            moved |= next ^ std::mem::replace(node, next);
        }
        if moved == 0 {
            return nodes;
        }
    }
}

/// Where one of its features is missing, a linear leaf has its plain value.
fn linear_value(forest: &Forest, leaf: usize, feature: impl Fn(usize) -> f64) -> f64 {
    let term = |sum: f64, &(at, coefficient): &(usize, f64)| match feature(at) {
        value if value.is_nan() => None,
        value => Some(sum + coefficient * if value.abs() <= TINY { 0.0 } else { value }),
    };
    let linear = forest.linear_leaves.get(&leaf);
    linear.and_then(|it| it.terms.iter().try_fold(it.constant, term)).unwrap_or(forest.values[leaf])
}
