//! What the optimiser may know of the processor. A back end describes itself with a [`Target`].

use crate::ir::Inst;

#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The most by which an addressing mode shifts its index.
    pub max_index_shift: u8,
    pub vectors: Option<Vectors>,
}

#[derive(Clone, Copy, Debug)]
pub struct Vectors {
    /// The size of one.
    pub bytes: u32,
    /// Whether the back end has a vector form of an instruction, in lanes of its own class.
    pub supports: fn(&Inst) -> bool,
    /// The same for lanes of one or two bytes.
    pub supports_narrow: fn(&Inst, u32) -> bool,
}
