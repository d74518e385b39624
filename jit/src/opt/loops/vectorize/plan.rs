//! Whether a loop can run in vectors, and how.

use dsvm_compiler::scalar::{BinaryOp, Class, UnaryOp};
use foldhash::{HashMap, HashSet};

use super::overlap::{self, Access};
use crate::ir::{Function, Inst, Loop, Nest, Value};
use crate::opt::loops::Counter;
use crate::opt::memory::Aliasing;
use crate::target::Vectors;

/// How many instructions of an iteration it takes to make up for one load whose lanes lie apart.
const SCATTERED_COST: usize = 3;

pub struct Plan {
    pub counter: Counter,
    pub next_counter: Value,
    pub reductions: Vec<Reduction>,
    /// The loop's values that become vectors. The others only make addresses, or count.
    pub wanted: HashSet<Value>,
    pub lanes: u8,
    /// In the order of the loop.
    pub accesses: Vec<Access>,
    /// The pairs of those whose overlap must be ruled out at run time, earlier first.
    pub alias_checks: Vec<[usize; 2]>,
}

/// A variable that only gathers one value from each iteration.
pub struct Reduction {
    pub param: Value,
    pub start: Value,
    pub next: Value,
    pub op: BinaryOp,
}

impl Plan {
    pub fn new(function: &Function, nest: &Nest, aliasing: &Aliasing, of: &Loop) -> Option<Plan> {
        let vectors = function.target.vectors?;
        let counter = Counter::of_straight_loop(function, nest, of)?;
        let body = &function[of.header];
        let is_plain = |&value: &Value| {
            function[value].is_pure()
                || matches!(function[value], Inst::Anchor | Inst::Recheck(..))
                || matches!(function[value], Inst::Poll(_) | Inst::Load(..) | Inst::Store(..))
        };
        if body.is_cold
            || function.bits(counter.step) != Some(1)
            || !body.insts.iter().all(is_plain)
        {
            return None;
        }

        let (mut next_counter, mut reductions) = (counter.param, Vec::new());
        let users = users(function, of);
        let (starts, nexts) = (function.arguments(of.preheader), function.arguments(of.latches[0]));
        for ((&param, &start), &next) in body.params.iter().zip(starts).zip(nexts) {
            match param == counter.param {
                true => next_counter = next,
                false => reductions.push(Reduction {
                    param,
                    start,
                    next,
                    op: gathering(function, &users, of, param, next)?,
                }),
            }
        }

        let wanted = wanted(function, nest, of, &reductions);
        let accesses = overlap::accesses(function, nest, of, &counter)?;
        let lanes = lanes(function, vectors, &wanted, &accesses)?;
        let alias_checks = overlap::alias_checks(function, aliasing, of, &accesses, lanes)?;
        let iterations = function.bits(counter.limit).zip(function.bits(counter.start));
        let is_short = iterations
            .is_some_and(|(limit, start)| limit.wrapping_sub(start) < 2 * u64::from(lanes));
        let scattered = accesses.iter().filter(|access| access.is_scattered()).count();
        let is_mostly_fetching = wanted.len() < SCATTERED_COST * scattered;
        (!is_short && !is_mostly_fetching).then_some(Plan {
            counter,
            next_counter,
            reductions,
            wanted,
            lanes,
            accesses,
            alias_checks,
        })
    }
}

/// The instructions of the loop that use each value. `None` is its test or its jump back.
fn users(function: &Function, of: &Loop) -> HashMap<Value, Vec<Option<Value>>> {
    let mut users: HashMap<Value, Vec<_>> = HashMap::default();
    for &value in &function[of.header].insts {
        function[value]
            .for_each_input(|operand| users.entry(operand).or_default().push(Some(value)));
    }
    for block in [of.header, of.latches[0]] {
        function[block]
            .terminator
            .for_each_operand(|operand| users.entry(operand).or_default().push(None));
    }
    users
}

/// The one operation that leads from `param` to `next`, if nothing else sees a value on the way.
fn gathering(
    function: &Function,
    users: &HashMap<Value, Vec<Option<Value>>>,
    of: &Loop,
    param: Value,
    next: Value,
) -> Option<BinaryOp> {
    use BinaryOp::*;
    let (mut value, mut found) = (param, None);
    for _ in &function[of.header].insts {
        let [user] = users.get(&value)?[..] else { return None };
        let Some(user) = user else { return found.filter(|_| value == next) };
        let op = match function[user] {
            Inst::Binary(Sub, class, lhs, _) if lhs == value && class.is_integer() => Add,
            Inst::Binary(op @ (Add | And | Or | Xor | Min | MinU | Max | MaxU), class, ..)
                if class.is_integer() =>
            {
                op
            }
            _ => return None,
        };
        if *found.get_or_insert(op) != op {
            return None;
        }
        value = user;
    }
    None
}

fn wanted(function: &Function, nest: &Nest, of: &Loop, reductions: &[Reduction]) -> HashSet<Value> {
    let mut wanted: HashSet<Value> = reductions.iter().map(|reduction| reduction.next).collect();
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

/// How many lanes fit, if the target has all that is wanted.
fn lanes(
    function: &Function,
    vectors: Vectors,
    wanted: &HashSet<Value>,
    accesses: &[Access],
) -> Option<u8> {
    let sizes = accesses.iter().filter(|it| it.stride != 0).map(|it| it.place.size as u32);
    let widest = sizes.max()?;
    if accesses
        .iter()
        .all(|it| it.stride == 0 || (it.stride, it.place.size) == (widest.into(), widest.into()))
        && wanted.iter().all(|&it| needs_only_low_bytes(vectors, &function[it], widest))
    {
        return Some((vectors.bytes / widest) as u8);
    }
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

/// Whether the low `bytes` of its result follow from those of its operands.
fn needs_only_low_bytes(vectors: Vectors, inst: &Inst, bytes: u32) -> bool {
    use BinaryOp::*;
    match *inst {
        _ if bytes > 2 => false,
        Inst::Load(kind, _) => kind.class() == Class::I32,
        Inst::Binary(Add | Sub | And | Or | Xor, Class::I32, ..) => true,
        Inst::Binary(Mul, Class::I32, ..) => bytes >= vectors.narrowest_product,
        Inst::Unary(UnaryOp::WrapI8 | UnaryOp::WrapU8, _) => bytes == 1,
        Inst::Unary(UnaryOp::WrapI16 | UnaryOp::WrapU16, _) => true,
        _ => false,
    }
}
