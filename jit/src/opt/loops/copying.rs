//! Copies of a loop's blocks, or of a part of one iteration.

use foldhash::HashMap;

use super::exits;
use crate::ir::{Address, Block, BlockData, Function, Inst, Loop, Nest, Proof, Terminator, Value};

/// The most instructions that are copied for one part of an address.
const MOST_COPIED: usize = 64;

/// The headers of the wanted loops, until their sizes have used up `budget`. The last may exceed it,
/// so a function that is one large loop, as a set of formulas is, is never passed over.
pub fn choose_loops(
    nest: &Nest,
    budget: usize,
    mut is_wanted: impl FnMut(&Loop) -> bool,
) -> Vec<Block> {
    let mut copied = 0;
    let chosen = nest.loops.iter().rev().filter(|of| is_wanted(of)).take_while(|of| {
        copied += of.size;
        copied - of.size <= budget
    });
    chosen.map(|of| of.header).collect()
}

/// Copies `blocks`, which are in order, and gives the copy of each.
pub fn copy_blocks(function: &mut Function, blocks: &[Block]) -> HashMap<Block, Block> {
    let copies: HashMap<Block, Block> =
        blocks.iter().map(|&block| (block, function.new_block())).collect();
    let mut values: HashMap<Value, Value> = HashMap::default();
    for block in blocks {
        let mut data = function[*block].clone();
        let BlockData { params, edge, insts, terminator, .. } = &mut data;
        for value in params.iter_mut().chain(edge.as_mut().map(|edge| &mut edge.0)).chain(insts) {
            let mut inst = function[*value].clone();
            inst.map_operands(|operand| values.get(&operand).copied().unwrap_or(operand));
            let copy = function.create_like(*value, inst);
            values.insert(std::mem::replace(value, copy), copy);
        }
        terminator.map_operands(|operand| values.get(&operand).copied().unwrap_or(operand));
        for next in terminator.successors_mut() {
            *next = copies.get(next).copied().unwrap_or(*next);
        }
        function[copies[block]] = data;
    }
    copies
}

/// Makes a cold copy of a closed loop and its exits. Gives a block that enters it as the preheader enters the loop.
pub fn copy_loop(function: &mut Function, nest: &Nest, of: &Loop) -> Block {
    let blocks = [nest.blocks(of), &exits::exits(function, nest, of)].concat();
    let (copies, entry) = (copy_blocks(function, &blocks), function.new_block());
    copies.values().chain([&entry]).for_each(|&block| function[block].is_cold = true);
    function[entry].terminator =
        Terminator::Jump(copies[&of.header], function.arguments(of.preheader).into());
    entry
}

/// Computes addresses of a loop again, somewhere else, for one value of its induction variable.
pub struct Iteration<'a> {
    nest: &'a Nest,
    of: &'a Loop,
    values: HashMap<Value, Value>,
    /// The proof that this iteration is going to run.
    runs: Proof,
}

impl<'a> Iteration<'a> {
    /// The iteration in which `counter` is `at`.
    pub fn new(
        nest: &'a Nest,
        of: &'a Loop,
        [counter, at]: [Value; 2],
        runs: Proof,
    ) -> Iteration<'a> {
        Iteration { nest, of, values: [(counter, at)].into_iter().collect(), runs }
    }

    /// Whether all that `value` needs is known at the start of its iteration, so that it can be copied.
    pub fn can_copy(&self, function: &Function, value: Value) -> bool {
        let (mut pending, mut budget) = (vec![value], 0..MOST_COPIED);
        while let Some(value) = pending.pop() {
            match function[value] {
                _ if self.values.contains_key(&value) || self.nest.is_invariant(self.of, value) => {
                }
                Inst::Anchor if self.follows_from_start(function, value) => {}
                Inst::Condition(_) => {}
                ref inst if inst.is_pure() && budget.next().is_some() => {
                    inst.for_each_operand(|operand| pending.push(operand));
                }
                _ => return false,
            }
        }
        true
    }

    /// Whether nothing can end the iteration between its start and `anchor`.
    fn follows_from_start(&self, function: &Function, anchor: Value) -> bool {
        let header = function[self.of.header].insts.iter();
        let mut sure =
            header.take_while(|&&it| !matches!(function[it], Inst::Guard(..) | Inst::Call(_)));
        sure.any(|&it| it == anchor)
    }

    pub fn can_copy_address(&self, function: &Function, at: Address) -> bool {
        [at.base, at.proof.0].into_iter().chain(at.index).all(|it| self.can_copy(function, it))
    }

    /// `at`, of which [`Iteration::can_copy_address`] must hold.
    pub fn address(&mut self, function: &mut Function, block: Block, at: Address) -> Address {
        let base = self.value(function, block, at.base);
        let index = at.index.map(|index| self.value(function, block, index));
        Address { base, index, proof: self.proof(function, block, at.proof), ..at }
    }

    pub fn proof(&mut self, function: &mut Function, block: Block, proof: Proof) -> Proof {
        Proof(self.value(function, block, proof.0))
    }

    /// The recursion is bounded by [`MOST_COPIED`].
    fn value(&mut self, function: &mut Function, block: Block, value: Value) -> Value {
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        let mut inst = function[value].clone();
        match inst {
            _ if self.nest.is_invariant(self.of, value) => return value,
            Inst::Anchor => return self.runs.0,
            // An audit does without a condition that cannot be worked out here.
            Inst::Condition(test)
                if ![test.lhs, test.rhs].iter().all(|&it| self.can_copy(function, it)) =>
            {
                return Proof::ALWAYS.0;
            }
            _ => assert!(inst.is_pure(), "{value} cannot be copied"),
        }
        inst.map_operands(|operand| self.value(function, block, operand));
        let copy = function.append(block, inst);
        self.values.insert(value, copy);
        copy
    }
}
