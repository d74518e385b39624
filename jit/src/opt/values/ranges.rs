//! Drops the checks and branches that the ranges of integers decide, and cheapens arithmetic that
//! cannot be negative or wrap. Each such change depends on the proofs of the facts that allowed it.

use dsvm_compiler::abi::TrapKind;
use dsvm_compiler::scalar::{BinaryOp, Class, Cond, UnaryOp};
use foldhash::HashMap;

use super::facts::{Facts, Mark};
use super::interval::Interval;
use super::reason::{Premise, Premises, Reason};
use crate::ir::{Block, Function, Inst, Loop, Nest, Proof, Terminator, Test, Value, Values};
use crate::opt::loops::Counter;

struct Ranges<'a> {
    function: &'a mut Function,
    nest: &'a Nest,
    facts: Facts,
    premises: Premises,
    /// All that the jumps so far have passed to each parameter.
    passed: HashMap<Value, Interval>,
}

pub fn run(function: &mut Function) {
    let nest = Nest::new(function);
    let order = nest.dominators.preorder(function);
    let (facts, premises) = (Facts::default(), Premises::default());
    let mut ranges = Ranges { function, nest: &nest, facts, premises, passed: HashMap::default() };
    let mut scopes: Vec<(Block, Mark)> = Vec::new();
    let mut outcomes = Vec::new();
    for block in order {
        while let Some((_, mark)) = scopes.pop_if(|open| !nest.dominators.dominates(open.0, block))
        {
            ranges.facts.forget_since(mark);
        }
        scopes.push((block, ranges.facts.mark()));
        ranges.enter(block);
        let insts = &mut ranges.function[block].insts;
        for value in std::mem::replace(insts, Vec::with_capacity(insts.len())) {
            ranges.visit(block, value);
        }
        outcomes.extend(ranges.leave(block).map(|(target, proof)| (block, target, proof)));
    }
    for &(block, target, proof) in &outcomes {
        function.replace_edge_proof(target, Inst::Both(proof, Proof::ALWAYS));
        function[block].terminator = Terminator::Jump(target, Values::new());
    }
    if !outcomes.is_empty() {
        function.lay_out();
    }
}

impl Ranges<'_> {
    fn interval(&self, value: Value) -> Interval {
        self.facts.interval(self.function, value)
    }

    fn assume(&mut self, premise: Premise) {
        self.facts.begin(self.premises.add(premise));
    }

    /// The proof of what the current line of reasoning has found.
    fn proof(&mut self, block: Block) -> Proof {
        self.premises.prove(self.function, block, self.facts.reason())
    }

    fn enter(&mut self, block: Block) {
        if let Some(test) =
            self.nest.entry_test(self.function, block).filter(|it| it.class.is_integer())
        {
            self.assume(Premise::Edge(block));
            self.facts.learn(self.function, test);
        }
        if self.function[block].params.is_empty() {
            return;
        }
        self.assume(Premise::Start(block));
        match self.nest.loop_at(block) {
            Some(of) => {
                Counter::all(self.function, self.nest, of).iter().for_each(|it| self.bound(it))
            }
            None => {
                for param in &self.function[block].params {
                    if let Some(&passed) = self.passed.get(param) {
                        self.facts.narrow(self.function, *param, passed);
                    }
                }
            }
        }
    }

    /// A counter stays between its start and its last value, if it cannot wrap in between.
    fn bound(&mut self, counter: &Counter) {
        let &Counter { param, start, limit, past_limit, .. } = counter;
        let (function, past_limit) = (&*self.function, i128::from(past_limit));
        let (first, step) = (self.interval(start), self.interval(counter.step));
        let last = self.interval(limit).plus(Interval::new(past_limit, past_limit));
        let (taken, starts_in_range) = match counter.is_rising {
            true => (
                Interval::new(first.low, first.high.max(last.high)),
                self.facts.is_at_most(function, start, limit, past_limit),
            ),
            false => (
                Interval::new(first.low.min(last.low), first.high),
                self.facts.is_at_most(function, limit, start, -past_limit),
            ),
        };
        let ahead = Interval::new(counter.ahead, counter.ahead);
        let computed = taken.plus(step.union(ahead).union(Interval::new(0, 0)));
        let is_sound = computed.is_within(Interval::all(function.class(param)))
            && if counter.is_rising { step.low >= 0 } else { step.high <= 0 }
            && (!counter.cond.is_unsigned_or_unordered()
                || computed.low.min(self.interval(limit).low) >= 0)
            && (counter.cond != Cond::Ne || starts_in_range);
        if !is_sound {
            return;
        }
        self.facts.narrow(function, param, taken);
        match counter.is_rising {
            true if starts_in_range => self.facts.learn_at_most(function, param, limit, past_limit),
            true => {}
            false => self.facts.learn_at_most(function, param, start, 0),
        }
    }

    fn visit(&mut self, block: Block, value: Value) {
        self.facts.begin(Reason::default());
        if let Inst::Guard(test, ref trap) = self.function[value] {
            let is_bounds_check = matches!(trap.kind, TrapKind::Index | TrapKind::Slice);
            if self.facts.holds(self.function, test) {
                self.function[value] = Inst::Both(self.proof(block), Proof::ALWAYS);
            } else if is_bounds_check {
                self.assume(Premise::Guard(Proof(value)));
                self.learn_from_check(test);
            }
        } else if self.function[value].class().is_some_and(Class::is_integer)
            && !self.function.lanes.contains_key(&value)
        {
            let interval = Interval::of(self.function, value, |it| self.interval(it));
            self.facts.narrow(self.function, value, interval);
            self.facts.begin(Reason::default());
            if let Some(cheaper) = self.cheaper(block, value) {
                self.function[value] = cheaper;
            }
        }
        self.function[block].insts.push(value);
    }

    /// The right operand is a length, or an end that has been checked, so it is not negative.
    fn learn_from_check(&mut self, Test { cond, lhs, rhs, .. }: Test) {
        if matches!(cond, Cond::LtU | Cond::LeU) {
            self.facts.learn_at_least(self.function, lhs, 0);
            self.facts.learn_at_most(self.function, lhs, rhs, -i128::from(cond == Cond::LtU));
        }
    }

    fn cheaper(&mut self, block: Block, value: Value) -> Option<Inst> {
        let is_natural = |operand| self.interval(operand).low >= 0;
        match self.function[value] {
            Inst::Unary(UnaryOp::SignExtend | UnaryOp::ZeroExtend, operand)
                if is_natural(operand) =>
            {
                Some(Inst::Widen(operand, self.proof(block)))
            }
            Inst::Unary(op, operand) => {
                let changes_nothing = self.interval(operand).is_within(Interval::kept_by(op)?);
                // A copy has no proof, so it could be moved to where the operand is out of range.
                (changes_nothing && self.facts.reason().is_empty())
                    .then_some(Inst::Reinterpret(Class::I32, operand))
            }
            Inst::Divide(op @ (BinaryOp::Div | BinaryOp::Rem), class, [lhs, rhs], not_zero)
                if is_natural(lhs)
                    && is_natural(rhs)
                    && self.function.bits(rhs).is_none_or(u64::is_power_of_two) =>
            {
                let unsigned = if op == BinaryOp::Div { BinaryOp::DivU } else { BinaryOp::RemU };
                let not_negative = self.proof(block);
                let proof = self.function.append_both(block, not_zero, not_negative);
                Some(Inst::Divide(unsigned, class, [lhs, rhs], proof))
            }
            Inst::Widen(sum, _) => self.widened_sum(block, sum),
            _ => None,
        }
    }

    /// An index that is a sum, in 64 bits, so that its fixed part can join the address.
    fn widened_sum(&mut self, block: Block, sum: Value) -> Option<Inst> {
        let Inst::Binary(BinaryOp::Add, _, lhs, rhs) = self.function[sum] else { return None };
        let around: &Loop = self.nest.innermost_around(block)?;
        let is_fixed = |operand| self.nest.is_invariant(around, operand);
        let (moving, fixed) = if is_fixed(rhs) { (lhs, rhs) } else { (rhs, lhs) };
        let exact = self.interval(lhs).plus(self.interval(rhs));
        if !is_fixed(fixed)
            || self.interval(moving).low < 0
            || !exact.is_within(Interval::new(0, i32::MAX))
        {
            return None;
        }
        let proof = self.proof(block);
        let moving = self.function.append(block, Inst::Widen(moving, proof));
        Some(Inst::Binary(
            BinaryOp::Add,
            Class::I64,
            moving,
            self.function.append_extended(block, fixed),
        ))
    }

    /// Notes what `block` passes on. If its branch can go only one way, says where and why.
    fn leave(&mut self, block: Block) -> Option<(Block, Proof)> {
        match self.function[block].terminator {
            Terminator::Branch(test, targets) => {
                let taken = [test, test.negate()].into_iter().position(|it| {
                    self.facts.begin(Reason::default());
                    self.facts.holds(self.function, it)
                })?;
                Some((targets[taken], self.proof(block)))
            }
            Terminator::Jump(target, ref arguments) => {
                for (&param, &argument) in self.function[target].params.iter().zip(arguments) {
                    if self.function.class(param).is_integer() {
                        let interval = self.interval(argument);
                        let passed = self.passed.entry(param).or_insert(interval);
                        *passed = passed.union(interval);
                    }
                }
                None
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::count;

    /// The call keeps the loop from being versioned.
    fn guards(head: &str, index: &str) -> usize {
        let source = format!(
            "int a[100]; void f(int v[], int n) {{ for ({head}) {{ {index} = 1; f(v, n); }} }}"
        );
        count(&source, "guard")
    }

    #[test]
    fn an_index_that_stays_inside_needs_no_check() {
        assert_eq!(guards("int i = 0; i < 100; i++", "a[i]"), 0);
        assert_eq!(guards("int i = 99; i > 0; i -= 2", "a[i - 1]"), 0);
        assert_eq!(guards("int i = 0; i != 50; i++", "a[2 * i + 1]"), 0);
        assert_eq!(guards("int i = 0; i < len(v); i++", "v[i]"), 0);
        assert_eq!(guards("int i = 1; i < len(v); i++", "v[i - 1]"), 0);
        assert_eq!(guards(";;", "a[n & 63]"), 0);
        assert_eq!(guards("; n >= 0 && n < len(v);", "v[n]"), 0);
    }

    #[test]
    fn an_index_that_may_leave_or_wrap_keeps_its_check() {
        assert_eq!(guards("int i = 0; i <= 100; i++", "a[i]"), 1);
        assert_eq!(guards("int i = 0; i != 51; i += 2", "a[i]"), 1);
        assert_eq!(guards("int i = 0; i < len(v); i += 2", "v[i]"), 1);
        assert_eq!(guards("int i = n; i < 100; i++", "a[i]"), 1);
        assert_eq!(guards("unsigned i = 99; i >= 0; i--", "a[i]"), 1);
        assert_eq!(guards(";;", "a[n % 100]"), 1);
    }
}
