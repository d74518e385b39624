//! Refuses a function on which the register allocator would take out of proportion.

use crate::Error;
use crate::ir::{Block, Function, Nest, Value};

/// The allocator's work grows with the blocks that each value lives through, summed over all values.
/// This much takes it about a second.
const MOST_LIVE_BLOCKS: usize = 10_000_000;

pub fn check(function: &Function) -> Result<(), Error> {
    if function.order.len() * function.value_count() <= MOST_LIVE_BLOCKS {
        return Ok(());
    }
    let nest = Nest::new(function);
    let mut last_live: Vec<Option<Value>> = vec![None; function.block_count()];
    let (mut live_blocks, mut waiting) = (0, Vec::new());
    for (value, block) in uses_by_value(function) {
        let Some(home) = nest.home(value) else { continue };
        waiting.push(block);
        while let Some(block) = waiting.pop() {
            if block != home && last_live[block.index()].replace(value) != Some(value) {
                live_blocks += 1;
                waiting.extend(&nest.predecessors[block]);
            }
        }
        if live_blocks > MOST_LIVE_BLOCKS {
            return Err(Error::TooLarge);
        }
    }
    Ok(())
}

fn uses_by_value(function: &Function) -> Vec<(Value, Block)> {
    let mut uses = Vec::new();
    for &block in &function.order {
        let mut note = |operand| uses.push((operand, block));
        function[block].insts.iter().for_each(|&it| function[it].for_each_operand(&mut note));
        function[block].terminator.for_each_operand(&mut note);
    }
    uses.sort_by_key(|&(value, _)| value);
    uses
}
