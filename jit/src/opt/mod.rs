//! Passes over the SSA form. None changes a result, an effect, or which trap comes first.

mod flow;
mod loops;
mod memory;
mod proofs;
#[cfg(test)]
mod testing;
mod values;

use self::flow::{bypass, select, threading, tidy};
use self::loops::{
    addressing, carry, hoist, interchange, polls, promote, reuse, unroll, vectorize, version,
};
use self::memory::{clearing, loads, stores};
use self::values::{dead_code, division, numbering, ranges, scheduling, sinking};
use crate::ir::{self, Function, Inst};

/// A function of more blocks and values than this gets only the basic passes. Its tables no longer
/// fit the processor's caches, so each further pass would delay its machine code out of proportion.
const LARGEST_FULLY_OPTIMIZED: usize = 60_000;

/// How many levels of a nest of short loops are written out.
const UNROLLED_LEVELS: usize = 2;

/// Runs each pass, and gives what the last returned.
macro_rules! run {
    ($function:ident: $($pass:ident),*) => {{
        $(let _outcome = $pass::run($function);
        $function.begin_revision();
        check($function, stringify!($pass));)*
        _outcome
    }};
}

/// A pass has broken an invariant of the SSA form, so the function must not be used.
#[derive(Debug)]
pub struct Malformed(pub String);

/// Runs no optimisation.
pub fn none(function: &mut Function) -> Result<(), Malformed> {
    function.lay_out();
    run!(function: proofs);
    Ok(())
}

/// Runs only the passes that move no access.
pub fn basic(function: &mut Function) -> Result<(), Malformed> {
    function.lay_out();
    check(function, "building");
    run!(function: tidy, select, division, numbering, dead_code);
    erase_proofs(function)
}

pub fn full(function: &mut Function) -> Result<(), Malformed> {
    if function.value_count() + function.block_count() > LARGEST_FULLY_OPTIMIZED {
        return basic(function);
    }
    function.lay_out();
    check(function, "building");
    simplify(function);
    let has_loops = has_loops(function);
    if has_loops {
        improve_loops(function);
    }
    run!(function: division, numbering, dead_code);

    // Only the passes from here on know of vectors.
    if has_loops && function.target.vectors.is_some() && run!(function: vectorize) {
        run!(function: numbering, ranges, tidy, scheduling);
    }
    erase_proofs(function)?;
    if has_loops {
        run!(function: polls, addressing, dead_code, sinking);
    }
    run!(function: bypass, clearing);
    Ok(())
}

/// This is the last moment at which the check can see the proofs, so every build makes it here.
fn erase_proofs(function: &mut Function) -> Result<(), Malformed> {
    ir::check(function).map_err(Malformed)?;
    run!(function: proofs);
    Ok(())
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
    if run!(function: interchange) {
        run!(function: tidy, numbering, tidy, dead_code, hoist, loads, numbering, dead_code, stores);
    }
    if run!(function: version) {
        run!(function: numbering, tidy, ranges, numbering, tidy);
        run!(function: hoist, loads, select, numbering, dead_code);
    }
    if run!(function: promote) {
        run!(function: numbering, tidy, dead_code, hoist);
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
    if (cfg!(debug_assertions) || function.audit.is_some())
        && let Err(problem) = ir::check(function)
    {
        panic!("after {after}: {problem}\n{function}");
    }
}
