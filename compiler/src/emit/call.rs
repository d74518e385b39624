//! Calls.

use super::Emitter;
use crate::bytecode::{ImportId, Instr, Reg};
use crate::check::tree::{CallTarget, Expr};
use crate::source::Span;

impl Emitter<'_> {
    /// Makes a call whose result, if any, comes back in registers.
    pub fn call_into(&mut self, target: CallTarget, arguments: &[Expr], call: &Expr, dst: Reg) {
        let width = self.width(call);
        if !self.frame.is_variable(dst) && dst.plus(width) == self.frame.top() {
            // The result comes back at the start of the window, so start it where that is wanted.
            self.frame.release_from(dst);
        }
        let window = self.frame.top();
        self.call(target, window, arguments, call.span);
        self.frame.release_from(window);
        self.frame.temporaries(width);
        self.follow_after_call(target, arguments);
        self.copy_registers(dst, window, width);
    }

    /// Calls the runtime with values that are in registers. The results stay in new temporaries.
    pub fn call_import(&mut self, import: ImportId, arguments: &[Reg], results: usize) -> Reg {
        let window = self.frame.temporaries(arguments.len().max(results));
        for (at, &argument) in arguments.iter().enumerate() {
            self.copy_registers(window.plus(at), argument, 1);
        }
        self.push(Instr::CallHost { import, window });
        self.frame.release_from(window.plus(results));
        window
    }

    /// Adds `arguments` to the window that is open at the top of the temporaries, and calls.
    pub fn call(&mut self, target: CallTarget, window: Reg, arguments: &[Expr], span: Span) {
        for argument in arguments {
            let dst = self.frame.temporaries(self.width(argument));
            match self.types.is_aggregate(argument.ty) {
                true => self.temporary_copy_into(argument, dst),
                false => self.evaluate_into(argument, dst),
            }
            self.follow_operand(dst, argument);
        }
        self.code.set_span(span);
        self.push(match target {
            CallTarget::Script(function) => Instr::Call { function, window },
            CallTarget::Import(import) => Instr::CallHost { import, window },
        });
    }
}
