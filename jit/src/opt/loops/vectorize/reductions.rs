//! Variables that only gather values from each iteration.

use dsvm_compiler::scalar::BinaryOp::{self, *};
use foldhash::HashMap;

use crate::ir::{Function, Inst, Loop, Value};

pub struct Reduction {
    pub param: Value,
    pub start: Value,
    pub next: Value,
    /// Each instruction on the way from `param` to `next`, and its other operand.
    pub steps: Vec<(Value, Value)>,
    /// What combines its lanes. A float has none, as it must take each term in its turn.
    pub op: Option<BinaryOp>,
}

/// The instructions of the loop that use each value. `None` is its test or its jump back.
type Users = HashMap<Value, Vec<Option<Value>>>;

impl Reduction {
    /// Every variable of the loop but `counter`, if all are of this kind.
    pub fn all(function: &Function, of: &Loop, counter: Value) -> Option<Vec<Reduction>> {
        let users = users(function, of);
        let (starts, nexts) = (function.arguments(of.preheader), function.arguments(of.latches[0]));
        let variables = function[of.header].params.iter().zip(starts).zip(nexts);
        let reduction = |((&param, &start), &next)| {
            let steps = steps(function, &users, param, next)?;
            let op = match function.class(param).is_float() {
                true => None,
                false => Some(only_operation(function, &steps)?),
            };
            Some(Reduction { param, start, next, steps, op })
        };
        variables.filter(|((param, _), _)| **param != counter).map(reduction).collect()
    }
}

fn users(function: &Function, of: &Loop) -> Users {
    let mut users = Users::default();
    for &value in &function[of.header].insts {
        function[value]
            .for_each_input(|operand| users.entry(operand).or_default().push(Some(value)));
    }
    for block in [of.header, of.latches[0]] {
        function[block]
            .terminator
            .for_each_operand(|operand| users.entry(operand).or_default().push(None));
    }
    users
}

/// The way from `param` to `next`, if nothing else sees a value on it.
fn steps(
    function: &Function,
    users: &Users,
    param: Value,
    next: Value,
) -> Option<Vec<(Value, Value)>> {
    let (mut value, mut steps) = (param, Vec::new());
    loop {
        let [user] = users.get(&value)?[..] else { return None };
        let Some(user) = user else { return (value == next && value != param).then_some(steps) };
        let Inst::Binary(_, _, lhs, rhs) = function[user] else { return None };
        steps.push((user, if lhs == value { rhs } else { lhs }));
        value = user;
    }
}

/// The one operation of all `steps`, if their order does not matter to it.
fn only_operation(function: &Function, steps: &[(Value, Value)]) -> Option<BinaryOp> {
    let mut all = steps.iter().map(|&(step, term)| match function[step] {
        Inst::Binary(Sub, _, _, rhs) if rhs == term => Some(Add),
        Inst::Binary(op @ (Add | And | Or | Xor | Min | MinU | Max | MaxU), ..) => Some(op),
        _ => None,
    });
    let first = all.next()?;
    first.filter(|_| all.all(|op| op == first))
}
