//! Passes that change the graph of blocks.

pub mod bypass;
pub mod select;
pub mod threading;
pub mod tidy;
