//! Whether a nest gains by interchange, and what must be tested first.

use dsvm_compiler::scalar::{Class, Cond};
use foldhash::{HashMap, HashSet};

use super::body::{Body, Varies};
use super::linear::{Level, Linear, LinearAddress};
use crate::ir::{Function, Inst, Loop, Nest, Test, Value};
use crate::opt::loops::exits;
use crate::opt::memory::{Aliasing, Place};

const MOST_COLUMNS: usize = 8;
const MOST_ALIAS_CHECKS: usize = 24;

/// With more work in an iteration, the processor has enough to do while it waits for a sum.
const MOST_JAMMED_WORK: usize = 14;
const MOST_JAMMED_TOTALS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// The outer counter moves fastest, in a loop that is left to the vectoriser.
    Lanes,
    /// Unroll-and-jam: the inner counter moves fastest, for a few outer iterations side by side.
    Jam,
}

pub struct Access {
    pub address: LinearAddress,
    pub size: i64,
}

pub struct Plan<'a> {
    pub body: Body<'a>,
    pub method: Method,
    /// The outer loop goes round again if this holds. Its left side, which goes up by one, follows.
    pub outer_test: (Test, Linear),
    /// The index of each bounds check that moves.
    pub indices: HashMap<Value, Linear>,
    /// The loads of the slice, and the stores that may overlap one.
    pub accesses: HashMap<Value, Access>,
    /// Stores and loads that must be shown to be apart.
    pub alias_checks: Vec<[Value; 2]>,
    /// What an inner iteration computes for its totals.
    pub work: Vec<Value>,
    /// What that takes from the outer iteration.
    pub inputs: Vec<Value>,
}

impl<'a> Plan<'a> {
    pub fn new(
        function: &Function,
        nest: &'a Nest,
        aliasing: &Aliasing,
        inner: &'a Loop,
    ) -> Option<Plan<'a>> {
        let body = Body::new(function, nest, inner)?;
        let (work, inputs) = work_and_inputs(function, &body);
        let mut plan = Plan {
            outer_test: outer_test(function, &body)?,
            indices: indices(function, &body)?,
            body,
            method: Method::Jam,
            accesses: HashMap::default(),
            alias_checks: Vec::new(),
            work,
            inputs,
        };
        plan.find_accesses(function, aliasing)?;
        plan.method = plan.best_method(function)?;
        Some(plan)
    }

    fn note_access(&mut self, function: &Function, value: Value) -> Option<&Access> {
        let (Inst::Load(kind, at) | Inst::Store(kind, at, _)) = function[value] else {
            return None;
        };
        let access = Access {
            address: LinearAddress::of(function, &self.body, at)?,
            size: kind.size().into(),
        };
        Some(self.accesses.entry(value).or_insert(access))
    }

    fn find_accesses(&mut self, function: &Function, aliasing: &Aliasing) -> Option<()> {
        let all: Vec<Value> = function.insts_of(self.body.nest.blocks(self.body.outer)).collect();
        let writes = all
            .iter()
            .enumerate()
            .filter_map(|(at, &it)| Some((at, it, Place::written_by(function, it)?)));
        let writes: Vec<_> = writes.collect();
        // By the time that it runs ahead, the present iteration has made the stores before this.
        let first_inner = function[self.body.inner.header].insts[0];
        let inner_start = all.iter().position(|&it| it == first_inner)?;
        for (position, &load) in all.iter().enumerate() {
            let Some(read) =
                Place::read_by(function, load).filter(|_| self.body.slice.contains(&load))
            else {
                continue;
            };
            let Access { address: LinearAddress { bytes, .. }, size } =
                self.note_access(function, load)?;
            let is_private_to_iteration = bytes.step(Level::Inner) == Some(0)
                && bytes.step(Level::Outer).is_some_and(|step| step.abs() >= *size);
            let is_total = self.body.totals.iter().any(|it| it.current.contains(&load));
            for (at, store, written) in &writes {
                if written.is_same(&read) {
                    let is_foreseen = *at > position.max(inner_start)
                        || (is_total && self.body.starting_stores.contains(store));
                    (is_private_to_iteration && is_foreseen).then_some(())?;
                } else if aliasing.may_ever_overlap(function, written, &read) {
                    self.note_access(function, *store)?;
                    self.alias_checks.push([*store, load]);
                }
            }
        }
        (self.alias_checks.len() <= MOST_ALIAS_CHECKS).then_some(())
    }

    fn best_method(&self, function: &Function) -> Option<Method> {
        let totals = &self.body.totals;
        let is_ordered = totals.iter().any(|it| function.class(it.next).is_float());
        let is_current = |value: &Value| totals.iter().any(|it| it.current.contains(value));
        let loads =
            || self.work.iter().filter(|it| !is_current(it)).filter_map(|it| self.accesses.get(it));
        let are_consecutive = |level| {
            loads().all(|it| {
                it.address.bytes.step(level).is_some_and(|step| step == 0 || step == it.size)
            })
        };
        let has_vector_forms = function.target.vectors.is_some_and(|vectors| {
            self.work
                .iter()
                .filter(|&&it| self.body.varies(it).outer)
                .all(|&it| (vectors.supports)(&function[it]))
        });
        let fits_lanes = has_vector_forms
            && are_consecutive(Level::Outer)
            && totals.len() + self.inputs.len() <= MOST_COLUMNS
            && self.inputs.iter().all(|&it| function.class(it) != Class::Ptr);
        if fits_lanes && (is_ordered || !are_consecutive(Level::Inner)) {
            return Some(Method::Lanes);
        }
        let waits_for_sums = is_ordered
            && self.work.len() <= MOST_JAMMED_WORK
            && !self.work.iter().any(|&it| function[it].is_slow());
        (waits_for_sums && totals.len() <= MOST_JAMMED_TOTALS).then_some(Method::Jam)
    }
}

/// Only with one way out is it known how many iterations are to come.
fn outer_test(function: &Function, body: &Body<'_>) -> Option<(Test, Linear)> {
    let (nest, outer) = (body.nest, body.outer);
    let [exit] = exits::exits(function, nest, outer)[..] else { return None };
    nest.is_in_every_iteration(outer, nest.predecessors[exit][0]).then_some(())?;
    let repeats = nest.entry_test(function, exit)?.negate();
    let test = if nest.is_invariant(outer, repeats.lhs) { repeats.swap() } else { repeats };
    let is_limit = test.class.is_integer()
        && !test.cond.is_greater()
        && test.cond != Cond::Eq
        && nest.is_invariant(outer, test.rhs);
    let tested = Linear::of(function, body, test.lhs).filter(|_| is_limit)?;
    let is_plain_sum = tested.is_plain_sum(&|value| nest.is_invariant(outer, value));
    (is_plain_sum && tested.step(Level::Outer) == Some(1)).then_some((test, tested))
}

fn indices(function: &Function, body: &Body<'_>) -> Option<HashMap<Value, Linear>> {
    let mut indices = HashMap::default();
    for &value in &body.slice {
        if let Inst::Guard(test, _) = function[value]
            && body.varies(value) != Varies::NEVER
        {
            (test.cond == Cond::LtU && body.is_fixed(function, test.rhs)).then_some(())?;
            indices.insert(value, Linear::of(function, body, test.lhs)?);
        }
    }
    Some(indices)
}

fn work_and_inputs(function: &Function, body: &Body<'_>) -> (Vec<Value>, Vec<Value>) {
    let mut wanted: HashSet<Value> = body.totals.iter().map(|it| it.next).collect();
    let (mut work, mut inputs) = (Vec::new(), Vec::new());
    for &value in body.slice.iter().rev().chain([&body.outer_counter]) {
        match body.varies(value) {
            _ if !wanted.contains(&value) => {}
            Varies { inner: true, .. } => {
                work.push(value);
                if !matches!(function[value], Inst::Load(..)) {
                    function[value].for_each_input(|input| _ = wanted.insert(input));
                }
            }
            Varies { outer: true, .. } => inputs.push(value),
            _ => {}
        }
    }
    (work, inputs)
}
