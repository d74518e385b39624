//! Sinks the addition of a constant to just before its first use.
//!
//! Then `i + 1` can take over the register of `i`, and the back edge needs no move.

use dsvm_compiler::scalar::BinaryOp;
use foldhash::HashSet;

use crate::ir::{Function, Value};

pub fn run(function: &mut Function) {
    let is_step = |function: &Function, value| {
        function.split(BinaryOp::Add, value).is_some() && function.class(value).is_integer()
    };
    for block in function.order.clone() {
        let (mut waiting, mut held) = (HashSet::default(), Vec::new());
        let mut insts: Vec<Value> = Vec::new();
        for value in std::mem::take(&mut function[block].insts) {
            function[value].for_each_operand(|operand| insts.extend(waiting.take(&operand)));
            if is_step(function, value) {
                waiting.insert(value);
                held.push(value);
            } else {
                insts.push(value);
            }
        }
        insts.extend(held.into_iter().filter(|value| waiting.contains(value)));
        function[block].insts = insts;
    }
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::optimized;

    #[test]
    fn a_sum_waits_for_the_last_use_of_its_operand() {
        let text = optimized(
            "int g[8]; void f(int i) { while (i) { int next = i + 1; g[i & 7] = i * i; i = next; } }",
        );
        assert!(text.find("store") < text.find("add"), "{text}");
    }
}
