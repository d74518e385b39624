//! Chooses x86-64 instructions for the SSA form.
//!
//! A 32-bit integer always has zeros in the upper half of its register, so extending one with
//! zeros takes no instruction. Constants are made afresh at each use, and never hold a register.

mod arithmetic;
mod call;
mod early_exit;
mod folding;
mod operands;
mod select;
mod vector;

use dsvm_compiler::bytecode::MemKind;
use dsvm_compiler::scalar::{Class, UnaryOp};
use foldhash::HashMap;
use regalloc2::{RegClass, VReg};

use super::encode::{self, Opcode};
use super::inst::{BlockCode, Code, Inst, Mem, Reg, RegOrImm, Source, Trap};
use super::target::vector_bytes;
use crate::Cpu;
use crate::abi::Linkage;
use crate::ir::{self, Address, RootRecord, Terminator, Value};

struct Lowering<'a> {
    function: &'a ir::Function,
    linkage: Linkage<'a>,
    code: Code,
    /// Then parameters and results are copied: left tied to the registers in which they travel,
    /// they would be moved back there after each call.
    has_calls: bool,
    /// Whether a float register may hold anything during a call.
    has_floats: bool,
    registers: Vec<Option<VReg>>,
    /// How many operands name each value.
    uses: Vec<u32>,
    /// Which values are lowered only when their user asks.
    is_deferred: Vec<bool>,
    /// Where each constant in memory starts.
    literals: HashMap<Vec<u8>, usize>,
}

pub fn lower(function: &ir::Function, linkage: Linkage<'_>) -> Code {
    let uses = function.use_counts();
    let mut lowering = Lowering {
        function,
        linkage,
        code: Code {
            inlined_calls: function.inlined_calls.clone(),
            vector_bytes: vector_bytes(linkage.options.cpu),
            ..Code::default()
        },
        registers: vec![None; function.value_count()],
        has_calls: function.has_calls(&function.order),
        has_floats: function
            .order
            .iter()
            .flat_map(|&block| function[block].values())
            .any(|it| function[it].class().is_some_and(Class::is_float)),
        is_deferred: folding::deferred(function, &uses),
        uses,
        literals: HashMap::default(),
    };
    let mut numbers = vec![regalloc2::Block::invalid(); function.block_count()];
    for (position, &block) in function.order.iter().enumerate() {
        numbers[block.index()] = regalloc2::Block::new(position);
    }
    let predecessors = function.predecessors();
    for &block in &function.order {
        let ends_vectors = !function[block].has_vectors
            && predecessors[block].iter().any(|&from| function[from].has_vectors);
        let mut code = lowering.block(block, ends_vectors);
        let renumber = |blocks: &[ir::Block]| blocks.iter().map(|it| numbers[it.index()]).collect();
        code.successors = renumber(function[block].terminator.successors());
        code.predecessors = renumber(&predecessors[block]);
        let mut earlier =
            code.predecessors.iter().filter_map(|from| lowering.code.blocks.get(from.index()));
        code.is_cold = function[block].is_cold
            || (block != ir::Block::ENTRY && earlier.all(|from| from.is_cold));
        lowering.code.blocks.push(code);
    }
    let root_record = function.frame.root_record.map(|RootRecord { record, start }| {
        let [record, start] = [record, start].map(|offset| lowering.in_frame(offset).1);
        RootRecord { record, start }
    });
    Code { early_exit: lowering.early_exit(), root_record, ..lowering.code }
}

pub fn register_class(class: Class) -> RegClass {
    if class.is_float() { RegClass::Float } else { RegClass::Int }
}

pub fn is_wide(class: Class) -> bool {
    class.bits() == 64
}

pub fn load_opcode(kind: MemKind) -> Opcode {
    match kind {
        MemKind::I8 => encode::LOAD_I8,
        MemKind::U8 => encode::LOAD_U8,
        MemKind::I16 => encode::LOAD_I16,
        MemKind::U16 => encode::LOAD_U16,
        MemKind::I32 | MemKind::I64 | MemKind::Ptr => encode::LOAD.wide(kind.size() == 8),
        MemKind::F32 | MemKind::F64 => encode::LOAD_FLOAT.scalar(kind.size() == 8),
    }
}

pub fn store_opcode(kind: MemKind) -> Opcode {
    match kind {
        MemKind::I8 | MemKind::U8 => encode::STORE_8,
        MemKind::I16 | MemKind::U16 => encode::STORE_16,
        MemKind::I32 | MemKind::I64 | MemKind::Ptr => encode::STORE.wide(kind.size() == 8),
        MemKind::F32 | MemKind::F64 => encode::STORE_FLOAT.scalar(kind.size() == 8),
    }
}

impl Lowering<'_> {
    fn push(&mut self, inst: Inst) {
        self.code.insts.push(inst);
    }

    /// Notes the source of the latest instructions. Without one, they go with those before.
    fn attribute_to(&mut self, site: Option<ir::Site>) {
        let site = site.or(self.code.sites.last().copied().flatten());
        self.code.sites.resize(self.code.insts.len(), site);
    }

    fn new_virtual(&mut self, class: Class) -> VReg {
        self.code.virtual_count += 1;
        // Past the limit the numbers no longer matter, as the allocator refuses the function.
        VReg::new(self.code.virtual_count.min(VReg::MAX) - 1, register_class(class))
    }

    fn temporary(&mut self, class: Class) -> Reg {
        Reg::Virtual(self.new_virtual(class))
    }

    /// The register that `value` is computed into.
    fn define(&mut self, value: Value) -> VReg {
        let is_vector = self.function.lanes.contains_key(&value);
        let reg = self.new_virtual(if is_vector { Class::F64 } else { self.function.class(value) });
        *self.registers[value.index()].insert(reg)
    }

    fn output(&mut self, value: Value) -> Reg {
        Reg::Virtual(self.define(value))
    }

    /// Says that `value` is what `reg` already holds.
    fn name(&mut self, value: Value, reg: Reg) {
        let Reg::Virtual(reg) = reg else { unreachable!("registers are chosen later") };
        self.registers[value.index()] = Some(reg);
    }

    fn has_avx2(&self) -> bool {
        self.linkage.options.cpu >= Cpu::Avx2
    }

    /// Adds an AVX or BMI2 form, and gives its result.
    fn vex(
        &mut self,
        opcode: Opcode,
        class: Class,
        lhs: Option<Reg>,
        rhs: Source,
        imm: Option<u8>,
    ) -> Reg {
        let dst = self.temporary(class);
        self.push(Inst::Vex { opcode, dst, lhs, rhs, imm });
        dst
    }

    fn block(&mut self, block: ir::Block, ends_vectors: bool) -> BlockCode {
        let data = &self.function[block];
        let start = self.code.insts.len();
        let mut code = BlockCode { has_vectors: data.has_vectors, ..BlockCode::default() };
        self.code.insts.extend(ends_vectors.then_some(Inst::EndVectors));
        match block {
            ir::Block::ENTRY => {
                self.parameters(&data.params);
                self.attribute_to(None);
            }
            _ => code.params = data.params.iter().map(|&param| self.define(param)).collect(),
        }
        for (at, &value) in data.insts.iter().enumerate() {
            if !self.is_deferred[value.index()] {
                self.inst(value, &data.insts[at + 1..]);
                self.attribute_to(self.function.site(value));
            }
        }
        let last = match &data.terminator {
            Terminator::Jump(_, arguments) => {
                code.arguments = arguments.iter().map(|&it| self.virtual_register(it)).collect();
                Inst::Jump
            }
            Terminator::Branch(test, _) => Inst::Branch(self.test(*test)),
            Terminator::Switch { index, table, .. } => Inst::Switch {
                index: self.reg(*index),
                scratch: self.temporary(Class::I64),
                table: table.clone(),
            },
            Terminator::Return(values) => self.return_values(values),
            Terminator::Trap(trap) => Inst::Trap(self.trap(trap)),
        };
        self.push(last);
        self.attribute_to(data.site);
        BlockCode { insts: start..self.code.insts.len(), ..code }
    }

    fn inst(&mut self, value: Value, following: &[Value]) {
        if let Some(&lanes) = self.function.lanes.get(&value) {
            return self.vector(value, lanes);
        }
        let inst = match self.function[value] {
            ir::Inst::Widen(operand, _) => return self.unary(UnaryOp::ZeroExtend, operand, value),
            ir::Inst::Reinterpret(class, operand) => {
                return self.reinterpret(class, operand, value);
            }
            ir::Inst::Convert(class, operand) => Inst::Merging {
                opcode: encode::FROM_INTEGER.scalar(is_wide(class)),
                src: Source::Reg(self.reg(operand)),
                dst: self.output(value),
            },
            ir::Inst::Select(test, class, values) => {
                return self.select(test, class, values, value);
            }
            ir::Inst::Reduce(op, class, of) => self.reduce(op, class, of, value),
            ir::Inst::Lane(class, of, lane) => {
                let reg = self.lane(class, of, lane);
                return self.name(value, reg);
            }
            ir::Inst::Splat(..)
            | ir::Inst::PartialSums(..)
            | ir::Inst::LaneNumbers(_)
            | ir::Inst::Gather(..) => {
                unreachable!("these are vectors")
            }
            ir::Inst::Unary(op, operand) => return self.unary(op, operand, value),
            ir::Inst::Binary(op, class, lhs, rhs) if class.is_float() => {
                self.float_binary(op, lhs, rhs, value)
            }
            ir::Inst::Binary(op, _, lhs, rhs) | ir::Inst::Divide(op, _, [lhs, rhs], _) => {
                self.integer_binary(op, lhs, rhs, value)
            }
            ir::Inst::MulHigh { signed, lhs, rhs } => Inst::MulHigh {
                signed,
                lhs: self.reg(rhs),
                rhs: self.reg(lhs),
                dst: self.output(value),
            },
            ir::Inst::Math(function, first, second) => {
                return self.math(function, first, second, value);
            }
            ir::Inst::Compare(test) => Inst::Set { test: self.test(test), dst: self.output(value) },
            ir::Inst::Offset(at) => Inst::Unary {
                opcode: encode::LEA.wide(true),
                src: Source::Mem(self.mem(at)),
                dst: self.output(value),
            },
            ir::Inst::Load(kind, at) => Inst::Unary {
                opcode: load_opcode(kind),
                src: Source::Mem(self.mem(at)),
                dst: self.output(value),
            },
            ir::Inst::Store(kind, at, stored) => {
                let to = self.mem(at);
                return self.store(kind, to, stored);
            }
            ir::Inst::Copy { to, from, size } => return self.fill(to, Some(from), size),
            ir::Inst::Zero { to, size } => return self.fill(to, None, size),
            ir::Inst::Guard(test, ref trap) => Inst::Guard(self.test(test), self.trap(trap)),
            ir::Inst::Poll(site) => Inst::Poll(site),
            ir::Inst::Call(ref call) => return self.call(call, following),
            ir::Inst::Result(_) => return,
            ir::Inst::Const(..) | ir::Inst::Region(..) | ir::Inst::Param(_) | ir::Inst::Removed => {
                unreachable!("no block lists one of these")
            }
            ir::Inst::Edge
            | ir::Inst::Anchor
            | ir::Inst::Both(..)
            | ir::Inst::Always
            | ir::Inst::Condition(_)
            | ir::Inst::Recheck(..) => {
                unreachable!("proofs have been erased")
            }
        };
        self.push(inst);
    }

    fn store(&mut self, kind: MemKind, to: Mem, value: Value) {
        let bits = self
            .function
            .bits(value)
            .map(|bits| if kind.size() < 8 { bits as i32 as i64 } else { bits as i64 });
        let inst = match bits.map(i32::try_from) {
            Some(Ok(imm)) => Inst::StoreImm { size: kind.size(), to, imm },
            _ => Inst::Store { opcode: store_opcode(kind), to, src: self.reg(value) },
        };
        self.push(inst);
    }

    fn fill(&mut self, to: Value, from: Option<Value>, size: u32) {
        const LONGEST_INLINE: u32 = 256;
        if size > LONGEST_INLINE {
            return self.fill_by_call(to, from, size);
        }
        let to = self.mem(Address::of(to));
        let from = from.map(|from| self.mem(Address::of(from)));
        self.push(Inst::Fill { to, from, size });
    }

    fn trap(&mut self, trap: &ir::Trap) -> Box<Trap> {
        let value = |&value: &Value| -> (RegOrImm, bool) {
            (self.reg_or_imm(value), is_wide(self.function.class(value)))
        };
        Box::new(Trap {
            kind: trap.kind,
            site: trap.site,
            values: trap.values.iter().map(value).collect(),
        })
    }
}
