//! What the emitter leaves for a debugger.

use regalloc2::PReg;
use smallvec::SmallVec;

use crate::ir::Site;

/// What the emitter knows of its code. Each entry holds from its position up to the next one's.
#[derive(Debug, Default)]
#[cfg_attr(not(feature = "gdb"), expect(dead_code))]
pub struct Notes {
    /// The source, or `None` for code that belongs to the function as a whole.
    pub sites: Vec<(usize, Option<Site>)>,
    pub frames: Vec<(usize, FrameShape)>,
    pub inlined_calls: Vec<Site>,
    /// Where the frame's objects start, from the caller's stack pointer.
    pub objects: i32,
}

/// What lies on the stack below the return address.
#[derive(Debug)]
#[cfg_attr(not(feature = "gdb"), expect(dead_code))]
pub struct FrameShape {
    /// The registers that have been pushed, in order.
    pub pushed: SmallVec<[PReg; 6]>,
    /// How many bytes lie below those, or `None` if `rbp` points to the last of them.
    pub bytes: Option<i32>,
}

impl Notes {
    pub fn site(&mut self, position: usize, site: Option<Site>) {
        self.sites.pop_if(|last| last.0 == position);
        if cfg!(feature = "gdb") && self.sites.last().and_then(|last| last.1) != site {
            self.sites.push((position, site));
        }
    }

    pub fn frame(&mut self, position: usize, pushed: &[PReg], bytes: Option<i32>) {
        self.frames.pop_if(|last| last.0 == position);
        if cfg!(feature = "gdb") {
            self.frames.push((position, FrameShape { pushed: pushed.into(), bytes }));
        }
    }
}
