//! The sizes past which formulas are refused.

/// Bytes in one file.
pub const FILE_BYTES: usize = 8 << 20;

/// Levels of brackets, signs and powers inside one another.
pub const NESTING: usize = 128;

/// Operations that the outputs need, once tables and lists are written out.
pub const OPERATIONS: usize = 500_000;

/// Items in one batch.
pub const ITEMS: usize = i32::MAX as usize;

/// Parameters of a function.
pub const PARAMETERS: usize = 255;

/// Expressions that come of writing out the calls of functions.
pub const EXPANSION: usize = 2 * OPERATIONS;

/// Formula files that are imported, and how deeply.
pub const IMPORTS: usize = 1000;
pub const IMPORT_DEPTH: usize = 32;

/// Overlays on one base at once.
pub const LAYERS: usize = 32;

/// Calls of models in one version.
pub const MODEL_CALLS: usize = 256;
