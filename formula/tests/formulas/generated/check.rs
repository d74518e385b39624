//! Holds loaded formulas to the reference, on one batch.

use std::collections::HashMap;

use dsvm_formula::{Explained, Formulas, ScoreError, Scorer, Scores, Stages};

use super::data::Data;
use super::functions::ranking;
use super::probes::{Call, take_calls};
use super::reference::Reference;
use super::tree::{Expr, Set};
use super::value::Datum;
use crate::support::bits;

pub struct Expected<'a> {
    set: &'a Set,
    data: &'a Data,
    reference: Reference<'a>,
    outputs: Vec<Vec<Option<Datum>>>,
    /// How often the items need each call.
    calls: HashMap<Call, usize>,
    /// Whether a rounded integer has failed the batch, once a tier has tried it.
    pub is_refused: Option<bool>,
}

fn tally(calls: Vec<Call>) -> HashMap<Call, usize> {
    let mut counts = HashMap::new();
    calls.into_iter().for_each(|call| *counts.entry(call).or_default() += 1);
    counts
}

fn agrees(found: &Explained, expected: Option<Datum>) -> bool {
    match (found, expected) {
        (Explained::Missing, None) => true,
        (Explained::Text(found), Some(Datum::Text(text))) => found == text,
        (Explained::Number(found), Some(value)) => bits(*found) == bits(value.double()),
        (Explained::Integer(found), Some(value)) => value.exact() == Some(*found),
        (Explained::Condition(found), Some(value)) => value.exact() == Some((*found).into()),
        _ => false,
    }
}

impl<'a> Expected<'a> {
    pub fn new(set: &'a Set, data: &'a Data) -> Expected<'a> {
        let mut reference = Reference::new(set, data);
        take_calls();
        let outputs = reference.outputs();
        Expected { set, data, reference, outputs, calls: tally(take_calls()), is_refused: None }
    }

    pub fn check_scores(&mut self, scorer: &mut Scorer, formulas: &Formulas) {
        take_calls();
        let outcome = self.data.with_batch(|batch| scorer.score(formulas, batch));
        self.check_outcome(outcome);
    }

    /// With `w_set` as the `param` that varies. The first stage may make calls that no item needs.
    pub fn check_stages(&mut self, scorer: &mut Scorer, stages: &Stages) {
        self.data.with_batch(|batch| {
            let varied = [batch.inputs(), &[("w_set", 0.875.into())]].concat();
            let invariants = stages.precompute(scorer, &batch.with_inputs(&varied)).unwrap();
            take_calls();
            let inputs: Vec<_> =
                batch.inputs().iter().copied().chain(stages.inputs(&invariants)).collect();
            self.check_outcome(scorer.score(stages.rest(), &batch.with_inputs(&inputs)));
        });
    }

    fn check_outcome(&mut self, outcome: Result<Scores<'_>, ScoreError>) {
        let is_refused = matches!(outcome, Err(ScoreError::Rounded { .. }));
        assert_eq!(*self.is_refused.get_or_insert(is_refused), is_refused, "the tiers differ");
        if is_refused {
            return;
        }
        let scores = outcome.unwrap();
        assert_eq!(scores.outputs().len(), self.outputs.len());
        for (output, expected) in scores.outputs().zip(&self.outputs) {
            assert_eq!(output.values().len(), expected.len());
            for (item, &expected) in expected.iter().enumerate() {
                let long = expected.and_then(Datum::exact).filter(|it| it.abs() > 1 << 53);
                let (found, expected) =
                    (output.get(item), expected.map(|it| it.nearest().double()));
                assert!(
                    found.map(bits) == expected.map(bits)
                        && output.long_integer(item) == long
                        && bits(output.values()[item]) == bits(expected.unwrap_or(f64::NAN)),
                    "{} is {found:?}, not {expected:?}, for item {item} of {}, with\n{}",
                    output.name(),
                    self.data.len(),
                    self.inputs_of(item),
                );
            }
        }
        let (mut kept, is_dropped) = (ranking(&self.outputs[0]), &self.reference.is_dropped);
        kept.retain(|&item| !is_dropped[item]);
        assert_eq!(scores.first().ranking(), kept);
        self.check_calls();
    }

    fn check_calls(&self) {
        for (call @ (site, row, _), made) in tally(take_calls()) {
            let needed = self.calls.get(&call).copied().unwrap_or(0);
            assert!(
                made <= needed,
                "site {site} is called {made} times for row {row}, not {needed}, with\n{}",
                self.inputs_of(row.max(0) as usize),
            );
        }
    }

    pub fn check_explanation(&mut self, formulas: &Formulas, item: usize) {
        if self.is_refused == Some(true) {
            return;
        }
        take_calls();
        let explanation = self.data.with_batch(|batch| formulas.explain(batch, item)).unwrap();
        self.check_calls();
        assert_eq!(explanation.dropped_by.is_some(), self.reference.is_dropped[item]);
        if self.reference.is_hidden[item] {
            return;
        }
        let is_needed = self.set.walk(&self.set.roots(), |expr| {
            if let &Expr::Input(input) = expr {
                let found = explanation.value(input.name()).unwrap();
                assert!(agrees(found, self.data.get(input, item)), "{} is {found}", input.name());
            }
        });
        for (number, is_needed) in is_needed.into_iter().enumerate() {
            let found = explanation.value(&format!("f{number}"));
            assert_eq!(found.is_some(), is_needed, "f{number}");
            let Some(found) = found else { continue };
            let expected = self.reference.formula(number, item);
            let is_excused = *found == Explained::NotNeeded && self.may_be_skipped(number);
            assert!(
                is_excused || agrees(found, expected),
                "f{number} is explained as {found}, not {expected:?}:\n{explanation}"
            );
        }
    }

    fn may_be_skipped(&self, formula: usize) -> bool {
        let mut has_calls = false;
        self.set.walk(&[formula], |expr| {
            has_calls |= matches!(
                expr,
                Expr::Probe { .. } | Expr::OfCollections(..) | Expr::Builtin("model", _)
            )
        });
        has_calls && (!self.set.outputs.contains(&formula) || !self.set.drops.is_empty())
    }

    fn inputs_of(&self, item: usize) -> String {
        let mut lines = std::collections::BTreeSet::new();
        self.set.walk(&self.set.outputs, |expr| {
            if let &Expr::Input(input) = expr {
                lines.insert(format!("{} = {:?}\n", input.name(), self.data.get(input, item)));
            }
        });
        lines.into_iter().collect()
    }
}
