//! The sizes past which a model is refused.

/// The most bytes in a model's file.
pub const FILE_BYTES: usize = 256 << 20;

pub const FEATURES: usize = 1_000_000;
pub const OUTPUTS: usize = 10_000;

/// Splits from a root to a leaf.
pub const DEPTH: usize = 1000;

/// Levels of a JSON or UBJSON document, and its values, of which an array of numbers is one.
pub const NESTING: usize = 32;
pub const VALUES: usize = 8_000_000;
