//! If-conversion: turns a branch between two short, pure computations into a select.

use dsvm_compiler::scalar::{BinaryOp, UnaryOp};
use foldhash::{HashMap, HashSet};

use crate::ir::{Block, Function, Inst, Predecessors, Terminator, Test, Value, Values};

/// The most instructions that are added to either path, the choices among them.
const MOST_WASTED: usize = 7;
const MOST_CHOICES: usize = 3;

/// Returns whether it found such a branch.
pub fn run(function: &mut Function) -> bool {
    skip_empty_joins(function);
    let predecessors = function.predecessors();
    let mut edges_lost = vec![0; function.block_count()];
    let positions = function.positions();
    let steering = steering_a_switch(function, &predecessors);
    let mut has_changed = false;
    // Going backwards meets an inner choice before the one around it.
    for at in (0..function.order.len()).rev() {
        let block = function.order[at];
        let Terminator::Branch(test, arms) = function[block].terminator else { continue };
        let Some(join) = short_diamond(function, arms).filter(|it| positions[it.index()] > at)
        else {
            continue;
        };
        let [first, second] = arms.map(|arm| function.arguments(arm));
        if function[join]
            .params
            .iter()
            .zip(first.iter().zip(second))
            .any(|(param, (a, b))| a != b && steering.contains(param))
        {
            continue;
        }
        let choices = choose(function, block, test, arms);
        edges_lost[join.index()] += 1;
        function[block].terminator = Terminator::Jump(join, choices);
        // A long block is never an arm, and would be copied at each step of a long chain.
        if predecessors[join].len() - edges_lost[join.index()] == 1
            && function.size_of(join) <= MOST_WASTED
        {
            absorb_with_params(function, block, join);
        }
        has_changed = true;
    }
    if has_changed {
        function.lay_out();
    }
    has_changed
}

/// The variables that some `switch` jumps by, as a state machine's state is. A select would only put off the
/// wrong guess until that jump.
fn steering_a_switch(function: &Function, predecessors: &Predecessors) -> HashSet<Value> {
    let indices = function.order.iter().filter_map(|&block| match function[block].terminator {
        Terminator::Switch { index, .. } => Some(index),
        _ => None,
    });
    let (mut pending, mut steering): (Vec<_>, _) = (indices.collect(), HashSet::default());
    let params = function.order.iter().flat_map(|&block| {
        function[block].params.iter().enumerate().map(move |(at, &it)| (it, (block, at)))
    });
    let homes: HashMap<_, _> = params.take_while(|_| !pending.is_empty()).collect();
    while let Some(value) = pending.pop() {
        match function[value] {
            Inst::Unary(_, operand) | Inst::Widen(operand, _) => pending.push(operand),
            Inst::Binary(BinaryOp::Add, _, operand, by) if function.bits(by).is_some() => {
                pending.push(operand)
            }
            Inst::Param(_) if steering.insert(value) => {
                let (block, at) = homes[&value];
                pending
                    .extend(predecessors[block].iter().map(|&from| function.arguments(from)[at]));
            }
            _ => {}
        }
    }
    steering
}

/// Where `a && b` fails, its two ways meet before they meet the third. Each must lead there itself, to be an arm.
fn skip_empty_joins(function: &mut Function) {
    let (predecessors, positions) = (function.predecessors(), function.positions());
    let mut has_changed = false;
    for block in function.order.clone() {
        let (data, position) = (&function[block], positions[block.index()]);
        let Terminator::Jump(next, _) = data.terminator else { continue };
        let is_join = |block: Block| {
            predecessors[block].len() > 1
                && predecessors[block]
                    .iter()
                    .all(|from| positions[from.index()] < positions[block.index()])
        };
        if data.params.is_empty()
            && function.size_of(block) == 0
            && predecessors[block].len() <= MOST_WASTED
            && positions[next.index()] > position
            && is_join(block)
            && is_join(next)
        {
            for &from in predecessors[block].iter() {
                function[from].terminator = function[block].terminator.clone();
            }
            has_changed = true;
        }
    }
    if has_changed {
        function.lay_out();
    }
}

/// The block at which `arms` meet, if it is cheaper to run both than to risk a wrong guess.
fn short_diamond(function: &Function, arms: [Block; 2]) -> Option<Block> {
    let [Terminator::Jump(join, first), Terminator::Jump(other, second)] =
        arms.map(|arm| &function[arm].terminator)
    else {
        return None;
    };
    let choices = first.iter().zip(second).filter(|(first, second)| first != second).count();
    let is_short = join == other
        && choices <= MOST_CHOICES
        && arms.iter().all(|&arm| function.size_of(arm) + choices <= MOST_WASTED)
        && arms.iter().all(|&arm| can_run_anyway(function, arm));
    is_short.then_some(*join)
}

/// Whether all of `arm` is cheap, and either needs no proof that holds only there or can do without.
fn can_run_anyway(function: &Function, arm: Block) -> bool {
    if function[arm].insts.len() > 4 * MOST_WASTED {
        return false;
    }
    let tied = tied_to(function, arm);
    let has_load = function[arm].insts.iter().any(|&it| matches!(function[it], Inst::Load(..)));
    function[arm].insts.iter().all(|&value| match function[value] {
        Inst::Widen(..) if !has_load => true,
        ref inst => inst.is_only_proof() || (is_cheap(function, inst) && !tied.contains(&value)),
    })
}

/// The proofs in `arm` that rest on its having been reached, and what takes one of them.
fn tied_to(function: &Function, arm: Block) -> Vec<Value> {
    let mut tied = Vec::new();
    for value in function[arm].values() {
        let mut is_tied = matches!(function[value], Inst::Edge | Inst::Anchor);
        function[value].for_each_proof(|proof| is_tied |= tied.contains(&proof.0));
        tied.extend(is_tied.then_some(value));
    }
    tied
}

fn is_cheap(function: &Function, inst: &Inst) -> bool {
    match *inst {
        Inst::Divide(_, _, [_, by], _) => function.bits(by).is_some_and(u64::is_power_of_two),
        Inst::Binary(BinaryOp::Rem, ..) => false,
        // It may be a neighbour of what the test has read, whereas a pointer's target is likely to be far away.
        Inst::Load(_, at) => at.index.is_some(),
        _ => inst.is_pure() && !inst.is_slow(),
    }
}

/// Moves both arms into `block`, and gives what their join is to be passed.
fn choose(function: &mut Function, block: Block, test: Test, arms: [Block; 2]) -> Values {
    let [first, second] = arms.map(|arm| {
        let tied = tied_to(function, arm);
        for value in std::mem::take(&mut function[arm].insts) {
            if let Inst::Widen(narrow, proof) = function[value]
                && tied.contains(&proof.0)
            {
                function[value] = Inst::Unary(UnaryOp::SignExtend, narrow);
            }
            if !(function[value].is_only_proof() && tied.contains(&value)) {
                function[block].insts.push(value);
            }
        }
        Values::from(function.arguments(arm))
    });
    let choice = |(then, otherwise)| match then == otherwise {
        true => then,
        false => {
            function.append(block, Inst::Select(test, function.class(then), [then, otherwise]))
        }
    };
    first.into_iter().zip(second).map(choice).collect()
}

/// Each parameter of `join` becomes a copy of its only argument, which value numbering removes.
fn absorb_with_params(function: &mut Function, block: Block, join: Block) {
    let arguments = std::mem::take(function.arguments_mut(block));
    for (param, argument) in std::mem::take(&mut function[join].params).into_iter().zip(arguments) {
        function[param] = Inst::Reinterpret(function.class(argument), argument);
        function[block].insts.push(param);
    }
    function.absorb(block, join);
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::count;

    #[test]
    fn nested_choices_need_no_branch() {
        let source = "int f(int a, int b) { return a < 0 ? b + 1 : a > 9 ? b * 3 : b; }";
        assert_eq!((count(source, "if "), count(source, "select")), (0, 2));
    }

    #[test]
    fn nor_does_a_conjunction() {
        let source = "int f(int a, int b) { return a > 3 && a < 9 ? b + 1 : b; }";
        assert_eq!(count(source, "if "), 0);
    }

    #[test]
    fn what_may_trap_or_has_an_effect_stays_behind_its_branch() {
        for arm in ["a / b", "v[a]", "g = 1"] {
            let source =
                format!("int g; int f(int a, int b, int v[]) {{ return b ? ({arm}) : 0; }}");
            assert_eq!(count(&source, "if "), 1, "{arm}");
        }
    }
}
