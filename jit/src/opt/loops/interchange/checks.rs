//! The tests which show that some outer iterations can run their inner loops ahead of their turn.
//!
//! What is linear in both counters has its extremes at the corners, so only those are tested.

use dsvm_compiler::scalar::BinaryOp::{Add, And, Max, Min, MinU, Mul, Sub};
use dsvm_compiler::scalar::{BinaryOp, Class, Cond, UnaryOp};
use foldhash::HashMap;

use super::body::Varies;
use super::copier::Copier;
use super::linear::{Level, Linear};
use super::plan::{Method, Plan};
use super::sweeps::JAMMED;
use crate::ir::{Block, Inst, Proof, Test, Value};
use crate::opt::loops::prologue::Prologue;

/// Fewer iterations do not repay these tests.
const FEWEST_INNER: i64 = 8;
const FEWEST_IN_LANES: i64 = 8;

/// An integer in the first iteration of both loops, and by how much each loop moves it.
#[derive(Clone, Copy)]
pub struct Motion {
    pub first: Value,
    pub outer_step: Value,
    pub inner_step: Value,
}

impl Motion {
    fn map(self, map: impl FnMut(Value) -> Value) -> Motion {
        let [first, outer_step, inner_step] =
            [self.first, self.outer_step, self.inner_step].map(map);
        Motion { first, outer_step, inner_step }
    }
}

/// What is known once all tests have passed.
pub struct Checked {
    pub block: Block,
    pub proof: Proof,
    /// As `I64`s, how many iterations are to run.
    pub outer_count: Value,
    pub inner_count: Value,
    /// What stands for each value that never varies.
    pub fixed: HashMap<Value, Value>,
    /// For each load, its root and the bytes from there.
    pub addresses: HashMap<Value, (Value, Motion)>,
}

struct Checks<'a> {
    prologue: Prologue<'a>,
    plan: &'a Plan<'a>,
    fixed: HashMap<Value, Value>,
    /// The outer and the inner iterations after the first.
    further: [Value; 2],
}

/// Tests for up to `most` outer iterations, from the present one on.
pub fn require<'a>(mut prologue: Prologue<'a>, plan: &'a Plan<'a>, most: u32) -> Checked {
    let ends = prologue.extremes(&plan.body.inner_counter);
    let further_inner = prologue.function.append_binary(prologue.block, Sub, ends.last, ends.first);
    prologue.require_of(further_inner, Cond::Ge, FEWEST_INNER - 1);
    prologue.require_of(further_inner, Cond::Lt, i32::MAX.into());
    let mut checks =
        Checks { prologue, plan, fixed: HashMap::default(), further: [further_inner; 2] };
    let outer_count = checks.outer_count(most);
    checks.further[0] = checks.with(Sub, outer_count, 1);
    checks.pass_guards();

    let mut addresses = HashMap::default();
    let stores = plan.alias_checks.iter().map(|pair| &pair[0]);
    for value in plan.body.slice.iter().chain(stores) {
        if let Some(access) = plan.accesses.get(value).filter(|_| !addresses.contains_key(value)) {
            let address = &access.address;
            addresses.insert(
                *value,
                (checks.fixed(address.root), checks.exact(&address.bytes, Class::I64)),
            );
        }
    }
    for pair in &plan.alias_checks {
        let [first, second] = pair.map(|value| checks.extent(value, addresses[&value]));
        for ((start, bytes), (other, _)) in [(first, second), (second, first)] {
            let distance = checks.binary(Sub, other, start);
            checks.prologue.require_that(distance, Cond::GeU, bytes);
        }
    }
    let inner_count = checks.with(Add, further_inner, 1);
    let Checks { prologue: Prologue { function, block, .. }, fixed, .. } = checks;
    Checked {
        block,
        proof: function.append_anchor(block),
        outer_count,
        inner_count,
        fixed,
        addresses,
    }
}

impl Checks<'_> {
    fn append(&mut self, inst: Inst) -> Value {
        self.prologue.function.append(self.prologue.block, inst)
    }

    fn binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        self.prologue.function.append_binary(self.prologue.block, op, lhs, rhs)
    }

    fn with(&mut self, op: BinaryOp, lhs: Value, constant: i64) -> Value {
        self.prologue.function.append_with(self.prologue.block, op, lhs, constant)
    }

    fn fixed(&self, value: Value) -> Value {
        self.fixed.get(&value).copied().unwrap_or(value)
    }

    /// No more than are sure to come.
    fn outer_count(&mut self, most: u32) -> Value {
        let (test, tested) = &self.plan.outer_test;
        let now = self.motion(tested, test.class).first;
        let [now, limit] = [now, test.rhs].map(|it| self.prologue.extended(it));
        if test.cond.is_unsigned_or_unordered() {
            self.prologue.require_of(now, Cond::Ge, 0);
        }
        self.prologue.require_that(now, Cond::Le, limit);
        let distance = self.binary(Sub, limit, now);
        let distance = self.with(MinU, distance, most.into());
        let to_come =
            self.with(Add, distance, 1 + i64::from(matches!(test.cond, Cond::Le | Cond::LeU)));
        let count = self.with(Min, to_come, most.into());
        let (fewest, count) = match self.plan.method {
            Method::Lanes => (FEWEST_IN_LANES, count),
            Method::Jam => (JAMMED, self.with(And, count, -JAMMED)),
        };
        self.prologue.require_of(count, Cond::Ge, fewest);
        count
    }

    /// In their order, as a length may be loaded only once the guards before it have passed.
    fn pass_guards(&mut self) {
        let body = &self.plan.body;
        let mut copier = Copier::at_inner_loop(body, Proof::ALWAYS);
        for &value in &body.slice {
            match self.prologue.function[value] {
                Inst::Guard(test, _) => match self.plan.indices.get(&value) {
                    Some(index) => self.require_below(index, test),
                    None => self.prologue.require(Test {
                        lhs: self.fixed(test.lhs),
                        rhs: self.fixed(test.rhs),
                        ..test
                    }),
                },
                ref inst if inst.class().is_some() && body.varies(value) == Varies::NEVER => {
                    let Prologue { function, block, .. } = &mut self.prologue;
                    copier.checked = function.append_anchor(*block);
                    self.fixed.insert(value, copier.copy(function, *block, value));
                }
                _ => {}
            }
        }
    }

    fn require_below(&mut self, index: &Linear, test: Test) {
        let (motion, length) = (self.exact(index, test.class), self.fixed(test.rhs));
        let length = self.prologue.extended(length);
        self.prologue.require_of(length, Cond::Ge, 0);
        for end in self.extremes(index, motion) {
            self.prologue.require_that(end, Cond::LtU, length);
        }
    }

    /// With the wrapping of `class`.
    fn motion(&mut self, linear: &Linear, class: Class) -> Motion {
        let [zero, one] = [0, 1].map(|bits| self.prologue.function.constant(class, bits));
        let (body, still) =
            (&self.plan.body, |first| Motion { first, outer_step: zero, inner_step: zero });
        match linear {
            Linear::Counter(Level::Outer) => {
                Motion { outer_step: one, ..still(body.outer_counter) }
            }
            Linear::Counter(Level::Inner) => {
                Motion { inner_step: one, ..still(body.inner_counter.start) }
            }
            Linear::Constant(constant) => {
                still(self.prologue.function.constant(class, *constant as u64))
            }
            Linear::Fixed(value) => still(self.fixed(*value)),
            Linear::Sum(terms) => {
                let [lhs, rhs] = terms.each_ref().map(|term| self.motion(term, class));
                Motion {
                    first: self.binary(Add, lhs.first, rhs.first),
                    outer_step: self.binary(Add, lhs.outer_step, rhs.outer_step),
                    inner_step: self.binary(Add, lhs.inner_step, rhs.inner_step),
                }
            }
            Linear::Product(factors) => {
                let [moving, fixed] = factors.each_ref().map(|factor| self.motion(factor, class));
                moving.map(|part| self.binary(Mul, part, fixed.first))
            }
            Linear::Truncated(wide) => self
                .motion(wide, Class::I64)
                .map(|part| self.append(Inst::Unary(UnaryOp::Truncate, part))),
            Linear::Extended(narrow) => {
                let motion = self.exact(narrow, Class::I32);
                for end in self.extremes(narrow, motion) {
                    self.prologue.require_of(end, Cond::LeU, i32::MAX.into());
                }
                motion
            }
        }
    }

    /// As `I64`s, with steps so short that no distance between two iterations overflows.
    fn exact(&mut self, linear: &Linear, class: Class) -> Motion {
        let Motion { first, outer_step, inner_step } = self.motion(linear, class);
        let [outer_step, inner_step] =
            [outer_step, inner_step].map(|step| self.prologue.small(step));
        Motion { first: self.prologue.extended(first), outer_step, inner_step }
    }

    /// The least and the greatest value of an exact `motion`.
    fn extremes(&mut self, linear: &Linear, motion: Motion) -> [Value; 2] {
        let [mut low, mut high] = [motion.first; 2];
        let steps = [(Level::Outer, motion.outer_step), (Level::Inner, motion.inner_step)];
        for ((level, step), further) in steps.into_iter().zip(self.further) {
            let distance = self.binary(Mul, further, step);
            match linear.step(level) {
                Some(0..) => high = self.binary(Add, high, distance),
                Some(_) => low = self.binary(Add, low, distance),
                None => {
                    let [down, up] = [Min, Max].map(|op| self.with(op, distance, 0));
                    (low, high) = (self.binary(Add, low, down), self.binary(Add, high, up));
                }
            }
        }
        [low, high]
    }

    /// The first address that an access touches, and how many bytes lie from there to its last.
    fn extent(&mut self, value: Value, (root, motion): (Value, Motion)) -> (Value, Value) {
        let access = &self.plan.accesses[&value];
        let [low, high] = self.extremes(&access.address.bytes, motion);
        let (root, distance) =
            (self.append(Inst::Reinterpret(Class::I64, root)), self.binary(Sub, high, low));
        (self.binary(Add, root, low), self.with(Add, distance, access.size))
    }
}
