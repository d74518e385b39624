//! Builds the vector loop.

use dsvm_compiler::bytecode::MemKind;
use dsvm_compiler::scalar::BinaryOp::{Add, Xor};
use dsvm_compiler::scalar::Cond;
use foldhash::HashMap;

use super::plan::Plan;
use super::reductions::Reduction;
use crate::ir::{Address, Block, Function, Inst, Loop, Nest, Terminator, Value, Values};
use crate::opt::loops::copying::Iteration;

/// Puts it after `before`. Gives the block that follows it, the counter there, and what the scalar loop would then be
/// passing to its next iteration.
pub fn build(
    function: &mut Function,
    (nest, of): (&Nest, &Loop),
    plan: &Plan,
    before: Block,
    last_start: Value,
) -> (Block, Value, HashMap<Value, Value>) {
    let body = function.new_block();
    Widening { function, nest, of, plan, before, body, vectors: HashMap::default() }
        .build(last_start)
}

struct Widening<'a> {
    function: &'a mut Function,
    nest: &'a Nest,
    of: &'a Loop,
    plan: &'a Plan,
    before: Block,
    body: Block,
    /// The vector for each scalar.
    vectors: HashMap<Value, Value>,
}

impl Widening<'_> {
    fn build(mut self, last_start: Value) -> (Block, Value, HashMap<Value, Value>) {
        let (plan, body) = (self.plan, self.body);
        let class = self.function.class(plan.counter.param);
        let counter = self.function.append_param(body, class);
        let mut starts = Values::from_elem(plan.counter.start, 1);
        for reduction in &plan.reductions {
            let class = self.function.class(reduction.param);
            let param = self.function.append_param(body, class);
            self.vectors.insert(reduction.param, param);
            let Some(op) = reduction.op else {
                starts.push(reduction.start);
                continue;
            };
            let neutral = if matches!(op, Add | Xor) {
                self.function.constant(class, 0)
            } else {
                reduction.start
            };
            starts.push(self.full_vector(self.before, Inst::Splat(class, neutral)));
            self.function.lanes.insert(param, self.function.lanes[&starts[starts.len() - 1]]);
        }
        self.function[self.before].terminator = Terminator::Jump(body, starts);
        self.widen_body(counter);
        for reduction in plan.reductions.iter().filter(|it| it.op.is_none()) {
            self.gather_in_order(reduction);
        }

        let next = self.function.append_with(body, Add, counter, plan.lanes.into());
        let [latch, done, after] = [(); 3].map(|()| self.function.new_block());
        let partial = plan.reductions.iter().map(|reduction| self.vectors[&reduction.next]);
        self.function[latch].terminator =
            Terminator::Jump(body, [next].into_iter().chain(partial).collect());
        self.function[body].terminator =
            Terminator::Branch(self.function.test(Cond::Le, next, last_start), [latch, done]);
        self.function[done].terminator = Terminator::Jump(after, Values::new());
        for block in [self.before, body, latch, done] {
            self.function[block].has_vectors = true;
        }

        let mut finals = HashMap::from_iter([(plan.next_counter, next)]);
        for reduction in &plan.reductions {
            let class = self.function.class(reduction.param);
            let mut total = self.vectors[&reduction.next];
            if let Some(op) = reduction.op {
                let all = self.function.append(done, Inst::Reduce(op, class, total));
                total = self.function.append_binary(done, op, all, reduction.start);
            }
            finals.insert(reduction.next, total);
        }
        (after, next, finals)
    }

    fn vector(&mut self, block: Block, inst: Inst) -> Value {
        let value = self.function.append(block, inst);
        self.function.lanes.insert(value, self.plan.lanes);
        value
    }

    /// One whose lanes hold all of their values, even in a loop of narrow lanes.
    fn full_vector(&mut self, block: Block, inst: Inst) -> Value {
        let value = self.function.append(block, inst);
        let most = self
            .function
            .target
            .vectors
            .map_or(0, |it| 8 * it.bytes / self.function.class(value).bits());
        self.function.lanes.insert(value, self.plan.lanes.min(most as u8));
        value
    }

    fn gather_in_order(&mut self, reduction: &Reduction) {
        let (class, mut total) =
            (self.function.class(reduction.param), self.vectors[&reduction.param]);
        for lane in 0..self.plan.lanes {
            for &(step, term) in &reduction.steps {
                let of_lane = match self.plan.wanted.contains(&term) {
                    true => self
                        .function
                        .append(self.body, Inst::Lane(class, self.vectors[&term], lane)),
                    false => term,
                };
                let mut inst = self.function[step].clone();
                inst.map_inputs(|input| if input == term { of_lane } else { total });
                total = self.function.append(self.body, inst);
            }
        }
        self.vectors.insert(reduction.next, total);
    }

    /// A step of a sum whose term has narrow lanes.
    fn add_partial_sums(&mut self, step: Value, mut partial_sums: Inst) {
        partial_sums.map_inputs(|input| self.operand(input));
        let partial_sums = self.full_vector(self.body, partial_sums);
        let mut steps = self.plan.reductions.iter().flat_map(|it| &it.steps);
        let (mut inst, term) =
            (self.function[step].clone(), steps.find(|it| it.0 == step).map(|it| it.1));
        inst.map_inputs(
            |input| if Some(input) == term { partial_sums } else { self.vectors[&input] },
        );
        let sum = self.full_vector(self.body, inst);
        self.vectors.insert(step, sum);
    }

    fn widen_body(&mut self, counter: Value) {
        let (plan, body) = (self.plan, self.body);
        let runs = self.function.append_anchor(body);
        let mut iteration = Iteration::new(self.nest, self.of, [plan.counter.param, counter], runs);
        // An audit asserts each access's condition for the last lane too.
        let mut last_lane = self.function.audit.map(|_| {
            let last = self.function.append_with(body, Add, counter, i64::from(plan.lanes) - 1);
            Iteration::new(self.nest, self.of, [plan.counter.param, last], runs)
        });
        let mut address = |function: &mut Function, at: Address| {
            let first = iteration.address(function, body, at);
            let last = last_lane.as_mut().map_or(runs, |it| it.proof(function, body, at.proof));
            Address { proof: function.append_both(body, first.proof, last), ..first }
        };
        if plan.wanted.contains(&plan.counter.param) {
            let class = self.function.class(counter);
            let (numbers, first) = (
                self.vector(self.before, Inst::LaneNumbers(class)),
                self.vector(body, Inst::Splat(class, counter)),
            );
            let counters = self.vector(body, Inst::Binary(Add, class, first, numbers));
            self.vectors.insert(plan.counter.param, counters);
        }
        let strides: HashMap<_, _> = plan.accesses.iter().map(|it| (it.value, it.stride)).collect();
        for value in self.function[self.of.header].insts.clone() {
            let inst = match plan.narrow.insts.get(&value).unwrap_or(&self.function[value]).clone()
            {
                poll @ Inst::Poll(_) => {
                    self.function.append(body, poll);
                    continue;
                }
                Inst::Store(kind, at, stored) => {
                    Inst::Store(kind, address(self.function, at), self.operand(stored))
                }
                _ if let Some(partial_sums) = plan.narrow.partial_sums.get(&value) => {
                    self.add_partial_sums(value, partial_sums.clone());
                    continue;
                }
                _ if !plan.wanted.contains(&value) => continue,
                Inst::Load(kind, at) => match u32::try_from(strides[&value]).unwrap_or(0) {
                    0 => {
                        let vector = self.fixed_load(kind, at);
                        self.vectors.insert(value, vector);
                        continue;
                    }
                    stride if stride == kind.size() => Inst::Load(kind, address(self.function, at)),
                    stride => Inst::Gather(kind, address(self.function, at), stride),
                },
                mut other => {
                    other.map_inputs(|input| self.operand(input));
                    other.map_proofs(|_| runs);
                    other
                }
            };
            let vector = self.vector(body, inst);
            self.vectors.insert(value, vector);
        }
    }

    /// What no store of the loop changes is loaded once, ahead of it.
    fn fixed_load(&mut self, kind: MemKind, at: Address) -> Value {
        let (counter, runs) = (&self.plan.counter, self.function.append_anchor(self.before));
        let mut first = Iteration::new(self.nest, self.of, [counter.param, counter.start], runs);
        let at = first.address(self.function, self.before, at);
        let scalar = self.function.append(self.before, Inst::Load(kind, at));
        self.operand(scalar)
    }

    /// A constant serves as a vector of itself. Any other invariant is spread ahead of the loop.
    fn operand(&mut self, value: Value) -> Value {
        if self.function.bits(value).is_none() && !self.vectors.contains_key(&value) {
            let splat = self.vector(self.before, Inst::Splat(self.function.class(value), value));
            self.vectors.insert(value, splat);
        }
        self.vectors.get(&value).copied().unwrap_or(value)
    }
}
