//! x86-64 instructions, before and after their registers are chosen.

use std::ops::Range;

use dsvm_compiler::abi::TrapKind;
use dsvm_compiler::bytecode::FunctionId;
use regalloc2::{PReg, PRegSet, VReg};
use smallvec::SmallVec;

use super::encode::{Alu, Opcode, Shift};
use super::registers::{self, RAX, RCX, RDX};
use crate::ir::{RootRecord, Site};

/// A function of machine instructions.
#[derive(Debug, Default)]
pub struct Code {
    /// The size of a vector register.
    pub vector_bytes: u32,
    pub insts: Vec<Inst>,
    pub blocks: Vec<BlockCode>,
    pub virtual_count: usize,
    /// Constants in memory, which go before the instructions. Each is aligned to its size.
    pub literals: Vec<u8>,
    /// The most words that any call passes on the stack.
    pub outgoing_words: usize,
    pub frame_bytes: u32,
    /// Its offsets count from [`Base::Frame`].
    pub root_record: Option<RootRecord>,
    pub inlined_calls: Vec<Site>,
    /// The source of each instruction.
    pub sites: Vec<Option<Site>>,
    pub early_exit: Option<EarlyExit>,
}

/// A return that needs no frame. Its operands are in the registers in which they arrive.
#[derive(Debug)]
pub struct EarlyExit {
    pub test: Test,
    /// With its size in bytes.
    pub result: Option<(RegOrImm, u32)>,
}

#[derive(Debug, Default)]
pub struct BlockCode {
    pub insts: Range<usize>,
    pub params: SmallVec<[VReg; 2]>,
    /// What its jump passes.
    pub arguments: SmallVec<[VReg; 2]>,
    pub successors: SmallVec<[regalloc2::Block; 2]>,
    pub predecessors: SmallVec<[regalloc2::Block; 2]>,
    pub is_cold: bool,
    /// A move between float registers in it must carry a whole vector.
    pub has_vectors: bool,
}

impl Code {
    pub fn has_vectors(&self) -> bool {
        self.blocks.iter().any(|block| block.has_vectors)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reg {
    Virtual(VReg),
    Real(PReg),
    /// Only where [`Constraint::Anywhere`] allows it.
    Spilled(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Base {
    Reg(Reg),
    /// The function's arrays and structs.
    Frame,
    /// The stack arguments of the calls that it makes.
    Outgoing,
    /// Its own stack arguments.
    Incoming,
    Literals,
}

#[derive(Clone, Copy, Debug)]
pub struct Mem {
    pub base: Base,
    pub index: Option<(Reg, u8)>,
    pub offset: i32,
}

impl Mem {
    /// The 8-byte word number `index` of `base`.
    pub fn word(base: Base, index: usize) -> Mem {
        Mem { base, index: None, offset: index as i32 * 8 }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Reg(Reg),
    Mem(Mem),
}

#[derive(Clone, Copy, Debug)]
pub enum RegOrImm {
    Reg(Reg),
    Imm(i32),
}

/// A condition code, numbered as in the instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flags(pub u8);

impl Flags {
    pub const OVERFLOW: Flags = Flags(0);
    pub const BELOW: Flags = Flags(2);
    pub const EQUAL: Flags = Flags(4);
    pub const BELOW_OR_EQUAL: Flags = Flags(6);
    pub const SIGN: Flags = Flags(8);
    pub const UNORDERED: Flags = Flags(10);
    pub const LESS: Flags = Flags(12);
    pub const LESS_OR_EQUAL: Flags = Flags(14);

    pub const fn not(self) -> Flags {
        Flags(self.0 ^ 1)
    }
}

/// A comparison, and the flags after it that mean true.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    pub compare: Compare,
    pub flags: Flags,
}

#[derive(Clone, Copy, Debug)]
pub enum Compare {
    Integers {
        wide: bool,
        lhs: Reg,
        rhs: RegOrImm,
    },
    WithMemory {
        wide: bool,
        lhs: Reg,
        rhs: Mem,
    },
    /// `lhs & mask`, against zero.
    Bits {
        wide: bool,
        lhs: Reg,
        mask: i32,
    },
    /// Equality must also see that the operands are ordered.
    Floats {
        double: bool,
        lhs: Reg,
        rhs: Source,
    },
}

#[derive(Clone, Debug)]
pub struct Trap {
    pub kind: TrapKind,
    pub site: Site,
    /// Each value, and whether it is 64 bits.
    pub values: SmallVec<[(RegOrImm, bool); 2]>,
}

#[derive(Clone, Copy, Debug)]
pub enum CallTarget {
    /// With a site, a failure of the callee leaves this function too.
    Script(FunctionId, Option<Site>),
    /// Likewise, for a C function, which reports failure through the context.
    Host(usize, Option<Site>),
    /// The same for one that is seldom reached and has no result. It keeps every register, the floats' too if the
    /// flag is set, so that the code around it need not.
    Rare(usize, Option<Site>, bool),
    /// A host's C function, with the site of the polls around it and that of its failure, if it can fail.
    Foreign(usize, Site, Option<Site>),
}

/// Values in the registers that a calling convention gives them.
pub type Fixed = SmallVec<[(Reg, PReg); 2]>;

/// Where there is `lhs` and no note, `dst` is the same register.
#[derive(Clone, Debug)]
pub enum Inst {
    Arguments(Fixed),
    Constant {
        dst: Reg,
        bits: u64,
    },
    Move {
        dst: Reg,
        src: Reg,
    },
    FloatZero {
        dst: Reg,
    },
    /// `dst = opcode(src)`: moves, loads, `lea` and conversions.
    Unary {
        opcode: Opcode,
        dst: Reg,
        src: Source,
    },
    /// The same for opcodes that keep part of `dst`, and so would wait for its old value.
    Merging {
        opcode: Opcode,
        dst: Reg,
        src: Source,
    },
    Binary {
        opcode: Opcode,
        dst: Reg,
        lhs: Reg,
        rhs: Source,
    },
    /// An AVX or BMI2 form, whose `dst` is any register.
    Vex {
        opcode: Opcode,
        dst: Reg,
        lhs: Option<Reg>,
        rhs: Source,
        imm: Option<u8>,
    },
    Blend {
        opcode: Opcode,
        dst: Reg,
        mask: Reg,
        then: Reg,
        otherwise: Reg,
    },
    /// From a float register to a general one.
    MoveOut {
        opcode: Opcode,
        dst: Reg,
        src: Reg,
    },
    /// Clears the upper halves of the vector registers, which would slow down other code.
    EndVectors,
    /// `dst` is any register.
    Add {
        wide: bool,
        dst: Reg,
        lhs: Reg,
        rhs: RegOrImm,
    },
    AluImm {
        op: Alu,
        wide: bool,
        dst: Reg,
        lhs: Reg,
        imm: i32,
    },
    /// `dst` is any register.
    MulImm {
        wide: bool,
        dst: Reg,
        lhs: Reg,
        imm: i32,
    },
    Negate {
        wide: bool,
        dst: Reg,
        lhs: Reg,
    },
    Shift {
        op: Shift,
        wide: bool,
        dst: Reg,
        lhs: Reg,
        count: RegOrImm,
    },
    Divide {
        signed: bool,
        wide: bool,
        remainder: bool,
        dst: Reg,
        lhs: Reg,
        rhs: Reg,
    },
    MulHigh {
        signed: bool,
        dst: Reg,
        lhs: Reg,
        rhs: Reg,
    },
    FloatExtreme {
        is_max: bool,
        double: bool,
        dst: Reg,
        lhs: Reg,
        rhs: Reg,
    },
    /// Saturates.
    DoubleToInteger {
        signed: bool,
        wide: bool,
        dst: Reg,
        src: Reg,
    },
    UnsignedToFloat {
        double: bool,
        dst: Reg,
        src: Reg,
    },
    /// `dst` = 1 or 0.
    Set {
        test: Test,
        dst: Reg,
    },
    /// `dst = test ? chosen : lhs`
    Select {
        test: Test,
        dst: Reg,
        lhs: Reg,
        chosen: Reg,
    },
    Store {
        opcode: Opcode,
        to: Mem,
        src: Reg,
    },
    StoreImm {
        size: u32,
        to: Mem,
        imm: i32,
    },
    /// A short copy, or without `from` a short clearing.
    Fill {
        to: Mem,
        from: Option<Mem>,
        size: u32,
    },
    Guard(Test, Box<Trap>),
    Poll(Site),
    Call {
        target: CallTarget,
        arguments: Fixed,
        results: Fixed,
    },

    Jump,
    Branch(Test),
    Switch {
        index: Reg,
        scratch: Reg,
        table: Vec<u32>,
    },
    Return(Fixed),
    Trap(Box<Trap>),
}

/// What the register allocator must do for one operand.
#[derive(Clone, Copy, Debug)]
pub enum Constraint {
    Use,
    /// A use that is still needed once outputs are written.
    LateUse,
    /// A use in a register or on the stack.
    Anywhere,
    UseIn(PReg),
    Def,
    /// An output that shares no register with an input.
    EarlyDef,
    DefIn(PReg),
    /// An output in the register of the first operand.
    Reuse,
}

struct Visitor<F>(F);

impl<F: FnMut(&mut Reg, Constraint)> Visitor<F> {
    fn reg(&mut self, reg: &mut Reg, constraint: Constraint) -> &mut Self {
        if let Reg::Virtual(_) = reg {
            self.0(reg, constraint);
        }
        self
    }

    fn read(&mut self, reg: &mut Reg) -> &mut Self {
        self.reg(reg, Constraint::Use)
    }

    fn reg_or_imm(&mut self, operand: &mut RegOrImm, constraint: Constraint) -> &mut Self {
        match operand {
            RegOrImm::Reg(reg) => self.reg(reg, constraint),
            RegOrImm::Imm(_) => self,
        }
    }

    fn mem(&mut self, mem: &mut Mem) -> &mut Self {
        if let Base::Reg(base) = &mut mem.base {
            self.read(base);
        }
        match &mut mem.index {
            Some((index, _)) => self.read(index),
            None => self,
        }
    }

    fn source(&mut self, source: &mut Source) -> &mut Self {
        match source {
            Source::Reg(reg) => self.read(reg),
            Source::Mem(mem) => self.mem(mem),
        }
    }

    fn test(&mut self, test: &mut Test) -> &mut Self {
        match &mut test.compare {
            Compare::Integers { lhs, rhs, .. } => self.read(lhs).reg_or_imm(rhs, Constraint::Use),
            Compare::WithMemory { lhs, rhs, .. } => self.read(lhs).mem(rhs),
            Compare::Bits { lhs, .. } => self.read(lhs),
            Compare::Floats { lhs, rhs, .. } => self.read(lhs).source(rhs),
        }
    }

    fn trap(&mut self, trap: &mut Trap) -> &mut Self {
        trap.values
            .iter_mut()
            .fold(self, |this, (value, _)| this.reg_or_imm(value, Constraint::Anywhere))
    }

    fn fixed(&mut self, values: &mut Fixed, constraint: fn(PReg) -> Constraint) -> &mut Self {
        values.iter_mut().fold(self, |this, (reg, home)| this.reg(reg, constraint(*home)))
    }
}

impl Inst {
    /// Visits every virtual register, always in the same order.
    pub fn visit_registers(&mut self, visit: impl FnMut(&mut Reg, Constraint)) {
        use Constraint::*;
        let v = &mut Visitor(visit);
        match self {
            Inst::Arguments(values) => v.fixed(values, DefIn),
            Inst::Constant { dst, .. } | Inst::FloatZero { dst } => v.reg(dst, Def),
            Inst::Unary { dst, src, .. } | Inst::Merging { dst, src, .. } => {
                v.source(src).reg(dst, Def)
            }
            Inst::Binary { dst, lhs, rhs, .. } => v.read(lhs).source(rhs).reg(dst, Reuse),
            Inst::Add { dst, lhs, rhs, .. } => v.read(lhs).reg_or_imm(rhs, Use).reg(dst, Def),
            Inst::AluImm { dst, lhs, .. } | Inst::Negate { dst, lhs, .. } => {
                v.read(lhs).reg(dst, Reuse)
            }
            Inst::Vex { dst, lhs: None, rhs, .. } => v.source(rhs).reg(dst, Def),
            Inst::Vex { dst, lhs: Some(lhs), rhs, .. } => v.read(lhs).source(rhs).reg(dst, Def),
            Inst::Blend { dst, mask, then, otherwise, .. } => {
                v.read(mask).read(then).read(otherwise).reg(dst, Def)
            }
            Inst::MulImm { dst, lhs: src, .. }
            | Inst::Move { dst, src }
            | Inst::MoveOut { dst, src, .. }
            | Inst::DoubleToInteger { dst, src, .. }
            | Inst::UnsignedToFloat { dst, src, .. } => v.read(src).reg(dst, Def),
            Inst::Shift { dst, lhs, count, .. } => {
                v.read(lhs).reg_or_imm(count, UseIn(RCX)).reg(dst, Reuse)
            }
            Inst::Divide { remainder, dst, lhs, rhs, .. } => v
                .reg(lhs, UseIn(RAX))
                .reg(rhs, LateUse)
                .reg(dst, DefIn(if *remainder { RDX } else { RAX })),
            Inst::MulHigh { dst, lhs, rhs, .. } => {
                v.reg(lhs, UseIn(RAX)).read(rhs).reg(dst, DefIn(RDX))
            }
            Inst::FloatExtreme { dst, lhs, rhs, .. } => v.read(lhs).read(rhs).reg(dst, Reuse),
            Inst::Set { test, dst } => v.test(test).reg(dst, Def),
            Inst::Select { test, dst, lhs, chosen } => {
                v.read(lhs).read(chosen).test(test).reg(dst, Reuse)
            }
            Inst::Store { to, src, .. } => v.mem(to).read(src),
            Inst::StoreImm { to, .. } | Inst::Fill { to, from: None, .. } => v.mem(to),
            Inst::Fill { to, from: Some(from), .. } => v.mem(to).mem(from),
            Inst::Guard(test, trap) => v.test(test).trap(trap),
            Inst::Poll(_) | Inst::Jump | Inst::EndVectors => v,
            Inst::Call { arguments, results, .. } => {
                v.fixed(arguments, UseIn).fixed(results, DefIn)
            }
            Inst::Branch(test) => v.test(test),
            Inst::Switch { index, scratch, .. } => v.read(index).reg(scratch, EarlyDef),
            Inst::Return(values) => v.fixed(values, UseIn),
            Inst::Trap(trap) => v.trap(trap),
        };
    }

    /// The registers that it overwrites besides its outputs.
    pub fn clobbers(&self) -> PRegSet {
        match self {
            Inst::Call { target: CallTarget::Rare(..), .. } => PRegSet::empty(),
            Inst::Call { results, .. } => {
                let mut clobbers = registers::clobbered_by_call();
                results.iter().for_each(|&(_, home)| clobbers.remove(home));
                clobbers
            }
            Inst::Divide { remainder: false, .. } => PRegSet::empty().with(RDX),
            Inst::Divide { remainder: true, .. } | Inst::MulHigh { .. } => {
                PRegSet::empty().with(RAX)
            }
            _ => PRegSet::empty(),
        }
    }
}
