//! What the passes' tests share.

use dsvm_compiler::bytecode::FunctionId;
use dsvm_compiler::host::Interface;

use crate::ir::{Function, Nest};
use crate::{Cpu, Options, Unit};

fn last_function(source: &str, cpu: Cpu) -> Function {
    let compilation = dsvm_compiler::compile("test.ds", source, &Interface::default(), None);
    let module = compilation.module.unwrap_or_else(|| panic!("{:?}", compilation.diagnostics));
    let function = FunctionId(module.functions.len() as u32 - 1);
    let options = Options { cpu, ..Options::default() };
    crate::pipeline::optimized(
        &module,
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
