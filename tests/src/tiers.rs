//! Runs a script in one tier, and asserts that it was really that tier which ran it.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use dsvm::{
    Diagnostics, Engine, Files, Instance, JitMode, Program, RuntimeError, TierEvent, Tuning,
};

use crate::native::{build_library, compiler};

/// A way of running a script that leaves nothing to timing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Only the switch interpreter, which checks each access against its object. This is the reference.
    Interpreter,
    /// Only threaded code.
    Threaded,
    /// Both interpreters, which call each other both ways and hand over running loops.
    BothInterpreters,
    /// Only machine code.
    Compiled,
    /// Only machine code, which asserts what the optimiser has assumed.
    Audited,
    /// Only machine code, for a processor without AVX2.
    Sse2,
    /// Only machine code, with AVX-512. It is not among [`Tier::ALL`], as only long runs use it.
    Avx512,
    /// Calls start in the interpreter, and move to machine code after this many iterations of loops.
    Osr(u64),
    /// Functions are compiled at their second call and never inlined, so the tiers call each other both ways.
    Mixed,
    /// Only machine code that no pass has touched, as a debugger gets it.
    Debug,
    /// Only code that the system's C compiler has built.
    AheadOfTime,
}

impl Tier {
    /// One of each.
    pub const ALL: [Tier; 10] = [
        Tier::Interpreter,
        Tier::Threaded,
        Tier::BothInterpreters,
        Tier::Compiled,
        Tier::Audited,
        Tier::Sse2,
        Tier::Osr(1),
        Tier::Mixed,
        Tier::Debug,
        Tier::AheadOfTime,
    ];

    /// Whether this processor can run it.
    pub fn is_available(self) -> bool {
        use Tier::*;
        #[cfg(target_arch = "x86_64")]
        if self == Avx512 {
            return is_x86_feature_detected!("avx512vbmi2") && is_x86_feature_detected!("avx512dq");
        }
        cfg!(target_arch = "x86_64")
            || matches!(self, Interpreter | Threaded | BothInterpreters | AheadOfTime)
    }

    /// An engine that runs scripts this way, and lets them print.
    pub fn engine(self) -> Engine {
        let at_once = |calls, loop_turns| Tuning { calls, loop_turns, in_background: false };
        let mut engine = Engine::new();
        match self {
            Tier::Interpreter => engine
                .set_jit(JitMode::Off)
                .set_tuning(at_once(u64::MAX, u64::MAX))
                .check_accesses(),
            Tier::Threaded => engine.set_jit(JitMode::Off).set_tuning(at_once(0, 0)),
            Tier::BothInterpreters => engine.set_jit(JitMode::Off).set_tuning(at_once(2, 3)),
            Tier::AheadOfTime => engine.set_jit(JitMode::Off),
            Tier::Debug => engine.set_jit(JitMode::Debug),
            Tier::Compiled => engine.set_jit(JitMode::Eager).avoid_avx512(),
            Tier::Audited => engine.set_jit(JitMode::Eager).audit_the_optimizer(),
            Tier::Sse2 => engine.set_jit(JitMode::Eager).use_only_sse2(),
            Tier::Avx512 => engine.set_jit(JitMode::Eager),
            Tier::Osr(turns) => engine.set_tuning(at_once(u64::MAX, turns)),
            Tier::Mixed => engine.set_tuning(at_once(1, 7)).never_inline(),
        };
        engine.allow_output();
        engine
    }

    /// Panics unless `instance` has run its code as this tier should have.
    pub fn assert_ran(self, instance: &Instance) {
        for counts in instance.counts() {
            let ran_only_in = |tier| counts.tier == tier && counts.interpreted_calls == 0;
            let as_expected = match self {
                Tier::Interpreter => {
                    counts.tier == dsvm::Tier::Interpreter
                        && counts.loop_entries == 0
                        && !counts.is_threaded
                }
                Tier::Threaded => ran_only_in(dsvm::Tier::Interpreter),
                Tier::BothInterpreters => {
                    counts.tier == dsvm::Tier::Interpreter && counts.interpreted_calls <= 2
                }
                Tier::Compiled | Tier::Audited | Tier::Sse2 | Tier::Avx512 | Tier::Debug => {
                    ran_only_in(dsvm::Tier::Jit)
                }
                Tier::AheadOfTime => ran_only_in(dsvm::Tier::Aot),
                Tier::Osr(after) => counts.interpreted_turns < after || counts.loop_entries > 0,
                Tier::Mixed => counts.interpreted_calls <= 1,
            };
            assert!(as_expected, "{self:?} did not run as it should: {counts:?}");
        }
    }
}

/// Compiling for any tier.
pub trait CompileFor {
    /// Has later programs use `source`, as `compiler` builds it with warnings as errors.
    fn link_c(&mut self, compiler: &str, name: &str, source: &str) -> Result<(), Diagnostics>;

    /// The same with the system's compiler, if `tier` needs it.
    fn link_for(&mut self, tier: Tier, name: &str, source: &str) -> Result<(), Diagnostics> {
        if tier == Tier::AheadOfTime { self.link_c(&compiler(), name, source) } else { Ok(()) }
    }

    /// Compiles `source`, and first builds its C if `tier` needs that.
    fn compile_for(&self, tier: Tier, name: &str, source: &str) -> Result<Program, Diagnostics>;
}

impl CompileFor for Engine {
    fn link_c(&mut self, compiler: &str, name: &str, source: &str) -> Result<(), Diagnostics> {
        let c = self.interface().compile(name, source, Some(&Files::anywhere()))?.to_c();
        let directory = tempfile::tempdir().unwrap();
        // SAFETY: it has just been built from generated C.
        unsafe { self.load_aot(build_library(compiler, c.text(), directory.path())) }.unwrap();
        Ok(())
    }

    fn compile_for(&self, tier: Tier, name: &str, source: &str) -> Result<Program, Diagnostics> {
        let mut engine = self.clone();
        engine.link_for(tier, name, source)?;
        engine.compile(name, source)
    }
}

/// Output that a test can read back.
#[derive(Clone, Default)]
pub struct Capture(Arc<Mutex<Vec<u8>>>);

impl Capture {
    /// All that has been written.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().unwrap()).into_owned()
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What running `main` came to.
pub struct Outcome {
    /// The program that ran.
    pub program: Program,
    /// What it printed.
    pub output: String,
    /// The value of `main`.
    pub result: Result<i32, RuntimeError>,
    /// How many running calls moved to machine code.
    pub loop_entries: u64,
}

impl Outcome {
    /// Everything on which the tiers must agree.
    pub fn transcript(&self) -> String {
        format!("{}=> {:?}", self.output, self.result)
    }
}

/// Runs the `main` of `source` in `tier`.
pub fn run(source: &str, tier: Tier) -> Result<Outcome, Diagnostics> {
    run_with(tier.engine(), "test.ds", source, tier)
}

/// Runs the `main` of `source` on `engine`, which [`Tier::engine`] made.
pub fn run_with(
    mut engine: Engine,
    name: &str,
    source: &str,
    tier: Tier,
) -> Result<Outcome, Diagnostics> {
    engine.link_for(tier, name, source)?;
    run_linked(engine, name, source, tier)
}

/// The same, on an engine that has any C that the tier needs.
pub fn run_linked(
    mut engine: Engine,
    name: &str,
    source: &str,
    tier: Tier,
) -> Result<Outcome, Diagnostics> {
    let refusals = Capture::default();
    let log = refusals.clone();
    engine.on_tier_event(move |event| {
        if let TierEvent::NotCompiled { .. } = event {
            writeln!(log.clone(), "{event}").unwrap();
        }
    });
    let program = engine.compile(name, source)?;
    let mut instance = Instance::new(&program).unwrap();
    let output = Capture::default();
    instance.set_output(output.clone());
    let result = match program.function::<(), ()>("main") {
        Ok(main) => instance.call(&main, ()).map(|()| 0),
        Err(_) => instance.call(&program.function::<(), i32>("main").unwrap(), ()),
    };
    assert_eq!(refusals.text(), "", "the JIT gave up");
    tier.assert_ran(&instance);
    let loop_entries = instance.counts().iter().map(|counts| counts.loop_entries).sum();
    Ok(Outcome { program, output: output.text(), result, loop_entries })
}

/// Asserts that `source` prints `expected` in every tier.
pub fn assert_prints(source: &str, expected: &str) {
    assert_prints_in(Tier::ALL, source, expected);
}

/// The same in some.
pub fn assert_prints_in(tiers: impl IntoIterator<Item = Tier>, source: &str, expected: &str) {
    for tier in tiers {
        assert_eq!(
            run(source, tier).unwrap().transcript(),
            format!("{expected}=> Ok(0)"),
            "in {tier:?}"
        );
    }
}
