//! What the passes' tests share.

use dsvm_compiler::bytecode::FunctionId;
use dsvm_compiler::host::Interface;
use foldhash::HashMap;

use crate::ir::{Block, Function, Inst, Nest, Terminator, Value};
use crate::{Cpu, Options, Unit};

fn last_function(source: &str, cpu: Cpu) -> Function {
    let compilation = dsvm_compiler::compile("test.ds", source, &Interface::default(), None);
    let module = compilation.module.unwrap_or_else(|| panic!("{:?}", compilation.diagnostics));
    let function = FunctionId(module.functions.len() as u32 - 1);
    let options = Options { cpu, ..Options::default() };
    crate::pipeline::optimized(
        &module,
        &[],
        Unit { function, entry_loop: None },
        options,
        &mut Default::default(),
    )
    .unwrap()
}

/// The optimised form of the last function in `source`, as text.
pub fn optimized(source: &str) -> String {
    last_function(source, Cpu::Sse2).to_string()
}

/// The same, with vectors.
pub fn vectorized(source: &str) -> String {
    last_function(source, Cpu::Avx2).to_string()
}

/// How often `text` occurs in its innermost loops, cold ones aside.
pub fn count_in_loops(source: &str, text: &str) -> usize {
    let mut function = last_function(source, Cpu::Sse2);
    let nest = Nest::new(&function);
    let hot = nest.loops.iter().filter(|of| of.is_innermost && !function[of.header].is_cold);
    function.order = hot.flat_map(|of| nest.blocks(of)).copied().collect();
    assert!(!function.order.is_empty(), "no loop is left");
    function.to_string().matches(text).count()
}

/// How often `text` occurs in the optimised form of the last function in `source`.
pub fn count(source: &str, text: &str) -> usize {
    optimized(source).matches(text).count()
}

/// One with only an entry block, for a test to fill.
pub fn empty_function() -> Function {
    Function::new(crate::x64::target(Cpu::Sse2))
}

/// What a function of integer arithmetic and branches returns.
pub fn evaluate(function: &Function, arguments: &[u64]) -> Vec<u64> {
    let (mut block, mut arguments) = (Block::ENTRY, arguments.to_vec());
    let mut values: HashMap<Value, u64> = HashMap::default();
    let of = |values: &HashMap<_, _>, value| function.bits(value).unwrap_or_else(|| values[&value]);
    loop {
        values.extend(function[block].params.iter().copied().zip(arguments.drain(..)));
        for &value in &function[block].insts {
            let bits = match function[value] {
                Inst::Unary(op, operand) => op.eval(of(&values, operand)),
                Inst::Binary(op, class, lhs, rhs) | Inst::Divide(op, class, [lhs, rhs], _) => {
                    op.eval(class, of(&values, lhs), of(&values, rhs)).unwrap()
                }
                ref other => panic!("unexpected {other:?}"),
            };
            values.insert(value, bits);
        }
        let all = |list: &[Value]| list.iter().map(|&value| of(&values, value)).collect();
        match &function[block].terminator {
            Terminator::Jump(target, passed) => (block, arguments) = (*target, all(passed)),
            Terminator::Branch(test, targets) => {
                let holds =
                    test.cond.eval(test.class, of(&values, test.lhs), of(&values, test.rhs));
                block = targets[usize::from(!holds)];
            }
            Terminator::Return(results) => return all(results),
            other => panic!("unexpected {other:?}"),
        }
    }
}
