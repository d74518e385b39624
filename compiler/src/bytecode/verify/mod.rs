//! Checks bytecode once, so that the interpreter and the JIT need not.
//!
//! In a [`Verified`] module:
//! - every instruction decodes, and names only registers, functions and imports that exist;
//! - every jump lands on an instruction, and control cannot run off the end;
//! - loops nest, and are entered only at their headers;
//! - every register is written before it is read, and is read as the class that it holds;
//! - calls and returns match their signatures.
//!
//! It does not know what an address points to, or for how long. That an access stays inside a
//! live object rests on the type checker, so only the compiler's own output may be run.

mod registers;
mod structure;
mod typing;
mod variable_set;

use std::ops::{Deref, Range};

pub use structure::{Loop, loops};

use super::{Function, FunctionId, Module, Pc, Signature};
use crate::limits;

/// A module that has passed [`verify`]. Nothing can change its code afterwards.
#[derive(Debug)]
pub struct Verified(Module);

impl Verified {
    /// Sets [`Function::has_disjoint_spans`], which is no concern of the verifier's.
    pub fn promise_disjoint_spans(&mut self, is_promised: impl Fn(&Function) -> bool) {
        self.0.functions.iter_mut().for_each(|it| it.has_disjoint_spans = is_promised(it));
    }
}

impl Deref for Verified {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.0
    }
}

/// Why a module was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid bytecode in `{function}` at word {}: {problem}", .pc.0)]
pub struct VerifyError {
    function: String,
    pc: Pc,
    problem: String,
}

/// What is wrong with a function, and where.
type Problem = (Pc, String);

/// Proves the properties that this module's documentation lists, in time linear in the code.
pub fn verify(module: Module) -> Result<Verified, VerifyError> {
    let fits = |(offset, bytes): &(u32, Vec<u8>)| {
        *offset as usize + bytes.len() <= module.globals_bytes as usize
    };
    let takes_nothing = |id: FunctionId| {
        module.functions.get(id.index()).is_some_and(|it| it.signature == Signature::default())
    };
    let move_counter = module.move_counter.map(|at| at..at.saturating_add(8));
    let globals_are_sound = module.globals_bytes <= limits::OBJECT_BYTES
        && module.initial_globals.iter().all(fits)
        && are_aligned_within(&module.global_roots, module.globals_bytes)
        && are_aligned_within(move_counter.as_slice(), module.globals_bytes)
        && module.initializer.is_none_or(takes_nothing);
    if !globals_are_sound {
        let problem = "the globals contradict their region".to_owned();
        return Err(VerifyError { function: "globals".to_owned(), pc: Pc(0), problem });
    }
    let imports: Vec<Signature> = module.imports.iter().map(|import| import.signature()).collect();
    for function in &module.functions {
        verify_function(&module, &imports, function).map_err(|(pc, problem)| VerifyError {
            function: function.name.clone(),
            pc,
            problem,
        })?;
    }
    Ok(Verified(module))
}

fn are_aligned_within(roots: &[Range<u32>], bytes: u32) -> bool {
    roots.iter().all(|root| root.start.is_multiple_of(8) && root.end <= bytes)
}

fn verify_function(
    module: &Module,
    imports: &[Signature],
    function: &Function,
) -> Result<(), Problem> {
    let registers = function.register_count as usize;
    let header_is_sound = function.variables.starts_with(&function.signature.params)
        && function.variables.len() <= registers
        && function.signature.results.len() <= registers.min(2)
        && registers <= limits::REGISTERS
        && function.frame_bytes <= limits::OBJECT_BYTES
        && function.frame_bytes.is_multiple_of(16)
        && are_aligned_within(&function.frame_roots, function.frame_bytes);
    if !header_is_sound {
        return Err((Pc(0), "the header contradicts itself".to_owned()));
    }
    let body = structure::decode_all(&function.code)?;
    let loops = structure::check(function, &body)?;
    typing::check(module, imports, function, &body, &loops)
}

#[cfg(test)]
mod tests;
