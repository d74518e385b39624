//! Runs several iterations of a simple loop at once, in the lanes of vectors.
//!
//! Each lane does just what its iteration would have done, so the bits are the same. Only integers are
//! summed across lanes. The loop itself stays, for the last few iterations and for arrays that overlap.

mod overlap;
mod plan;

use dsvm_compiler::bytecode::MemKind;
use dsvm_compiler::scalar::BinaryOp::{Add, Sub, Xor};
use dsvm_compiler::scalar::{Class, Cond, UnaryOp};
use foldhash::HashMap;

use self::plan::Plan;
use super::copying::Iteration;
use super::exits;
use super::prologue::Prologue;
use crate::ir::{Address, Block, Function, Inst, Loop, Nest, Site, Terminator, Value, Values};
use crate::opt::memory::Aliasing;

/// All the loops of one function, together. It bounds the time to compile a function of many.
const MOST_COPIED: usize = 4000;

/// Returns whether it found such a loop.
pub fn run(function: &mut Function) -> bool {
    let (nest, aliasing) = (Nest::new(function), Aliasing::new(function));
    let mut copied = 0;
    let chosen =
        nest.loops.iter().rev().filter(|of| Plan::new(function, &nest, &aliasing, of).is_some());
    let chosen = chosen.take_while(|of| {
        copied += of.size;
        copied - of.size <= MOST_COPIED
    });
    let headers: Vec<Block> = chosen.map(|of| of.header).collect();
    function.scalar_loops = left_scalar(function, &nest, &headers);
    if headers.is_empty() {
        return false;
    }
    let (nest, aliasing) = exits::close(function, &nest, &headers);
    for of in headers.iter().filter_map(|&header| nest.loop_at(header)) {
        if let Some(plan) = Plan::new(function, &nest, &aliasing, of) {
            vectorize(function, &nest, of, &plan);
        }
    }
    function.lay_out();
    true
}

/// The back edges of the innermost loops, cold ones aside, that start with none of `headers`.
fn left_scalar(function: &Function, nest: &Nest, headers: &[Block]) -> Vec<Site> {
    let is_left = |of: &&Loop| {
        of.is_innermost && !function[of.header].is_cold && !headers.contains(&of.header)
    };
    let back_edge = |of: &Loop| {
        function[of.header].insts.iter().find_map(|&value| match function[value] {
            Inst::Poll(site) => Some(site),
            _ => None,
        })
    };
    nest.loops.iter().rev().filter(is_left).filter_map(back_edge).collect()
}

fn vectorize(function: &mut Function, nest: &Nest, of: &Loop, plan: &Plan) {
    let starts = Values::from(function.arguments(of.preheader));
    let nexts = Values::from(function.arguments(of.latches[0]));
    let exit = exits::exits(function, nest, of)[0];
    // If what follows wants a value from within an iteration, the last iteration is left to the scalar loop.
    let can_finish =
        function.arguments(exit).iter().all(|&it| nexts.contains(&it) || nest.is_invariant(of, it));

    let scalar = function.new_block();
    let params =
        starts.iter().map(|&start| function.append_param(scalar, function.class(start))).collect();
    function[scalar].terminator = Terminator::Jump(of.header, params);

    let mut prologue = Prologue::new(function, of.preheader, (scalar, starts));
    let ends = prologue.extremes(&plan.counter);
    let margin = i64::from(plan.lanes) - i64::from(can_finish);
    let last_start = prologue.function.append_with(prologue.block, Sub, ends.last, margin);
    prologue.require_that(ends.first, Cond::Le, last_start);
    overlap::rule_out(&mut prologue, nest, of, plan, ends);
    let class = prologue.function.class(plan.counter.param);
    let [last_start, last] = [last_start, ends.last].map(|wide| match class {
        Class::I32 => {
            prologue.function.append(prologue.block, Inst::Unary(UnaryOp::Truncate, wide))
        }
        _ => wide,
    });
    let before = prologue.function.new_block();
    prologue.finish(Terminator::Jump(before, Values::new()));

    let body = function.new_block();
    let widening = Widening { function, nest, of, plan, before, body, vectors: HashMap::default() };
    let (after, counter, finals) = widening.build(last_start);

    let resume = Terminator::Jump(scalar, nexts.iter().map(|next| finals[next]).collect());
    function[after].terminator = match can_finish {
        false => resume,
        true => {
            let mut finish = function[exit].terminator.clone();
            finish.map_operands(|operand| finals.get(&operand).copied().unwrap_or(operand));
            let targets = [resume, finish].map(|terminator| {
                let edge = function.new_block();
                function[edge].terminator = terminator;
                edge
            });
            Terminator::Branch(function.test(Cond::Le, counter, last), targets)
        }
    };
}

/// Builds the vector loop.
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
    /// Gives the block that follows it, the counter there, and what the scalar loop would then be
    /// passing to its next iteration.
    fn build(mut self, last_start: Value) -> (Block, Value, HashMap<Value, Value>) {
        let (plan, body) = (self.plan, self.body);
        let class = self.function.class(plan.counter.param);
        let counter = self.function.append_param(body, class);
        let mut starts = Values::from_elem(plan.counter.start, 1);
        for reduction in &plan.reductions {
            let class = self.function.class(reduction.param);
            let zero = self.function.constant(class, 0);
            let neutral = if matches!(reduction.op, Add | Xor) { zero } else { reduction.start };
            starts.push(self.vector(self.before, Inst::Splat(class, neutral)));
            let param = self.function.append_param(body, class);
            self.function.lanes.insert(param, plan.lanes);
            self.vectors.insert(reduction.param, param);
        }
        self.function[self.before].terminator = Terminator::Jump(body, starts);
        self.widen_body(counter);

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
            let all = self
                .function
                .append(done, Inst::Reduce(reduction.op, class, self.vectors[&reduction.next]));
            finals.insert(
                reduction.next,
                self.function.append_binary(done, reduction.op, all, reduction.start),
            );
        }
        (after, next, finals)
    }

    fn vector(&mut self, block: Block, inst: Inst) -> Value {
        let value = self.function.append(block, inst);
        self.function.lanes.insert(value, self.plan.lanes);
        value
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
            let inst = match self.function[value].clone() {
                poll @ Inst::Poll(_) => {
                    self.function.append(body, poll);
                    continue;
                }
                Inst::Store(kind, at, stored) => {
                    Inst::Store(kind, address(self.function, at), self.operand(stored))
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

#[cfg(test)]
mod tests {
    use crate::opt::testing::vectorized;

    fn lanes(body: &str) -> Option<u8> {
        let source = format!(
            "double g; long f(double d[], float x[], int v[], int w[], char c[], int n) {{
                long s; double t; for (int i = 1; i < n; i++) {{ {body} }} g = t; return s;
            }}"
        );
        let text = vectorized(&source);
        [4, 8, 16, 32].into_iter().find(|lanes| text.contains(&format!("x{lanes} =")))
    }

    #[test]
    fn the_widest_value_sets_the_number_of_lanes() {
        assert_eq!(lanes("d[i] += g * x[i];"), Some(4));
        assert_eq!(lanes("v[i] = w[i] > 0 ? w[i] * n : i;"), Some(8));
        assert_eq!(lanes("d[i] = (v[2 * i] + 0.5) / (g + 1);"), Some(4));
        assert_eq!(lanes("c[i] += 3;"), Some(32));
        assert_eq!(lanes("if (v[i] > n) s++;"), Some(4));
    }

    #[test]
    fn iterations_that_depend_on_each_other_stay_apart() {
        for body in [
            "t += d[i];",
            "v[i + 1] = v[i - 1];",
            "v[w[i]] = 1;",
            "s = s * 3 + v[i];",
            "v[2 * i] = 0;",
        ] {
            assert_eq!(lanes(body), None, "{body}");
        }
    }
}
