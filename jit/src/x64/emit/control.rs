//! Comparisons, jumps and calls.

use std::mem::offset_of;

use dsvm_compiler::abi::{Context, Status, TrapKind};
use dsvm_compiler::bytecode::MemKind;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use regalloc2::{PReg, RegClass};

use super::cold::ColdPath;
use super::{Emitter, asm, real};
use crate::ir::Site;
use crate::x64::encode::{self, Alu, Opcode, Target};
use crate::x64::inst::{CallTarget, Compare, Flags, Reg, RegOrImm, Test};
use crate::x64::lower::{load_opcode, store_opcode};
use crate::x64::registers::{self, CONTEXT, RAX, RSP, SCRATCH};

const HOST_MODE: i32 = offset_of!(Context, host_float_mode) as i32;
const SCRIPT_MODE: i32 = offset_of!(Context, script_float_mode) as i32;

impl Test {
    /// Whether it is `==` or `!=` of floats, which takes two flags.
    fn needs_parity(self) -> bool {
        matches!(self.compare, Compare::Floats { .. })
            && [self.flags, self.flags.not()].contains(&Flags::EQUAL)
    }
}

impl Emitter<'_> {
    pub fn compare(&mut self, compare: Compare) {
        match compare {
            Compare::Integers { wide, lhs, rhs: RegOrImm::Imm(0) } => {
                self.op(encode::TEST.wide(wide), real(lhs), self.location(lhs));
            }
            Compare::Integers { wide, lhs, rhs: RegOrImm::Imm(imm) } => {
                self.alu_imm(Alu::Cmp, wide, self.location(lhs), imm);
            }
            Compare::Integers { wide, lhs, rhs: RegOrImm::Reg(rhs) } => {
                self.op(Alu::Cmp.opcode().wide(wide), real(lhs), self.location(rhs));
            }
            Compare::WithMemory { wide, lhs, rhs } => {
                self.op(Alu::Cmp.opcode().wide(wide), real(lhs), self.mem(rhs))
            }
            Compare::Bits { wide, lhs, mask } => {
                self.encode(
                    encode::TEST_IMM.wide(wide),
                    0,
                    self.location(lhs),
                    &mask.to_le_bytes(),
                );
            }
            Compare::Floats { double, lhs, rhs } => {
                self.op(Opcode::compare(double), real(lhs), self.source(rhs))
            }
        }
    }

    pub fn set(&mut self, test: Test, dst: PReg) {
        self.compare(test.compare);
        self.encode(encode::SET.when(test.flags.0), 0, Target::Register(dst), &[]);
        if test.needs_parity() {
            let (parity, combine) = match test.flags {
                Flags::EQUAL => (Flags::UNORDERED.not(), Alu::And),
                _ => (Flags::UNORDERED, Alu::Or),
            };
            self.encode(encode::SET.when(parity.0), 0, Target::Register(SCRATCH), &[]);
            self.op(combine.opcode(), dst, Target::Register(SCRATCH));
        }
        self.op(encode::LOAD_U8, dst, Target::Register(dst));
    }

    pub fn select(&mut self, test: Test, dst: Reg, chosen: Reg) {
        if real(dst).class() == RegClass::Int && !test.needs_parity() {
            self.compare(test.compare);
            return self.op(
                encode::CMOV.when(test.flags.0).wide(true),
                real(dst),
                self.location(chosen),
            );
        }
        let kept = self.asm.new_dynamic_label();
        self.jump_if(test, false, kept);
        self.copy(dst, chosen, false);
        asm!(self; =>kept);
    }

    /// Jumps to `label` when `flags` hold, or always if there are none.
    pub fn jump(&mut self, flags: Option<Flags>, label: DynamicLabel) {
        let distance =
            self.offset_of(label).map(|target| target as isize - self.position() as isize - 2);
        if let Some(Ok(short)) = distance.map(i8::try_from) {
            return self.asm.extend([flags.map_or(0xeb, |flags| 0x70 + flags.0), short as u8]);
        }
        macro_rules! by_flags {
            ($($number:literal $mnemonic:ident)*) => {
                match flags {
                    $(Some(Flags($number)) => asm!(self; $mnemonic =>label),)*
                    _ => asm!(self; jmp =>label),
                }
            };
        }
        by_flags!(0 jo 1 jno 2 jb 3 jae 4 je 5 jne 6 jbe 7 ja 8 js 9 jns 10 jp 11 jnp 12 jl 13 jge 14 jle 15 jg);
    }

    /// Jumps to `label` if `test` is `when`.
    pub fn jump_if(&mut self, test: Test, when: bool, label: DynamicLabel) {
        self.compare(test.compare);
        let flags = if when { test.flags } else { test.flags.not() };
        match (test.needs_parity(), flags) {
            (true, Flags::EQUAL) => asm!(self; jp BYTE >unordered; je =>label; unordered:),
            (true, _) => asm!(self; jp =>label; jne =>label),
            (false, _) => self.jump(Some(flags), label),
        }
    }

    pub fn successor(&self, block: usize, index: usize) -> usize {
        self.destinations[self.code.blocks[block].successors[index].index()]
    }

    pub fn go_to(&mut self, target: usize, next_block: Option<usize>) {
        if next_block != Some(target) {
            self.jump(None, self.block_labels[target]);
        }
    }

    pub fn branch(&mut self, test: Test, block: usize, next_block: Option<usize>) {
        let [then, otherwise] = [0, 1].map(|index| self.successor(block, index));
        let when = next_block != Some(then);
        let (taken, other) = if when { (then, otherwise) } else { (otherwise, then) };
        self.jump_if(test, when, self.block_labels[taken]);
        self.go_to(other, next_block);
    }

    pub fn switch(&mut self, index: PReg, scratch: PReg, table: &[u32], block: usize) {
        let label = |successor: usize| self.block_labels[self.successor(block, successor)];
        let default = label(self.code.blocks[block].successors.len() - 1);
        let entries: Vec<_> = table.iter().map(|&successor| label(successor as usize)).collect();

        self.alu_imm(Alu::Cmp, true, Target::Register(index), table.len() as i32);
        asm!(self; jae =>default; lea r11, [>table]);
        self.op(
            encode::LOAD_I32,
            scratch,
            Target::Memory { base: SCRATCH, index: Some((index, 2)), offset: 0 },
        );
        self.op(Alu::Add.opcode().wide(true), SCRATCH, Target::Register(scratch));
        asm!(self; jmp r11; table:);
        self.tables.push((self.position(), entries));
        self.asm.extend(std::iter::repeat_n(0, 4 * table.len()));
    }

    /// Goes to `label` if `stack_pointer` is below the limit, as it is when a stop is requested.
    pub fn check_stack(&mut self, stack_pointer: PReg, label: DynamicLabel) {
        let limit = Target::at(CONTEXT, offset_of!(Context, stack_limit) as i32);
        self.op(Alu::Cmp.opcode().wide(true), stack_pointer, limit);
        self.jump(Some(Flags::BELOW), label);
    }

    pub fn poll(&mut self, site: Site) {
        let stopped = self.cold(ColdPath::Leave(TrapKind::Polled, site));
        // A comparison with a register fuses with its jump, and one with a constant would not.
        self.op(
            Alu::Cmp.opcode().wide(true),
            RSP,
            Target::at(CONTEXT, offset_of!(Context, stop) as i32),
        );
        self.jump(Some(Flags::BELOW), stopped);
    }

    /// Does around the call what the runtime does around any other host function.
    fn call_foreign(&mut self, address: usize, site: Site) {
        let resume = self.asm.new_dynamic_label();
        let other_mode = self.cold(ColdPath::CallInHostMode(site, resume));
        self.poll(site);
        self.constant(RAX, address as u64);
        asm!(self;
            mov r11d, [r15 + HOST_MODE];
            cmp r11d, [r15 + SCRIPT_MODE];
            jne =>other_mode;
            call rax;
            =>resume
        );
        self.poll(site);
    }

    /// Calls `rax` in the host's floating-point mode.
    pub fn call_in_host_mode(&mut self) {
        asm!(self; ldmxcsr [r15 + HOST_MODE]; call rax; ldmxcsr [r15 + SCRIPT_MODE]);
    }

    /// If a failure is to leave from a `site`, tests for one. Gives the flags that mean one.
    fn test_status(&mut self, site: Option<Site>) -> Flags {
        if site.is_some() {
            asm!(self; cmp BYTE [r15 + offset_of!(Context, status) as i32], Status::Running as i8);
        }
        Flags::EQUAL.not()
    }

    /// Any target may lie beyond the reach of a relative call, except this code itself.
    pub fn call(&mut self, target: CallTarget) {
        let (failed, site) = match target {
            CallTarget::Script(function, site)
                if function == self.unit.function && self.unit.entry_loop.is_none() =>
            {
                asm!(self; call =>self.start);
                (Flags::BELOW, site)
            }
            CallTarget::Script(function, site) => {
                self.constant(
                    RAX,
                    std::ptr::from_ref(&self.linkage.slots[function.index()]) as u64,
                );
                asm!(self; call QWORD [rax]);
                (Flags::BELOW, site)
            }
            CallTarget::Foreign(address, site, may_fail) => {
                self.call_foreign(address, site);
                (self.test_status(may_fail), may_fail)
            }
            CallTarget::Rare(address, site, has_floats) => {
                let kept = || (0..).step_by(8).zip(registers::kept_by_rare_call(has_floats));
                let kind = |register: PReg| {
                    if register.class() == RegClass::Int { MemKind::I64 } else { MemKind::F64 }
                };
                kept()
                    .for_each(|(at, it)| self.op(store_opcode(kind(it)), it, Target::at(RSP, at)));
                self.constant(RAX, address as u64);
                asm!(self; call rax);
                kept().for_each(|(at, it)| self.op(load_opcode(kind(it)), it, Target::at(RSP, at)));
                (self.test_status(site), site)
            }
            CallTarget::Host(address, site) => {
                self.constant(RAX, address as u64);
                asm!(self; call rax);
                (self.test_status(site), site)
            }
        };
        if let Some(site) = site {
            let propagate = self.cold(ColdPath::Leave(TrapKind::Propagated, site));
            self.jump(Some(failed), propagate);
        }
    }
}
