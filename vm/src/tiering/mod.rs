//! When code moves from the switch interpreter to a faster tier, and where machine code is kept.

mod ahead;
mod cache;
mod heat;
mod worker;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use dsvm_jit::PerfMap;

pub use self::ahead::AheadOfTime;
pub use self::cache::CodeCache;
pub use self::heat::{Entry, Heat, LoopEntry, NativeEntry};

/// What runs a function. Displaying it gives `interpreter`, `jit` or `aot`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tier {
    /// One of the interpreters.
    Interpreter,
    /// Machine code from the JIT.
    Jit,
    /// Code that was compiled ahead of time.
    Aot,
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Tier::Interpreter => "interpreter",
            Tier::Jit => "jit",
            Tier::Aot => "aot",
        })
    }
}

/// When scripts are compiled to machine code. Results are the same in every mode.
///
/// Where there is no JIT, or executable memory cannot be mapped, the interpreter runs everything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum JitMode {
    /// Start in the interpreter, and compile what gets hot on a background thread.
    #[default]
    Auto,
    /// Map no executable memory: interpret whatever was not compiled ahead of time.
    Off,
    /// Compile every function before any runs.
    Eager,
    /// The same without optimising, so that a debugger can step by line and show variables.
    Debug,
}

/// What counts as hot. Hot code is compiled under [`JitMode::Auto`], and where no machine code will
/// come it moves to the faster of the two interpreters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// The calls after which a function is compiled. With `u64::MAX`, only its loops are.
    pub calls: u64,
    /// The iterations of a function's loops after which a running call moves to machine code.
    pub loop_turns: u64,
    /// Whether to compile on a background thread. Otherwise the script waits, which makes the
    /// moment of the move repeatable.
    pub in_background: bool,
}

impl Default for Tuning {
    fn default() -> Tuning {
        Tuning { calls: 200, loop_turns: 2000, in_background: true }
    }
}

/// Something that happened between the tiers. Displaying it gives one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's line says what its fields are")]
pub enum TierEvent {
    /// `function` became machine code: all of it, or from the loop at `loop_line` on.
    #[non_exhaustive]
    Compiled { function: String, loop_line: Option<usize>, bytes: usize, time: Duration },
    /// A running call of `function` moved to machine code at the loop on `line`.
    #[non_exhaustive]
    EnteredLoop { function: String, line: usize },
    /// The loop on `line` was compiled without vectors. Only the loops of formulas are reported.
    #[non_exhaustive]
    ScalarLoop { function: String, line: usize },
    /// `function` stays in the interpreter.
    #[non_exhaustive]
    NotCompiled { function: String, reason: String },
    /// `function` runs the code that was compiled ahead of time under `hash`.
    #[non_exhaustive]
    Linked { function: String, hash: String },
    /// `function`, or one that it leads to, is not what any linked code was compiled from.
    #[non_exhaustive]
    NotLinked { function: String },
}

impl fmt::Display for TierEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TierEvent::Compiled { function, loop_line, bytes, time } => {
                let from = loop_line
                    .map(|line| format!(" from the loop at line {line}"))
                    .unwrap_or_default();
                write!(
                    f,
                    "jit: compiled {function}{from} ({bytes} bytes, {:.2} ms)",
                    time.as_secs_f64() * 1e3
                )
            }
            TierEvent::EnteredLoop { function, line } => {
                write!(f, "jit: entered {function} in the loop at line {line}")
            }
            TierEvent::ScalarLoop { function, line } => {
                write!(f, "jit: the loop of {function} at line {line} does not run in vectors")
            }
            TierEvent::NotCompiled { function, reason } => {
                write!(f, "interpreter: keeps {function}: {reason}")
            }
            TierEvent::Linked { function, hash } => write!(f, "aot: linked {function} ({hash})"),
            TierEvent::NotLinked { function } => {
                write!(f, "interpreter: starts {function}: no code was built for it as it is now")
            }
        }
    }
}

type Observer = Arc<dyn Fn(&TierEvent) + Send + Sync>;

#[derive(Clone, Default)]
pub struct Policy {
    pub mode: JitMode,
    pub tuning: Tuning,
    pub options: dsvm_jit::Options,
    pub observer: Option<Observer>,
    pub perf_map: Option<Arc<PerfMap>>,
    pub ignores_aot: bool,
}

impl Policy {
    fn notify(&self, event: impl FnOnce() -> TierEvent) {
        if let Some(observer) = &self.observer {
            // It may be called beneath machine code, through which a panic cannot pass.
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| observer(&event())));
        }
    }

    pub fn may_compile(&self) -> bool {
        self.mode != JitMode::Off && dsvm_jit::SUPPORTED
    }

    fn compiles_what_is_hot(&self) -> bool {
        self.mode == JitMode::Auto && dsvm_jit::SUPPORTED
    }
}
