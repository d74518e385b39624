//! Moves a vector loop's divisions and square roots to its start. Instructions that wait for a late
//! division fill the reorder buffer, whereas with an early one the rest of the iteration runs meanwhile.

use foldhash::HashSet;

use crate::ir::{Function, Value};

/// Each result that comes early holds a register for longer.
const MOST_EARLY: usize = 3;

/// In a longer run there is enough to do anyway.
const LONGEST_RUN: usize = 100;

pub fn run(function: &mut Function) {
    for block in function.order.clone() {
        if !function[block].has_vectors {
            continue;
        }
        let mut insts = std::mem::take(&mut function[block].insts);
        for run in insts.split_mut(|&value| function[value].has_effect()) {
            if run.len() <= LONGEST_RUN {
                let early = slow_work(function, run);
                run.sort_by_key(|value| !early.contains(value));
            }
        }
        function[block].insts = insts;
    }
}

/// The first slow instructions of `run`, and all that they need.
fn slow_work(function: &Function, run: &[Value]) -> HashSet<Value> {
    let is_slow = |&value: &Value| function[value].is_slow() && function.lanes.contains_key(&value);
    let mut early: HashSet<_> = run.iter().copied().filter(is_slow).take(MOST_EARLY).collect();
    for value in run.iter().rev() {
        if early.contains(value) {
            function[*value].for_each_operand(|operand| _ = early.insert(operand));
        }
    }
    early
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::vectorized;

    #[test]
    fn a_division_goes_ahead_of_the_work_that_it_does_not_need() {
        let text = vectorized(
            "double a[64], b[64], c[64];
            void f() { for (int i = 0; i < 64; i++) c[i] = a[i] * a[i] - 1 / (b[i] + 1); }",
        );
        assert!(text.find(" div").unwrap() < text.find(" mul").unwrap(), "{text}");
    }
}
