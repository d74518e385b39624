//! Moves the loop-invariant parts of an index in an innermost loop into its address.
//!
//! The new base may lie outside its object, where it would not keep that alive. So this runs once
//! nothing moves any more and the proofs are gone, and only in loops without calls, in which nothing is collected.

use dsvm_compiler::scalar::{BinaryOp, Class};
use foldhash::HashMap;

use crate::ir::{Address, Function, Inst, Loop, Nest, Value};

const DEEPEST: usize = 4;

pub fn run(function: &mut Function) {
    let nest = Nest::new(function);
    for of in nest.loops.iter().filter(|of| of.is_innermost) {
        let insts: Vec<Value> = function.insts_of(nest.blocks(of)).collect();
        let has_calls = insts.iter().any(|&value| matches!(function[value], Inst::Call(_)));
        let mut bases = (!has_calls).then(HashMap::default);
        for value in insts {
            let (Inst::Load(_, mut at) | Inst::Store(_, mut at, _) | Inst::Offset(mut at)) =
                function[value]
            else {
                continue;
            };
            for _ in 0..DEEPEST {
                at = without_fixed_part(function, &nest, of, at, bases.as_mut()).unwrap_or(at);
            }
            if let Inst::Load(_, old) | Inst::Store(_, old, _) | Inst::Offset(old) =
                &mut function[value]
            {
                *old = at;
            }
        }
    }
}

fn without_fixed_part(
    function: &mut Function,
    nest: &Nest,
    of: &Loop,
    at: Address,
    bases: Option<&mut HashMap<Address, Value>>,
) -> Option<Address> {
    let index = at.index?;
    if let Some((rest, constant)) = function.split(BinaryOp::Add, index) {
        return Address { index: Some(rest), ..at }.moved(constant.checked_mul(1 << at.shift)?);
    }
    if let Some((rest, count @ 1..=3)) = function.split(BinaryOp::Shl, index) {
        let shift = at.shift + count as u8;
        return (shift <= function.target.max_index_shift).then_some(Address {
            index: Some(rest),
            shift,
            ..at
        });
    }
    let Inst::Binary(BinaryOp::Add, Class::I64, lhs, rhs) = function[index] else { return None };
    let (moving, fixed) = if nest.is_invariant(of, rhs) { (lhs, rhs) } else { (rhs, lhs) };
    let bases = bases?;
    let is_fixed_base = nest.is_invariant(of, at.base) || bases.values().any(|&it| it == at.base);
    if !nest.is_invariant(of, fixed) || !is_fixed_base {
        return None;
    }
    let start = Address { index: Some(fixed), shift: at.shift, ..Address::of(at.base) };
    let base =
        *bases.entry(start).or_insert_with(|| function.append(of.preheader, Inst::Offset(start)));
    Some(Address { base, index: Some(moving), ..at })
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::count_in_loops;

    #[test]
    fn neighbours_in_a_row_take_no_arithmetic() {
        let source = "double f(double v[], int row, int n) {
            double s; for (int i = 0; i < n; i++) s *= v[row + i - 1] * v[row + i + 1]; return s; }";
        assert_eq!(count_in_loops(source, "add"), 1);
    }
}
