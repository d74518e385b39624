//! Passes over the SSA form. None changes a result, an effect, or which trap comes first.

mod flow;
mod loops;
mod memory;
#[cfg(test)]
mod testing;
mod values;

use self::flow::{bypass, select, threading, tidy};
use self::loops::{addressing, carry, hoist, polls, reuse, unroll, vectorize, version};
use self::memory::{clearing, loads, stores};
use self::values::{dead_code, division, numbering, ranges, sinking};
use crate::ir::{self, Function, Inst};
use crate::{Cpu, Options};

/// How many levels of a nest of short loops are written out.
const UNROLLED_LEVELS: usize = 2;

pub fn optimize(function: &mut Function, options: Options) {
    /// Runs each pass, and gives what the last returned.
    macro_rules! run {
        ($($pass:ident),*) => {{
            $(let _outcome = $pass::run(function);
            check(function, stringify!($pass));)*
            _outcome
        }};
    }
    function.lay_out();
    check(function, "building");

    run!(tidy, numbering, tidy, dead_code, threading);
    for _ in 0..UNROLLED_LEVELS {
        if has_loops(function) && run!(unroll) {
            run!(tidy, numbering, tidy, numbering, tidy);
        }
    }
    if has(function, |inst| matches!(inst, Inst::Load(..) | Inst::Store(..) | Inst::Zero { .. })) {
        run!(loads, numbering, tidy, dead_code, stores);
    }
    run!(select, numbering, ranges, tidy);

    let has_loops = has_loops(function);
    if has_loops {
        run!(hoist, loads, numbering, tidy, dead_code, hoist);
        if run!(version) {
            run!(numbering, tidy, ranges, numbering, tidy, hoist, loads, numbering, select, numbering, dead_code);
        }
        run!(carry, reuse);
    }
    run!(division, numbering, dead_code);
    // Only the passes from here on know of vectors.
    if has_loops && options.cpu == Cpu::Avx2 && run!(vectorize) {
        run!(numbering, ranges, tidy);
    }
    if has_loops {
        run!(polls, addressing, dead_code, sinking);
    }
    run!(bypass, clearing);
}

fn has(function: &Function, is_wanted: fn(&Inst) -> bool) -> bool {
    function.insts_of(&function.order).any(|value| is_wanted(&function[value]))
}

fn has_loops(function: &Function) -> bool {
    has(function, |inst| matches!(inst, Inst::Poll(_)))
}

fn check(function: &Function, after: &str) {
    if cfg!(debug_assertions)
        && let Err(problem) = ir::check(function)
    {
        panic!("after {after}: {problem}\n{function}");
    }
}
