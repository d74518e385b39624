//! Reading a host's vector with loads, in place of a call of the runtime.
//!
//! Each use loads the vector's bounds anew. Only a call can change them, and the optimiser moves no
//! load past one, so a vector that has grown is never read where it was.

use dsvm_compiler::abi::{ListAccess, TrapKind};
use dsvm_compiler::bytecode::{ImportId, MemKind, Reg};
use dsvm_compiler::scalar::{BinaryOp, Class, Cond, UnaryOp};

use super::Builder;
use crate::ir::{Address, Inst, Proof, Value};

impl Builder<'_> {
    /// Does what a call of `import` would, with its arguments in `window`.
    pub fn read_host_list(&mut self, access: ListAccess, import: ImportId, window: Reg) {
        let result = match access {
            ListAccess::Length { stride } => {
                let (_, length) = self.host_list_bounds(window, stride);
                let most = self.function.constant(Class::I64, i32::MAX as u64);
                let registers = self.registers.clone();
                // The runtime refuses such a length, in its own words.
                self.unless(self.function.test(Cond::LeU, length, most), |this| {
                    this.call_import(import, window);
                    this.fail(TrapKind::Index, &[most, length]);
                });
                self.registers = registers;
                Inst::Unary(UnaryOp::Truncate, length)
            }
            ListAccess::Element { stride } => {
                let (bounds, length) = self.host_list_bounds(window.plus(1), stride);
                let index = self.read(window, Class::I64);
                let proof =
                    self.guard(Cond::LtU, [index, length], TrapKind::Index, &[index, length]);
                let first = self.add(Inst::Load(MemKind::of(Class::Ptr), bounds));
                Inst::Offset(self.scaled(Address::new(first, 0, proof), index, stride, None))
            }
        };
        self.registers.clobber_from(window);
        self.define(window, result);
    }

    /// Where the list at `list` keeps the address of its first element, and how many it has.
    fn host_list_bounds(&mut self, list: Reg, stride: u32) -> (Address, Value) {
        let bounds = self.field(list, 0);
        let [first, end] = [0, 8].map(|offset| {
            self.add(Inst::Load(MemKind::of(Class::I64), Address { offset, ..bounds }))
        });
        let bytes = self.add(Inst::Binary(BinaryOp::Sub, Class::I64, end, first));
        let stride = self.function.constant(Class::I64, stride.into());
        (bounds, self.add(Inst::Divide(BinaryOp::DivU, Class::I64, [bytes, stride], Proof::ALWAYS)))
    }
}
