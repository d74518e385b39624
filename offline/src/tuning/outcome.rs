//! What a search has found: for people, as JSON and as an overlay.

use std::fmt::{self, Write};

use dsvm_columns::spell;
use serde_json::{Map, Value, json};

use super::Search;
use crate::evaluating::{Differences, ExactSum, Versus};

/// Stricter than an evaluation's, as a search is often run again until it succeeds.
const SIGNIFICANCE: f64 = 0.01;

pub struct Tuning {
    pub(super) search: Search,
    /// Those that were searched, and those that were set.
    pub(super) params: Vec<Tuned>,
    pub(super) tried: usize,
    pub(super) training: Measured,
    pub(super) held_out: Measured,
}

pub struct Tuned {
    pub name: String,
    pub default: f64,
    pub range: Option<[f64; 2]>,
    pub value: f64,
}

/// The metric before and after, on some requests.
#[derive(Default)]
pub struct Measured {
    requests: u64,
    weight: u64,
    totals: [ExactSum; 2],
    differences: Differences,
}

impl Measured {
    pub fn add(&mut self, weight: u64, values: [f64; 2]) {
        self.requests += 1;
        self.weight += weight;
        self.totals.iter_mut().zip(values).for_each(|(total, value)| total.add(weight, value));
        self.differences.add(weight, values[1] - values[0]);
    }

    pub fn has_gained(&self) -> bool {
        self.totals[1].get() > self.totals[0].get()
    }

    fn means(&self) -> [f64; 2] {
        self.totals.map(|total| total.get() / self.weight as f64)
    }

    fn to_json(&self) -> Value {
        let [before, after] = self.means();
        json!({ "requests": self.requests, "before": before, "after": after })
    }
}

impl fmt::Display for Measured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, after] = self.means();
        write!(f, "{} requests: {before:.4} -> {after:.4}", self.requests)
    }
}

fn number(value: f64) -> String {
    spell(Some(value), &mut Default::default()).to_owned()
}

impl Tuning {
    fn versus(&self) -> Versus {
        Versus::new(&self.held_out.differences, SIGNIFICANCE)
    }

    fn conclusion(&self) -> &'static str {
        match self.versus().is_better() {
            true => "The gain holds on requests that the search did not see.",
            false => {
                "No gain is shown: on requests that the search did not see, any gain is within noise."
            }
        }
    }

    pub fn overlay(&self) -> String {
        let Search { metric, seed, conventions, .. } = self.search;
        let mut text =
            format!("# Tuned for {metric} with seed {seed}. Held out, {}\n", self.held_out);
        _ = writeln!(text, "# {conventions}\n# {}", self.conclusion());
        for Tuned { name, range, value, .. } in &self.params {
            let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
                && !name.starts_with(|it: char| it.is_ascii_digit());
            let quote = if is_plain { "" } else { "`" };
            _ = write!(text, "param {quote}{name}{quote} = {}", number(*value));
            range.inspect(|&[low, high]| {
                _ = write!(text, " from {} to {}", number(low), number(high))
            });
            text.push('\n');
        }
        text
    }

    pub fn to_json(&self) -> Value {
        let by_name = |value: fn(&Tuned) -> f64| {
            Map::from_iter(self.params.iter().map(|it| (it.name.clone(), value(it).into())))
        };
        json!({
            "metric": self.search.metric.to_string(),
            "conventions": self.search.conventions.to_json(),
            "seed": self.search.seed,
            "candidates": self.tried,
            "params": by_name(|it| it.value),
            "defaults": by_name(|it| it.default),
            "training": self.training.to_json(),
            "held_out": self.held_out.to_json(),
            "comparison": self.versus().to_json(),
            "is_gain": self.versus().is_better(),
        })
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Search { metric, seed, conventions, .. } = self.search;
        writeln!(f, "Tried {} candidates, with seed {seed}.\n{conventions}\n", self.tried)?;
        let width = self.params.iter().map(|it| it.name.chars().count()).max().unwrap_or(0);
        for &Tuned { ref name, default, range, value } in &self.params {
            let is_at_end = value != default && range.is_some_and(|ends| ends.contains(&value));
            let note = if is_at_end { ", the end of its range" } else { "" };
            writeln!(f, "  {name:width$}  {} -> {}{note}", number(default), number(value))?;
        }
        writeln!(
            f,
            "\n{metric}\n  searched, {}\n  held out, {}  {}",
            self.training,
            self.held_out,
            self.versus()
        )?;
        writeln!(f, "\n{}", self.conclusion())
    }
}
