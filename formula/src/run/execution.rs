//! One run of one kernel over one batch.

use std::ops::Range;

use dsvm::foreign::Handle;
use dsvm::{ErrorKind, Instance, RuntimeError};
use dsvm_compiler::scalar::MathFn;
use dsvm_math::columns;

use super::cutoff::Cutoff;
use super::index::TileKeys;
use super::lent::Ragged;
use super::text::text_at;
use super::{Bound, Occasion, Scratch};
use crate::graph::{Fault, Holder, Kind, Native, Node, NodeId, Op, Path};
use crate::plan::{Feed, HEADER, LONGEST_TILE, Pass, Plan, Step, Word};
use crate::{Batch, Schema, ScoreError, Source};

/// A tile of a column that has no values, or of a mask that hides none. Text is the widest value.
static ZEROS: [u128; LONGEST_TILE] = [0; LONGEST_TILE];
static ALL_MISSING: [bool; LONGEST_TILE] = [true; LONGEST_TILE];

pub struct Execution<'a> {
    pub source: &'a Source,
    pub schema: &'a Schema,
    pub plan: &'a Plan,
    pub path: &'a Path,
    pub entries: &'a [Handle],
    /// Its `bound` must be what `bind` has made of this batch, for the inputs that `path` reads.
    pub scratch: &'a mut Scratch,
    pub batch: &'a Batch<'a>,
    pub instance: &'a mut Instance,
    pub cutoff: Cutoff<'a>,
    pub uses_vectors: bool,
}

impl Execution<'_> {
    pub fn run(mut self) -> Result<(), ScoreError> {
        let plan = self.plan;
        self.scratch.prepare(plan, self.batch.len);
        self.scratch.lent.prepare(
            &plan.graph.collections,
            self.schema,
            &self.scratch.bound,
            self.batch,
        );
        if self.batch.is_empty() {
            return Ok(());
        }
        // Only a user's function can keep one step running, and a deadline takes a lock to set.
        let watched = self.cutoff.deadline.filter(|_| plan.has_calls);
        if watched.is_some() {
            self.instance.set_deadline(watched);
        }
        let stop = self.cutoff.stop.filter(|_| plan.has_calls);
        let attached = stop.map(|stop| (stop, stop.attach(self.instance)));
        let outcome = plan.passes.iter().try_for_each(|pass| self.pass(pass));
        attached.inspect(|(stop, handle)| stop.detach(handle));
        if watched.is_some() {
            self.instance.set_deadline(None);
        }
        outcome
            .and_then(|()| self.first_ragged().or_else(|| self.first_fault()).map_or(Ok(()), Err))
    }

    fn first_ragged(&self) -> Option<ScoreError> {
        let (Ragged { node, item, lengths }, graph) = (self.scratch.lent.ragged?, &self.plan.graph);
        let id = graph.ids().nth(node)?;
        let node = &graph[id];
        let Op::Native(native @ Native::Vectors(_, both)) = node.op else { return None };
        let names = both.map(|id| match graph.declared(id).holder {
            Holder::Input(input) => format!("`{}`", self.schema.input(input).name),
            Holder::Constant(_) => "the constant".to_owned(),
        });
        let problem = format!(
            "`{}` in `{}` needs lists of one length, and {} has length {} where {} has {}",
            native.name(),
            graph.formula_of(id),
            names[0],
            lengths[0],
            names[1],
            lengths[1]
        );
        Some(ScoreError::Lengths { problem, item: node.is_per_item.then_some(item) })
    }

    fn first_fault(&self) -> Option<ScoreError> {
        let codes = &self.scratch.buffer(self.plan, self.path.results.faults?).doubles;
        let codes = &codes[..self.batch.len];
        // With no early exit, this is vector code.
        (codes.iter().fold(0, |any, code| any | code.to_bits()) != 0).then_some(())?;
        let item = codes.iter().position(|&code| code != 0.0)?;
        if codes[item] == Fault::NAN_INPUT {
            return Some(ScoreError::Batch(format!("an input is NaN, for item {item}")));
        }
        let Fault { formula, operation } = Fault::of_code(codes[item])?;
        let formula = self.source.parsed().formula(formula).written_name.clone();
        Some(ScoreError::Rounded { operation: operation.described(), formula, item })
    }

    fn pass(&mut self, pass: &Pass) -> Result<(), ScoreError> {
        let (len, tile) = (self.batch.len, self.plan.tile);
        for items in (0..len).step_by(tile).map(|start| start..len.min(start + tile)) {
            self.cutoff.check()?;
            let (feeds, once) = match items.start {
                0 => (&pass.feeds[..], &pass.once[..]),
                _ => (&pass.feeds[..pass.moving_feeds], &[][..]),
            };
            self.fill_frame(feeds, &items);
            for &(step, audience) in once.iter().chain(&pass.for_items) {
                match step {
                    _ if !self.path.is_among(audience) => {}
                    Step::Script(entry) => self.call(entry, &items)?,
                    Step::OverBatch(node) => {
                        let Scratch { over_batch, buffers, frame, .. } = &mut *self.scratch;
                        over_batch.run(self.plan, node, len, buffers, frame);
                    }
                    Step::Model(node) => self.model(node)?,
                    Step::Math(function, node) => self.math(function, node, &items),
                    Step::Native(native, node) => self.native(native, node, &items),
                    Step::Choose(node) => {
                        let taken = self.path.operand(&self.plan.graph[node]);
                        self.scratch.copy(self.plan, [taken, node], &items);
                    }
                }
            }
        }
        Ok(())
    }

    /// Points the spans among `feeds` at `items`, which are at most a tile. Those that only another
    /// version reads may point at nothing.
    fn fill_frame(&mut self, feeds: &[(Word, Feed)], items: &Range<usize>) {
        let Scratch { bound, frame, buffers, params, lent, .. } = &mut *self.scratch;
        lent.start = items.start;
        let storage = &self.plan.storage;
        frame[HEADER.count.0] = items.len() as u64;
        for &(word, feed) in feeds {
            let (address, stride) = match feed {
                Feed::Value(id) => {
                    if let Bound::Value(value) = bound[id.0] {
                        let words = 1 + usize::from(self.schema.input(id).ty == crate::Type::Text);
                        frame[word.0..][..words].copy_from_slice(&value[..words]);
                    }
                    continue;
                }
                Feed::Param(position) => {
                    frame[word.0] = params.get(position).map_or(0, |value| value.to_bits());
                    continue;
                }
                Feed::ValueIsMissing(id) => (matches!(bound[id.0], Bound::Missing).into(), 0),
                Feed::Column(id) => match bound[id.0] {
                    Bound::Column { address, .. } => (address, self.schema.input(id).ty.size()),
                    _ => (ZEROS.as_ptr().expose_provenance(), 0),
                },
                Feed::Mask(id) => match bound[id.0] {
                    Bound::Column { mask: Some(address), .. }
                    | Bound::Collection { mask: Some(address), .. } => (address, size_of::<bool>()),
                    Bound::Missing => (ALL_MISSING.as_ptr().expose_provenance(), 0),
                    _ => (ZEROS.as_ptr().expose_provenance(), 0),
                },
                Feed::Records => {
                    let records = self.batch.records.zip(self.schema.record);
                    records.map_or((0, 0), |((address, _), record)| (address, record.size as usize))
                }
                Feed::Slot(id) => {
                    let (address, size) = buffers[id.0].memory(storage.slots[id.0].kind);
                    (address, if storage.slots[id.0].is_whole { size } else { 0 })
                }
            };
            frame[word.0] = address.wrapping_add(items.start * stride) as u64;
        }
    }

    fn call(&mut self, entry: usize, items: &Range<usize>) -> Result<(), ScoreError> {
        self.scratch.frame[HEADER.call.0] = 0;
        let mut window = [self.scratch.frame.as_mut_ptr().expose_provenance() as u64];
        // SAFETY: the function takes this kernel's frame, and is on the path, so it reads only the
        // version's inputs. `fill_frame` has pointed the spans that it uses at `items.len()` elements each: of columns that `bind` has checked and the batch keeps alive,
        // of slots that `prepare` has made room in, or of the statics above.
        let outcome = unsafe {
            self.instance.call_foreign(&mut self.scratch.lent, &self.entries[entry], &mut window)
        };
        outcome.map_err(|cause| self.failure(cause, items))
    }

    #[cold]
    fn failure(&self, cause: RuntimeError, items: &Range<usize>) -> ScoreError {
        let (graph, frame) = (&self.plan.graph, &self.scratch.frame);
        let call =
            (frame[HEADER.call.0] as usize).checked_sub(1).and_then(|index| graph.ids().nth(index));
        match call.map(|call| (&graph[call].op, call)) {
            _ if cause.kind() == ErrorKind::Timeout => ScoreError::Timeout,
            _ if cause.kind() == ErrorKind::Stopped && self.cutoff.stop.is_some() => {
                ScoreError::Stopped
            }
            Some((Op::Call(callee), node)) => ScoreError::Function {
                function: callee.0.clone(),
                formula: graph.formula_of(node).to_owned(),
                item: graph[node].is_per_item.then(|| items.start + frame[HEADER.item.0] as usize),
                cause,
            },
            _ => ScoreError::Limit(cause),
        }
    }

    fn model(&mut self, node: NodeId) -> Result<(), ScoreError> {
        let occasion = Occasion { plan: self.plan, node, schema: self.schema, batch: self.batch };
        let mut work = self.scratch.models.take().unwrap_or_default();
        let outcome = occasion.run(self.scratch, &mut work, self.cutoff);
        self.scratch.models = Some(work);
        outcome
    }

    fn math(&mut self, function: MathFn, node: NodeId, items: &Range<usize>) {
        let plan = self.plan;
        let part = |node| plan.part(node, items);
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

    /// An operation on lists, maps or text, for a tile of items.
    fn native(&mut self, native: Native, node: NodeId, items: &Range<usize>) {
        let (plan, Scratch { buffers, lent, bound, .. }) = (self.plan, &mut *self.scratch);
        let mut results = std::mem::take(&mut buffers[plan.slot(node).0]);
        let (part, Node { operands, kind, .. }) = (plan.part(node, items), &plan.graph[node]);
        let keys = operands.first().map(|&operand| match plan.graph[operand].op {
            Op::Input(id) => {
                let (schema, bound, batch) = (self.schema, bound[id.0], self.batch);
                // SAFETY: `bind` made that of this batch, the input is text, and the tile is within the batch.
                TileKeys::Texts(items.clone().map(move |item| unsafe {
                    text_at(schema, schema.input(id), bound, batch, item)
                }))
            }
            _ => {
                TileKeys::Integers(&buffers[plan.slot(operand).0].longs[plan.part(operand, items)])
            }
        });
        match (native, keys) {
            (Native::Vectors(metric, both), _) => {
                lent.measure((metric, both), node.index(), items.start, &mut results.doubles[part])
            }
            (Native::Intern, Some(TileKeys::Texts(texts))) => {
                results.longs[part]
                    .iter_mut()
                    .zip(texts)
                    .for_each(|(number, text)| *number = lent.texts.intern(text));
            }
            (Native::Has(id) | Native::Get(id), Some(keys)) => {
                let absent = if *kind == Kind::Double { f64::NAN.to_bits() } else { 0 };
                results.write(
                    *kind,
                    part,
                    lent.search_each((id, native == Native::Has(id), absent), keys),
                );
            }
            _ => unreachable!("{native:?} is no step over a column"),
        }
        buffers[plan.slot(node).0] = results;
    }
}
