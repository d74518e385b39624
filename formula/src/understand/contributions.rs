//! The steps of an explanation that say what each feature did to a model's score.

use super::{Explained, Step};
use crate::run::{Occasion, Work};

/// The largest come first.
pub fn contribution_steps(occasion: Occasion<'_>, work: &Work, item: usize) -> Vec<Step> {
    let step = |name: String, meaning: &str, value| Step {
        name,
        formula: Some(meaning.to_owned()),
        value,
        is_output: false,
    };
    let Some(found) = occasion.contributions(&work.scratch, item) else {
        return vec![step(
            "contributions".to_owned(),
            "a model of linear trees has none",
            Explained::Missing,
        )];
    };
    let mut parts: Vec<_> = occasion
        .call()
        .scoring
        .features()
        .map(|(at, feature)| (feature.name(), found.of_features[at]))
        .collect();
    parts.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let parts = parts.into_iter().map(|(name, part)| {
        step(
            format!("contribution of {name}"),
            "to that model's raw score",
            Explained::Number(part),
        )
    });
    let expected = step(
        "expected value".to_owned(),
        "that model's mean raw score in training",
        Explained::Number(found.expected),
    );
    [expected].into_iter().chain(parts).collect()
}
