//! Tests the invariants of the SSA form: once in every build, and after every pass in audit mode or
//! with assertions on. Since proofs are operands, the test of dominance is also the test that no
//! access has been moved ahead of the check that makes it safe.

use dsvm_compiler::scalar::Class;

use super::{Address, Block, Dominators, Function, Inst, Proof, Terminator, Test, Value};

/// Says what is wrong with `function`, if anything is.
pub fn check(function: &Function) -> Result<(), String> {
    let predecessors = function.predecessors();
    let dominators = Dominators::new(function, &predecessors);
    let mut defined_in: Vec<Option<Block>> = vec![None; function.value_count()];
    let mut seen = vec![false; function.block_count()];

    for &block in &function.order {
        let data = &function[block];
        let all = &predecessors[block];
        let earlier = all.iter().filter(|from| seen[from.index()]).count();
        if earlier == 0 && block != Block::ENTRY {
            return Err(format!("no earlier block leads to {block}"));
        }
        if earlier > 1 && earlier < all.len() {
            return Err(format!("the loop at {block} has no preheader"));
        }
        seen[block.index()] = true;

        let mut undefined = None;
        let mut visit = |defined_in: &[Option<Block>], operand: Value| {
            let is_defined =
                defined_in[operand.index()].is_some_and(|home| dominators.dominates(home, block));
            let is_stray_vector = function.lanes.contains_key(&operand) && !data.has_vectors;
            if (!is_defined && !function[operand].is_floating()) || is_stray_vector {
                undefined = Some(operand);
            }
        };
        if data.edge.is_some() && !is_branch_target(function, all) {
            return Err(format!("{block} has the proof of an edge, but no branch leads to it"));
        }
        for value in data.values() {
            function[value].for_each_operand(|operand| visit(&defined_in, operand));
            if defined_in[value.index()].replace(block).is_some() {
                return Err(format!("{value} is defined twice"));
            }
            let is_edge = function[value] == Inst::Edge;
            if is_edge != (data.edge == Some(Proof(value))) {
                return Err(format!("{value} is out of place"));
            }
            if !is_well_typed(function, &function[value]) {
                return Err(format!("an operand of {value} has the wrong class"));
            }
        }
        data.terminator.for_each_operand(|operand| visit(&defined_in, operand));
        if let Some(operand) = undefined {
            return Err(format!("{block} uses {operand} where it is not defined"));
        }

        for &target in data.terminator.successors() {
            let params = function[target].params.iter().map(|&param| function.class(param));
            let fits = match &data.terminator {
                Terminator::Jump(_, arguments) => {
                    params.eq(arguments.iter().map(|&it| function.class(it)))
                }
                _ => params.len() == 0 && predecessors[target].len() == 1,
            };
            if !fits || (seen[target.index()] && !dominators.dominates(target, block)) {
                return Err(format!("the edge from {block} to {target} is not allowed"));
            }
        }
        if matches!(data.terminator, Terminator::Branch(test, _) if !test_is_well_typed(function, test))
        {
            return Err(format!("the test that ends {block} has the wrong class"));
        }
    }
    Ok(())
}

fn is_branch_target(function: &Function, predecessors: &[Block]) -> bool {
    matches!(*predecessors, [from] if matches!(function[from].terminator, Terminator::Branch(..)))
}

fn test_is_well_typed(function: &Function, test: Test) -> bool {
    function.class(test.lhs) == test.class && function.class(test.rhs) == test.class
}

fn is_well_typed(function: &Function, inst: &Inst) -> bool {
    let is = |value: Value, class| function.class(value) == class;
    let is_address = |at: Address| {
        is(at.base, Class::Ptr)
            && at.index.is_none_or(|it| is(it, Class::I64))
            && at.shift <= function.target.max_index_shift
    };
    let (mut are_data, mut are_proofs) = (true, true);
    inst.for_each_input(|input| are_data &= function[input].class().is_some());
    inst.for_each_proof(|Proof(proof)| {
        are_proofs &= function[proof].is_only_proof() || matches!(function[proof], Inst::Guard(..));
    });
    match *inst {
        _ if !are_data || !are_proofs => false,
        Inst::Unary(op, value) => is(value, op.input()),
        Inst::Widen(value, _) => is(value, Class::I32),
        Inst::Reinterpret(class, value) => function.class(value).bits() == class.bits(),
        Inst::Convert(class, value) => class.is_float() && is(value, Class::I32),
        Inst::Select(test, class, values) => {
            test_is_well_typed(function, test) && values.into_iter().all(|it| is(it, class))
        }
        Inst::Splat(class, value) => is(value, class) && !function.lanes.contains_key(&value),
        Inst::Reduce(_, class, value) | Inst::Lane(class, value, _) => {
            is(value, class) && function.lanes.contains_key(&value)
        }
        Inst::PartialSums(_, class, operands) => {
            class.is_integer() && operands.into_iter().all(|it| is(it, Class::I32))
        }
        Inst::LaneNumbers(class) => class.is_integer(),
        Inst::Binary(op, class, lhs, rhs) => {
            op.applies_to(class) && !op.traps_on_zero(class) && is(lhs, class) && is(rhs, class)
        }
        Inst::Divide(op, class, [lhs, rhs], _) => {
            op.traps_on_zero(class) && is(lhs, class) && is(rhs, class)
        }
        Inst::MulHigh { lhs, rhs, .. } => is(lhs, Class::I64) && is(rhs, Class::I64),
        Inst::Math(_, first, second) => is(first, Class::F64) && is(second, Class::F64),
        Inst::Compare(test) | Inst::Guard(test, _) | Inst::Condition(test) => {
            test_is_well_typed(function, test)
        }
        Inst::Offset(at) | Inst::Load(_, at) | Inst::Gather(_, at, _) => is_address(at),
        Inst::Store(kind, at, value) | Inst::Recheck(kind, at, value) => {
            is_address(at) && is(value, kind.class())
        }
        Inst::Copy { to, from, .. } => is(to, Class::Ptr) && is(from, Class::Ptr),
        Inst::Zero { to, .. } => is(to, Class::Ptr),
        Inst::Param(_) | Inst::Poll(_) | Inst::Call(_) | Inst::Result(_) => true,
        Inst::Edge | Inst::Anchor | Inst::Both(..) => true,
        // These stand in no block.
        Inst::Const(..) | Inst::Region(..) | Inst::Always | Inst::Removed => false,
    }
}
