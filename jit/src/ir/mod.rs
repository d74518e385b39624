//! SSA form.
//!
//! Blocks take parameters in place of phis. Three things always hold, and [`check`] tests them:
//! - [`Function::order`] puts each block after those that dominate it, and keeps loops together;
//! - only a [`Terminator::Jump`] passes arguments or leads to a block with several predecessors;
//! - constants and the addresses of regions stand in no block, and can be used anywhere.

mod check;
mod display;
mod dominators;
mod inst;

use std::ops::{Index, IndexMut};

use dsvm_compiler::bytecode::Region;
use dsvm_compiler::scalar::Class;
use foldhash::HashMap;
use smallvec::SmallVec;

pub use check::check;
pub use dominators::Dominators;
pub use inst::{Address, Call, Callee, Inst, Site, Terminator, Test, Trap};

/// An instruction, and the value that it gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);

impl Block {
    pub const ENTRY: Block = Block(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub type Values = SmallVec<[Value; 4]>;

#[derive(Debug, Default)]
pub struct BlockData {
    pub params: Values,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
    /// It runs only after a failure.
    pub is_cold: bool,
}

#[derive(Debug, Default)]
pub struct Function {
    insts: Vec<Inst>,
    blocks: Vec<BlockData>,
    floating: HashMap<Inst, Value>,
    /// The reachable blocks, in the order of the machine code.
    pub order: Vec<Block>,
    /// The size of [`Region::Frame`].
    pub frame_bytes: u32,
}

impl Function {
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// A new block, last in the order.
    pub fn append_block(&mut self) -> Block {
        let block = Block(self.blocks.len() as u32);
        self.blocks.push(BlockData::default());
        self.order.push(block);
        block
    }

    /// A value that the caller puts into a block, unless it is of a kind that stands in none.
    pub fn create(&mut self, inst: Inst) -> Value {
        let mut push = |inst| {
            self.insts.push(inst);
            Value(self.insts.len() as u32 - 1)
        };
        match inst.is_floating() {
            true => *self.floating.entry(inst).or_insert_with_key(|inst| push(inst.clone())),
            false => push(inst),
        }
    }

    pub fn append(&mut self, block: Block, inst: Inst) -> Value {
        let value = self.create(inst);
        if !self[value].is_floating() {
            self[block].insts.push(value);
        }
        value
    }

    pub fn append_param(&mut self, block: Block, class: Class) -> Value {
        let value = self.create(Inst::Param(class));
        self[block].params.push(value);
        value
    }

    pub fn constant(&mut self, class: Class, bits: u64) -> Value {
        self.create(Inst::Const(class, class.normalize(bits)))
    }

    pub fn region(&mut self, region: Region, offset: u32) -> Value {
        self.create(Inst::Region(region, offset))
    }

    /// The class of an instruction that gives a value.
    pub fn class(&self, value: Value) -> Class {
        self[value].class().expect("an operand gives a value")
    }

    /// The bits of `value`, if it is a constant.
    pub fn bits(&self, value: Value) -> Option<u64> {
        match self[value] {
            Inst::Const(_, bits) => Some(bits),
            _ => None,
        }
    }

    /// The predecessors of each block, in the order of the blocks.
    pub fn predecessors(&self) -> Vec<SmallVec<[Block; 2]>> {
        let mut predecessors = vec![SmallVec::new(); self.blocks.len()];
        for &block in &self.order {
            for successor in self[block].terminator.successors() {
                predecessors[successor.index()].push(block);
            }
        }
        predecessors
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value.index()]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl IndexMut<Block> for Function {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }
}
