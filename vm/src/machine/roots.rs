//! Finding the collector's roots in the calls that are in progress, in every tier.

use std::ops::Range;

use dsvm_compiler::abi::Roots;
use dsvm_compiler::bytecode::{FunctionId, Pc, Reg};
use foldhash::HashMap;

use super::Machine;
use crate::interpreter;

/// What the calls in progress can reach.
#[derive(Default)]
pub struct FrameRoots {
    /// The contents of live registers.
    pub words: Vec<usize>,
    /// Memory in frames.
    pub ranges: Vec<Range<usize>>,
    /// The live registers at each call so far. A deep stack repeats a few calls.
    live: HashMap<(FunctionId, Pc), Vec<Reg>>,
}

impl FrameRoots {
    /// # Safety
    /// `registers` must lead to all those of `function`.
    unsafe fn add_registers(
        &mut self,
        machine: &Machine,
        function: FunctionId,
        waits_at: Pc,
        registers: *const u64,
    ) {
        let live = self
            .live
            .entry((function, waits_at))
            .or_insert_with(|| machine.program.live_addresses(function, waits_at));
        for reg in live {
            // SAFETY: the caller vouches for the register. Generated C may not have written it.
            self.words.push(unsafe { registers.add(reg.index()).read_volatile() } as usize);
        }
    }
}

impl Machine {
    /// Only the runtime's own code, which a script has called, may ask.
    pub(super) fn frame_roots(&self) -> FrameRoots {
        let mut roots = FrameRoots::default();
        interpreter::for_each_frame(self, |frame| {
            let objects = self.program.module.function(frame.function).frame_roots.iter();
            let at = |offset: u32| frame.memory + offset as usize;
            roots.ranges.extend(objects.map(|object| at(object.start)..at(object.end)));
            if let Some(waits_at) = frame.waits_at {
                // SAFETY: they are that call's registers.
                unsafe { roots.add_registers(self, frame.function, waits_at, frame.registers) };
            }
        });

        // SAFETY: machine code links in only records in its own frames, fills them in before any
        // call in which the collector may run, and unlinks them before it returns.
        unsafe {
            let mut next = (*self.context.get()).roots;
            while let Some(&Roots { previous, start, function, extent }) = next.as_ref() {
                if function == Roots::NO_FUNCTION {
                    roots.ranges.push(start.expose_provenance()..start.add(extent as usize).addr());
                } else {
                    roots.add_registers(self, function, Pc(extent), start);
                }
                next = previous;
            }
        }
        roots
    }
}
