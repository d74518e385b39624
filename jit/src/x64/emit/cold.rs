//! The paths that are rarely taken, kept out of the way of those that are.

use std::collections::BTreeMap;
use std::mem::offset_of;

use dsvm_compiler::abi::{Context, TrapKind};
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::arithmetic::Fixup;
use super::{Emitter, asm};
use crate::ir::{InlinedCall, Site};
use crate::x64::encode::{self, Target};
use crate::x64::inst::{RegOrImm, Trap};
use crate::x64::registers::{CONTEXT, RBP, SCRATCH};

pub enum ColdPath<'a> {
    /// Notes the trap's values, then leaves.
    Trap(&'a Trap),
    /// Records this frame in the stack trace, and returns as failed.
    Leave(TrapKind, Site),
    /// The stack check failed before the frame was made. It starts again if the stack can grow.
    NoStack,
    /// Goes back to the label afterwards.
    Fixup(Fixup, DynamicLabel),
    /// Likewise, having called a C function whose host has another floating-point mode.
    CallInHostMode(Site, DynamicLabel),
}

/// The code that failures share.
struct Unwinding {
    record: DynamicLabel,
    /// Where a failure goes on once it has left an inlined call or, for `None`, the unit.
    callers: BTreeMap<Option<InlinedCall>, DynamicLabel>,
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
        let mut unwinding =
            Unwinding { record: self.asm.new_dynamic_label(), callers: BTreeMap::new() };
        if paths.iter().any(|(_, path)| matches!(path, ColdPath::Trap(_) | ColdPath::Leave(..))) {
            self.record_failure(unwinding.record);
        }
        for (label, path) in paths {
            asm!(self; =>label);
            match path {
                ColdPath::Trap(trap) => {
                    self.note_site(Some(trap.site));
                    self.note_values(trap);
                    self.leave(&mut unwinding, trap.kind, trap.site);
                }
                ColdPath::Leave(kind, site) => self.leave(&mut unwinding, kind, site),
                ColdPath::NoStack => self.grow_stack(),
                ColdPath::CallInHostMode(site, resume) => {
                    self.note_site(Some(site));
                    self.call_in_host_mode();
                    self.jump(None, resume);
                }
                ColdPath::Fixup(fixup, resume) => {
                    self.fixup(fixup);
                    self.jump(None, resume);
                }
            }
        }
        // An inlined call comes after those that it lies within, so each is emitted once.
        while let Some((caller, label)) = unwinding.callers.pop_last() {
            asm!(self; =>label);
            match caller {
                Some(InlinedCall(index)) => {
                    self.leave(
                        &mut unwinding,
                        TrapKind::Propagated,
                        self.code.inlined_calls[index as usize],
                    );
                }
                None => self.epilogue(true),
            }
        }
    }

    /// Records the frame of `site`, and goes on to that of its caller.
    fn leave(&mut self, unwinding: &mut Unwinding, kind: TrapKind, site: Site) {
        self.note_site(Some(site));
        let next =
            *unwinding.callers.entry(site.caller).or_insert_with(|| self.asm.new_dynamic_label());
        asm!(self; mov esi, kind as i32; mov edx, site.function.0 as i32; mov ecx, site.pc.0 as i32);
        asm!(self; call =>unwinding.record);
        self.jump(None, next);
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

    /// Emits a routine that calls the runtime with the kind in `esi`, the function in `edx` and the
    /// position in `ecx`. A function that makes no other call does not align its stack, so this does.
    fn record_failure(&mut self, label: DynamicLabel) {
        asm!(self; =>label);
        self.note_site(None);
        self.note_frame(&[], 0);
        if self.code.has_vectors() {
            asm!(self; vzeroupper);
        }
        asm!(self; push rbp);
        self.note_frame(&[RBP], 0);
        asm!(self; mov rbp, rsp);
        self.notes.frame(self.position(), &[RBP], None);
        asm!(self;
            and rsp, -16;
            mov rdi, r15;
            call QWORD [r15 + offset_of!(Context, record_failure) as i32];
            leave
        );
        self.note_frame(&[], 0);
        asm!(self; ret);
        self.note_whole_frame();
    }
}
