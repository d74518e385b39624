//! The paths that are rarely taken, kept out of the way of those that are.

use std::mem::offset_of;

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::arithmetic::Fixup;
use super::{Emitter, asm};
use crate::abi::{Context, TrapKind};
use crate::ir::Site;
use crate::x64::encode::{self, Target};
use crate::x64::inst::{RegOrImm, Trap};
use crate::x64::registers::{CONTEXT, SCRATCH};

pub enum ColdPath<'a> {
    /// Notes the trap's values, then leaves.
    Trap(&'a Trap),
    /// Records this frame in the stack trace, and returns as failed.
    Leave(TrapKind, Site),
    /// The stack check failed before the frame was made.
    NoStack,
    /// Goes back to the label afterwards.
    Fixup(Fixup, DynamicLabel),
}

impl<'a> Emitter<'a> {
    /// The label of `path`, which is emitted later.
    pub fn cold(&mut self, path: ColdPath<'a>) -> DynamicLabel {
        let label = self.asm.new_dynamic_label();
        self.cold_paths.push((label, path));
        label
    }

    pub fn cold_paths(&mut self) {
        let paths = std::mem::take(&mut self.cold_paths);
        let leave = self.asm.new_dynamic_label();
        if paths.iter().any(|(_, path)| matches!(path, ColdPath::Trap(_) | ColdPath::Leave(..))) {
            asm!(self; =>leave);
            self.record_failure();
            self.epilogue(true);
        }
        for (label, path) in paths {
            asm!(self; =>label);
            let (kind, site) = match path {
                ColdPath::Trap(trap) => {
                    self.note_values(trap);
                    (trap.kind, trap.site)
                }
                ColdPath::Leave(kind, site) => (kind, site),
                ColdPath::NoStack => {
                    asm!(self; mov esi, TrapKind::EntryCheck as i32; xor ecx, ecx);
                    self.record_failure();
                    asm!(self; stc; ret);
                    continue;
                }
                ColdPath::Fixup(fixup, resume) => {
                    self.fixup(fixup);
                    self.jump(None, resume);
                    continue;
                }
            };
            asm!(self; mov esi, kind as i32; mov ecx, site.pc.0 as i32);
            self.jump(None, leave);
        }
    }

    fn note_values(&mut self, trap: &Trap) {
        for (offset, &(value, wide)) in
            (offset_of!(Context, trap_values)..).step_by(8).zip(&trap.values)
        {
            let to = Target::at(CONTEXT, offset as i32);
            match value {
                RegOrImm::Imm(imm) => self.store_imm(8, to, imm),
                RegOrImm::Reg(reg) => {
                    self.op(
                        if wide { encode::LOAD.wide(true) } else { encode::LOAD_I32 },
                        SCRATCH,
                        self.location(reg),
                    );
                    self.op(encode::STORE.wide(true), SCRATCH, to);
                }
            }
        }
    }

    /// Calls the runtime with the kind in `esi` and the position in `ecx`. A function that makes
    /// no other call does not align its stack, so this does.
    fn record_failure(&mut self) {
        asm!(self;
            push rbp;
            mov rbp, rsp;
            and rsp, -16;
            mov rdi, r15;
            mov edx, self.unit.function.0 as i32;
            call QWORD [r15 + offset_of!(Context, record_failure) as i32];
            leave
        );
    }
}
