//! Scalar promotion: keeps in a register what a loop stores again and again at one address, as in `total[i] += v[k]`.
//!
//! Whether another access overlaps that is tested once, and if it may, a copy of the loop runs as it was.

use super::accesses::{self, Access};
use super::copying::{Iteration, choose_loops, copy_loop};
use super::prologue::Prologue;
use super::{Counter, exits};
use crate::ir::{Function, Inst, Loop, Nest, Replacements, Terminator, Value, Values};
use crate::opt::memory::Aliasing;

const LARGEST: usize = 100;
const MOST_ALIAS_CHECKS: usize = 16;

/// All the loops of one function, together.
const MOST_COPIED: usize = 1000;

/// Returns whether it found such a loop.
pub fn run(function: &mut Function) -> bool {
    let (nest, aliasing) = (Nest::new(function), Aliasing::new(function));
    let is_wanted = |of: &Loop| Plan::new(function, &nest, &aliasing, of).is_some();
    let headers = choose_loops(&nest, MOST_COPIED, is_wanted);
    if headers.is_empty() {
        return false;
    }
    let (nest, aliasing) = exits::close(function, &nest, &headers);
    let mut replacements = Replacements::default();
    for of in headers.iter().filter_map(|&header| nest.loop_at(header)) {
        if let Some(plan) = Plan::new(function, &nest, &aliasing, of) {
            plan.apply(function, &nest, of, &mut replacements);
        }
    }
    function.lay_out();
    replacements.apply(function);
    true
}

struct Plan {
    counter: Counter,
    accesses: Vec<Access>,
    /// These are positions among the accesses.
    alias_checks: Vec<[usize; 2]>,
    totals: Vec<Total>,
    /// Whether the loop stores nothing else. Then its stores wait for its end, and a stop finds all as it was before the loop.
    defers_stores: bool,
}

struct Total {
    store: usize,
    /// All come before the store.
    loads: Vec<Value>,
}

impl Plan {
    fn new(function: &Function, nest: &Nest, aliasing: &Aliasing, of: &Loop) -> Option<Plan> {
        let counter =
            Counter::of_straight_loop(function, nest, of).filter(|_| of.size <= LARGEST)?;
        let accesses = Access::all(function, nest, of, &counter)?;
        let (mut totals, mut alias_checks) = (Vec::new(), Vec::new());
        // A narrower store would not read back as it was written.
        let is_total =
            |access: &Access| access.is_store && access.stride == 0 && access.place.size >= 4;
        for (store, Access { place, .. }) in accesses.iter().enumerate().filter(|it| is_total(it.1))
        {
            let mut loads = Vec::new();
            for (at, other) in accesses.iter().enumerate().filter(|it| it.0 != store) {
                if other.place.is_same(place) {
                    (at < store && !other.is_store).then(|| loads.push(other.value))?;
                } else if aliasing.may_ever_overlap(function, place, &other.place)
                    && !alias_checks.contains(&[at, store])
                {
                    alias_checks.push([store, at]);
                }
            }
            totals.push(Total { store, loads });
        }
        let defers_stores = accesses.iter().all(|it| is_total(it) || !it.is_store);
        let is_worthwhile = totals
            .iter()
            .any(|it| !it.loads.is_empty() || (defers_stores && alias_checks.is_empty()));
        (is_worthwhile && alias_checks.len() <= MOST_ALIAS_CHECKS).then_some(Plan {
            counter,
            accesses,
            alias_checks,
            totals,
            defers_stores,
        })
    }

    fn apply(
        self,
        function: &mut Function,
        nest: &Nest,
        of: &Loop,
        replacements: &mut Replacements,
    ) {
        let mut arguments = Values::from(function.arguments(of.preheader));
        let (counter, runs) = (&self.counter, function.append_anchor(of.preheader));
        let mut first = Iteration::new(nest, of, [counter.param, counter.start], runs);
        let mut before = of.preheader;
        if !self.alias_checks.is_empty() {
            let plain = copy_loop(function, nest, of);
            let mut prologue = Prologue::new(function, before, (plain, Values::new()));
            let ends = prologue.extremes(counter);
            for pair in self.alias_checks.iter().map(|pair| pair.map(|at| &self.accesses[at])) {
                let distance = accesses::distance(&mut prologue, &mut first, pair);
                accesses::require_apart(&mut prologue, pair, distance, ends);
            }
            before = prologue.block;
        }

        let exit = exits::exits(function, nest, of)[0];
        for Total { store, loads } in &self.totals {
            let store = self.accesses[*store].value;
            let Inst::Store(kind, at, stored) = function[store] else {
                unreachable!("the plan found it so")
            };
            let at = first.address(function, before, at);
            arguments.push(function.append(before, Inst::Load(kind, at)));
            function.arguments_mut(of.latches[0]).push(stored);
            let param = function.append_param(of.header, kind.class());
            loads.iter().for_each(|&load| replacements.insert(load, param));
            if self.defers_stores {
                function[of.header].insts.retain(|&it| it != store);
                function[store] = Inst::Store(kind, at, stored);
                function[exit].insts.push(store);
            }
        }
        if self.defers_stores {
            // An audit would find memory out of date.
            let insts = function[of.header].insts.iter().copied();
            function[of.header].insts =
                insts.filter(|&it| !matches!(function[it], Inst::Recheck(..))).collect();
        }
        function[before].terminator = Terminator::Jump(of.header, arguments);
    }
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::{count_in_loops, vectorized};

    fn source(body: &str) -> String {
        format!(
            "int g; void f(double a[], double b[], double v[], int w[], int *p, int n) {{ for (int k = 0; k < n; k++) {{ {body} }} }}"
        )
    }

    fn accesses(body: &str) -> [usize; 2] {
        ["load", "store"].map(|text| count_in_loops(&source(body), text))
    }

    #[test]
    fn totals_that_might_overlap_stay_in_registers() {
        assert_eq!(accesses("a[0] += v[k]; b[n] *= v[k];"), [2, 0]);
    }

    #[test]
    fn beside_another_effect_a_total_is_still_stored() {
        assert_eq!(accesses("a[0] += v[k]; b[k] = 1;"), [1, 2]);
    }

    #[test]
    fn an_integer_total_then_runs_in_vectors() {
        assert!(vectorized(&source("*p += w[k];")).contains("reduce.add"));
    }
}
