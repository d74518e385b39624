//! One run of one kernel over one batch.

use std::ops::Range;
use std::time::Instant;

use dsvm::{ErrorKind, Instance, RuntimeError};
use dsvm_compiler::scalar::MathFn;
use dsvm_math::columns;

use super::ranking::{self, Keys};
use super::{Bound, Kernel, Scratch, statistics};
use crate::graph::{Fault, Kind, NodeId, Op};
use crate::plan::{Feed, HEADER, LONGEST_TILE, Pass, Step};
use crate::source::Parsed;
use crate::{Batch, Schema, ScoreError};

/// A tile of a column that has no values, or of a mask that hides none. Text is the widest value.
static ZEROS: [u128; LONGEST_TILE] = [0; LONGEST_TILE];
static ALL_MISSING: [bool; LONGEST_TILE] = [true; LONGEST_TILE];

pub struct Execution<'a> {
    pub parsed: &'a Parsed,
    pub schema: &'a Schema,
    pub kernel: &'a Kernel,
    /// Its `bound` must be what `bind` has made of this batch, for this kernel's inputs.
    pub scratch: &'a mut Scratch,
    pub batch: &'a Batch<'a>,
    pub instance: &'a mut Instance,
    pub deadline: Option<Instant>,
    pub uses_vectors: bool,
}

impl Execution<'_> {
    pub fn run(mut self) -> Result<(), ScoreError> {
        let plan = &self.kernel.plan;
        self.scratch.prepare(plan, self.batch.len);
        if self.batch.is_empty() {
            return Ok(());
        }
        // Only a user's function can keep one step running, and a deadline takes a lock to set.
        let watched = self.deadline.filter(|_| plan.has_calls);
        if watched.is_some() {
            self.instance.set_deadline(watched);
        }
        let outcome = plan.passes.iter().try_for_each(|pass| self.pass(pass));
        if watched.is_some() {
            self.instance.set_deadline(None);
        }
        outcome.and_then(|()| self.first_fault().map_or(Ok(()), Err))
    }

    fn first_fault(&self) -> Option<ScoreError> {
        let codes = &self.scratch.buffer(&self.kernel.plan, self.kernel.results.faults?).doubles;
        let item = codes[..self.batch.len].iter().position(|&code| code != 0.0)?;
        let Fault { formula, operation } = Fault::of_code(codes[item])?;
        let formula = self.parsed.formula(formula).name.clone();
        Some(ScoreError::Rounded { operation: operation.described(), formula, item })
    }

    fn pass(&mut self, pass: &Pass) -> Result<(), ScoreError> {
        pass.over_batch.iter().for_each(|&node| self.over_batch(node));
        let (len, tile) = (self.batch.len, self.kernel.plan.tile);
        for items in (0..len).step_by(tile).map(|start| start..len.min(start + tile)) {
            if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Err(ScoreError::Timeout);
            }
            self.fill_frame(pass, &items);
            for &entry in pass.for_request.iter().filter(|_| items.start == 0) {
                self.call(entry, &items)?;
            }
            for &step in &pass.for_items {
                match step {
                    Step::Script(entry) => self.call(entry, &items)?,
                    Step::Math(function, node) => self.math(function, node, &items),
                }
            }
        }
        Ok(())
    }

    /// Points every span that `pass` uses at `items`, which are at most a tile.
    fn fill_frame(&mut self, pass: &Pass, items: &Range<usize>) {
        let Scratch { bound, frame, buffers, .. } = &mut *self.scratch;
        let storage = &self.kernel.plan.storage;
        frame[HEADER.count.0] = items.len() as u64;
        for &(word, feed) in &pass.feeds {
            let (address, stride) = match feed {
                Feed::Value(id) => {
                    if let Bound::Value(value) = bound[id.0] {
                        let words = 1 + usize::from(self.schema.input(id).ty == crate::Type::Text);
                        frame[word.0..][..words].copy_from_slice(&value[..words]);
                    }
                    continue;
                }
                Feed::ValueIsMissing(id) => (matches!(bound[id.0], Bound::Missing).into(), 0),
                Feed::Column(id) => match bound[id.0] {
                    Bound::Column { address, .. } => (address, self.schema.input(id).ty.size()),
                    _ => (ZEROS.as_ptr().expose_provenance(), 0),
                },
                Feed::Mask(id) => match bound[id.0] {
                    Bound::Column { mask: Some(address), .. } => (address, size_of::<bool>()),
                    Bound::Missing => (ALL_MISSING.as_ptr().expose_provenance(), 0),
                    _ => (ZEROS.as_ptr().expose_provenance(), 0),
                },
                Feed::Records => {
                    let ((address, _), record) =
                        self.batch.records.zip(self.schema.record).expect("`bind` saw both");
                    (address, record.size as usize)
                }
                Feed::Slot(id) => {
                    let (address, size) = buffers[id.0].memory(storage.slots[id.0].kind);
                    (address, if storage.slots[id.0].is_whole { size } else { 0 })
                }
            };
            frame[word.0] = (address + items.start * stride) as u64;
        }
    }

    fn call(&mut self, entry: usize, items: &Range<usize>) -> Result<(), ScoreError> {
        self.scratch.frame[HEADER.call.0] = 0;
        let mut window = [self.scratch.frame.as_mut_ptr().expose_provenance() as u64];
        // SAFETY: the function takes this kernel's frame. `fill_frame` has pointed the spans that it
        // uses at `items.len()` elements each: of columns that `bind` has checked and the batch keeps alive,
        // of slots that `prepare` has made room in, or of the statics above.
        let outcome = unsafe {
            self.instance.call_foreign(&mut (), &self.kernel.entries[entry], &mut window)
        };
        outcome.map_err(|cause| self.failure(cause, items))
    }

    #[cold]
    fn failure(&self, cause: RuntimeError, items: &Range<usize>) -> ScoreError {
        let (graph, frame) = (&self.kernel.plan.graph, &self.scratch.frame);
        let call =
            (frame[HEADER.call.0] as usize).checked_sub(1).and_then(|index| graph.ids().nth(index));
        match call.map(|call| (&graph[call].op, &graph[call])) {
            _ if cause.kind() == ErrorKind::Timeout => ScoreError::Timeout,
            Some((Op::Call(callee), node)) => ScoreError::Function {
                function: callee.0.clone(),
                formula: self.parsed.formula(node.origin).name.clone(),
                item: node.is_per_item.then(|| items.start + frame[HEADER.item.0] as usize),
                cause,
            },
            _ => ScoreError::Limit(cause),
        }
    }

    fn math(&mut self, function: MathFn, node: NodeId, items: &Range<usize>) {
        let plan = &self.kernel.plan;
        let part = |node| {
            if plan.storage.slots[plan.slot(node).0].is_whole {
                items.clone()
            } else {
                0..items.len()
            }
        };
        let mut all_results = std::mem::take(&mut self.scratch.buffers[plan.slot(node).0].doubles);
        let (results, scratch) = (&mut all_results[part(node)], &*self.scratch);
        let column = |node| &scratch.buffer(plan, node).doubles[part(node)];
        let operands = &plan.graph[node].operands;
        let (first, last) = (column(operands[0]), operands[operands.len() - 1]);
        let one_by_one = |results: &mut [f64], second: &dyn Fn(usize) -> f64| {
            results
                .iter_mut()
                .zip(first)
                .enumerate()
                .for_each(|(at, (result, &x))| *result = function.code()(x, second(at)));
        };
        match (function, self.uses_vectors) {
            _ if !plan.graph[last].is_per_item => {
                let fixed = scratch.read(plan, last, 0).map_or(f64::NAN, f64::from_bits);
                match function == MathFn::Pow && self.uses_vectors {
                    true => columns::pow_by(results, first, fixed),
                    false => one_by_one(results, &|_| fixed),
                }
            }
            (MathFn::Exp, true) => columns::exp(results, first),
            (MathFn::Log, true) => columns::log(results, first),
            (MathFn::Log1p, true) => columns::log1p(results, first),
            (MathFn::Pow, true) => columns::pow(results, first, column(last)),
            _ => {
                let second = column(last);
                one_by_one(results, &|at| second[at]);
            }
        }
        self.scratch.buffers[plan.slot(node).0].doubles = all_results;
    }

    fn over_batch(&mut self, node: NodeId) {
        let (plan, len) = (&self.kernel.plan, self.batch.len);
        let Scratch { frame, buffers, order, .. } = &mut *self.scratch;
        let operands = &plan.graph[node].operands;
        let values = &buffers[plan.slot(operands[0]).0].doubles[..len];
        match plan.graph[node].op {
            Op::Statistic(statistic) => {
                frame[plan.word(node).0] = statistics::statistic(statistic, values).to_bits();
            }
            Op::Rank(ties) => {
                let further = |kind| {
                    let operand = operands[1..].iter().find(|&&it| plan.graph[it].kind == kind)?;
                    Some(&buffers[plan.slot(*operand).0])
                };
                let missing = further(Kind::Flag).map(|buffer| &buffer.flags[..len]);
                let residuals = further(Kind::Double).map(|buffer| &buffer.doubles[..len]);
                Keys { values, missing, residuals }.sort(order);
                ranking::write_places(order, ties, &mut buffers[plan.slot(node).0].doubles);
            }
            _ => {
                let mut marks = std::mem::take(&mut buffers[plan.slot(node).0].flags);
                let [values, bounds] =
                    [0, 1].map(|at| &buffers[plan.slot(operands[at]).0].doubles[..len]);
                ranking::mark_false_ties(values, bounds, order, &mut marks[..len]);
                buffers[plan.slot(node).0].flags = marks;
            }
        }
    }
}
