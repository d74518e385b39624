//! The order of the blocks in the machine code.

use crate::x64::allocate::Move;
use crate::x64::inst::{Code, Inst};

fn is_header(code: &Code, block: usize) -> bool {
    code.blocks[block].predecessors.iter().any(|from| from.index() >= block)
}

/// For each block, itself, or where it would jump to without doing anything.
pub fn destinations(code: &Code, moves: &[Move]) -> Vec<usize> {
    let mut destinations: Vec<usize> = (0..code.blocks.len()).collect();
    for (index, block) in code.blocks.iter().enumerate().rev() {
        let first = block.insts.start;
        let has_moves = moves.binary_search_by_key(&first, |it| it.before).is_ok();
        if matches!(code.insts[first], Inst::Jump) && !has_moves && !is_header(code, index) {
            destinations[index] = destinations[block.successors[0].index()];
        }
    }
    destinations
}

/// The blocks to emit, and for each block whether an iteration of a hot loop starts with it.
///
/// Cold blocks go last. The moves on a loop's only back edge go just ahead of its header, so that an
/// iteration takes one jump.
pub fn order(code: &Code, destinations: &[usize]) -> (Vec<usize>, Vec<bool>) {
    let mut places: Vec<_> = (0..code.blocks.len()).map(|block| 2 * block + 1).collect();
    let mut starts_iteration = vec![false; code.blocks.len()];
    for header in
        (0..code.blocks.len()).filter(|&it| is_header(code, it) && !code.blocks[it].is_cold)
    {
        let first = match code.blocks[header].predecessors[..] {
            [_, latch] if is_edge_with_moves(code, destinations, latch.index()) => latch.index(),
            _ => header,
        };
        places[first] = 2 * header + usize::from(first == header);
        starts_iteration[first] = true;
    }
    let mut order: Vec<_> = (0..code.blocks.len()).filter(|&it| destinations[it] == it).collect();
    order.sort_by_key(|&block| (code.blocks[block].is_cold, places[block]));
    (order, starts_iteration)
}

fn is_edge_with_moves(code: &Code, destinations: &[usize], block: usize) -> bool {
    let data = &code.blocks[block];
    destinations[block] == block && data.insts.len() == 1 && data.predecessors.len() == 1
}
