//! What the passes' tests share.

use dsvm_compiler::bytecode::FunctionId;
use dsvm_compiler::host::Interface;

use crate::Unit;

/// The optimised form of the last function in `source`, as text.
pub fn optimized(source: &str) -> String {
    let compilation = dsvm_compiler::compile("test.ds", source, &Interface::default(), None);
    let module = compilation.module.unwrap_or_else(|| panic!("{:?}", compilation.diagnostics));
    let function = FunctionId(module.functions.len() as u32 - 1);
    crate::dump_ir(&module, Unit { function, entry_loop: None }).unwrap()
}

/// How often `text` occurs in the optimised form of the last function in `source`.
pub fn count(source: &str, text: &str) -> usize {
    optimized(source).matches(text).count()
}
