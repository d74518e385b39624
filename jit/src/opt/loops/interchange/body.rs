//! What an inner loop computes, and from what.

use dsvm_compiler::scalar::{BinaryOp, Class};
use foldhash::{HashMap, HashSet};

use crate::ir::{Block, Function, Inst, Loop, Nest, Terminator, Value};
use crate::opt::loops::Counter;
use crate::opt::memory::Place;

const LARGEST_INNER: usize = 80;
const LARGEST_OUTER: usize = 250;

/// With which loops a value changes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Varies {
    pub outer: bool,
    pub inner: bool,
}

impl Varies {
    pub const NEVER: Varies = Varies { outer: false, inner: false };
    const ALWAYS: Varies = Varies { outer: true, inner: true };
}

/// What each inner iteration hands to the next, in a variable or at a fixed address.
pub struct Total {
    /// The parameter or the loads that give it to an iteration.
    pub current: Vec<Value>,
    /// This may be one of those loads, as it is before the loop.
    pub start: Value,
    pub next: Value,
}

pub struct Body<'a> {
    pub nest: &'a Nest,
    pub outer: &'a Loop,
    pub inner: &'a Loop,
    /// Both go up by one.
    pub outer_counter: Value,
    pub inner_counter: Counter,
    pub totals: Vec<Total>,
    /// Those of the inner loop. Each writes a total to a fixed address.
    pub stores: Vec<Value>,
    /// The stores ahead of the inner loop that give a total its start.
    pub starting_stores: Vec<Value>,
    /// In order: the inner loop, all in the outer loop that it needs, and every guard on the way to it.
    pub slice: Vec<Value>,
    varies: HashMap<Value, Varies>,
}

impl<'a> Body<'a> {
    pub fn new(function: &Function, nest: &'a Nest, inner: &'a Loop) -> Option<Body<'a>> {
        let inner_counter = Counter::of_straight_loop(function, nest, inner)?;
        let outer = nest.around_only(inner)?;
        let is_fit = inner.size <= LARGEST_INNER
            && outer.size <= LARGEST_OUTER
            && function.bits(inner_counter.step) == Some(1)
            && !function[inner.header].is_cold
            && !function.has_calls(nest.blocks(outer));
        let ([latch], true) = (&outer.latches[..], is_fit) else { return None };
        let mut variables = function[outer.header].params.iter().zip(function.arguments(*latch));
        let (&outer_counter, _) = variables
            .find(|&(&param, &next)| function.split(BinaryOp::Add, next) == Some((param, 1)))?;

        let mut body = Body {
            nest,
            outer,
            inner,
            outer_counter,
            inner_counter,
            totals: Vec::new(),
            stores: Vec::new(),
            starting_stores: Vec::new(),
            slice: Vec::new(),
            varies: HashMap::default(),
        };
        let before = body.way_in(function)?;
        body.find_totals(function, &before)?;
        body.find_slice(function, &before)?;

        let is_fixed = |value| body.varies(value) == Varies::NEVER;
        let has_fixed_address = |&store: &Value| matches!(function[store], Inst::Store(_, at, _) if [at.base].into_iter().chain(at.index).all(|it| !body.varies(it).inner));
        let is_fit = is_fixed(inner_counter.start)
            && is_fixed(inner_counter.limit)
            && !body.totals.is_empty()
            && body.stores.iter().all(has_fixed_address)
            && body.totals.iter().all(|it| function.class(it.next) != Class::Ptr);
        is_fit.then_some(body)
    }

    pub fn varies(&self, value: Value) -> Varies {
        self.varies.get(&value).copied().unwrap_or_default()
    }

    /// Whether its value in the last inner iteration can be had without running the loop again.
    pub fn is_known_afterwards(&self, value: Value) -> bool {
        !self.varies(value).inner || self.totals.iter().any(|it| it.next == value)
    }

    /// Whether `value` is the same throughout, and can be had ahead of the inner loop.
    pub fn is_fixed(&self, function: &Function, value: Value) -> bool {
        function[value].is_floating()
            || self.nest.is_invariant(self.outer, value)
            || self.varies.get(&value) == Some(&Varies::NEVER)
    }

    /// The instructions from the outer loop's start to the inner loop, if every iteration goes the same way.
    fn way_in(&self, function: &Function) -> Option<Vec<Value>> {
        let dominator = |&block: &Block| {
            (block != self.outer.header).then(|| self.nest.dominators.parent(block))
        };
        let mut blocks: Vec<_> =
            std::iter::successors(Some(self.inner.preheader), dominator).collect();
        blocks.reverse();
        let is_foregone = |&block: &Block| match function[block].terminator {
            Terminator::Branch(test, _) => {
                [test.lhs, test.rhs].iter().all(|&it| self.nest.is_invariant(self.outer, it))
            }
            ref other => matches!(other, Terminator::Jump(..)),
        };
        // After a join, blocks that are not among these would have run.
        let has_one_way_in = |&block: &Block| self.nest.predecessors[block].len() == 1;
        (blocks.iter().all(is_foregone) && blocks[1..].iter().all(has_one_way_in))
            .then(|| blocks.iter().flat_map(|&block| function[block].values()).collect())
    }

    fn find_totals(&mut self, function: &Function, before: &[Value]) -> Option<()> {
        let (header, inner) = (&function[self.inner.header], self.inner);
        let (starts, nexts) =
            (function.arguments(inner.preheader), function.arguments(inner.latches[0]));
        for ((&param, &start), &next) in header.params.iter().zip(starts).zip(nexts) {
            if param != self.inner_counter.param {
                self.totals.push(Total { current: vec![param], start, next });
            }
        }
        for (position, &store) in header.insts.iter().enumerate() {
            let Inst::Store(kind, at, next) = function[store] else { continue };
            let place = Place::of_scalar(function, kind, at);
            let loads_it = |&it: &Value| {
                matches!(function[it], Inst::Load(..))
                    && Place::read_by(function, it).is_some_and(|read| read.is_same(&place))
            };
            let stores_it = |&it: &Value| {
                Place::written_by(function, it).is_some_and(|written| written.is_same(&place))
            };
            // A narrower store would not read back as it was written.
            if kind.size() < 4
                || header.insts[position + 1..].iter().any(|it| loads_it(it) || stores_it(it))
            {
                return None;
            }
            self.stores.push(store);
            let current: Vec<_> = header.insts.iter().copied().filter(loads_it).collect();
            let Some(&first_load) = current.first() else {
                self.totals.iter().find(|it| it.next == next)?;
                continue;
            };
            let starting_store = before.iter().copied().rfind(stores_it);
            let start = match starting_store.map(|it| &function[it]) {
                Some(&Inst::Store(_, _, stored)) => stored,
                _ => first_load,
            };
            self.starting_stores.extend(starting_store);
            self.totals.push(Total { current, start, next });
        }
        Some(())
    }

    fn find_slice(&mut self, function: &Function, before: &[Value]) -> Option<()> {
        let own = || {
            function[self.inner.header]
                .insts
                .iter()
                .copied()
                .filter(|&it| !matches!(function[it], Inst::Poll(_) | Inst::Recheck(..)))
        };
        let mut needed: HashSet<Value> = own().collect();
        needed.extend(self.totals.iter().flat_map(|it| [it.start, it.next]));
        needed.extend([self.inner_counter.start, self.inner_counter.limit]);
        let mut slice = Vec::new();
        for value in before.iter().copied().chain(own()).rev() {
            if (needed.contains(&value) || matches!(function[value], Inst::Guard(..)))
                && value != self.outer_counter
            {
                function[value].for_each_operand(|operand| _ = needed.insert(operand));
                slice.push(value);
            }
        }
        slice.reverse();

        self.varies.insert(self.outer_counter, Varies { outer: true, inner: false });
        self.varies.insert(self.inner_counter.param, Varies { outer: false, inner: true });
        self.varies
            .extend(self.totals.iter().flat_map(|it| &it.current).map(|&it| (it, Varies::ALWAYS)));
        for &value in &slice {
            let inst = &function[value];
            let is_plain = inst.is_pure()
                || inst.is_only_proof()
                || matches!(inst, Inst::Guard(..) | Inst::Load(..) | Inst::Store(..));
            is_plain.then_some(())?;
            let mut all = self.varies(value);
            inst.for_each_input(|input| {
                let Varies { outer, inner } = self.varies(input);
                all = Varies { outer: all.outer || outer, inner: all.inner || inner };
            });
            self.varies.insert(value, all);
        }
        self.slice = slice;
        Some(())
    }
}
