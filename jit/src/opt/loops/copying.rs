//! Copies of a loop's blocks, or of a part of one turn.

use foldhash::HashMap;

use crate::ir::{Address, Block, BlockData, Function, Inst, Loop, Nest, Value};

/// Copies `blocks`, which are in order, and gives the copy of each.
pub fn copy_blocks(function: &mut Function, blocks: &[Block]) -> HashMap<Block, Block> {
    let copies: HashMap<Block, Block> =
        blocks.iter().map(|&block| (block, function.new_block())).collect();
    let mut values: HashMap<Value, Value> = HashMap::default();
    for block in blocks {
        let mut data = function[*block].clone();
        let BlockData { params, insts, terminator, .. } = &mut data;
        for value in params.iter_mut().chain(insts) {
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

/// Computes addresses of a loop again, somewhere else, for a given value of its counter.
pub struct Turn<'a> {
    nest: &'a Nest,
    of: &'a Loop,
    values: HashMap<Value, Value>,
}

impl<'a> Turn<'a> {
    pub fn new(nest: &'a Nest, of: &'a Loop, counter: Value, at: Value) -> Turn<'a> {
        Turn { nest, of, values: [(counter, at)].into_iter().collect() }
    }

    /// `at`, whose place must depend only on the counter and on invariants.
    pub fn address(&mut self, function: &mut Function, block: Block, at: Address) -> Address {
        let base = self.value(function, block, at.base);
        Address { base, index: at.index.map(|index| self.value(function, block, index)), ..at }
    }

    /// The recursion is as shallow as the one that found the place.
    fn value(&mut self, function: &mut Function, block: Block, value: Value) -> Value {
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        if self.nest.is_invariant(self.of, value) {
            return value;
        }
        let mut inst: Inst = function[value].clone();
        debug_assert!(inst.is_pure());
        inst.map_operands(|operand| self.value(function, block, operand));
        let copy = function.append(block, inst);
        self.values.insert(value, copy);
        copy
    }
}
