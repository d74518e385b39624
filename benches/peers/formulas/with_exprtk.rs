//! The same formulas in exprtk: one program for the request, and one for each item.

use dsvm_formula::Source;
use exprtk_rs::{Expression, SymbolTable};

use crate::sample::{INTEGERS, REALS, REQUEST, Sample};

/// The formulas in exprtk's syntax, and the variables that the first program hands the second.
pub struct Translation {
    for_request: String,
    for_item: String,
    handed: Vec<String>,
}

impl Translation {
    pub fn of(source: &Source) -> Translation {
        let (mut for_request, mut for_item, mut handed) =
            (String::new(), String::new(), Vec::new());
        for definition in source.definitions() {
            let is_fixed = |used: &&str| {
                REQUEST.iter().any(|it| it.0 == *used) || handed.iter().any(|it| it == used)
            };
            let formula = format!("{} := {};\n", definition.name(), definition.text());
            // `like` is one of its operators.
            let formula =
                formula.replace("&&", "and").replace("||", "or").replace(" like ", " liked ");
            let formula = formula
                .strip_prefix("like ")
                .map_or(formula.clone(), |rest| format!("liked {rest}"));
            if definition.uses().iter().all(is_fixed) {
                for_request += &formula;
                handed.push(definition.name().to_owned());
            } else {
                for_item += &format!("var {formula}");
            }
        }
        for_item += source.outputs().next().unwrap();
        Translation { for_request: for_request + "0", for_item, handed }
    }

    pub fn parse(&self) -> Exprtk {
        let names = || {
            REALS
                .into_iter()
                .chain(INTEGERS)
                .chain(REQUEST.map(|it| it.0))
                .chain(self.handed.iter().map(String::as_str))
        };
        let [for_request, for_item] = [&self.for_request, &self.for_item].map(|text| {
            let mut symbols = SymbolTable::new();
            names().for_each(|name| _ = symbols.add_variable(name, 0.0).unwrap());
            Expression::new(text, symbols).unwrap()
        });
        Exprtk { for_request, for_item, variables: names().count() }
    }
}

pub struct Exprtk {
    for_request: Expression,
    for_item: Expression,
    variables: usize,
}

impl Exprtk {
    pub fn score(&mut self, sample: &Sample, scores: &mut [f64]) {
        let first_of_request = REALS.len() + INTEGERS.len();
        for (variable, (_, value)) in (first_of_request..).zip(REQUEST) {
            *self.for_request.symbols_mut().value_mut(variable) = value.into();
        }
        self.for_request.value();
        for variable in first_of_request..self.variables {
            *self.for_item.symbols_mut().value_mut(variable) =
                self.for_request.symbols().value(variable);
        }
        for (at, score) in scores.iter_mut().enumerate() {
            let values = sample
                .reals
                .iter()
                .map(|it| it[at])
                .chain(sample.integers.iter().map(|it| it[at].into()));
            values.enumerate().for_each(|(variable, value)| {
                *self.for_item.symbols_mut().value_mut(variable) = value
            });
            *score = self.for_item.value();
        }
    }
}
