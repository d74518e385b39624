//! What a version does to the ranking of the samples, in a few figures.

use dsvm_formula::{Effect, Output};
use dsvm_items::ScoredRequest;
use serde::{Deserialize, Serialize};

use super::consequences::Consequence;
use crate::trying::{TOP, compared_outputs};

/// A rank correlation below this is an order turned round, as by a lost minus sign.
const REVERSED: f64 = -0.7;

#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    /// The base of an overlay, or else the latest version.
    with: Option<String>,
    requests: usize,
    items: usize,
    changed_scores: usize,
    changed_ranks: usize,
    changed_winners: usize,
    top: usize,
    top_overlap: usize,
    #[serde(skip)]
    signs: [Signs; 2],
    /// Spearman's correlation of each request times its items, and those items.
    #[serde(skip)]
    correlation: (f64, f64),
}

/// What shows that one version ranks nothing.
#[derive(Default)]
struct Signs {
    unranked: usize,
    /// The requests with several scores, and those of them in which all are equal.
    contested: usize,
    tied: usize,
}

impl Signs {
    fn add(&mut self, output: Output<'_>) {
        let ranked: Vec<_> =
            (0..output.values().len()).filter(|&item| !output.values()[item].is_nan()).collect();
        self.unranked += output.values().len() - ranked.len();
        if let [first, _, ..] = ranked[..] {
            self.contested += 1;
            self.tied += usize::from(
                ranked.iter().all(|&item| output.standing(item) == output.standing(first)),
            );
        }
    }

    fn is_all_tied(&self) -> bool {
        self.contested > 0 && self.tied == self.contested
    }
}

impl Summary {
    pub fn add(&mut self, request: &ScoredRequest<'_>) {
        self.requests += 1;
        self.items += request.rows.len();
        self.signs[1].add(request.scores.first());
        let Some([old, new]) = compared_outputs(request) else { return };
        self.with = request.older.as_ref().map(|it| it.formulas().name().to_owned());
        self.signs[0].add(old);

        let effect = Effect::between(old, new, TOP);
        self.changed_scores += effect.changed;
        self.changed_ranks += effect.moves.len();
        self.changed_winners += effect.changed_winners;
        self.top += effect.top;
        self.top_overlap += effect.top_overlap;
        if effect.items > 2 {
            let count = effect.items as f64;
            let squares: f64 = effect
                .moves
                .iter()
                .map(|it| (it.ranks[0].abs_diff(it.ranks[1]) as f64).powi(2))
                .sum();
            self.correlation.0 += count - 6.0 * squares / (count * count - 1.0);
            self.correlation.1 += count;
        }
    }

    /// Only what is new counts, so a version that was confirmed once does not ask again.
    pub fn drastic(&self) -> Option<Consequence> {
        let (Summary { items, signs: [old, new], .. }, correlation) =
            (self, self.correlation.0 / self.correlation.1);
        let message = if 2 * new.unranked > *items && 2 * old.unranked <= *items {
            format!(
                "{} of the {items} sample items are dropped, or score NaN or nothing",
                new.unranked
            )
        } else if new.is_all_tied() && !old.is_all_tied() {
            "all scores of a request are equal, so items would keep the order in which they came"
                .to_owned()
        } else if correlation < REVERSED && !old.is_all_tied() {
            format!(
                "the order is reversed: its rank correlation with {} is {correlation:.2}",
                self.with.as_ref()?
            )
        } else {
            return None;
        };
        Some(Consequence { is_drastic: true, ..message.into() })
    }
}
