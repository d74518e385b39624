//! Every intermediate value for one item.

use std::fmt;

use dsvm::Diagnostics;
use foldhash::HashMap;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::printable;
use crate::formulas::output_columns;
use crate::graph::{self, Graph, Kind, NodeId, Op, Sort, Term};
use crate::plan::Plan;
use crate::run::{Compiled, Work};
use crate::{Batch, Formulas, ScoreError};

/// How one item came by its scores. Displaying it gives a line for each step.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The inputs, then the formulas, each after those that it uses.
    pub steps: Vec<Step>,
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
    Missing,
    /// It calls a user's function, and this item's branches did not lead to it.
    NotNeeded,
}

/// A second form of the formulas, which keeps what the first throws away.
pub(crate) struct Explainer {
    compiled: Compiled,
    /// In the order of the steps.
    terms: Vec<Term>,
    /// For a column of the host's, the copy that is kept.
    copies: HashMap<NodeId, NodeId>,
}

/// What a node negates, and 1; or itself, and 0. A choice on `!x` is made on `x`, so a branch may
/// need a negation and yet never compute it.
fn without_not(graph: &Graph, node: NodeId) -> (NodeId, u64) {
    if graph[node].op == Op::Not { (graph[node].operands[0], 1) } else { (node, 0) }
}

impl Explainer {
    fn new(formulas: &Formulas) -> Result<Explainer, Diagnostics> {
        let (parsed, schema) = (&*formulas.0.source.0, &*formulas.0.schema);
        let mut lowered = graph::lower(parsed, schema, true)?;
        let (outputs, results) = output_columns(parsed, &mut lowered);
        let of_formulas = parsed.needed.iter().map(|id| lowered.formulas[id]);
        let terms: Vec<_> =
            lowered.inputs.iter().map(|&(_, term)| term).chain(of_formulas).collect();

        let mut graph = lowered.graph;
        // Text is found by following its choices.
        let text_choices =
            graph.ids().filter(|&id| graph[id].kind == Kind::Text && graph[id].op == Op::Select);
        let conditions = text_choices.map(|id| graph[id].operands[0]);
        let mut observed: Vec<_> =
            terms.iter().flat_map(|term| [term.value, term.missing]).chain(conditions).collect();
        observed.retain(|&node| graph[node].kind != Kind::Text);
        let mut copies = HashMap::default();
        for node in &mut observed {
            let (bare, _) = without_not(&graph, *node);
            let kept = if graph[bare].is_per_item { graph.column(bare) } else { bare };
            copies.insert(std::mem::replace(node, kept), kept);
        }
        let (plan, script) = Plan::new(parsed, schema, graph, [&results, &observed], "explained");
        Ok(Explainer {
            compiled: Compiled::new(parsed, schema, vec![(plan, script, outputs)])?,
            terms,
            copies,
        })
    }

    fn value(
        &self,
        formulas: &Formulas,
        work: &mut Work,
        batch: &Batch<'_>,
        term: Term,
        item: usize,
    ) -> Result<Explained, ScoreError> {
        let plan = &self.compiled.kernels[0].plan;
        let read = |node| {
            let (_, flip) = without_not(&plan.graph, node);
            work.scratch.read(plan, self.copies[&node], item).map(|bits| bits ^ flip)
        };
        match read(term.missing) {
            Some(0) => {}
            Some(_) => return Ok(Explained::Missing),
            // Its value may have been computed, but there is no telling whether that means anything.
            None => return Ok(Explained::NotNeeded),
        }
        let mut node = term.value;
        while plan.graph[node].kind == Kind::Text {
            match (&plan.graph[node].op, &plan.graph[node].operands[..]) {
                (Op::Literal(text), _) => return Ok(Explained::Text(text.to_string())),
                (&Op::Input(input), _) => {
                    return work.text(formulas, batch, input, item).map(Explained::Text);
                }
                (_, &[condition, then, otherwise]) if let Some(holds) = read(condition) => {
                    node = if holds == 1 { then } else { otherwise };
                }
                _ => return Ok(Explained::NotNeeded),
            }
        }
        Ok(match (read(node), term.sort) {
            (None, _) => Explained::NotNeeded,
            (Some(bits), Sort::Signed) => Explained::Integer(bits.cast_signed().into()),
            (Some(bits), Sort::Unsigned) => Explained::Integer(bits.into()),
            (Some(bits), Sort::Condition) => Explained::Condition(bits != 0),
            (Some(bits), _) => Explained::Number(f64::from_bits(bits)),
        })
    }
}

impl Formulas {
    /// Scores `batch`, and gives every value that `item` had on the way. It is slow, and the first
    /// use compiles more code, so it is not for the request path.
    pub fn explain(&self, batch: &Batch<'_>, item: usize) -> Result<Explanation, ScoreError> {
        if item >= batch.len() {
            return Err(ScoreError::Batch(format!(
                "there is no item {item} in a batch of {}",
                batch.len()
            )));
        }
        let explainer = self.0.explainer.get_or_init(|| Explainer::new(self)).as_ref();
        let explainer = explainer.map_err(|errors| {
            ScoreError::Batch(format!("the formulas cannot be explained:\n{errors}"))
        })?;
        let mut work = Work::default();
        work.run(self, &explainer.compiled, batch, None)?;

        let outputs: foldhash::HashSet<_> = self.source().outputs().collect();
        let inputs = self.inputs().map(|input| (input.name(), None));
        let named = inputs
            .chain(self.source().definitions().map(|it| (it.name(), Some(it.text().to_owned()))));
        let steps = named.zip(&explainer.terms).map(|((name, formula), &term)| {
            let value = explainer.value(self, &mut work, batch, term, item)?;
            Ok(Step { name: name.to_owned(), formula, value, is_output: outputs.contains(name) })
        });
        Ok(Explanation { steps: steps.collect::<Result<_, _>>()? })
    }
}

impl Explanation {
    /// The value of the input or formula called `name`.
    pub fn value(&self, name: &str) -> Option<&Explained> {
        self.steps.iter().find(|step| step.name == name).map(|step| &step.value)
    }

    /// `{"steps": [{"name", "formula", "is_output", "type", "value"}]}`. The type is `number`,
    /// `integer`, `condition`, `text`, `missing` or `not needed`; the last two have the value `null`.
    /// A number that JSON cannot hold is the text `NaN`, `inf` or `-inf`.
    pub fn to_json(&self) -> String {
        let steps = self.steps.iter().map(|Step { name, formula, value, is_output }| {
            let (ty, value) = match value {
                Explained::Number(number) if number.is_finite() => ("number", json!(number)),
                Explained::Number(number) => ("number", json!(number.to_string())),
                Explained::Integer(integer) => ("integer", json!(integer)),
                Explained::Condition(holds) => ("condition", json!(holds)),
                Explained::Text(text) => ("text", json!(text)),
                Explained::Missing => ("missing", json!(null)),
                Explained::NotNeeded => ("not needed", json!(null)),
            };
            json!({ "name": name, "formula": formula, "is_output": is_output, "type": ty, "value": value })
        });
        json!({ "steps": steps.collect::<Vec<_>>() }).to_string()
    }
}

impl fmt::Display for Explained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Explained::Number(number) => format!("{number:?}").trim_end_matches(".0").to_owned(),
            Explained::Integer(integer) => integer.to_string(),
            Explained::Condition(holds) => holds.to_string(),
            Explained::Text(text) => format!("{text:?}"),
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
        Ok(())
    }
}
