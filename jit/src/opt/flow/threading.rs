//! Jump threading: sends a jump past a test whose outcome its own arguments decide.
//!
//! That is what is left of `if (predicate(x))` once the predicate is inlined.

use crate::ir::{Block, Function, Terminator, Test, Value, Values};

pub fn run(function: &mut Function) {
    let (predecessors, uses) = (function.predecessors(), function.use_counts());
    let mut has_changed = false;
    for at in 1..function.order.len() {
        let block = function.order[at];
        let data = &function[block];
        // A loop's header has an instruction, and a value that is needed later must pass here.
        let (&[param], [], &Terminator::Branch(test, targets)) =
            (&data.params[..], &data.insts[..], &data.terminator)
        else {
            continue;
        };
        // The two arms of a plain choice are better left to become a select.
        let is_bare_arm =
            |&arm: &Block| function[arm].insts.is_empty() && predecessors[arm].len() == 1;
        let is_choice = matches!(predecessors[block], [a, b] if [a, b].iter().all(is_bare_arm) && predecessors[a] == predecessors[b]);
        if uses[param.index()] != 1 || test.lhs != param || is_choice {
            continue;
        }
        let outcomes: Vec<(Block, bool)> = predecessors[block]
            .iter()
            .filter_map(|&from| Some((from, outcome(function, test, function.arguments(from)[0])?)))
            .collect();
        if outcomes.is_empty() {
            continue;
        }
        for (from, holds) in outcomes {
            function[from].terminator =
                Terminator::Jump(targets[usize::from(!holds)], Values::new());
        }
        function[block].terminator =
            Terminator::Branch(test, targets.map(|it| function.edge_to(it)));
        has_changed = true;
    }
    if has_changed {
        function.lay_out();
    }
}

fn outcome(function: &Function, test: Test, argument: Value) -> Option<bool> {
    Some(test.cond.eval(test.class, function.bits(argument)?, function.bits(test.rhs)?))
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::count;

    #[test]
    fn an_inlined_predicate_is_not_tested_again() {
        let source = "int g[9];
            bool both(int i) { if (g[i] == 0) return false; if (g[i + 1] == 0) return false; return true; }
            void f(int i) { if (both(i)) g[0] = 1; }";
        assert_eq!((count(source, "if "), count(source, "select")), (2, 0));
    }
}
