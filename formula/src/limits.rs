//! The sizes past which formulas are refused.

/// Bytes in one file.
pub const FILE_BYTES: usize = 8 << 20;

/// Levels of brackets, signs and powers inside one another.
pub const NESTING: usize = 128;

/// Operations that the outputs need, once tables and lists are written out.
pub const OPERATIONS: usize = 500_000;

/// Items in one batch.
pub const ITEMS: usize = i32::MAX as usize;
