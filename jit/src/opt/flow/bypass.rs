//! Sends jumps past a block that only jumps on, as the one after a `switch` in a loop does.
//!
//! That may give a loop several back edges, so it runs after the passes over loops.

use crate::ir::{Function, Nest, Terminator, Value};

/// Longer argument lists are not copied to each jump.
const MOST_ARGUMENTS: usize = 16;

pub fn run(function: &mut Function) {
    let (nest, mut uses) = (Nest::new(function), function.use_counts());
    // Going backwards, a jump meets the end of a chain of such blocks at once.
    for block in function.order.clone().into_iter().rev() {
        let predecessors = &nest.predecessors[block];
        if !function[block].insts.is_empty() || predecessors.len() < 2 {
            continue;
        }
        let data = function[block].clone();
        let Terminator::Jump(target, arguments) = &data.terminator else { continue };
        let is_only_passed_on = |param: &Value| {
            arguments.iter().filter(|&it| it == param).count() == uses[param.index()] as usize
        };
        if arguments.len() > MOST_ARGUMENTS
            || nest.loop_at(block).is_some()
            || nest.loop_at(*target).is_some_and(|of| of.preheader == block)
            || !data.params.iter().all(is_only_passed_on)
        {
            continue;
        }
        for &from in predecessors {
            let passed = function.arguments(from);
            passed.iter().for_each(|value| uses[value.index()] -= 1);
            let argument = |it: &Value| {
                data.params.iter().position(|param| param == it).map_or(*it, |at| passed[at])
            };
            function[from].terminator =
                Terminator::Jump(*target, arguments.iter().map(argument).collect());
            function.arguments(from).iter().for_each(|value| uses[value.index()] += 1);
        }
        arguments.iter().for_each(|value| uses[value.index()] -= 1);
    }
    function.lay_out();
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::optimized;

    #[test]
    fn the_cases_of_a_switch_go_straight_round_their_loop() {
        let text = optimized(
            "int f(int v[]) { int at; for (;;) switch (v[at]) {
                case 0: at += 3; break; case 1: at *= 5; break; case 2: at ^= 1; break; case 3: return at; } }",
        );
        assert_eq!(text.matches(": i32):").count(), 2, "only the entry and the header: {text}");
    }
}
