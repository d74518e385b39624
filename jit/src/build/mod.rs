//! Bytecode to SSA form, in one pass that tracks which value each register holds.
//!
//! For on-stack replacement at an inner loop, without giving the loops around it a second way in,
//! the rest of each enclosing loop's current iteration is translated once on its own, and then the
//! whole of that loop.

mod failure;
mod flow;
mod host_lists;
mod inline;
mod memory;
mod registers;
mod translate;

use std::ops::Range;
use std::rc::Rc;

use dsvm_compiler::abi::HostEntry;
use dsvm_compiler::bytecode::{
    self, FunctionId, Instr, Instructions, Loop, MemKind, Pc, Reg, Region, Verified,
};
use dsvm_compiler::scalar::Class;
use foldhash::HashMap;

use self::flow::{Edge, OpenLoop};
use self::inline::{Inlined, Inliner};
use self::registers::Registers;
use crate::ir::{self, Address, Block, Inst, Proof, Site, Value};
use crate::target::Target;
use crate::{Error, Options, Unit};

/// The most bytecode instructions in one unit, copies included. It keeps the register
/// allocator's numbering in range.
const MOST_INSTRUCTIONS: usize = 400_000;

/// A function's bytecode, decoded.
struct Body {
    instrs: Vec<(Pc, Instr)>,
    loops: Vec<Loop>,
}

impl Body {
    fn decode(source: &bytecode::Function) -> Rc<Body> {
        let instrs: Vec<_> = Instructions::new(&source.code, Pc(0)).collect();
        Rc::new(Body { loops: bytecode::loops(&instrs), instrs })
    }
}

/// Translates one call: the unit's own, or an inlined one.
struct Builder<'a> {
    module: &'a Verified,
    imports: &'a [HostEntry],
    id: FunctionId,
    source: &'a bytecode::Function,
    body: Rc<Body>,
    function: &'a mut ir::Function,
    inliner: &'a mut Inliner,
    /// How many values the unit's jumps pass so far.
    jump_arguments: &'a mut usize,
    /// Where instructions go, unless this point is unreachable.
    block: Option<Block>,
    registers: Registers,
    pc: Pc,
    /// The edges that wait for their target to be translated.
    pending: HashMap<Pc, Vec<Edge>>,
    open_loops: Vec<OpenLoop>,
    /// Where this call's objects start in the frame.
    frame_start: u32,
    /// For a loop entry, the interpreter's registers.
    window: Option<Value>,
    inlined: Option<Inlined>,
    /// Where in the frame a debugger finds a copy of each variable, if one is kept.
    copies: Option<u32>,
}

pub fn build(
    module: &Verified,
    imports: &[HostEntry],
    unit: Unit,
    options: Options,
    target: Target,
) -> Result<ir::Function, Error> {
    let body = Body::decode(module.function(unit.function));
    let mut inliner = Inliner::new(body.instrs.len(), options);
    let mut function = ir::Function::new(target);
    function.globals_bytes = module.globals_bytes;
    function.has_disjoint_spans = module.function(unit.function).has_disjoint_spans;
    let start = Site { function: unit.function, pc: Pc(0), caller: None };
    function.audit = options.audits.then_some(start);
    let jump_arguments = &mut 0;
    let mut builder = Builder::new(
        (module, imports),
        unit.function,
        body,
        &mut function,
        &mut inliner,
        jump_arguments,
    );
    builder.block = Some(Block::ENTRY);
    if options.is_for_debugging {
        let bytes = 8 * builder.source.variables.len() as u32;
        builder.copies = Some(builder.function.frame.add_object(bytes));
    }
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
    if builder.is_too_large() {
        return Err(Error::TooLarge);
    }
    function.current_site = None;
    Ok(function)
}

impl<'a> Builder<'a> {
    fn new(
        (module, imports): (&'a Verified, &'a [HostEntry]),
        id: FunctionId,
        body: Rc<Body>,
        function: &'a mut ir::Function,
        inliner: &'a mut Inliner,
        jump_arguments: &'a mut usize,
    ) -> Builder<'a> {
        let source = module.function(id);
        Builder {
            module,
            imports,
            id,
            source,
            body,
            frame_start: function.frame.add(source),
            function,
            inliner,
            jump_arguments,
            block: None,
            registers: Registers::new(source.variables.len()),
            pc: Pc(0),
            pending: HashMap::default(),
            open_loops: Vec::new(),
            window: None,
            inlined: None,
            copies: None,
        }
    }
}

impl Builder<'_> {
    fn position(&self, pc: Pc) -> usize {
        self.body.instrs.partition_point(|&(at, _)| at < pc)
    }

    /// The runs of instructions to translate, in order.
    fn stretches(&self, entry_loop: Option<Pc>) -> Vec<Range<usize>> {
        let entry = entry_loop.unwrap_or(Pc(0));
        let mut start = self.position(entry);
        let mut stretches = Vec::new();
        let loops = self.body.loops.iter().rev();
        for outer in loops.filter(|it| it.header < entry && it.contains(entry)) {
            stretches.push(start..self.position(outer.last) + 1);
            start = self.position(outer.header);
        }
        stretches.push(start..self.body.instrs.len());
        stretches
    }

    fn take_parameters(&mut self) {
        for (reg, &class) in (0..).map(Reg).zip(&self.source.signature.params) {
            let value = self.function.append_param(Block::ENTRY, class);
            self.write(reg, value);
        }
    }

    /// Loads every variable. Those that hold no value are never used, so their loads go away.
    fn take_over_from_interpreter(&mut self) {
        let [window, memory] =
            [(); 2].map(|()| self.function.append_param(Block::ENTRY, Class::Ptr));
        self.window = Some(window);
        self.function.frame.take_over(memory);
        for (reg, &class) in (0..).map(Reg).zip(&self.source.variables) {
            let at = Address::new(window, reg.0 * 8, Proof::ALWAYS);
            let value = self.add(Inst::Load(MemKind::of(class), at));
            self.registers.set(reg, value);
            if class == Class::Ptr && self.may_point_into_frame(reg) {
                self.function.frame.possible_borrows.push(value);
            }
        }
    }

    /// A parameter that is never assigned points to something older than the frame.
    fn may_point_into_frame(&self, reg: Reg) -> bool {
        let mut written = self.body.instrs.iter().flat_map(|(_, instr)| instr.destinations());
        self.source.frame_bytes > 0
            && (reg.index() >= self.source.signature.params.len() || written.any(|it| it == reg))
    }

    fn translate_stretch(&mut self, stretch: Range<usize>) {
        let body = Rc::clone(&self.body);
        for (pc, instr) in &body.instrs[stretch.clone()] {
            if self.is_too_large() {
                return;
            }
            self.pc = *pc;
            self.function.current_site = Some(self.site());
            self.arrive();
            if let Some(block) = self.block {
                self.function[block].site = self.function.current_site;
                self.translate(instr);
            }
        }
        if let Some(&(next, _)) = body.instrs.get(stretch.end) {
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
        Site { function: self.id, pc: self.pc, caller: self.inlined.as_ref().map(|it| it.call) }
    }

    /// `value` as a `class`: the bytecode takes a 32-bit integer wherever it takes a 64-bit one.
    fn widen(&mut self, block: Block, value: Value, class: Class) -> Value {
        if class == Class::I64 { self.function.append_extended(block, value) } else { value }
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
        if let Some(copies) = self.copies.filter(|_| reg.index() < self.source.variables.len()) {
            let at =
                Address::new(self.function.region(Region::Frame, copies), 8 * reg.0, Proof::ALWAYS);
            self.add(Inst::Store(MemKind::of(self.function.class(value)), at, value));
        }
        self.registers.set(reg, value);
    }
}
