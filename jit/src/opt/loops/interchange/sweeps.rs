//! The loops that compute the totals of many outer iterations.

use dsvm_compiler::bytecode::{MemKind, Region};
use dsvm_compiler::scalar::BinaryOp::{Add, And, Mul};
use dsvm_compiler::scalar::{Class, Cond, UnaryOp};

use super::checks::{Checked, Motion};
use super::copier::Copier;
use super::plan::{Method, Plan};
use crate::ir::{Address, Block, Function, Inst, Proof, Terminator, Value, Values};

/// The outer iterations that run side by side, or the inner ones for which a total stays in a register.
pub const JAMMED: i64 = 4;

/// With more work in an iteration, loading and storing its totals costs little beside it.
const MOST_UNROLLED_WORK: usize = 8;

/// Arrays in the frame with a row for each outer iteration: one for each total, and then for each input.
pub struct Columns {
    /// The kind of each, and its offset in the frame.
    all: Vec<(MemKind, u32)>,
    pub length: u32,
}

impl Columns {
    /// The depth to which a function can recurse depends on its frame.
    pub const BYTES: u32 = 2048;

    pub fn new(function: &Function, plan: &Plan<'_>, mut start: u32) -> Columns {
        let inputs = plan.inputs.iter().copied().filter(|_| plan.method == Method::Lanes);
        let kinds = plan
            .body
            .totals
            .iter()
            .map(|it| it.next)
            .chain(inputs)
            .map(|it| MemKind::of(function.class(it)));
        let row_bytes: u32 = kinds.clone().map(MemKind::size).sum();
        let length = Columns::BYTES / row_bytes / 8 * 8;
        let place = |kind: MemKind| {
            start += length * kind.size();
            (kind, start - length * kind.size())
        };
        Columns { all: kinds.map(place).collect(), length }
    }

    fn cell(
        &self,
        function: &mut Function,
        column: usize,
        row: Value,
        proof: Proof,
    ) -> (MemKind, Address) {
        let (kind, start) = self.all[column];
        let (shift, reach) = (kind.size().ilog2() as u8, (self.length - 1) * kind.size());
        (
            kind,
            Address {
                index: Some(row),
                shift,
                reach,
                ..Address::new(function.region(Region::Frame, start), 0, proof)
            },
        )
    }

    pub fn load(
        &self,
        function: &mut Function,
        block: Block,
        column: usize,
        row: Value,
        proof: Proof,
    ) -> Value {
        let (kind, at) = self.cell(function, column, row, proof);
        function.append(block, Inst::Load(kind, at))
    }

    fn store(
        &self,
        function: &mut Function,
        block: Block,
        row: Value,
        values: &[Value],
        proof: Proof,
    ) {
        for (column, &value) in values.iter().enumerate() {
            let (kind, at) = self.cell(function, column, row, proof);
            function.append(block, Inst::Store(kind, at, value));
        }
    }
}

pub struct Sweeps<'a> {
    pub function: &'a mut Function,
    pub plan: &'a Plan<'a>,
    pub checked: &'a Checked,
    pub columns: &'a Columns,
}

/// From where a loop counts, by what, and before what it stops.
type Span = (Value, i64, Value);

impl<'a> Sweeps<'a> {
    /// Gives the block that follows.
    pub fn fill(mut self) -> Block {
        match self.plan.method {
            Method::Lanes => self.in_lanes(),
            Method::Jam => self.jammed(),
        }
    }

    fn up_to(&mut self, step: i64, end: Value) -> Span {
        (self.function.constant(Class::I64, 0), step, end)
    }

    fn in_lanes(&mut self) -> Block {
        let (rows, block, proof) =
            (self.up_to(1, self.checked.outer_count), self.checked.block, self.checked.proof);
        let (block, _) = self.repeat(block, rows, &[], |this, block, row, _| {
            let starts = this.plan.body.totals.iter().map(|it| it.start);
            let mut copier = this.copier(block, row, proof);
            let values = starts
                .chain(this.plan.inputs.iter().copied())
                .map(|it| copier.copy(this.function, block, it));
            let values: Values = values.collect();
            this.columns.store(this.function, block, row, &values, proof);
            (block, Values::new())
        });
        let count = self.checked.inner_count;
        if self.plan.work.len() > MOST_UNROLLED_WORK {
            let all = self.up_to(1, count);
            return self.sweep(block, all);
        }
        let most = self.function.append_with(block, And, count, -JAMMED);
        let unrolled = self.up_to(JAMMED, most);
        let block = self.sweep(block, unrolled);

        let [some, none, after] = [(); 3].map(|()| self.function.new_block());
        self.function[block].terminator =
            Terminator::Branch(self.function.test(Cond::Lt, most, count), [some, none]);
        for end in [self.sweep(some, (most, 1, count)), none] {
            self.function[end].terminator = Terminator::Jump(after, Values::new());
        }
        after
    }

    /// Takes every row through the inner iterations of `span`, one step of it at a time.
    fn sweep(&mut self, block: Block, span: Span) -> Block {
        let (rows, total_count) =
            (self.up_to(1, self.checked.outer_count), self.plan.body.totals.len());
        let all_rows = |this: &mut Self, block, first, _: &[Value]| {
            let proof = this.poll(block);
            this.repeat(block, rows, &[], |this, block, row, _| {
                let cells = (0..this.columns.all.len())
                    .map(|column| this.columns.load(this.function, block, column, row, proof));
                let cells: Values = cells.collect();
                let (mut totals, inputs) =
                    (Values::from(&cells[..total_count]), &cells[total_count..]);
                for further in 0..span.1 {
                    let turn = this.function.append_with(block, Add, first, further);
                    let mut copier = this.copier(block, row, proof);
                    copier.values.extend(this.plan.inputs.iter().zip(inputs));
                    totals = this.iterate(block, copier, [row, turn], &totals);
                }
                this.columns.store(this.function, block, row, &totals, proof);
                (block, Values::new())
            })
        };
        self.repeat(block, span, &[], all_rows).0
    }

    fn jammed(&mut self) -> Block {
        let (groups, turns) =
            (self.up_to(JAMMED, self.checked.outer_count), self.up_to(1, self.checked.inner_count));
        let (totals, proof) = (&self.plan.body.totals, self.checked.proof);
        let one_group = |this: &mut Self, block, first, _: &[Value]| {
            let rows: Values = (0..JAMMED)
                .map(|further| this.function.append_with(block, Add, first, further))
                .collect();
            let mut starts = Vec::new();
            for &row in &rows {
                let mut copier = this.copier(block, row, proof);
                starts.extend(totals.iter().map(|it| copier.copy(this.function, block, it.start)));
            }
            let (block, ends) = this.repeat(block, turns, &starts, |this, block, turn, current| {
                this.poll(block);
                let mut nexts = Values::new();
                for (&row, current) in rows.iter().zip(current.chunks(totals.len())) {
                    let copier = this.copier(block, row, proof);
                    nexts.extend(this.iterate(block, copier, [row, turn], current));
                }
                (block, nexts)
            });
            for (&row, ends) in rows.iter().zip(ends.chunks(totals.len())) {
                this.columns.store(this.function, block, row, ends, proof);
            }
            (block, Values::new())
        };
        self.repeat(self.checked.block, groups, &[], one_group).0
    }

    /// A loop after `before` that runs at least once, and carries some values. Gives the block that follows, and
    /// their last values.
    fn repeat(
        &mut self,
        before: Block,
        (start, step, end): Span,
        starts: &[Value],
        body: impl FnOnce(&mut Self, Block, Value, &[Value]) -> (Block, Values),
    ) -> (Block, Values) {
        let [header, latch, after] = [(); 3].map(|()| self.function.new_block());
        let arguments: Values = [start].iter().chain(starts).copied().collect();
        let params: Values = arguments
            .iter()
            .map(|&it| self.function.append_param(header, self.function.class(it)))
            .collect();
        self.function[before].terminator = Terminator::Jump(header, arguments);
        let (last, nexts) = body(self, header, params[0], &params[1..]);
        let next = self.function.append_with(last, Add, params[0], step);
        self.function[last].terminator =
            Terminator::Branch(self.function.test(Cond::Lt, next, end), [latch, after]);
        self.function[latch].terminator =
            Terminator::Jump(header, [next].iter().chain(&nexts).copied().collect());
        (after, nexts)
    }

    /// Gives the proof that the iteration runs.
    fn poll(&mut self, block: Block) -> Proof {
        let insts = self.function[self.plan.body.inner.header].insts.iter();
        let poll =
            insts.map(|&it| &self.function[it]).find(|it| matches!(it, Inst::Poll(_))).cloned();
        self.function.append(block, poll.expect("a script's loop has a poll"));
        self.function.append_anchor(block)
    }

    /// `first` plus the `I64` value `further`.
    fn counter(&mut self, block: Block, first: Value, mut further: Value) -> Value {
        if self.function.class(first) == Class::I32 {
            further = self.function.append(block, Inst::Unary(UnaryOp::Truncate, further));
        }
        self.function.append_binary(block, Add, first, further)
    }

    fn copier(&mut self, block: Block, row: Value, proof: Proof) -> Copier<'a> {
        let counter = self.counter(block, self.plan.body.outer_counter, row);
        Copier::at_outer(&self.plan.body, &self.checked.fixed, counter, proof)
    }

    /// One inner iteration of one row, both counted from 0. Gives the next totals.
    fn iterate(
        &mut self,
        block: Block,
        mut copier: Copier<'a>,
        [row, turn]: [Value; 2],
        totals: &[Value],
    ) -> Values {
        let body = &self.plan.body;
        let counter = self.counter(block, body.inner_counter.start, turn);
        copier.values.insert(body.inner_counter.param, counter);
        for (total, &value) in body.totals.iter().zip(totals) {
            copier.values.extend(total.current.iter().map(|&it| (it, value)));
        }
        // The script's own arithmetic on indices might wrap, for all that later passes can tell.
        for &value in self.plan.work.iter().rev() {
            let (&Inst::Load(kind, at), None) = (&self.function[value], copier.values.get(&value))
            else {
                continue;
            };
            let (root, Motion { first, outer_step, inner_step }) = self.checked.addresses[&value];
            let [by_row, by_turn] = [(row, outer_step), (turn, inner_step)]
                .map(|(count, step)| self.function.append_binary(block, Mul, count, step));
            let [slow, fast] = if self.plan.method == Method::Lanes {
                [by_turn, by_row]
            } else {
                [by_row, by_turn]
            };
            let indexed = |base, index, proof| Address {
                index: Some(index),
                reach: Address::UNBOUNDED,
                ..Address::new(base, 0, proof)
            };
            let bytes = self.function.append_binary(block, Add, first, slow);
            let line =
                self.function.append(block, Inst::Offset(indexed(root, bytes, copier.checked)));
            let proof = Proof(copier.copy(self.function, block, at.proof.0));
            let proof = self.function.append_both(block, proof, copier.checked);
            let load = Inst::Load(kind, Address { alias: at.alias, ..indexed(line, fast, proof) });
            copier.values.insert(value, self.function.append(block, load));
        }
        body.totals.iter().map(|it| copier.copy(self.function, block, it.next)).collect()
    }
}
