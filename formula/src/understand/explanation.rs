//! An explanation, for people and as JSON.

use std::fmt;

use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::printable;

/// How one item came by its scores. Displaying it gives a line for each step.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The inputs, then the formulas and the drops, each after those that it uses. A formula also comes
    /// after a step for each call over the batch that is a part of it. A call of a model has a step too,
    /// and then come its `expected value` and the `contribution of` each feature.
    pub steps: Vec<Step>,
    /// The first drop that holds for the item, such as `drop if stock == 0`.
    pub dropped_by: Option<String>,
}

/// One input or formula of an [`Explanation`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// Its name.
    pub name: String,
    /// Its expression as written, or none for an input.
    pub formula: Option<String>,
    /// What it came to.
    pub value: Explained,
    /// Whether it is an output.
    pub is_output: bool,
}

/// The value of a [`Step`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Explained {
    Number(f64),
    Integer(i128),
    Condition(bool),
    Text(String),
    /// A list or a map as it would be written, of which a long one is cut short.
    Collection(String),
    Missing,
    /// The item was dropped before it, or it makes a call to which the item's branches did not lead.
    NotNeeded,
}

impl Explanation {
    /// The value of the input or formula called `name`.
    pub fn value(&self, name: &str) -> Option<&Explained> {
        self.steps.iter().find(|step| step.name == name).map(|step| &step.value)
    }

    /// `{"steps": [{"name", "formula", "is_output", "type", "value"}]}`, with `"dropped_by"` if there is one.
    /// The type is `number`, `integer`, `condition`, `text`, `collection`, `missing` or `not needed`; the last two have the value `null`.
    /// A number that JSON cannot hold is the text `NaN`, `inf` or `-inf`.
    pub fn to_json(&self) -> String {
        let steps = self.steps.iter().map(|Step { name, formula, value, is_output }| {
            let (ty, value) = match value {
                Explained::Number(number) if number.is_finite() => ("number", json!(number)),
                Explained::Number(number) => ("number", json!(number.to_string())),
                Explained::Integer(integer) => ("integer", json!(integer)),
                Explained::Condition(holds) => ("condition", json!(holds)),
                Explained::Text(text) => ("text", json!(text)),
                Explained::Collection(text) => ("collection", json!(text)),
                Explained::Missing => ("missing", json!(null)),
                Explained::NotNeeded => ("not needed", json!(null)),
            };
            json!({ "name": name, "formula": formula, "is_output": is_output, "type": ty, "value": value })
        });
        let mut whole = json!({ "steps": steps.collect::<Vec<_>>() });
        self.dropped_by.iter().for_each(|drop| whole["dropped_by"] = json!(drop));
        whole.to_string()
    }
}

impl fmt::Display for Explained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Explained::Number(number) => format!("{number:?}").trim_end_matches(".0").to_owned(),
            Explained::Integer(integer) => integer.to_string(),
            Explained::Condition(holds) => holds.to_string(),
            Explained::Text(text) => format!("{text:?}"),
            Explained::Collection(text) => text.clone(),
            Explained::Missing => "missing".to_owned(),
            Explained::NotNeeded => "not needed".to_owned(),
        })
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// Longer names and values do not push all the other lines apart.
        const WIDEST: usize = 48;
        let heads: Vec<_> = self
            .steps
            .iter()
            .map(|step| format!("{} = {}", printable(&step.name), step.value))
            .collect();
        let width = heads
            .iter()
            .map(|head| head.width())
            .filter(|&width| width <= WIDEST)
            .max()
            .unwrap_or(0);
        for (head, step) in heads.iter().zip(&self.steps) {
            let formula = printable(step.formula.as_deref().unwrap_or("an input"));
            let lines = formula.lines().map(str::trim);
            let padding = " ".repeat(width.saturating_sub(head.width()));
            writeln!(f, "{head}{padding}  # {}", lines.collect::<Vec<_>>().join(" "))?;
        }
        self.dropped_by
            .iter()
            .try_for_each(|drop| writeln!(f, "The item is dropped by `{}`.", printable(drop)))
    }
}
