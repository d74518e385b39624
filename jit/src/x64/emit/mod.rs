//! Machine instructions to bytes.
//!
//! The layout is: literals, the function, its rarely taken paths, and the way in from the
//! interpreter. The frame, from the stack pointer up, is: outgoing arguments, spill slots, the
//! function's arrays and structs, saved registers, the return address.

#![expect(clippy::useless_conversion, reason = "dynasm converts every register number")]

mod arithmetic;
mod cold;
mod control;
mod frame;
mod layout;
mod memory;

use std::ops::Range;

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, VecAssembler};
use regalloc2::{PReg, RegClass};

use self::cold::ColdPath;
use self::frame::Frame;
use super::allocate::{Allocated, Move};
use super::encode::{self, Opcode, Target};
use super::inst::{Base, Code, Inst, Mem, Reg, Source};
use super::registers::RSP;
use crate::abi::Linkage;
use crate::debug::Notes;
use crate::ir::Site;
use crate::memory::CODE_ALIGNMENT;
use crate::{Error, MachineCode, Unit};

/// dynasm, for this emitter.
macro_rules! asm {
    ($emitter:expr; $($code:tt)*) => {
        dynasm::dynasm!($emitter.asm; .arch x64; $($code)*)
    };
}
use asm;

const LOOP_ALIGNMENT: usize = 16;
/// A loop of up to this many bytes lies within one cache line.
const SHORT_LOOP: usize = 32;
/// About how long an instruction of a loop is.
const INSTRUCTION_BYTES: usize = 7;

struct Emitter<'a> {
    asm: VecAssembler<X64Relocation>,
    code: &'a Code,
    linkage: Linkage<'a>,
    unit: Unit,
    frame: Frame<'a>,
    /// Where a jump to each block really goes: past any block that would only jump on.
    destinations: Vec<usize>,
    block_labels: Vec<DynamicLabel>,
    start: DynamicLabel,
    cold_paths: Vec<(DynamicLabel, ColdPath<'a>)>,
    /// Where each jump table starts, and its entries.
    tables: Vec<(usize, Vec<DynamicLabel>)>,
    notes: Notes,
}

pub fn emit(
    code: &Code,
    allocated: &Allocated,
    linkage: Linkage<'_>,
    unit: Unit,
) -> Result<MachineCode, Error> {
    let mut asm = VecAssembler::new(0);
    let mut emitter = Emitter {
        block_labels: code.blocks.iter().map(|_| asm.new_dynamic_label()).collect(),
        start: asm.new_dynamic_label(),
        asm,
        code,
        linkage,
        unit,
        frame: Frame::new(code, allocated)?,
        destinations: layout::destinations(code, &allocated.moves),
        cold_paths: Vec::new(),
        tables: Vec::new(),
        notes: Notes::default(),
    };
    emitter.asm.extend(&code.literals);
    emitter.align(32);
    let from_code = emitter.position();
    emitter.prologue();
    emitter.blocks(&allocated.moves);
    emitter.cold_paths();
    let from_window = if unit.entry_loop.is_some() { from_code } else { emitter.window_entry() };
    emitter.finish(from_code, from_window)
}

fn real(reg: Reg) -> PReg {
    match reg {
        Reg::Real(register) => register,
        Reg::Virtual(_) | Reg::Spilled(_) => {
            unreachable!("the allocator gave this operand a register")
        }
    }
}

fn number(register: PReg) -> u8 {
    register.hw_enc() as u8
}

impl<'a> Emitter<'a> {
    fn position(&self) -> usize {
        self.asm.offset().0
    }

    /// Notes the source of the instructions from here on.
    fn note_site(&mut self, site: Option<Site>) {
        self.notes.site(self.position(), site);
    }

    fn offset_of(&self, label: DynamicLabel) -> Option<usize> {
        self.asm.labels().resolve_dynamic(label).ok().map(|offset| offset.0)
    }

    fn finish(self, from_code: usize, from_window: usize) -> Result<MachineCode, Error> {
        let mut data: Vec<Range<usize>> = Vec::new();
        data.push(0..from_code);
        let mut entries = Vec::new();
        for (start, labels) in &self.tables {
            data.push(*start..start + 4 * labels.len());
            for (at, &label) in (*start..).step_by(4).zip(labels) {
                let target = self
                    .offset_of(label)
                    .ok_or_else(|| Error::Internal("a case has no code".into()))?;
                entries.push((at, target.wrapping_sub(*start) as i32));
            }
        }
        let mut bytes = self.asm.finalize().map_err(|error| Error::Internal(error.to_string()))?;
        for (at, distance) in entries {
            bytes[at..at + 4].copy_from_slice(&distance.to_le_bytes());
        }
        let notes = Notes {
            inlined_calls: self.code.inlined_calls.clone(),
            objects: self.frame.objects() - self.frame.incoming(),
            ..self.notes
        };
        let (unit, scalar_loops, ignores_float_mode) = (self.unit, Vec::new(), false);
        Ok(MachineCode {
            unit,
            bytes,
            from_window,
            from_code,
            data,
            notes,
            scalar_loops,
            ignores_float_mode,
        })
    }

    /// Pads with as few instructions as possible, since they may be executed.
    fn align(&mut self, boundary: usize) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0x00],
            &[0x0f, 0x1f, 0x40, 0x00],
            &[0x0f, 0x1f, 0x44, 0x00, 0x00],
            &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
            &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
            &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
        ];
        while let gap @ 1.. = self.position().next_multiple_of(boundary) - self.position() {
            self.asm.extend(NOPS[gap.min(NOPS.len()) - 1]);
        }
    }

    fn encode(&mut self, opcode: Opcode, field: u8, target: Target, immediate: &[u8]) {
        self.asm.extend(encode::encode(self.position(), opcode, field, target, immediate));
    }

    /// `opcode register, target`, or the other way round for a store.
    fn op(&mut self, opcode: Opcode, register: PReg, target: Target) {
        self.encode(opcode, number(register), target, &[]);
    }

    fn location(&self, reg: Reg) -> Target {
        match reg {
            Reg::Spilled(slot) => Target::at(RSP, self.frame.spill_slot(slot)),
            _ => Target::Register(real(reg)),
        }
    }

    fn mem(&self, mem: Mem) -> Target {
        let (base, start) = match mem.base {
            Base::Reg(base) => (real(base), 0),
            Base::Frame => (RSP, self.frame.objects()),
            Base::Outgoing => (RSP, 0),
            Base::Incoming => (RSP, self.frame.incoming()),
            Base::Literals => return Target::Code(mem.offset as usize),
        };
        let index = mem.index.map(|(index, shift)| (real(index), shift));
        Target::Memory { base, index, offset: mem.offset.wrapping_add(start) }
    }

    fn source(&self, source: Source) -> Target {
        match source {
            Source::Reg(reg) => self.location(reg),
            Source::Mem(mem) => self.mem(mem),
        }
    }

    fn blocks(&mut self, moves: &[Move]) {
        let code = self.code;
        let (emitted, aligned) = layout::order(code, &self.destinations);
        for (position, &block) in emitted.iter().enumerate() {
            if aligned[block] {
                // A short loop that crosses a cache line can take twice as long.
                let left_in_line = CODE_ALIGNMENT - self.position() % CODE_ALIGNMENT;
                let bytes = SHORT_LOOP.max(INSTRUCTION_BYTES * code.blocks[block].insts.len());
                let would_cross =
                    left_in_line < if bytes < 2 * CODE_ALIGNMENT { bytes } else { SHORT_LOOP };
                self.align(if would_cross { CODE_ALIGNMENT } else { LOOP_ALIGNMENT });
            }
            asm!(self; =>self.block_labels[block]);
            let insts = code.blocks[block].insts.clone();
            let mut moves =
                moves[moves.partition_point(|it| it.before < insts.start)..].iter().peekable();
            for index in insts {
                self.note_site(code.sites[index]);
                while let Some(next) = moves.next_if(|next| next.before == index) {
                    self.copy(next.to, next.from, code.blocks[block].has_vectors);
                }
                self.inst(&code.insts[index], block, emitted.get(position + 1).copied());
            }
        }
    }

    /// A move that the register allocator asked for. It leaves the flags alone.
    fn copy(&mut self, to: Reg, from: Reg, has_vectors: bool) {
        let is_float = |register: PReg| register.class() == RegClass::Float;
        let (opcode, register, other) = match (to, from) {
            (Reg::Real(to), _) if has_vectors && is_float(to) => {
                (encode::LOAD_VECTOR.vex().sized(self.code.vector_bytes), to, from)
            }
            (_, Reg::Real(from)) if has_vectors && is_float(from) => {
                (encode::STORE_VECTOR.vex().sized(self.code.vector_bytes), from, to)
            }
            (Reg::Real(to), Reg::Real(_)) if is_float(to) => (encode::MOVAPS, to, from),
            (Reg::Real(to), _) if is_float(to) => (encode::LOAD_FLOAT.scalar(true), to, from),
            (Reg::Real(to), _) => (encode::LOAD.wide(true), to, from),
            (_, from) if is_float(real(from)) => (encode::STORE_FLOAT.scalar(true), real(from), to),
            (_, from) => (encode::STORE.wide(true), real(from), to),
        };
        self.op(opcode, register, self.location(other));
    }

    fn inst(&mut self, inst: &'a Inst, block: usize, next_block: Option<usize>) {
        match *inst {
            Inst::Arguments(_) => {}
            Inst::Move { dst, src } if dst == src => {}
            Inst::Move { dst, src } => self.copy(dst, src, false),
            Inst::Constant { dst, bits } => self.constant(real(dst), bits),
            Inst::FloatZero { dst } => self.op(encode::XORPS, real(dst), self.location(dst)),
            Inst::Unary { opcode, dst, src } | Inst::Binary { opcode, dst, rhs: src, .. } => {
                self.op(opcode, real(dst), self.source(src));
            }
            Inst::Vex { opcode, dst, lhs, rhs, imm } => {
                let opcode = lhs.map_or(opcode, |lhs| opcode.with_source(real(lhs)));
                self.encode(opcode, number(real(dst)), self.source(rhs), imm.as_slice());
            }
            Inst::Blend { opcode, dst, mask, then, otherwise } => {
                let opcode = opcode.with_source(real(otherwise));
                self.encode(
                    opcode,
                    number(real(dst)),
                    self.location(then),
                    &[number(real(mask)) << 4],
                );
            }
            Inst::MoveOut { opcode, dst, src } => self.op(opcode, real(src), self.location(dst)),
            Inst::EndVectors => asm!(self; vzeroupper),
            Inst::Merging { opcode, dst, src } => self.merging(opcode, real(dst), self.source(src)),
            Inst::Add { wide, dst, lhs, rhs } => self.add(wide, dst, lhs, rhs),
            Inst::AluImm { op, wide, dst, imm, .. } => {
                self.alu_imm(op, wide, self.location(dst), imm)
            }
            Inst::MulImm { wide, dst, lhs, imm } => {
                self.encode(
                    encode::IMUL_IMM.wide(wide),
                    number(real(dst)),
                    self.location(lhs),
                    &imm.to_le_bytes(),
                );
            }
            Inst::Negate { wide, dst, .. } => self.group3(encode::Group3::Neg, wide, real(dst)),
            Inst::Shift { op, wide, dst, count, .. } => self.shift(op, wide, dst, count),
            Inst::Divide { signed, wide, rhs, .. } => self.divide(signed, wide, real(rhs)),
            Inst::MulHigh { signed, rhs, .. } => {
                self.group3(
                    if signed { encode::Group3::Imul } else { encode::Group3::Mul },
                    true,
                    real(rhs),
                );
            }
            Inst::FloatExtreme { is_max, double, dst, rhs, .. } => {
                self.float_extreme(is_max, double, real(dst), real(rhs))
            }
            Inst::DoubleToInteger { signed, wide, dst, src } => {
                self.double_to_integer(signed, wide, real(dst), real(src))
            }
            Inst::UnsignedToFloat { double, dst, src } => {
                self.unsigned_to_float(double, real(dst), real(src))
            }
            Inst::Set { test, dst } => self.set(test, real(dst)),
            Inst::Select { test, dst, chosen, .. } => self.select(test, dst, chosen),
            Inst::Store { opcode, to, src } => self.op(opcode, real(src), self.mem(to)),
            Inst::StoreImm { size, to, imm } => self.store_imm(size, self.mem(to), imm),
            Inst::Fill { to, from, size } => self.fill(to, from, size),
            Inst::Guard(test, ref trap) => {
                let fails = self.cold(ColdPath::Trap(trap));
                self.jump_if(test, false, fails);
            }
            Inst::Poll(site) => self.poll(site),
            Inst::Call { target, .. } => self.call(target),
            Inst::Jump => self.go_to(self.successor(block, 0), next_block),
            Inst::Branch(test) => self.branch(test, block, next_block),
            Inst::Switch { index, scratch, ref table } => {
                self.switch(real(index), real(scratch), table, block)
            }
            Inst::Return(_) => self.epilogue(false),
            Inst::Trap(ref trap) => {
                let fails = self.cold(ColdPath::Trap(trap));
                self.jump(None, fails);
            }
        }
    }
}
