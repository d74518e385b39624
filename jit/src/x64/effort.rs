//! Refuses a function on which the register allocator would take out of proportion.

use crate::Error;
use crate::ir::{self, Function, MOST_LIVE_BLOCKS};

pub fn check(function: &Function) -> Result<(), Error> {
    if function.order.len() * function.value_count() <= MOST_LIVE_BLOCKS {
        return Ok(());
    }
    ir::for_each_live_out(function, |_| true, |_, _| {})
}
