//! Where the time goes between source and result.

use std::ops::{AddAssign, Index};
use std::time::{Duration, Instant};

use strum::{Display, EnumCount, VariantArray};

/// A step between source and result. Displaying it gives a short name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumCount, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// Reading imports and splitting the source into tokens, or unpacking a bytecode file.
    Read,
    /// Tokens to a syntax tree.
    Parse,
    /// Names, types and borrows.
    Check,
    /// Writing bytecode.
    Emit,
    /// Proving that the bytecode is well formed.
    Verify,
    /// Finding the host's functions, and any code that was compiled ahead of time.
    Link,
    /// The JIT: bytecode to SSA form.
    JitBuild,
    /// The JIT: the passes over that form.
    JitOptimize,
    /// The JIT: choosing instructions.
    JitLower,
    /// The JIT: choosing registers.
    JitAllocate,
    /// The JIT: encoding instructions.
    JitEmit,
    /// The JIT: mapping pages, and describing them to debuggers and profilers.
    JitMap,
    /// Writing C.
    CGeneration,
    /// The system's C compiler.
    CCompiler,
    /// Calls of the script.
    Run,
}

/// The wall time that each [`Phase`] has taken in all. Index it by phase.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timings([Duration; Phase::COUNT]);

impl Timings {
    /// The phases that have run, in order.
    pub fn iter(&self) -> impl Iterator<Item = (Phase, Duration)> + use<> {
        Phase::VARIANTS.iter().copied().zip(self.0).filter(|(_, time)| !time.is_zero())
    }

    /// Counts `time` towards `phase`.
    pub fn record(&mut self, phase: Phase, time: Duration) {
        self.0[phase as usize] += time;
    }

    /// Runs `work`, and counts its time towards `phase`.
    pub fn time<T>(&mut self, phase: Phase, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.record(phase, start.elapsed());
        result
    }
}

impl Index<Phase> for Timings {
    type Output = Duration;

    fn index(&self, phase: Phase) -> &Duration {
        &self.0[phase as usize]
    }
}

impl AddAssign for Timings {
    fn add_assign(&mut self, other: Timings) {
        other.iter().for_each(|(phase, time)| self.record(phase, time));
    }
}
