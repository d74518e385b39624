//! Whether a loop can run in vectors, and how.

use foldhash::HashSet;

use super::narrow::Narrow;
use super::overlap;
use super::reductions::Reduction;
use crate::ir::{Function, Inst, Loop, Nest, Value};
use crate::opt::loops::Counter;
use crate::opt::loops::accesses::Access;
use crate::opt::memory::Aliasing;
use crate::target::Vectors;

/// How many instructions of an iteration it takes to make up for one load whose lanes lie apart.
const SCATTERED_COST: usize = 3;

/// The same for a term that is added in order. With fewer, the scalar loop too only waits for its sum.
const ORDERED_COST: usize = 9;

pub struct Plan {
    pub counter: Counter,
    pub next_counter: Value,
    pub reductions: Vec<Reduction>,
    /// The loop's values that become vectors. The others only make addresses, count, or sum in order.
    pub wanted: HashSet<Value>,
    pub lanes: u8,
    /// It is empty unless the lanes are narrower than their values.
    pub narrow: Narrow,
    /// In the order of the loop.
    pub accesses: Vec<Access>,
    /// The pairs of those whose overlap must be ruled out at run time, earlier first.
    pub alias_checks: Vec<[usize; 2]>,
}

impl Plan {
    /// It adds nothing to `function` but constants.
    pub fn new(
        function: &mut Function,
        nest: &Nest,
        aliasing: &Aliasing,
        of: &Loop,
    ) -> Option<Plan> {
        let vectors = function.target.vectors?;
        let counter = Counter::of_straight_loop(function, nest, of)?;
        let accesses = Access::all(function, nest, of, &counter)?;
        accesses.iter().all(|it| !it.is_store || it.stride == it.place.size).then_some(())?;
        let reductions = Reduction::all(function, of, counter.param)?;
        let position = function[of.header].params.iter().position(|&it| it == counter.param)?;
        let next_counter = function.arguments(of.latches[0])[position];

        let widest =
            accesses.iter().filter(|it| it.stride != 0).map(|it| it.place.size as u32).max()?;
        let mut wanted = wanted(function, nest, of, &reductions);
        let iterations = function.bits(counter.limit).zip(function.bits(counter.start));
        let iterations = iterations.map(|(limit, start)| limit.wrapping_sub(start));
        let alias_checks_for = |function: &Function, lanes: u8| {
            let is_short =
                iterations.is_some_and(|it| it < 2 * u64::from(lanes) && it != lanes.into());
            overlap::alias_checks(function, aliasing, of, &accesses, lanes).filter(|_| !is_short)
        };
        let narrow = [1, 2].into_iter().find_map(|bytes| {
            let narrow = Narrow::new(function, (nest, of), vectors, bytes, &accesses, &reductions)?;
            let lanes = (vectors.bytes / bytes) as u8;
            Some((narrow, lanes, alias_checks_for(function, lanes)?))
        });
        let (narrow, lanes, alias_checks) = match narrow {
            Some(found) => {
                wanted = found.0.insts.keys().copied().collect();
                found
            }
            None => {
                let lanes = lanes(function, vectors, &wanted, widest)?;
                (Narrow::default(), lanes, alias_checks_for(function, lanes)?)
            }
        };
        let plan = Plan {
            counter,
            next_counter,
            reductions,
            wanted,
            lanes,
            narrow,
            accesses,
            alias_checks,
        };
        plan.has_enough_work(function).then_some(plan)
    }

    fn has_enough_work(&self, function: &Function) -> bool {
        let scattered = self.accesses.iter().filter(|access| access.is_scattered()).count();
        let ordered: usize =
            self.reductions.iter().filter(|it| it.op.is_none()).map(|it| it.steps.len()).sum();
        let is_slow = self.wanted.iter().any(|&it| function[it].is_slow());
        self.wanted.len() >= SCATTERED_COST * scattered
            && (is_slow || self.wanted.len() >= ORDERED_COST * ordered)
    }
}

fn wanted(function: &Function, nest: &Nest, of: &Loop, reductions: &[Reduction]) -> HashSet<Value> {
    let mut wanted = HashSet::default();
    for reduction in reductions {
        match reduction.op {
            Some(_) => _ = wanted.insert(reduction.next),
            None => wanted.extend(reduction.steps.iter().map(|&(_, term)| term)),
        }
    }
    for &value in function[of.header].insts.iter().rev() {
        match function[value] {
            Inst::Store(_, _, stored) => _ = wanted.insert(stored),
            Inst::Load(..) => {}
            ref inst if wanted.contains(&value) => inst.for_each_input(|it| _ = wanted.insert(it)),
            _ => {}
        }
    }
    wanted.retain(|&value| !nest.is_invariant(of, value));
    wanted
}

/// How many full lanes fit, if the target has all that is wanted. `widest` is the size of the largest access.
fn lanes(
    function: &Function,
    vectors: Vectors,
    wanted: &HashSet<Value>,
    widest: u32,
) -> Option<u8> {
    let mut bits = 8 * widest.max(4);
    for &value in wanted {
        (vectors.supports)(&function[value]).then_some(())?;
        bits = bits.max(function.class(value).bits());
        if !matches!(function[value], Inst::Load(..)) {
            function[value]
                .for_each_input(|operand| bits = bits.max(function.class(operand).bits()));
        }
    }
    Some((8 * vectors.bytes / bits) as u8)
}
