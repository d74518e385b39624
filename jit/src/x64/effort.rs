//! Refuses a function on which the register allocator would take out of proportion.

use crate::Error;
use crate::ir::{Function, Loop, Nest, Value};

/// The allocator's work grows with the blocks that each value lives through, summed over all values.
/// This much takes it about a second.
const MOST_LIVE_BLOCKS: usize = 10_000_000;

pub fn check(function: &Function) -> Result<(), Error> {
    let is_small = function.order.len() * function.value_count() <= MOST_LIVE_BLOCKS;
    if is_small || live_blocks(function) <= MOST_LIVE_BLOCKS {
        Ok(())
    } else {
        Err(Error::TooLarge)
    }
}

/// Takes a value to live from its definition to its last use, or to the end of a loop that repeats
/// that use.
fn live_blocks(function: &Function) -> usize {
    let (nest, positions) = (Nest::new(function), function.positions());
    let mut lengths = vec![0; function.value_count()];
    let mut open_loops: Vec<&Loop> = Vec::new();
    for (position, &block) in function.order.iter().enumerate() {
        while open_loops.pop_if(|open| open.positions.end <= position).is_some() {}
        open_loops.extend(nest.loop_at(block));
        let mut note_use = |value: Value| {
            let Some(start) = nest.home(value).map(|home| positions[home.index()]) else { return };
            let outermost = open_loops.partition_point(|open| open.positions.start <= start);
            let end = open_loops.get(outermost).map_or(position, |open| open.positions.end);
            lengths[value.index()] = lengths[value.index()].max(end - start);
        };
        for &value in &function[block].insts {
            function[value].for_each_operand(&mut note_use);
        }
        function[block].terminator.for_each_operand(&mut note_use);
    }
    lengths.iter().sum()
}
