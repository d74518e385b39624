//! Every intermediate value for one item.

use std::sync::Arc;

use dsvm::Diagnostics;
use foldhash::HashMap;

use super::contributions::contribution_steps;
use super::explanation::{Explained, Explanation, Step};
use crate::graph::{
    self, Graph, Integer, Interval, Kind, Lowered, Native, NodeId, Op, Path, Results, Sort, Term,
};
use crate::plan::Plan;
use crate::run::{Compiled, Occasion, Route, Running, Work};
use crate::{Batch, Formulas, ScoreError, Scorer};

/// A second form of the formulas, which keeps what the first throws away.
pub(crate) struct Explainer {
    route: Arc<Route>,
    steps: Vec<Planned>,
    /// For text that a function gives, the number that stands for it.
    interned: HashMap<NodeId, NodeId>,
    /// For a column of the host's, the copy that is kept.
    copies: HashMap<NodeId, NodeId>,
}

/// A step, without its value.
struct Planned {
    name: String,
    formula: Option<String>,
    term: Term,
    is_drop: bool,
    /// Whether an item that is dropped early never comes to it.
    is_late: bool,
    /// For what uses a model, whether an item needs to know if it is missing, and needs its value.
    demands: [Option<NodeId>; 2],
    /// Whether its value is that of a model's node, whose contributions follow it.
    is_model: bool,
}

impl Planned {
    fn new(name: String, formula: Option<String>, term: Term, is_late: bool) -> Planned {
        Planned {
            name,
            formula,
            term,
            is_drop: false,
            is_late,
            demands: [None; 2],
            is_model: false,
        }
    }
}

fn plan_steps(formulas: &Formulas, lowered: &Lowered, never: NodeId) -> Vec<Planned> {
    let (parsed, schema) = (formulas.source().parsed(), &*formulas.0.schema);
    let input = |&(id, term): &(_, Term)| {
        Planned::new(parsed.input_label(&schema.input(id).name), None, term, false)
    };
    let mut steps: Vec<_> = lowered.inputs.iter().map(input).collect();
    let (mut calls, mut models) =
        (lowered.batch_calls.iter().peekable(), lowered.model_calls.iter().peekable());
    for (position, (&id, definition)) in
        parsed.needed.iter().zip(formulas.source().definitions()).enumerate()
    {
        let is_late = position >= parsed.early_count;
        let part = |span, term| {
            let name = parsed.files.text(span).split_whitespace().collect::<Vec<_>>().join(" ");
            Planned::new(name, Some(format!("in {}", definition.name())), term, is_late)
        };
        while let Some(&(_, span, term)) = calls.next_if(|call| call.0 == id) {
            steps.push(part(span, term));
        }
        while let Some(&(_, span, value)) = models.next_if(|call| call.0 == id) {
            steps.push(Planned {
                is_model: true,
                ..part(span, Term { value, missing: never, sort: Sort::Number })
            });
        }
        // A function has no value, and what is written out as a list needs no step.
        if let Some(&term) = lowered.formulas.get(&id) {
            let (name, formula) =
                (definition.name().to_owned(), Some(definition.text().to_owned()));
            steps.push(Planned {
                is_drop: definition.is_drop(),
                ..Planned::new(name, formula, term, is_late)
            });
        }
    }
    steps
}

/// What a node negates, and 1; or itself, and 0. A choice on `!x` is made on `x`, so a branch may
/// need a negation and yet never compute it.
fn without_not(graph: &Graph, node: NodeId) -> (NodeId, u64) {
    if graph[node].op == Op::Not { (graph[node].operands[0], 1) } else { (node, 0) }
}

impl Explainer {
    fn new(formulas: &Formulas) -> Result<Explainer, Diagnostics> {
        let (parsed, schema) = (formulas.source().parsed(), &*formulas.0.schema);
        let mut lowered = graph::lower(parsed, schema, true)?;
        let results = Results::of(parsed, &mut lowered);
        let never = lowered.graph.flag(false);
        let mut steps = plan_steps(formulas, &lowered, never);
        let mut graph = lowered.graph;
        let models: Vec<_> = lowered.model_calls.iter().map(|call| call.2).collect();
        let demands = graph.demands(&results.columns(), &models, |_| true);
        steps.iter_mut().for_each(|it| {
            it.demands = [it.term.missing, it.term.value].map(|node| demands.get(&node).copied())
        });
        steps.iter_mut().filter(|it| it.is_drop).for_each(|it| it.term = graph.condition(it.term));
        let terms: Vec<_> = steps.iter().map(|step| step.term).collect();

        let made = graph
            .ids()
            .filter(|&id| graph[id].kind == Kind::Text && matches!(graph[id].op, Op::Native(_)));
        let made: Vec<_> = made.collect();
        let interned: HashMap<_, _> = made
            .into_iter()
            .map(|id| (id, graph.add(Op::Native(Native::Intern), Kind::Long, &[id])))
            .collect();
        // Text is found by following its choices.
        let text_choices =
            graph.ids().filter(|&id| graph[id].kind == Kind::Text && graph[id].op == Op::Select);
        let conditions = text_choices.map(|id| graph[id].operands[0]);
        let of_integers = terms.iter().flat_map(|term| match term.sort {
            Sort::Integer(integer) => vec![integer.bits, integer.is_exact],
            _ => Vec::new(),
        });
        let values = terms.iter().flat_map(|term| [term.value, term.missing]);
        let mut observed: Vec<_> =
            values.chain(conditions).chain(of_integers).chain(interned.values().copied()).collect();
        observed.extend(steps.iter().flat_map(|step| step.demands).flatten());
        observed.extend(models.iter().flat_map(|&model| graph[model].operands.clone()));
        observed.retain(|&node| graph[node].kind != Kind::Text);
        let mut copies = HashMap::default();
        for node in &mut observed {
            let (bare, _) = without_not(&graph, *node);
            let kept = if graph[bare].is_per_item { graph.column(bare) } else { bare };
            copies.insert(std::mem::replace(node, kept), kept);
        }
        graph.mark_lazy(&results.columns());
        let kernel = Plan::new(schema, graph, [&results.columns(), &observed], "explained");
        let compiled = Arc::new(Compiled::new(parsed, schema, vec![kernel], None)?);
        Ok(Explainer {
            route: Arc::new(Route { compiled, paths: vec![Path::whole(results)] }),
            steps,
            interned,
            copies,
        })
    }

    fn read(&self, work: &Work, node: NodeId, item: usize) -> Option<u64> {
        let plan = &self.route.compiled.plans[0];
        let (_, flip) = without_not(&plan.graph, node);
        work.scratch.read(plan, self.copies[&node], item).map(|bits| bits ^ flip)
    }

    fn value(
        &self,
        formulas: &Formulas,
        work: &mut Work,
        batch: &Batch<'_>,
        term: Term,
        item: usize,
    ) -> Result<Explained, ScoreError> {
        let plan = &self.route.compiled.plans[0];
        let read = |node| self.read(work, node, item);
        match read(term.missing) {
            Some(0) => {}
            Some(_) => return Ok(Explained::Missing),
            // Its value may have been computed, but there is no telling whether that means anything.
            None => return Ok(Explained::NotNeeded),
        }
        if let Sort::Collection(id) = term.sort {
            return Ok(Explained::Collection(work.scratch.lent.describe(id, item)));
        }
        let mut node = term.value;
        while plan.graph[node].kind == Kind::Text {
            match (&plan.graph[node].op, &plan.graph[node].operands[..]) {
                (Op::Literal(text), _) => return Ok(Explained::Text(text.to_string())),
                (&Op::Input(input), _) => {
                    return work.text(formulas, batch, input, item).map(Explained::Text);
                }
                (Op::Native(_), _) => {
                    let text = read(self.interned[&node])
                        .map(|number| work.scratch.lent.texts.interned(number as i64));
                    return Ok(text.map_or(Explained::NotNeeded, |it| {
                        Explained::Text(String::from_utf8_lossy(it).into_owned())
                    }));
                }
                (_, &[condition, then, otherwise]) if let Some(holds) = read(condition) => {
                    node = if holds == 1 { then } else { otherwise };
                }
                _ => return Ok(Explained::NotNeeded),
            }
        }
        Ok(match (read(node), term.sort) {
            (_, Sort::Integer(integer)) => explained_integer(integer, read),
            (None, _) => Explained::NotNeeded,
            (Some(bits), Sort::Condition) => Explained::Condition(bits != 0),
            (Some(bits), _) => Explained::Number(f64::from_bits(bits)),
        })
    }
}

/// A branch computes only those parts of an integer that it needs, so `read` may lack any.
fn explained_integer(integer: Integer, read: impl Fn(NodeId) -> Option<u64>) -> Explained {
    const WRAP: f64 = u64::MAX as f64;
    let estimate = read(integer.estimate).map(f64::from_bits);
    let exact = match (read(integer.bits), estimate) {
        _ if read(integer.is_exact) == Some(0) => None,
        _ if !integer.is_typed && !integer.is_wide() && estimate.is_some() => None,
        (Some(bits), Some(estimate)) if estimate.abs() <= Interval::EXACT.high as f64 => {
            let wraps = ((estimate - bits as f64) / WRAP).round();
            Some(i128::from(bits) + ((wraps as i128) << 64))
        }
        (Some(bits), None) if integer.range.is_within(Interval::SIGNED) => {
            Some(bits.cast_signed().into())
        }
        (Some(bits), None) if integer.range.is_within(Interval::UNSIGNED) => Some(bits.into()),
        _ => None,
    };
    exact
        .map(Explained::Integer)
        .or(estimate.map(Explained::Number))
        .unwrap_or(Explained::NotNeeded)
}

impl Formulas {
    /// Scores `batch`, and gives every value that `item` had on the way. It is slow, and the first
    /// use compiles more code, so it is not for the request path.
    pub fn explain(&self, batch: &Batch<'_>, item: usize) -> Result<Explanation, ScoreError> {
        self.explain_with(Scorer::new(), batch, item)
    }

    /// The same with a scorer that may be stopped.
    #[doc(hidden)]
    pub fn explain_with(
        &self,
        Scorer { mut work, .. }: Scorer,
        batch: &Batch<'_>,
        item: usize,
    ) -> Result<Explanation, ScoreError> {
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
        let running = Running { formulas: self.clone(), route: Arc::clone(&explainer.route) };
        work.run(&running, batch, None)?;

        let outputs: foldhash::HashSet<_> = self.source().outputs().collect();
        let mut explanation = Explanation { steps: Vec::new(), dropped_by: None };
        let mut is_dropped_early = false;
        for Planned { name, formula, term, is_drop, is_late, demands, is_model } in &explainer.steps
        {
            let is_skipped =
                demands.map(|it| it.is_some_and(|it| explainer.read(&work, it, item) == Some(0)));
            let value = match explainer.value(self, &mut work, batch, *term, item)? {
                _ if is_dropped_early && *is_late || is_skipped[0] => Explained::NotNeeded,
                value if is_skipped[1] && value != Explained::Missing => Explained::NotNeeded,
                value => value,
            };
            if *is_drop && value == Explained::Condition(true) {
                explanation.dropped_by.get_or_insert_with(|| name.clone());
                is_dropped_early |= !is_late;
            }
            let has_contributions = *is_model && value != Explained::NotNeeded;
            let is_output = formula.is_some() && outputs.contains(&**name);
            explanation.steps.push(Step {
                name: name.clone(),
                formula: formula.clone(),
                value,
                is_output,
            });
            if has_contributions {
                let plan = &explainer.route.compiled.plans[0];
                let occasion = Occasion { plan, node: term.value, schema: &self.0.schema, batch };
                explanation.steps.extend(contribution_steps(occasion, &work, item));
            }
        }
        Ok(explanation)
    }
}
