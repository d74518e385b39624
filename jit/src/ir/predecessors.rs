//! The blocks that lead to each block.

use std::ops::Index;

use super::{Block, Function};

/// Each block's come in the order of the blocks. They lie in one array, as most passes build this.
pub struct Predecessors {
    all: Vec<Block>,
    starts: Vec<u32>,
}

impl Predecessors {
    pub fn new(function: &Function) -> Predecessors {
        let mut starts = vec![0; function.block_count() + 1];
        for &from in &function.order {
            for &to in function[from].terminator.successors() {
                starts[to.index()] += 1;
            }
        }
        // Each start is first its end, and moves down as the edges are filled in from the last.
        for at in 1..starts.len() {
            starts[at] += starts[at - 1];
        }
        let mut all = vec![Block::ENTRY; starts[function.block_count()] as usize];
        for &from in function.order.iter().rev() {
            for &to in function[from].terminator.successors().iter().rev() {
                starts[to.index()] -= 1;
                all[starts[to.index()] as usize] = from;
            }
        }
        Predecessors { all, starts }
    }
}

impl Index<Block> for Predecessors {
    type Output = [Block];

    fn index(&self, block: Block) -> &[Block] {
        &self.all[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}
