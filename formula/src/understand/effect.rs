//! What a new version does to the scores and the order of sample items.

use std::cmp::Reverse;
use std::iter::Sum;

use crate::Output;

/// How one output differs between two versions.
///
/// Items compete only within their request. For a log of many requests, score each as a batch,
/// take the effect [`between`](Effect::between) its two scorings, and [`sum`](Iterator::sum) those.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Effect {
    /// How many requests there are.
    pub requests: usize,
    /// How many of them have another best item.
    pub changed_winners: usize,
    /// How many items there are.
    pub items: usize,
    /// How many have another score.
    pub changed: usize,
    /// How many scores are missing, in the old version and in the new.
    pub missing: [usize; 2],
    /// How many are NaN or infinite, in the old version and in the new.
    pub non_finite: [usize; 2],
    /// How many items are dropped, in the old version and in the new. They rank below all others.
    pub dropped: [usize; 2],
    /// The items that have another rank in their request, the furthest move first.
    pub moves: Vec<RankMove>,
    /// How many of the best items were compared, in all: of each request as many as were asked for,
    /// or all that it has.
    pub top: usize,
    /// How many items are among those in both versions.
    pub top_overlap: usize,
}

/// One item's place in two versions.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RankMove {
    /// Its position in the batch. In a sum, the batches count as if laid end to end.
    pub item: usize,
    /// Its old rank and its new one, where 1 is the best.
    pub ranks: [usize; 2],
    /// Its old score and its new one, unless they are missing.
    pub scores: [Option<f64>; 2],
    /// Whether the old version drops it, and the new.
    pub dropped: [bool; 2],
}

impl Effect {
    /// Compares two scorings of one request, and their `top` best items.
    ///
    /// # Panics
    /// If they are of different lengths.
    pub fn between(old: Output<'_>, new: Output<'_>, top: usize) -> Effect {
        let items = old.values().len();
        assert_eq!(items, new.values().len(), "both must be scores of one batch");
        let mut ranks = vec![[0; 2]; items];
        for (version, output) in [old, new].iter().enumerate() {
            let order = output
                .ranking()
                .into_iter()
                .chain((0..items).filter(|&item| output.is_dropped(item)));
            (1..).zip(order).for_each(|(rank, item)| ranks[item][version] = rank);
        }
        let scores = |item| [old.get(item), new.get(item)];
        let has_changed = |&item: &usize| {
            old.standing(item) != new.standing(item) || old.is_dropped(item) != new.is_dropped(item)
        };
        let is_in_top = |item, output: &Output<'_>, rank| rank <= top && !output.is_dropped(item);
        let moved = ranks.iter().enumerate().filter(|&(item, [was, is])| {
            was != is && !(old.is_dropped(item) && new.is_dropped(item))
        });
        let mut moves: Vec<_> = moved
            .map(|(item, &ranks)| RankMove {
                item,
                ranks,
                scores: scores(item),
                dropped: [old, new].map(|it| it.is_dropped(item)),
            })
            .collect();
        sort_furthest_first(&mut moves);
        let dropped =
            [old, new].map(|output| (0..items).filter(|&item| output.is_dropped(item)).count());
        Effect {
            requests: 1,
            changed_winners: moves.iter().filter(|it| it.ranks[0] == 1).count(),
            missing: [old, new].map(|output| output.missing_items().count()),
            non_finite: [old, new].map(|output| output.non_finite().count()),
            items,
            changed: (0..items).filter(has_changed).count(),
            moves,
            top: top.min(items - dropped[0]),
            dropped,
            top_overlap: (0..items)
                .filter(|&item| {
                    is_in_top(item, &old, ranks[item][0]) && is_in_top(item, &new, ranks[item][1])
                })
                .count(),
        }
    }
}

impl Sum for Effect {
    fn sum<I: Iterator<Item = Effect>>(effects: I) -> Effect {
        let mut total = Effect::default();
        for effect in effects {
            let renumbered = |it: RankMove| RankMove { item: total.items + it.item, ..it };
            total.moves.extend(effect.moves.into_iter().map(renumbered));
            total.requests += effect.requests;
            total.changed_winners += effect.changed_winners;
            total.items += effect.items;
            total.changed += effect.changed;
            total.top += effect.top;
            total.top_overlap += effect.top_overlap;
            for version in 0..2 {
                total.dropped[version] += effect.dropped[version];
                total.missing[version] += effect.missing[version];
                total.non_finite[version] += effect.non_finite[version];
            }
        }
        sort_furthest_first(&mut total.moves);
        total
    }
}

fn sort_furthest_first(moves: &mut [RankMove]) {
    moves.sort_by_key(|it| Reverse(it.ranks[0].abs_diff(it.ranks[1])));
}
