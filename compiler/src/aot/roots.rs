//! Showing the collector what a function holds.
//!
//! A C compiler may keep a variable anywhere, or in a form that points to nothing. So a function
//! in which the collector may run keeps a copy of each address, by register, and links that and its
//! objects into the instance's list of roots. The runtime works out which registers are live.

use std::fmt::{self, Write};

use super::function::Writer;
use crate::bytecode::Reg;
use crate::scalar::Class;

impl Writer<'_> {
    fn may_collect(&self) -> bool {
        self.file.may_collect[self.id.index()]
    }

    /// Follows the declarations of the frame's objects.
    pub fn declare_roots(&self, out: &mut String) -> fmt::Result {
        if !self.may_collect() {
            return Ok(());
        }
        writeln!(out, "    DS_REGISTER_ROOTS({});", self.function.register_count.max(1))?;
        for root in self.function.frame_roots.iter().filter(|it| self.objects.contains(&it.start)) {
            writeln!(out, "    DS_OBJECT_ROOTS(object{}, {});", root.start, root.len() / 8)?;
        }
        Ok(())
    }

    /// What must come before each `return`.
    pub fn unlink_roots(&self) -> &'static str {
        if self.may_collect() { "DS_UNLINK_ROOTS; " } else { "" }
    }

    /// Copies `reg` to where the collector sees it, if it is an address.
    pub fn keep_alive(&mut self, reg: Reg) {
        if self.may_collect() {
            let is_address = self.registers.class(reg) == Class::Ptr;
            let value = if is_address { self.registers.read(reg) } else { "0".to_owned() };
            self.statement(format_args!("registers[{}] = {value};", reg.0));
        }
    }

    /// Precedes a call in which the collector may run, and that needs the temporaries below `end`.
    pub fn prepare_for_collection(&mut self, end: Reg) {
        for reg in self.registers.temporaries_below(end) {
            self.keep_alive(reg);
        }
        let position = self.pc.0;
        self.statement(format_args!("roots.extent = {position};"));
    }
}
