//! Entering and leaving a function.

use std::mem::offset_of;

use dsvm_compiler::abi::{Context, Roots};
use dsvm_compiler::bytecode::MemKind;
use dsvm_compiler::scalar::Class;
use dynasmrt::{DynasmApi, DynasmLabelApi};
use regalloc2::PReg;

use super::cold::ColdPath;
use super::{Emitter, asm, number};
use crate::Error;
use crate::abi::{ArgumentHome, argument_homes};
use crate::ir::RootRecord;
use crate::x64::allocate::Allocated;
use crate::x64::encode::{self, Alu, Target};
use crate::x64::inst::{CallTarget, Code, EarlyExit, Inst, Reg, RegOrImm};
use crate::x64::lower::{load_opcode, register_class, store_opcode};
use crate::x64::registers::{self, CONTEXT, RAX, RBP, RBX, RSP, SCRATCH};

/// A frame up to this size need not be counted in the stack check. The runtime leaves far more
/// than this below the limit.
const SMALL_FRAME: i32 = 1024;

pub struct Frame<'a> {
    saved: &'a [PReg],
    outgoing_bytes: i32,
    spill_bytes: i32,
    /// All that lies below the saved registers.
    bytes: i32,
    calls_scripts: bool,
}

impl<'a> Frame<'a> {
    pub fn new(code: &Code, allocated: &'a Allocated) -> Result<Frame<'a>, Error> {
        let calls = || {
            code.insts.iter().filter_map(|inst| {
                if let Inst::Call { target, .. } = inst { Some(target) } else { None }
            })
        };
        let (outgoing_bytes, spill_bytes) = (8 * code.outgoing_words, 8 * allocated.spill_slots);
        let mut bytes = outgoing_bytes + spill_bytes + code.frame_bytes as usize;
        let pushed = 8 + 8 * allocated.saved.len();
        if calls().next().is_some() {
            bytes = (bytes + pushed).next_multiple_of(16) - pushed;
        }
        Ok(Frame {
            saved: &allocated.saved,
            outgoing_bytes: outgoing_bytes as i32,
            spill_bytes: spill_bytes as i32,
            bytes: i32::try_from(bytes).map_err(|_| Error::TooLarge)?,
            calls_scripts: calls().any(|target| matches!(target, CallTarget::Script(..))),
        })
    }

    pub fn spill_slot(&self, slot: usize) -> i32 {
        self.outgoing_bytes + 8 * slot as i32
    }

    pub fn objects(&self) -> i32 {
        self.outgoing_bytes + self.spill_bytes
    }

    pub fn incoming(&self) -> i32 {
        self.bytes + 8 * self.saved.len() as i32 + 8
    }
}

impl Emitter<'_> {
    /// A small function that calls no other cannot recurse, and checks for a stop in its loops.
    pub fn prologue(&mut self) {
        asm!(self; =>self.start);
        if self.linkage.options.is_for_debugging {
            self.feign_frame_pointer();
        }
        if let Some(exit) = &self.code.early_exit {
            self.early_exit(exit);
        }
        if self.frame.bytes > SMALL_FRAME {
            let no_stack = self.cold(ColdPath::NoStack);
            self.op(encode::LEA.wide(true), SCRATCH, Target::at(RSP, -self.frame.bytes));
            self.check_stack(SCRATCH, no_stack);
        } else if self.frame.calls_scripts {
            let no_stack = self.cold(ColdPath::NoStack);
            self.check_stack(RSP, no_stack);
        }
        let saved = self.frame.saved;
        for (count, register) in (1..).zip(saved) {
            asm!(self; push Rq(number(*register)));
            self.note_frame(&saved[..count], 0);
        }
        if self.frame.bytes > 0 {
            self.alu_imm(Alu::Sub, true, Target::Register(RSP), self.frame.bytes);
        }
        self.note_whole_frame();
        if let Some(record) = self.code.root_record {
            self.link_roots(record);
        }
    }

    /// What follows a failed stack check in the prologue.
    pub fn grow_stack(&mut self) {
        self.note_site(None);
        self.note_frame(&[], 0);
        self.op(encode::LEA.wide(true), SCRATCH, Target::at(RSP, -self.frame.bytes));
        self.constant(RAX, crate::native::stack_growth_stub() as u64);
        asm!(self; call rax; jnc =>self.start; ret);
        self.note_whole_frame();
    }

    /// A field of the function's [`Roots`].
    fn root_field(&self, record: RootRecord, field: usize) -> Target {
        Target::at(RSP, self.frame.objects() + record.record as i32 + field as i32)
    }

    /// Each call that needs the record gives it its extent.
    fn link_roots(&mut self, record: RootRecord) {
        let [load, store, address] =
            [encode::LOAD, encode::STORE, encode::LEA].map(|it| it.wide(true));
        let innermost = Target::at(CONTEXT, offset_of!(Context, roots) as i32);
        self.op(load, SCRATCH, innermost);
        self.op(store, SCRATCH, self.root_field(record, offset_of!(Roots, previous)));
        self.op(address, SCRATCH, Target::at(RSP, self.frame.objects() + record.start as i32));
        self.op(store, SCRATCH, self.root_field(record, offset_of!(Roots, start)));
        let function = self.root_field(record, offset_of!(Roots, function));
        self.store_imm(4, function, Roots::NO_FUNCTION.0 as i32);
        self.op(address, SCRATCH, self.root_field(record, 0));
        self.op(store, SCRATCH, innermost);
    }

    fn unlink_roots(&mut self, record: RootRecord) {
        let innermost = Target::at(CONTEXT, offset_of!(Context, roots) as i32);
        self.op(
            encode::LOAD.wide(true),
            SCRATCH,
            self.root_field(record, offset_of!(Roots, previous)),
        );
        self.op(encode::STORE.wide(true), SCRATCH, innermost);
    }

    /// Notes that from here on, the stack holds `pushed` and then `bytes` below the return address.
    pub fn note_frame(&mut self, pushed: &[PReg], bytes: i32) {
        self.notes.frame(self.position(), pushed, Some(bytes));
    }

    pub fn note_whole_frame(&mut self) {
        self.note_frame(self.frame.saved, self.frame.bytes);
    }

    /// GDB steps over a prologue, to where the arguments can be read, only if it starts like this.
    fn feign_frame_pointer(&mut self) {
        asm!(self; push rbp);
        self.note_frame(&[RBP], 0);
        asm!(self; mov rbp, rsp; pop rbp);
        self.note_frame(&[], 0);
    }

    fn early_exit(&mut self, exit: &EarlyExit) {
        let body = self.asm.new_dynamic_label();
        self.jump_if(exit.test, false, body);
        match exit.result {
            Some((RegOrImm::Imm(imm), size)) => self.store_imm(size, Target::Register(RAX), imm),
            Some((RegOrImm::Reg(reg), _)) => self.copy(Reg::Real(RAX), reg, false),
            None => {}
        }
        asm!(self; clc; ret; =>body);
    }

    pub fn epilogue(&mut self, has_failed: bool) {
        if let Some(record) = self.code.root_record {
            self.unlink_roots(record);
        }
        // Adding to the stack pointer clears the carry flag, which says that all went well.
        if self.frame.bytes > 0 {
            self.alu_imm(Alu::Add, true, Target::Register(RSP), self.frame.bytes);
        } else if !has_failed {
            asm!(self; clc);
        }
        let saved = self.frame.saved;
        self.note_frame(saved, 0);
        for (left, register) in saved.iter().enumerate().rev() {
            asm!(self; pop Rq(number(*register)));
            self.note_frame(&saved[..left], 0);
        }
        if has_failed {
            asm!(self; stc);
        }
        asm!(self; ret);
        self.note_whole_frame();
    }

    /// Emits the way in from the interpreter, whose registers `rdi` points to. Returns its position.
    pub fn window_entry(&mut self) -> usize {
        let signature = &self.linkage.module.function(self.unit.function).signature;
        let homes = || argument_homes(signature.params.iter().copied());
        let on_stack = homes().filter(|home| matches!(home, ArgumentHome::Stack(_))).count();
        let stack_bytes = (8 * on_stack).next_multiple_of(16) as i32;
        let register = |index: usize| Target::at(RBX, 8 * index as i32);

        self.align(16);
        let position = self.position();
        self.note_frame(&[], 0);
        asm!(self; push rbx);
        self.note_frame(&[RBX], 0);
        asm!(self; mov rbx, rdi);
        if stack_bytes > 0 {
            asm!(self; sub rsp, stack_bytes);
            self.note_frame(&[RBX], stack_bytes);
        }
        for (index, (home, &class)) in homes().zip(&signature.params).enumerate() {
            match (home, registers::argument(home)) {
                (ArgumentHome::Stack(word), _) => {
                    self.op(encode::LOAD.wide(true), SCRATCH, register(index));
                    self.op(encode::STORE.wide(true), SCRATCH, Target::at(RSP, 8 * word as i32));
                }
                (_, home) => self.op(
                    load_opcode(MemKind::of(class)),
                    home.unwrap_or(SCRATCH),
                    register(index),
                ),
            }
        }
        // Nothing from here on changes the flags. After a failure the results are ignored.
        asm!(self; call =>self.start);
        for (index, &class) in signature.results.iter().enumerate() {
            let result = registers::result(index, register_class(class));
            if class == Class::I32 {
                self.op(encode::LOAD_I32, result, Target::Register(result));
            }
            let kind = if class == Class::I32 { MemKind::I64 } else { MemKind::of(class) };
            self.op(store_opcode(kind), result, register(index));
        }
        if stack_bytes > 0 {
            asm!(self; lea rsp, [rsp + stack_bytes]);
            self.note_frame(&[RBX], 0);
        }
        asm!(self; pop rbx);
        self.note_frame(&[], 0);
        asm!(self; ret);
        position
    }
}
