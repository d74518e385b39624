//! Bounds the time between two checks for a request to stop.
//!
//! Every tier checks on each iteration of a loop, around each call of an import, and on entering a
//! function that could recurse. That leaves straight-line code, so the emitter adds up the cost of
//! the longest path since the last check, and inserts a `Poll` when that is over budget.

use crate::bytecode::Instr;

/// A rough time, in which a simple instruction takes 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost(u32);

const BUDGET: u32 = 1 << 14;

/// What follows a call gets less. It may run once for each frame as a deep recursion returns.
const BUDGET_AFTER_CALL: u32 = 1 << 10;

const CALL: u32 = 32;
const MATH: u32 = 64;

impl Cost {
    /// The cost since the last check, once `instr` has run too.
    pub fn after(self, instr: &Instr) -> Cost {
        Cost(match *instr {
            Instr::Poll | Instr::CallHost { .. } => 0,
            Instr::Call { .. } => self.0.max(BUDGET - BUDGET_AFTER_CALL) + CALL,
            Instr::Math { .. } => self.0 + MATH,
            Instr::Copy { size, .. } | Instr::Zero { size, .. } => self.0 + size / 4,
            _ => self.0 + 1,
        })
    }

    /// Whether a `Poll` should follow `instr`, which has brought the cost to this.
    pub fn needs_poll_after(self, instr: &Instr) -> bool {
        // A stop after one of the others could leave half of a string stored.
        use Instr::{Binary, Branch, Call, Compare, Copy, Math, Unary, Zero};
        let is_safe_point =
            matches!(instr, Unary { .. } | Binary { .. } | Compare { .. } | Math { .. })
                || matches!(instr, Branch { .. } | Copy { .. } | Zero { .. } | Call { .. });
        self.0 > BUDGET && is_safe_point
    }
}
