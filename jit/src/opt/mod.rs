//! Passes over the SSA form. None changes a result, an effect, or which trap comes first.

mod flow;
mod loops;
mod memory;
#[cfg(test)]
mod testing;
mod values;

use self::flow::{select, threading, tidy};
use self::loops::{addressing, carry, hoist, vectorize, version};
use self::memory::{loads, stores};
use self::values::{dead_code, division, numbering, ranges};
use crate::ir::{self, Function, Inst};
use crate::{Cpu, Options};

type Pass = (&'static str, fn(&mut Function));

macro_rules! passes {
    ($($pass:ident),*) => {
        &[$((stringify!($pass), $pass::run)),*]
    };
}

const SIMPLIFY: &[Pass] = passes![tidy, numbering, tidy, dead_code, threading];
const MEMORY: &[Pass] = passes![loads, numbering, tidy, dead_code, stores];
const BRANCHES: &[Pass] = passes![select, numbering, ranges, tidy];
const LOOPS: &[Pass] = passes![
    hoist, loads, numbering, tidy, dead_code, hoist, version, numbering, tidy, ranges, numbering,
    tidy, hoist, dead_code, carry
];
const ARITHMETIC: &[Pass] = passes![division, numbering, dead_code];
/// Only the passes that follow `vectorize` here know of vectors.
const VECTORS: &[Pass] = passes![vectorize, numbering, ranges, tidy];
/// `addressing` makes addresses outside their objects, which no other pass may move.
const ADDRESSES: &[Pass] = passes![addressing, dead_code];

pub fn optimize(function: &mut Function, options: Options) {
    function.lay_out();
    check(function, "building");
    let has = |is_wanted: fn(&Inst) -> bool| {
        function.insts_of(&function.order).any(|value| is_wanted(&function[value]))
    };
    let has_loops = has(|inst| matches!(inst, Inst::Poll(_)));
    let stages = [
        (SIMPLIFY, true),
        (MEMORY, has(|inst| matches!(inst, Inst::Load(..) | Inst::Store(..) | Inst::Zero { .. }))),
        (BRANCHES, true),
        (LOOPS, has_loops),
        (ARITHMETIC, true),
        (VECTORS, has_loops && options.cpu == Cpu::Avx2),
        (ADDRESSES, has_loops),
    ];
    for (name, pass) in stages.iter().filter(|(_, applies)| *applies).flat_map(|stage| stage.0) {
        pass(function);
        check(function, name);
    }
}

fn check(function: &Function, after: &str) {
    if cfg!(debug_assertions)
        && let Err(problem) = ir::check(function)
    {
        panic!("after {after}: {problem}\n{function}");
    }
}
