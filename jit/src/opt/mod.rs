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
use self::values::{dead_code, division, numbering, ranges, scheduling, sinking};
use crate::ir::{self, Function, Inst};
use crate::{Cpu, Options};

/// A function of more blocks and values than this gets only the basic passes. Its tables no longer
/// fit the processor's caches, so each further pass would delay its machine code out of proportion.
const LARGEST_FULLY_OPTIMIZED: usize = 60_000;

/// How many levels of a nest of short loops are written out.
const UNROLLED_LEVELS: usize = 2;

/// Runs each pass, and gives what the last returned.
macro_rules! run {
    ($function:ident: $($pass:ident),*) => {{
        $(let _outcome = $pass::run($function);
        check($function, stringify!($pass));)*
        _outcome
    }};
}

pub fn optimize(function: &mut Function, options: Options) {
    function.lay_out();
    check(function, "building");
    if options.is_for_debugging {
        return;
    }
    if function.value_count() + function.block_count() > LARGEST_FULLY_OPTIMIZED {
        return run!(function: tidy, select, division, numbering, dead_code);
    }
    simplify(function);
    let has_loops = has_loops(function);
    if has_loops {
        improve_loops(function);
    }
    run!(function: division, numbering, dead_code);

    // Only the passes from here on know of vectors.
    if has_loops && options.cpu == Cpu::Avx2 && run!(function: vectorize) {
        run!(function: numbering, ranges, tidy, scheduling);
    }
    if has_loops {
        run!(function: polls, addressing, dead_code, sinking);
    }
    run!(function: bypass, clearing);
}

fn simplify(function: &mut Function) {
    run!(function: tidy, numbering, tidy, dead_code, threading);
    for _ in 0..UNROLLED_LEVELS {
        if !(has_loops(function) && run!(function: unroll)) {
            break;
        }
        run!(function: tidy, numbering, tidy, numbering, tidy);
    }
    if has(function, |inst| matches!(inst, Inst::Load(..) | Inst::Store(..) | Inst::Zero { .. })) {
        run!(function: loads, numbering, tidy, dead_code, stores);
    }
    if run!(function: select) {
        run!(function: numbering);
    }
    run!(function: ranges, tidy);
}

fn improve_loops(function: &mut Function) {
    run!(function: hoist, loads, numbering, tidy, dead_code, hoist);
    if run!(function: version) {
        run!(function: numbering, tidy, ranges, numbering, tidy);
        run!(function: hoist, loads, select, numbering, dead_code);
    }
    run!(function: carry, reuse);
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
