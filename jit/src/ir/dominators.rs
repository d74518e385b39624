//! Which blocks every path to a block must pass.

use super::{Block, Function, Predecessors};

pub struct Dominators {
    /// Each block's subtree, as a range of numbers that starts with its own.
    first: Vec<u32>,
    size: Vec<u32>,
    parent: Vec<Block>,
}

impl Dominators {
    /// Loops are entered only at their headers, so back edges change nothing and one pass does.
    pub fn new(function: &Function, predecessors: &Predecessors) -> Dominators {
        let count = function.block_count();
        let mut position = vec![usize::MAX; count];
        let mut parent = vec![Block::ENTRY; count];
        for (at, &block) in function.order.iter().enumerate() {
            // Taking the latest first walks a long chain of `else if` once, and not once an arm.
            let forward = predecessors[block].iter().rev().copied();
            let forward = forward.filter(|earlier| position[earlier.index()] < at);
            let common = forward.reduce(|mut a, mut b| {
                while a != b {
                    let later =
                        if position[a.index()] > position[b.index()] { &mut a } else { &mut b };
                    *later = parent[later.index()];
                }
                a
            });
            parent[block.index()] = common.unwrap_or(Block::ENTRY);
            position[block.index()] = at;
        }

        let mut size = vec![1; count];
        for &block in function.order[1..].iter().rev() {
            size[parent[block.index()].index()] += size[block.index()];
        }
        let mut first = vec![0; count];
        let mut next_child = vec![1; count];
        for &block in &function.order[1..] {
            let free = &mut next_child[parent[block.index()].index()];
            first[block.index()] = *free;
            *free += size[block.index()];
            next_child[block.index()] = first[block.index()] + 1;
        }
        Dominators { first, size, parent }
    }

    /// The nearest other block that dominates `block`, which is not the entry.
    pub fn parent(&self, block: Block) -> Block {
        self.parent[block.index()]
    }

    /// The blocks in an order that finishes with all that one dominates before it goes on. A block
    /// still comes after those that lead to it, back edges aside.
    pub fn preorder(&self, function: &Function) -> Vec<Block> {
        let mut order = function.order.clone();
        order.sort_by_key(|block| self.first[block.index()]);
        order
    }

    /// Whether every path to `block` passes `dominator`. A block dominates itself.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (start, size) = (self.first[dominator.index()], self.size[dominator.index()]);
        (start..start + size).contains(&self.first[block.index()])
    }
}
