//! Listings of a program.

use std::fmt::Write;

use dsvm_compiler::bytecode;
use dsvm_jit::Unit;

use super::{Linked, Program};

/// A form that a program takes on its way to machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// The syntax tree.
    Ast,
    /// The interpreter's instructions.
    Bytecode,
    /// The JIT's optimised SSA form.
    Ir,
    /// x86-64 instructions.
    #[cfg(feature = "disassemble")]
    Asm,
}

impl Program {
    /// A listing of the program at `stage`, for people to read. Its format may change.
    pub fn dump(&self, stage: Stage) -> String {
        let linked = &*self.0.current().linked;
        let Linked { module, sources, .. } = linked;
        match stage {
            Stage::Ast => dsvm_compiler::dump_syntax(sources, &module.host_structs)
                .unwrap_or_else(|error| error.to_string()),
            Stage::Bytecode => bytecode::disassemble(module, sources),
            Stage::Ir => each_function(linked, |unit| dsvm_jit::dump_ir(linked.linkage(), unit)),
            #[cfg(feature = "disassemble")]
            Stage::Asm => each_function(linked, |unit| {
                Ok(dsvm_jit::compile(linked.linkage(), unit, &mut Default::default())?
                    .disassemble())
            }),
        }
    }
}

fn each_function(
    linked: &Linked,
    listing: impl Fn(Unit) -> Result<String, dsvm_jit::Error>,
) -> String {
    let mut text = String::new();
    for function in linked.module.function_ids() {
        let body = listing(Unit { function, entry_loop: None })
            .unwrap_or_else(|error| format!("  ; {error}\n"));
        let name = &linked.module.function(function).name;
        writeln!(text, "{name}: ; function{}\n{body}", function.0)
            .expect("a string takes any text");
    }
    text
}
