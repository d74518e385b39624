//! Hands the next iteration a value that the test at the end of this one has already computed.
//!
//! In `while (x * x < limit) { use(x * x); ... }`, the square is then taken once an iteration.

use dsvm_compiler::scalar::Class;
use foldhash::HashMap;

use crate::ir::{Function, Inst, Loop, Nest, Replacements, Value};

const LARGEST: usize = 200;

pub fn run(function: &mut Function) {
    let nest = Nest::new(function);
    let mut replacements = Replacements::default();
    for of in nest.loops.iter().filter(|of| of.is_innermost && of.size <= LARGEST) {
        let [latch] = of.latches[..] else { continue };
        let certain =
            nest.blocks(of).iter().filter(|&&block| nest.is_in_every_iteration(of, block));
        let computed = certain
            .flat_map(|&block| &function[block].insts)
            .filter(|&&it| is_costly(function, it));
        let computed: HashMap<Inst, Value> =
            computed.map(|&it| (function[it].clone(), it)).collect();
        for value in function[of.header].insts.clone() {
            let passing = |block| as_passed(function, &nest, of, value, function.arguments(block));
            let Some((first, next)) = passing(of.preheader).zip(passing(latch)) else { continue };
            let Some(&next) = computed.get(&next).filter(|_| is_costly(function, value)) else {
                continue;
            };
            let first = function.append(of.preheader, first);
            function.arguments_mut(of.preheader).push(first);
            function.arguments_mut(latch).push(next);
            replacements.insert(value, function.append_param(of.header, function.class(value)));
        }
    }
    replacements.apply(function);
}

/// Anything cheaper is not worth a register.
fn is_costly(function: &Function, value: Value) -> bool {
    function[value].is_pure() && function[value].class().is_some_and(Class::is_float)
}

/// The instruction `value` with `arguments` for the header's parameters, if it needs nothing else.
fn as_passed(
    function: &Function,
    nest: &Nest,
    of: &Loop,
    value: Value,
    arguments: &[Value],
) -> Option<Inst> {
    let (mut inst, mut is_complete) = (function[value].clone(), true);
    inst.map_operands(|operand| {
        let position = function[of.header].params.iter().position(|&param| param == operand);
        is_complete &= position.is_some() || nest.is_invariant(of, operand);
        position.map_or(operand, |position| arguments[position])
    });
    is_complete.then_some(inst)
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::count_in_loops;

    #[test]
    fn a_loops_test_serves_its_next_iteration() {
        let source = "double f(double x) { while (x * x < 99.0) x = x * x + 0.5; return x; }";
        assert_eq!(count_in_loops(source, "mul"), 1);
    }
}
