//! Passes over the SSA form. None changes a result, an effect, or which trap comes first.

mod dead_code;
mod division;
mod numbering;
mod simplify;
#[cfg(test)]
mod testing;

use crate::ir::{self, Function};

type Pass = (&'static str, fn(&mut Function));

const PASSES: &[Pass] = &[
    ("numbering", numbering::run),
    ("division", division::run),
    ("numbering", numbering::run),
    ("dead code", dead_code::run),
];

pub fn optimize(function: &mut Function) {
    check(function, "building");
    for (name, pass) in PASSES {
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
