//! How good one request's ranking is.
//!
//! An item is *positive* if its label is above zero. A tie is scored as the mean over all its orders,
//! for which each metric has a closed form.

mod conventions;
mod ranking;

use std::fmt;
use std::num::NonZeroUsize;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use self::conventions::{Conventions, Gain, NoPositives, Ties};
use self::ranking::Group;
pub use self::ranking::Ranking;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    pub(crate) kind: Kind,
    cutoff: Option<NonZeroUsize>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Kind {
    Ndcg,
    Mrr,
    Map,
    Precision,
    Recall,
    /// Over all items of the log together.
    Auc,
    /// The AUC of each request, weighted by its number of items.
    Gauc,
}

impl Metric {
    pub const DEFAULT: &str = "ndcg@10";

    /// How many places of a ranking it looks at.
    pub(crate) fn depth(self) -> usize {
        self.cutoff.map_or(usize::MAX, NonZeroUsize::get)
    }
}

impl FromStr for Metric {
    type Err = String;

    fn from_str(text: &str) -> Result<Metric, String> {
        let (name, cutoff) = text.split_once('@').map_or((text, None), |(name, k)| (name, Some(k)));
        let kind = name.trim().parse().map_err(|_| {
            format!("there is no metric {name:?}; there are ndcg, mrr, map, precision, recall, auc and gauc")
        })?;
        let cutoff = cutoff.map(|k| k.trim().parse()).transpose();
        match (
            kind,
            cutoff.map_err(|_| {
                format!("the cutoff of {kind} must be a whole number from 1, as in {kind}@10")
            })?,
        ) {
            (Kind::Precision | Kind::Recall, None) => {
                Err(format!("{kind} needs a cutoff, as in {kind}@10"))
            }
            (Kind::Auc | Kind::Gauc, Some(_)) => Err(format!("{kind} has no cutoff")),
            (kind, cutoff) => Ok(Metric { kind, cutoff }),
        }
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.fmt(f)?;
        self.cutoff.map_or(Ok(()), |cutoff| write!(f, "@{cutoff}"))
    }
}

/// What a request's labels alone say. Dropped items count here too, or dropping hard positives would be a gain.
#[derive(Clone, Copy)]
pub struct Target {
    pub items: usize,
    pub positives: usize,
    /// The DCG of the best order.
    ideal: f64,
}

/// One metric, under its conventions.
pub struct Judge {
    pub metric: Metric,
    conventions: Conventions,
    /// For NDCG, one for each place that counts.
    discounts: Vec<f64>,
}

impl Judge {
    /// For requests of at most `longest` items.
    pub fn new(metric: Metric, conventions: Conventions, longest: usize) -> Judge {
        let places = if metric.kind == Kind::Ndcg { longest.min(metric.depth()) } else { 0 };
        let discounts = (0..places).map(|place| 1.0 / libm::log2(place as f64 + 2.0)).collect();
        Judge { metric, conventions, discounts }
    }

    /// None if the metric leaves the request out.
    pub fn target(&self, gains: &[f64]) -> Option<Target> {
        let mut positive: Vec<u64> =
            gains.iter().filter(|&&it| it > 0.0).map(|it| it.to_bits()).collect();
        let (items, positives) = (gains.len(), positive.len());
        let counts = match self.metric.kind {
            Kind::Auc => false,
            Kind::Gauc => 0 < positives && positives < items,
            _ => positives > 0 || self.conventions.no_positives != NoPositives::Skip,
        };
        if !self.discounts.is_empty() {
            positive.sort_unstable();
        }
        let best = positive.iter().rev().zip(&self.discounts);
        let ideal = best.map(|(&gain, discount)| f64::from_bits(gain) * discount).sum();
        counts.then_some(Target { items, positives, ideal })
    }

    /// How much the request counts in the mean.
    pub fn weight(&self, target: Target) -> usize {
        if self.metric.kind == Kind::Gauc { target.items } else { 1 }
    }

    /// `ranking` must be at least as deep as the metric.
    pub fn value(&self, ranking: &Ranking, gains: &[f64], target: Target) -> f64 {
        if target.positives == 0 {
            return f64::from(self.conventions.no_positives == NoPositives::One);
        }
        let (depth, positives) = (self.metric.depth(), target.positives as f64);
        let ties =
            if self.metric.kind == Kind::Gauc { Ties::Average } else { self.conventions.ties };
        let groups = ranking.groups(gains, ties).take_while(|group| group.start < depth);
        let mut groups = groups.filter(|group| group.positives > 0);
        let hits = |group: Group| {
            group.positives as f64 * group.within(depth).len() as f64 / group.size as f64
        };
        // Adding zero turns the negative zero of an empty sum into the usual one.
        0.0 + match self.metric.kind {
            Kind::Ndcg => {
                let discount =
                    |group: Group| self.discounts[group.within(depth)].iter().sum::<f64>();
                groups.map(|group| group.gain / group.size as f64 * discount(group)).sum::<f64>()
                    / target.ideal
            }
            Kind::Mrr => groups.next().map_or(0.0, |group| reciprocal_rank(group, depth)),
            Kind::Map => {
                groups.map(|group| sum_of_precisions(group, depth)).sum::<f64>() / positives
            }
            Kind::Precision => groups.map(hits).sum::<f64>() / depth as f64,
            Kind::Recall => groups.map(hits).sum::<f64>() / positives,
            Kind::Auc | Kind::Gauc => area_under_curve(groups, ranking.len(), target),
        }
    }
}

fn reciprocal_rank(group: Group, depth: usize) -> f64 {
    let (mut none_yet, mut sum) = (1.0, 0.0);
    for (passed, place) in group.within(depth).enumerate().take(group.size - group.positives + 1) {
        let is_positive = group.positives as f64 / (group.size - passed) as f64;
        sum += none_yet * is_positive / (place + 1) as f64;
        none_yet *= 1.0 - is_positive;
    }
    sum
}

fn sum_of_precisions(group: Group, depth: usize) -> f64 {
    let is_positive = group.positives as f64 / group.size as f64;
    let other_is_positive = (group.positives - 1) as f64 / (group.size - 1).max(1) as f64;
    let precision = |(passed, place): (usize, usize)| {
        ((group.positives_above + 1) as f64 + passed as f64 * other_is_positive)
            / (place + 1) as f64
    };
    is_positive * group.within(depth).enumerate().map(precision).sum::<f64>()
}

/// The items that are not among the `ranked` are dropped, and tie below all others.
fn area_under_curve(groups: impl Iterator<Item = Group>, ranked: usize, target: Target) -> f64 {
    let negatives = target.items - target.positives;
    let (mut half_pairs, mut dropped_positives) = (0, target.positives);
    for group in groups {
        let (above, tied) = (group.start - group.positives_above, group.size - group.positives);
        half_pairs += group.positives * (2 * (negatives - above) - tied);
        dropped_positives -= group.positives;
    }
    half_pairs += dropped_positives * (target.items - ranked - dropped_positives);
    half_pairs as f64 / (2 * target.positives * negatives) as f64
}
