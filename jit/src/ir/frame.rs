//! The objects of [`Region::Frame`](dsvm_compiler::bytecode::Region::Frame).

use std::ops::Range;

use dsvm_compiler::bytecode;

use super::Value;

/// The unit's own objects come first, then those of each inlined call.
#[derive(Debug, Default)]
pub struct Frame {
    pub bytes: u32,
    /// Where each object starts, in order.
    starts: Vec<u32>,
    /// The objects that may hold the address of one on the heap, in order.
    pub roots: Vec<Range<u32>>,
    /// The [`Roots`](dsvm_compiler::abi::Roots) that the function links in, if it needs to.
    pub root_record: Option<RootRecord>,
    /// For a loop entry, the address and the size of the first part, which is the interpreter's.
    pub borrowed: Option<(Value, u32)>,
    /// The interpreter's variables that may point into that part.
    pub possible_borrows: Vec<Value>,
}

/// Two offsets in the frame.
#[derive(Clone, Copy, Debug)]
pub struct RootRecord {
    pub record: u32,
    /// The first word that it describes.
    pub start: u32,
}

impl Frame {
    /// Makes room for a call of `function`, and says where that starts.
    pub fn add(&mut self, function: &bytecode::Function) -> u32 {
        let start = self.bytes;
        self.starts.extend(function.frame_objects.iter().map(|offset| start + offset));
        self.roots.extend(function.frame_roots.iter().map(|it| start + it.start..start + it.end));
        self.bytes += function.frame_bytes;
        start
    }

    /// Makes room for one more object, and says where that starts.
    pub fn add_object(&mut self, bytes: u32) -> u32 {
        let start = self.bytes;
        self.starts.push(start);
        self.bytes += bytes;
        start
    }

    /// Leaves the objects so far where the interpreter has them, at `memory`.
    pub fn take_over(&mut self, memory: Value) {
        self.borrowed = Some((memory, self.bytes));
    }

    pub fn borrowed_bytes(&self) -> u32 {
        self.borrowed.map_or(0, |(_, bytes)| bytes)
    }

    /// The object that holds the byte at `offset`, with any padding after it.
    pub fn object_at(&self, offset: u32) -> Range<u32> {
        let next = self.starts.partition_point(|&start| start <= offset);
        let start = self.starts[..next].last().copied().unwrap_or(0);
        start..self.starts.get(next).copied().unwrap_or(self.bytes)
    }
}
