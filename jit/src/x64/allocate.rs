//! Hands the instructions to regalloc2, and writes its choices back into them.

use regalloc2::{
    Allocation, Block, Edit, InstRange, Operand, Output, PReg, PRegSet, RegClass, RegallocOptions,
    VReg,
};

use super::inst::{Code, Constraint, Inst, Reg};
use super::registers::{self, CALLEE_SAVED};
use crate::Error;

/// What the emitter needs besides the instructions.
pub struct Allocated {
    /// The moves to make before each instruction, in order, with that instruction's index.
    pub moves: Vec<Move>,
    pub spill_slots: usize,
    /// The callee-saved registers that are used.
    pub saved: Vec<PReg>,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub before: usize,
    pub from: Reg,
    pub to: Reg,
}

pub fn allocate(code: &mut Code) -> Result<Allocated, Error> {
    if code.virtual_count >= VReg::MAX {
        return Err(Error::TooLarge);
    }
    let mut operands = Vec::with_capacity(code.insts.len() * 3);
    let mut starts = Vec::with_capacity(code.insts.len() + 1);
    for inst in &mut code.insts {
        starts.push(operands.len());
        inst.visit_registers(|reg, constraint| operands.extend(operand(*reg, constraint)));
    }
    starts.push(operands.len());
    let output = run(&Problem { has_vectors: code.has_vectors(), code, operands, starts })?;

    for (index, inst) in code.insts.iter_mut().enumerate() {
        let mut chosen = output.inst_allocs(regalloc2::Inst::new(index)).iter();
        inst.visit_registers(|reg, _| *reg = chosen.next().map_or(*reg, |&it| location(it)));
    }
    let moves = output.edits.iter().map(|(point, Edit::Move { from, to })| {
        let is_after = point.pos() == regalloc2::InstPosition::After;
        Move {
            before: point.inst().index() + usize::from(is_after),
            from: location(*from),
            to: location(*to),
        }
    });
    let moves: Vec<_> = moves.collect();
    let is_used = |&register: &PReg| {
        output.allocs.contains(&Allocation::reg(register))
            || moves.iter().any(|it| it.to == Reg::Real(register))
    };
    let saved = CALLEE_SAVED.into_iter().filter(is_used).collect();
    Ok(Allocated { moves, spill_slots: output.num_spillslots, saved })
}

fn run(problem: &Problem<'_>) -> Result<Output, Error> {
    /// The checker takes time in proportion to blocks times live values.
    const MOST_CHECKED: usize = 3000;
    let is_checked = cfg!(debug_assertions) && problem.code.insts.len() <= MOST_CHECKED;
    let environment = registers::environment();
    let options = RegallocOptions { validate_ssa: is_checked, ..RegallocOptions::default() };
    let output = regalloc2::run(problem, &environment, &options)
        .map_err(|error| Error::Internal(error.to_string()))?;
    if is_checked {
        let mut checker = regalloc2::checker::Checker::new(problem, &environment);
        checker.prepare(&output);
        checker.run().map_err(|errors| Error::Internal(format!("{errors:?}")))?;
    }
    Ok(output)
}

fn operand(reg: Reg, constraint: Constraint) -> Option<Operand> {
    let Reg::Virtual(reg) = reg else { return None };
    Some(match constraint {
        Constraint::Use => Operand::reg_use(reg),
        Constraint::LateUse => Operand::reg_use_at_end(reg),
        Constraint::Anywhere => Operand::any_use(reg),
        Constraint::UseIn(home) => Operand::reg_fixed_use(reg, home),
        Constraint::Def => Operand::reg_def(reg),
        Constraint::EarlyDef => Operand::reg_temp(reg),
        Constraint::DefIn(home) => Operand::reg_fixed_def(reg, home),
        Constraint::Reuse => Operand::reg_reuse_def(reg, 0),
    })
}

fn location(allocation: Allocation) -> Reg {
    allocation.as_reg().map_or(Reg::Spilled(allocation.index()), Reg::Real)
}

struct Problem<'a> {
    code: &'a Code,
    has_vectors: bool,
    operands: Vec<Operand>,
    /// Where each instruction's operands start.
    starts: Vec<usize>,
}

impl regalloc2::Function for Problem<'_> {
    fn num_insts(&self) -> usize {
        self.code.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.code.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let range = &self.code.blocks[block.index()].insts;
        InstRange::new(regalloc2::Inst::new(range.start), regalloc2::Inst::new(range.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.code.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.code.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.code.blocks[block.index()].params
    }

    fn is_ret(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.code.insts[inst.index()], Inst::Return(_) | Inst::Trap(_))
    }

    fn is_branch(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.code.insts[inst.index()], Inst::Jump | Inst::Branch(_) | Inst::Switch { .. })
    }

    fn branch_blockparams(&self, block: Block, _: regalloc2::Inst, _: usize) -> &[VReg] {
        &self.code.blocks[block.index()].arguments
    }

    fn inst_operands(&self, inst: regalloc2::Inst) -> &[Operand] {
        &self.operands[self.starts[inst.index()]..self.starts[inst.index() + 1]]
    }

    fn inst_clobbers(&self, inst: regalloc2::Inst) -> PRegSet {
        self.code.insts[inst.index()].clobbers()
    }

    fn num_vregs(&self) -> usize {
        self.code.virtual_count
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.code.blocks[block.index()].is_cold
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Float && self.has_vectors {
            self.code.vector_bytes as usize / 8
        } else {
            1
        }
    }
}
