//! Jumps, the points where they meet, and loops.

use std::collections::BTreeSet;

use dsvm_compiler::bytecode::{Loop, Pc, Reg};
use dsvm_compiler::scalar::Class;

use super::Builder;
use super::registers::Registers;
use crate::ir::{Block, Inst, Site, Terminator, Test, Value, Values};

/// What all the jumps of a unit may pass. Each check inside a `try`, and each arm of a `switch`,
/// passes every variable that any of them changes, so this can grow with the square of the source.
const MOST_JUMP_ARGUMENTS: usize = 1_000_000;

/// A block that is to jump to an instruction that has not been translated yet.
pub struct Edge {
    from: Block,
    registers: Registers,
}

/// A loop that is being translated.
pub struct OpenLoop {
    extent: Loop,
    header: Block,
    /// The variables that it changes, which are the parameters of its header.
    changed: Vec<Reg>,
}

impl Builder<'_> {
    /// Joins the paths that lead to the current instruction, and opens a loop if one starts here.
    pub fn arrive(&mut self) {
        let pc = self.pc;
        while self.open_loops.pop_if(|open| open.extent.last < pc).is_some() {}
        if self.pending.contains_key(&pc) {
            self.leave_for(pc);
            let edges = self.pending.remove(&pc).unwrap_or_default();
            self.join(edges);
        }
        if let Ok(index) = self.body.loops.binary_search_by_key(&pc, |each| each.header)
            && self.block.is_some()
        {
            self.open_loop(self.body.loops[index]);
        }
    }

    /// Ends the current block, if there is one, with a jump to `target`.
    pub fn leave_for(&mut self, target: Pc) {
        if let Some(from) = self.block.take() {
            self.connect(from, target);
        }
    }

    fn connect(&mut self, from: Block, target: Pc) {
        if self.is_too_large() {
            return;
        }
        let Some(open) = self.open_loops.iter().rfind(|open| open.extent.header == target) else {
            let edge = Edge { from, registers: self.registers.clone() };
            return self.pending.entry(target).or_default().push(edge);
        };
        let arguments: Values = open.changed.iter().map(|&reg| self.held(reg)).collect();
        *self.jump_arguments += arguments.len();
        self.function[from].terminator = Terminator::Jump(open.header, arguments);
    }

    /// Once it is true, what has been built is thrown away.
    pub fn is_too_large(&self) -> bool {
        *self.jump_arguments > MOST_JUMP_ARGUMENTS
    }

    /// A new block that only jumps to `target`.
    fn edge_to(&mut self, target: Pc) -> Block {
        let edge = self.function.append_block();
        self.connect(edge, target);
        edge
    }

    pub fn branch(&mut self, test: Test, target: Pc) {
        let (from, taken) = (self.current_block(), self.edge_to(target));
        let next = *self.block.insert(self.function.append_block());
        self.function[from].terminator = Terminator::Branch(test, [taken, next]);
    }

    pub fn switch(&mut self, index: Value, entries: &[Pc]) {
        let from = self.current_block();
        let distinct: Vec<Pc> =
            entries.iter().copied().collect::<BTreeSet<_>>().into_iter().collect();
        let table =
            entries.iter().map(|entry| distinct.partition_point(|pc| pc < entry) as u32).collect();
        let mut targets: Vec<_> = distinct.iter().map(|&target| self.edge_to(target)).collect();
        targets.push(*self.block.insert(self.function.append_block()));
        self.function[from].terminator = Terminator::Switch { index, table, targets };
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        let block = self.current_block();
        self.function[block].is_cold |= matches!(terminator, Terminator::Trap(_));
        self.function[block].terminator = terminator;
        self.block = None;
    }

    fn join(&mut self, edges: Vec<Edge>) {
        let Some(first) = edges.first() else { return };
        self.registers = first.registers.clone();
        // Neighbours share the most, so they are the cheapest to compare.
        let changes = edges.windows(2).flat_map(|it| it[0].registers.differences(&it[1].registers));
        let differing: BTreeSet<Reg> =
            changes.filter(|&reg| self.registers.get(reg).is_some()).collect();
        *self.jump_arguments += edges.len() * differing.len();
        if self.is_too_large() {
            return;
        }
        let block = *self.block.insert(self.function.append_block());
        let mut arguments = vec![Values::new(); edges.len()];
        for reg in differing {
            let param = self.common_class(&edges, reg).map(|class| {
                for (edge, arguments) in edges.iter().zip(&mut arguments) {
                    arguments
                        .extend(edge.registers.get(reg).map(|it| self.widen(edge.from, it, class)));
                }
                self.function.append_param(block, class)
            });
            self.registers.set(reg, param);
        }
        for (edge, arguments) in edges.iter().zip(arguments) {
            self.function[edge.from].terminator = Terminator::Jump(block, arguments);
        }
    }

    /// The class that `reg` has on all of `edges`, if there is one.
    fn common_class(&self, edges: &[Edge], reg: Reg) -> Option<Class> {
        let classes = edges.iter().map(|edge| Some(self.function.class(edge.registers.get(reg)?)));
        classes.reduce(|a, b| match (a?, b?) {
            (a, b) if a == b => Some(a),
            (a, b) => (a.is_integer() && b.is_integer()).then_some(Class::I64),
        })?
    }

    fn open_loop(&mut self, extent: Loop) {
        let inside = &self.body.instrs[self.position(extent.header)..=self.position(extent.last)];
        self.registers.clobber_from(Reg(0));
        let written = inside.iter().flat_map(|(_, instr)| instr.destinations());
        let changed: BTreeSet<Reg> =
            written.filter(|&reg| self.registers.get(reg).is_some()).collect();

        let before = self.current_block();
        let header = *self.block.insert(self.function.append_block());
        let arguments = changed.iter().map(|&reg| self.held(reg)).collect();
        *self.jump_arguments += changed.len();
        self.function[before].terminator = Terminator::Jump(header, arguments);
        for &reg in &changed {
            let param = self.function.append_param(header, self.source.variables[reg.index()]);
            self.registers.set(reg, param);
        }
        self.open_loops.push(OpenLoop { extent, header, changed: changed.into_iter().collect() });
        self.add(Inst::Poll(Site { pc: extent.last, ..self.site() }));
    }
}
