//! Following trees from their roots, for a few items, for large trees and for linear leaves.
//!
//! Many trees take a step each in turn, without branches, so that their loads overlap.

use std::ops::{Add, Range};

use crate::forest::{Forest, TINY, Tree};
use crate::{Items, Library};

/// A byte numbers them.
const IN_STEP: usize = 256;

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
    let mut nodes = [0; IN_STEP];
    for trees in forest.trees.chunks(IN_STEP) {
        let items =
            keys.chunks_exact(forest.key_count()).zip(scores.chunks_exact_mut(forest.base.len()));
        for (item, (keys, scores)) in items.enumerate() {
            match forest.sets.is_empty() {
                true => find_leaves::<false>(forest, trees, keys, &mut nodes),
                false => find_leaves::<true>(forest, trees, keys, &mut nodes),
            }
            let leaves = nodes[..trees.len()].iter().map(|&leaf| leaf as usize);
            let plain = leaves.clone().map(|leaf| forest.values[leaf]);
            let linear =
                leaves.map(|leaf| linear_value(forest, leaf, |feature| feature_of(feature, item)));
            match (forest.library, forest.linear_leaves.is_empty()) {
                (Library::XgBoost, _) => add(trees, plain, scores, |value| value as f32),
                (Library::LightGbm, true) => add(trees, plain, scores, |value| value),
                (Library::LightGbm, false) => add(trees, linear, scores, |value| value),
            }
        }
    }
}

/// Adds in the order of the trees, and in the library's own type.
fn add<T: Add<Output = T> + Into<f64>>(
    trees: &[Tree],
    values: impl Iterator<Item = f64>,
    scores: &mut [f64],
    narrow: impl Fn(f64) -> T,
) {
    let plus = |sum: T, value| sum + narrow(value);
    match scores {
        [only] => *only = values.fold(narrow(*only), plus).into(),
        _ => trees.iter().zip(values).for_each(|(tree, value)| {
            scores[tree.output] = plus(narrow(scores[tree.output]), value).into()
        }),
    }
}

#[inline(never)]
fn find_leaves<const HAS_CATEGORIES: bool>(
    forest: &Forest,
    trees: &[Tree],
    keys: &[i64],
    nodes: &mut [u32; IN_STEP],
) {
    nodes.iter_mut().zip(trees).for_each(|(node, tree)| *node = tree.nodes.start as u32);
    // The first `count` are the trees in which the item is still moving.
    let (mut moving, mut count) = (const { every_byte() }, trees.len().min(IN_STEP));
    while count > 0 {
        let mut kept = 0;
        for at in 0..count.min(IN_STEP) {
            let tree = moving[at];
            let node = nodes[usize::from(tree)] as usize;
            let next = forest.next::<HAS_CATEGORIES>(node, keys);
            nodes[usize::from(tree)] = next as u32;
            moving[kept % IN_STEP] = tree;
            kept += usize::from(next != node);
        }
        count = kept;
    }
}

const fn every_byte() -> [u8; IN_STEP] {
    let (mut all, mut at) = ([0; IN_STEP], 0);
    while at < IN_STEP {
        all[at] = at as u8;
        at += 1;
    }
    all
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
