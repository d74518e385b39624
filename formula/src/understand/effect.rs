//! What a new version does to the scores and the order of sample items.

use std::cmp::Reverse;

use crate::Output;

/// How one output differs between two versions, over one batch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Effect {
    /// How many items there are.
    pub items: usize,
    /// How many have another score.
    pub changed: usize,
    /// Those that have another rank, the furthest move first.
    pub moves: Vec<RankMove>,
    /// How many of the best were compared: as many as were asked for, or all.
    pub top: usize,
    /// How many items are among those in both versions.
    pub top_overlap: usize,
}

/// One item's place in two versions.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RankMove {
    /// Its position in the batch.
    pub item: usize,
    /// Its old rank and its new one, where 1 is the best.
    pub ranks: [usize; 2],
    /// Its old score and its new one, unless they are missing.
    pub scores: [Option<f64>; 2],
}

impl Effect {
    /// Compares two scorings of one batch, and their `top` best items.
    ///
    /// # Panics
    /// If they are of different lengths.
    pub fn between(old: Output<'_>, new: Output<'_>, top: usize) -> Effect {
        let items = old.values().len();
        assert_eq!(items, new.values().len(), "both must be scores of one batch");
        let mut ranks = vec![[0; 2]; items];
        for (version, output) in [old, new].iter().enumerate() {
            (1..).zip(output.ranking()).for_each(|(rank, item)| ranks[item][version] = rank);
        }
        let scores = |item| [old.get(item), new.get(item)];
        let has_changed = |&item: &usize| match scores(item) {
            [Some(old), Some(new)] => old != new && !(old.is_nan() && new.is_nan()),
            [old, new] => old != new,
        };
        let moved = ranks.iter().enumerate().filter(|(_, [old, new])| old != new);
        let mut moves: Vec<_> =
            moved.map(|(item, &ranks)| RankMove { item, ranks, scores: scores(item) }).collect();
        moves.sort_by_key(|it| Reverse(it.ranks[0].abs_diff(it.ranks[1])));
        Effect {
            items,
            changed: (0..items).filter(has_changed).count(),
            moves,
            top: top.min(items),
            top_overlap: ranks.iter().filter(|[old, new]| *old.max(new) <= top).count(),
        }
    }
}
