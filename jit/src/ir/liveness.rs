//! Where values are live, found by walking back from each use to the definition.

use super::{Block, Function, Value};
use crate::Error;

/// The register allocator's work, too, grows with the blocks that each value lives through, summed
/// over all values. This much takes it about a second.
pub const MOST_LIVE_BLOCKS: usize = 10_000_000;

/// Calls `visit` once for each value that `is_wanted` and each block at whose end it is live.
/// Fails if there are too many of those for the function to be compiled in proportion to its size.
pub fn for_each_live_out(
    function: &Function,
    is_wanted: impl Fn(Value) -> bool,
    mut visit: impl FnMut(Value, Block),
) -> Result<(), Error> {
    let mut homes = vec![None; function.value_count()];
    let mut uses = Vec::new();
    for &block in &function.order {
        let data = &function[block];
        data.params.iter().chain(&data.insts).for_each(|value| homes[value.index()] = Some(block));
        let mut note = |operand| uses.extend(is_wanted(operand).then_some((operand, block)));
        data.insts.iter().for_each(|&it| function[it].for_each_operand(&mut note));
        data.terminator.for_each_operand(&mut note);
    }
    uses.sort_by_key(|&(value, _)| value);

    let predecessors = function.predecessors();
    // The latest value that was found live at the start, and at the end, of each block.
    let mut live_in: Vec<Option<Value>> = vec![None; function.block_count()];
    let mut live_out = live_in.clone();
    let (mut live_blocks, mut waiting) = (0, Vec::new());
    for (value, block) in uses {
        let Some(home) = homes[value.index()] else { continue };
        waiting.push(block);
        while let Some(block) = waiting.pop() {
            if block == home || live_in[block.index()].replace(value) == Some(value) {
                continue;
            }
            live_blocks += 1;
            for &before in &predecessors[block] {
                if live_out[before.index()].replace(value) != Some(value) {
                    visit(value, before);
                    waiting.push(before);
                }
            }
        }
        if live_blocks > MOST_LIVE_BLOCKS {
            return Err(Error::TooLarge);
        }
    }
    Ok(())
}
