//! Removes instructions and block parameters that nothing with an effect depends on.

use crate::ir::{Block, Function, Terminator, Value};

pub fn run(function: &mut Function) {
    let live = mark(function);
    for at in 0..function.order.len() {
        let block = function.order[at];
        function[block].insts.retain(|value| live[value.index()]);
        function[block].edge.take_if(|edge| !live[edge.0.index()]);
        if let Terminator::Jump(target, _) = function[block].terminator
            && function[target].params.iter().any(|param| !live[param.index()])
        {
            let params = function[target].params.clone();
            let mut needed = params.iter().map(|param| live[param.index()]);
            if let Terminator::Jump(_, arguments) = &mut function[block].terminator {
                arguments.retain(|_| needed.next() == Some(true));
            }
        }
    }
    // The entry's parameters are the function's, which its callers pass whether used or not.
    for at in 1..function.order.len() {
        let block = function.order[at];
        function[block].params.retain(|param| live[param.index()]);
    }
}

fn mark(function: &Function) -> Vec<bool> {
    let predecessors = function.predecessors();
    let mut param_of: Vec<Option<(Block, usize)>> = vec![None; function.value_count()];
    let mut pending: Vec<Value> = Vec::with_capacity(function.value_count());
    for &block in &function.order {
        let data = &function[block];
        for (position, param) in data.params.iter().enumerate() {
            param_of[param.index()] = Some((block, position));
        }
        pending.extend(data.insts.iter().filter(|&&value| function[value].has_effect()));
        if !matches!(data.terminator, Terminator::Jump(..)) {
            data.terminator.for_each_operand(|operand| pending.push(operand));
        }
    }

    let mut live = vec![false; function.value_count()];
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut live[value.index()], true) {
            continue;
        }
        function[value].for_each_operand(|operand| pending.push(operand));
        let Some((block, position)) = param_of[value.index()] else { continue };
        for &from in &predecessors[block] {
            if let Terminator::Jump(_, arguments) = &function[from].terminator {
                pending.push(arguments[position]);
            }
        }
    }
    live
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::count;

    #[test]
    fn a_variable_that_only_feeds_itself_goes() {
        let source =
            "int f(int n) { int idle = 1; for (int i = 0; i < n; i++) idle *= 7; return n; }";
        assert_eq!(count(source, "mul"), 0);
    }

    #[test]
    fn the_check_of_an_unused_element_stays() {
        let source = "void f(int v[], int i) { v[i]; }";
        assert_eq!((count(source, "guard"), count(source, "load")), (1, 0));
    }
}
