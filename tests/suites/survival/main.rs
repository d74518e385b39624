//! What a host or its system may do to dsvm. This replaces functions of the C library, so it has a
//! process of its own.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod dropping;
mod forking;
mod profiling;
mod refusals;

use dsvm::{Instance, Program, Tier};

const SUMS: &str = "
    long sum(int n) { List<long> all; for (int i = 1; i <= n; i++) all.push(i);
                      long total; for (long value : all) total += value; return total; }
    void spin() { for (;;) {} }";

/// Checks one call of `sum`, and gives the tier of the next.
fn sum(program: &Program, instance: &mut Instance) -> Tier {
    let sum = program.function::<(i32,), i64>("sum").unwrap();
    assert_eq!(instance.call(&sum, (100,)).unwrap(), 5050);
    instance.counts()[0].tier
}

fn sum_until_compiled(program: &Program, instance: &mut Instance) {
    while sum(program, instance) != Tier::Jit {}
    sum(program, instance);
}
