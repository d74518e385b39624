//! Bytecode to SSA form, in one pass that tracks which value each register holds.
//!
//! To enter a running call at an inner loop without giving the loops around it a second way in,
//! the rest of each enclosing loop's current turn is translated once on its own, and then the
//! whole of that loop.

mod failure;
mod flow;
mod registers;
mod translate;

use std::ops::Range;

use dsvm_compiler::bytecode::{
    self, FunctionId, Instr, Instructions, Loop, MemKind, Pc, Reg, Verified,
};
use dsvm_compiler::scalar::{Class, UnaryOp};
use foldhash::HashMap;

use self::flow::{Edge, OpenLoop};
use self::registers::Registers;
use crate::ir::{self, Address, Block, Inst, Site, Value};
use crate::{Error, Unit};

/// The most bytecode instructions in one unit, copies included. It keeps the register
/// allocator's numbering in range.
const MOST_INSTRUCTIONS: usize = 400_000;

struct Builder<'a> {
    module: &'a Verified,
    id: FunctionId,
    source: &'a bytecode::Function,
    body: &'a [(Pc, Instr)],
    loops: &'a [Loop],
    function: ir::Function,
    /// Where instructions go, unless this point is unreachable.
    block: Option<Block>,
    registers: Registers,
    pc: Pc,
    /// The edges that wait for their target to be translated.
    pending: HashMap<Pc, Vec<Edge>>,
    open_loops: Vec<OpenLoop>,
    /// For a loop entry, the interpreter's registers and frame memory.
    interpreter: Option<InterpreterFrame>,
}

#[derive(Clone, Copy)]
struct InterpreterFrame {
    window: Value,
    memory: Value,
}

pub fn build(module: &Verified, unit: Unit) -> Result<ir::Function, Error> {
    let source = module.function(unit.function);
    let body: Vec<_> = Instructions::new(&source.code, Pc(0)).collect();
    let loops = bytecode::loops(&body);
    let mut function = ir::Function::default();
    let entry = function.append_block();
    let mut builder = Builder {
        module,
        id: unit.function,
        source,
        body: &body,
        loops: &loops,
        function,
        block: Some(entry),
        registers: Registers::new(source.variables.len()),
        pc: Pc(0),
        pending: HashMap::default(),
        open_loops: Vec::new(),
        interpreter: None,
    };
    let stretches = builder.stretches(unit.entry_loop);
    if stretches.iter().map(Range::len).sum::<usize>() > MOST_INSTRUCTIONS {
        return Err(Error::TooLarge);
    }
    match unit.entry_loop {
        Some(_) => builder.take_over_from_interpreter(),
        None => builder.take_parameters(),
    }
    for stretch in stretches {
        builder.translate_stretch(stretch);
    }
    Ok(builder.function)
}

impl Builder<'_> {
    fn position(&self, pc: Pc) -> usize {
        self.body.partition_point(|&(at, _)| at < pc)
    }

    /// The runs of instructions to translate, in order.
    fn stretches(&self, entry_loop: Option<Pc>) -> Vec<Range<usize>> {
        let entry = entry_loop.unwrap_or(Pc(0));
        let mut start = self.position(entry);
        let mut stretches = Vec::new();
        for outer in self.loops.iter().rev().filter(|it| it.header < entry && it.contains(entry)) {
            stretches.push(start..self.position(outer.last) + 1);
            start = self.position(outer.header);
        }
        stretches.push(start..self.body.len());
        stretches
    }

    fn take_parameters(&mut self) {
        self.function.frame_bytes = self.source.frame_bytes;
        for (reg, &class) in (0..).map(Reg).zip(&self.source.signature.params) {
            let value = self.function.append_param(Block::ENTRY, class);
            self.registers.set(reg, value);
        }
    }

    /// Loads every variable. Those that hold no value are never used, so their loads go away.
    fn take_over_from_interpreter(&mut self) {
        let [window, memory] =
            [(); 2].map(|()| self.function.append_param(Block::ENTRY, Class::Ptr));
        self.interpreter = Some(InterpreterFrame { window, memory });
        for (reg, &class) in (0..).map(Reg).zip(&self.source.variables) {
            let value = self.add(Inst::Load(MemKind::of(class), Address::new(window, reg.0 * 8)));
            self.registers.set(reg, value);
        }
    }

    fn translate_stretch(&mut self, stretch: Range<usize>) {
        for (pc, instr) in &self.body[stretch.clone()] {
            self.pc = *pc;
            self.arrive();
            if self.block.is_some() {
                self.translate(instr);
            }
        }
        if let Some(&(next, _)) = self.body.get(stretch.end) {
            self.leave_for(next);
        }
        self.open_loops.clear();
    }

    fn current_block(&self) -> Block {
        self.block.expect("only reachable instructions are translated")
    }

    fn add(&mut self, inst: Inst) -> Value {
        self.function.append(self.current_block(), inst)
    }

    fn site(&self) -> Site {
        Site { function: self.id, pc: self.pc }
    }

    /// `value` as a `class`: the bytecode takes a 32-bit integer wherever it takes a 64-bit one.
    fn widen(&mut self, block: Block, value: Value, class: Class) -> Value {
        match self.function[value] {
            _ if self.function.class(value) == class => value,
            Inst::Const(_, bits) => self.function.constant(class, bits),
            _ => self.function.append(block, Inst::Unary(UnaryOp::SignExtend, value)),
        }
    }

    fn held(&self, reg: Reg) -> Value {
        self.registers.get(reg).expect("the verifier saw it written")
    }

    fn read(&mut self, reg: Reg, class: Class) -> Value {
        self.widen(self.current_block(), self.held(reg), class)
    }

    fn write(&mut self, reg: Reg, value: Value) {
        let value = match self.source.variables.get(reg.index()) {
            Some(&class) => self.widen(self.current_block(), value, class),
            None => value,
        };
        self.registers.set(reg, value);
    }
}
