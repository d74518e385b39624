//! Removes parameters that can have only one value, and joins blocks that always run together.

use crate::ir::{Block, Function, Replacements, Terminator};

/// Each round sees through one more level of loops.
const MOST_ROUNDS: usize = 4;

pub fn run(function: &mut Function) {
    let predecessors = function.predecessors();
    let mut replacements = Replacements::default();
    for _ in 0..MOST_ROUNDS {
        let before = replacements.len();
        for at in 1..function.order.len() {
            let block = function.order[at];
            drop_fixed_params(function, block, &predecessors[block], &mut replacements);
        }
        if replacements.len() == before {
            break;
        }
    }
    replacements.apply(function);

    let mut is_absorbed = vec![false; function.block_count()];
    for block in function.order.clone() {
        while let Terminator::Jump(next, _) = function[block].terminator
            && predecessors[next].len() == 1
            && function[next].params.is_empty()
            && function[next].has_vectors == function[block].has_vectors
        {
            function.absorb(block, next);
            is_absorbed[next.index()] = true;
        }
    }
    function.order.retain(|block| !is_absorbed[block.index()]);
}

fn drop_fixed_params(
    function: &mut Function,
    block: Block,
    predecessors: &[Block],
    replacements: &mut Replacements,
) {
    let mut is_kept = Vec::new();
    for (position, &param) in function[block].params.iter().enumerate() {
        let arguments = predecessors.iter().map(|&from| function.arguments(from)[position]);
        let mut others = arguments.map(|it| replacements.resolve(it)).filter(|&it| it != param);
        let only = others.next().filter(|&first| others.all(|it| it == first));
        is_kept.push(only.is_none());
        if let Some(only) = only {
            replacements.insert(param, only);
        }
    }
    if is_kept.contains(&false) {
        let kept = || {
            let mut is_kept = is_kept.iter();
            move |_: &mut _| is_kept.next() == Some(&true)
        };
        function[block].params.retain(kept());
        predecessors.iter().for_each(|&from| function.arguments_mut(from).retain(kept()));
    }
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::{count, optimized};

    #[test]
    fn a_constant_flows_through_a_loop_that_only_copies_it() {
        let source =
            "int f(int n) { int k = 6; for (int i = 0; i < n; i++) k = k + 0; return k * 7; }";
        assert!(optimized(source).contains("return 42"));
    }

    #[test]
    fn a_decided_branch_leaves_one_block() {
        assert_eq!(count("int f(int n) { int k = 1; if (k) n *= n; return n; }", "jump"), 0);
    }
}
