//! SSA values as operands of machine instructions.

use dsvm_compiler::abi::Context;
use dsvm_compiler::bytecode::{MemKind, Region};
use dsvm_compiler::scalar::{BinaryOp, Class, Cond};
use regalloc2::VReg;

use super::{Lowering, is_wide, load_opcode};
use crate::ir::{self, Address, Value};
use crate::x64::encode;
use crate::x64::inst::{Base, Compare, Flags, Inst, Mem, Reg, RegOrImm, Source, Test};
use crate::x64::registers::CONTEXT;

impl Lowering<'_> {
    pub fn reg(&mut self, value: Value) -> Reg {
        Reg::Virtual(self.virtual_register(value))
    }

    pub fn virtual_register(&mut self, value: Value) -> VReg {
        if let Some(reg) = self.registers[value.index()] {
            return reg;
        }
        if self.is_pending(value) {
            self.inst(value, &[]);
            return self.virtual_register(value);
        }
        let reg = self.new_virtual(self.function.class(value));
        let dst = Reg::Virtual(reg);
        let inst = match self.function[value] {
            ir::Inst::Const(Class::F32 | Class::F64, 0) => Inst::FloatZero { dst },
            ir::Inst::Const(class @ (Class::F32 | Class::F64), bits) => Inst::Unary {
                opcode: load_opcode(MemKind::of(class)),
                dst,
                src: self.literal(bits),
            },
            ir::Inst::Const(Class::I32, bits) => Inst::Constant { dst, bits: bits as u32 as u64 },
            ir::Inst::Const(_, bits) => Inst::Constant { dst, bits },
            ir::Inst::Region(Region::Data, offset) => Inst::Constant {
                dst,
                bits: self.linkage.module.data.as_ptr() as u64 + u64::from(offset),
            },
            ir::Inst::Region(..) => Inst::Unary {
                opcode: encode::LEA.wide(true),
                dst,
                src: Source::Mem(self.mem(Address::of(value))),
            },
            _ => unreachable!("a value is lowered before its uses"),
        };
        self.push(inst);
        reg
    }

    /// Whether `value` has been left to its user, and is still to be lowered.
    pub fn is_pending(&self, value: Value) -> bool {
        self.is_deferred[value.index()] && self.registers[value.index()].is_none()
    }

    /// The address, if `value` is a load that has been left to its user.
    pub fn pending_load(&self, value: Value) -> Option<Address> {
        match self.function[value] {
            ir::Inst::Load(_, at) if self.is_pending(value) => Some(at),
            _ => None,
        }
    }

    /// The other operand and the constant, if `value` is such an `op` and left to its user.
    pub fn pending(&self, op: BinaryOp, value: Value) -> Option<(Value, i64)> {
        self.function.split(op, value).filter(|_| self.is_pending(value))
    }

    pub fn is_last_use(&self, value: Value) -> bool {
        self.uses[value.index()] == 1 || self.function[value].is_floating()
    }

    pub fn immediate(&self, value: Value) -> Option<i32> {
        i32::try_from(self.function.bits(value)? as i64).ok()
    }

    /// For an integer.
    pub fn reg_or_imm(&mut self, value: Value) -> RegOrImm {
        self.immediate(value).map_or_else(|| RegOrImm::Reg(self.reg(value)), RegOrImm::Imm)
    }

    /// A constant is read from memory, which spares a register.
    pub fn source(&mut self, value: Value) -> Source {
        match (self.function.bits(value), self.pending_load(value)) {
            (Some(bits), _) => self.literal(bits),
            (_, Some(at)) => Source::Mem(self.mem(at)),
            _ => Source::Reg(self.reg(value)),
        }
    }

    /// It takes 16 bytes, as the bitwise instructions read that many.
    pub fn literal(&mut self, bits: u64) -> Source {
        self.literal_bytes(u128::from(bits).to_le_bytes().to_vec())
    }

    pub fn literal_bytes(&mut self, bytes: Vec<u8>) -> Source {
        let all = &mut self.code.literals;
        let start = *self.literals.entry(bytes).or_insert_with_key(|bytes| {
            all.resize(all.len().next_multiple_of(bytes.len()), 0);
            all.extend(bytes);
            all.len() - bytes.len()
        });
        Source::Mem(Mem { base: Base::Literals, index: None, offset: start as i32 })
    }

    pub fn in_frame(&mut self, offset: u32) -> (Base, u32) {
        let frame = &self.function.frame;
        match frame.borrowed {
            Some((memory, bytes)) if offset < bytes => (Base::Reg(self.reg(memory)), offset),
            _ => {
                let end = frame.object_at(offset).end.next_multiple_of(16) - frame.borrowed_bytes();
                self.code.frame_bytes = self.code.frame_bytes.max(end);
                (Base::Frame, offset - frame.borrowed_bytes())
            }
        }
    }

    pub fn mem(&mut self, at: Address) -> Mem {
        let (base, start) = match self.function[at.base] {
            ir::Inst::Region(Region::Globals, start) => {
                (Base::Reg(Reg::Real(CONTEXT)), start + Context::GLOBALS_OFFSET as u32)
            }
            ir::Inst::Region(Region::Frame, start) => self.in_frame(start),
            _ => (Base::Reg(self.reg(at.base)), 0),
        };
        // The sum wraps only behind a guard that always fails.
        let offset = at.offset.wrapping_add_unsigned(start);
        Mem { base, index: at.index.map(|index| (self.reg(index), at.shift)), offset }
    }

    /// The operand and the mask, if `test` is `(x & mask) == 0` and nothing else wants the `&`.
    fn tested_mask(&self, test: ir::Test) -> Option<(Value, i32)> {
        let (operand, mask) = self.pending(BinaryOp::And, test.lhs)?;
        let is_zero_test =
            matches!(test.cond, Cond::Eq | Cond::Ne) && self.function.bits(test.rhs) == Some(0);
        Some((operand, mask.try_into().ok()?)).filter(|_| is_zero_test)
    }

    pub fn test(&mut self, mut test: ir::Test) -> Test {
        let wide = is_wide(test.class);
        if test.class.is_float() {
            return self.float_test(test);
        }
        if self.pending_load(test.lhs).is_some() && self.immediate(test.rhs).is_none() {
            test = test.swap();
        }
        let compare = match (self.tested_mask(test), self.pending_load(test.rhs)) {
            (Some((operand, mask)), _) => Compare::Bits { wide, lhs: self.reg(operand), mask },
            (_, Some(at)) => {
                Compare::WithMemory { wide, lhs: self.reg(test.lhs), rhs: self.mem(at) }
            }
            _ => {
                Compare::Integers { wide, lhs: self.reg(test.lhs), rhs: self.reg_or_imm(test.rhs) }
            }
        };
        Test { compare, flags: flags(test.cond) }
    }

    /// An unordered comparison sets "below" and "equal", so "below" is "less or unordered", and
    /// "above" is plainly "greater". The other two orders need their operands exchanged.
    fn float_test(&mut self, test: ir::Test) -> Test {
        let test = if matches!(test.cond, Cond::Lt | Cond::Le | Cond::GtU | Cond::GeU) {
            test.swap()
        } else {
            test
        };
        let cond = if test.cond.is_unsigned_or_unordered() {
            test.cond
        } else {
            test.cond.toggle_suffix()
        };
        let (lhs, rhs) = (self.reg(test.lhs), self.source(test.rhs));
        Test {
            compare: Compare::Floats { double: is_wide(test.class), lhs, rhs },
            flags: flags(cond),
        }
    }
}

pub fn flags(cond: Cond) -> Flags {
    match cond {
        Cond::Eq => Flags::EQUAL,
        Cond::Lt => Flags::LESS,
        Cond::Le => Flags::LESS_OR_EQUAL,
        Cond::LtU => Flags::BELOW,
        Cond::LeU => Flags::BELOW_OR_EQUAL,
        Cond::Ne | Cond::Gt | Cond::Ge | Cond::GtU | Cond::GeU => {
            flags(cond.negate(Class::I64)).not()
        }
    }
}
