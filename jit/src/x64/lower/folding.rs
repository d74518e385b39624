//! Finds the instructions that can become a part of their only user.

use dsvm_compiler::scalar::BinaryOp;
use foldhash::HashMap;

use crate::ir::{Function, Inst, Terminator, Value};

const DEEPEST: u8 = 5;

/// For each value, whether it is to be lowered only when its user asks for it.
pub fn deferred(function: &Function, uses: &[u32]) -> Vec<bool> {
    let mut is_deferred = vec![false; function.value_count()];
    // What has one use, and could still be computed here, with how much is deferred beneath it.
    let mut candidates: HashMap<Value, u8> = HashMap::default();
    for &block in &function.order {
        candidates.clear();
        for &value in &function[block].insts {
            let inst = &function[value];
            let mut beneath = 0;
            inst.for_each_operand(|operand| {
                if let Some(&depth) =
                    candidates.get(&operand).filter(|_| takes(function, inst, operand))
                {
                    is_deferred[operand.index()] = true;
                    beneath = beneath.max(depth + 1);
                }
            });
            match inst {
                Inst::Store(..)
                | Inst::Copy { .. }
                | Inst::Zero { .. }
                | Inst::Call(_)
                | Inst::Math(..) => {
                    candidates = HashMap::default();
                }
                Inst::Load(..) | Inst::Binary(..) | Inst::Compare(_)
                    if uses[value.index()] == 1 && beneath < DEEPEST =>
                {
                    candidates.insert(value, beneath);
                }
                _ => {}
            }
        }
        if let Terminator::Branch(test, _) = function[block].terminator {
            for operand in [test.lhs, test.rhs].into_iter().filter(|it| candidates.contains_key(it))
            {
                is_deferred[operand.index()] = takes(function, &Inst::Compare(test), operand);
            }
        }
    }
    is_deferred
}

/// Whether some machine instruction for `user` may do the work of `operand` too.
fn takes(function: &Function, user: &Inst, operand: Value) -> bool {
    let has_constant = |op| function.split(op, operand).is_some();
    match (user, &function[operand]) {
        (Inst::Binary(..) | Inst::Compare(_) | Inst::Guard(..), Inst::Load(kind, _)) => {
            kind.size() >= 4
        }
        (_, part) if function.lanes.contains_key(&operand) => {
            let is_logic =
                |inst: &Inst| matches!(inst, Inst::Binary(BinaryOp::And | BinaryOp::Or, ..));
            (is_logic(part) || matches!(part, Inst::Compare(_)))
                && (is_logic(user) || matches!(user, Inst::Select(..)))
        }
        (Inst::Compare(test) | Inst::Select(test, ..), _) => {
            test.lhs == operand && has_constant(BinaryOp::And)
        }
        (Inst::Binary(BinaryOp::Add, class, ..), _) if class.is_integer() => {
            has_constant(BinaryOp::Shl) || has_constant(BinaryOp::Mul)
        }
        (Inst::Binary(BinaryOp::Or, ..), _) => {
            has_constant(BinaryOp::Shl) || has_constant(BinaryOp::ShrU)
        }
        _ => false,
    }
}
