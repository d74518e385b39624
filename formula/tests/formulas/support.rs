//! The tiers, and short ways to score in all of them.

use std::io;
use std::time::{Duration, Instant};

use dsvm::{Engine, JitMode, Resolver, Stage, TierEvent, Tuning};
use dsvm_formula::{Batch, Formulas, Schema, Scorer, Type, Value};

/// Longer than anything takes, on any machine.
pub const PATIENCE: Duration = Duration::from_secs(600);

/// A way of running formulas that leaves nothing to timing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tier {
    Interpreter,
    Compiled,
    Sse2,
    /// Each loop starts in the interpreter, and moves to machine code after this many iterations.
    Osr(u64),
}

impl Tier {
    pub const ALL: [Tier; 4] = [Tier::Interpreter, Tier::Compiled, Tier::Sse2, Tier::Osr(1)];

    pub fn engine(self) -> Engine {
        let mut engine = Engine::new();
        match self {
            Tier::Interpreter => engine.set_jit(JitMode::Off),
            Tier::Compiled => engine.set_jit(JitMode::Eager),
            Tier::Sse2 => engine.set_jit(JitMode::Eager).use_only_sse2(),
            Tier::Osr(loop_turns) => {
                engine.set_tuning(Tuning { calls: u64::MAX, loop_turns, in_background: false })
            }
        };
        engine.on_tier_event(|event| {
            assert!(!matches!(event, TierEvent::NotCompiled { .. }), "{event}");
        });
        engine
    }

    /// A silent fallback would agree with the interpreter for free.
    pub fn assert_ran(self, formulas: &Formulas) {
        let all = formulas.counts();
        assert!(!all.is_empty());
        for counts in all {
            let is_compiled = counts.tier == dsvm::Tier::Jit;
            let as_expected = match self {
                Tier::Interpreter => !is_compiled && counts.loop_entries == 0,
                Tier::Compiled | Tier::Sse2 => is_compiled && counts.interpreted_calls == 0,
                Tier::Osr(after) => counts.interpreted_turns < after || counts.loop_entries > 0,
            };
            assert!(as_expected, "{self:?} did not run as it should: {counts:?}");
        }
    }
}

/// Finds these files, each a name and a text.
pub struct Files<'a>(pub &'a [(&'a str, &'a str)]);

impl Resolver for Files<'static> {
    fn resolve(&self, _importer: &str, path: &str) -> io::Result<String> {
        self.read(path).map(|_| path.to_owned())
    }

    fn read(&self, name: &str) -> io::Result<String> {
        let file = self.0.iter().find(|file| file.0 == name);
        file.map(|file| file.1.to_owned()).ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

/// Finds one script, as `lib.ds`.
pub fn library(script: &'static str) -> Files<'static> {
    Files(vec![("lib.ds", script)].leak())
}

/// Equal for equal doubles, the sign of zero included, and for any two NaNs.
pub fn bits(value: f64) -> u64 {
    if value.is_nan() { f64::NAN.to_bits() } else { value.to_bits() }
}

pub fn load(engine: &Engine, schema: &Schema, text: &str) -> Formulas {
    Formulas::new(engine, schema, "base.dsf", text).unwrap_or_else(|errors| panic!("{errors}"))
}

/// The first output for each item.
pub fn score(formulas: &Formulas, batch: &Batch<'_>) -> Vec<Option<f64>> {
    let mut scorer = Scorer::new();
    let scores = scorer.score(formulas, batch).unwrap();
    (0..batch.len()).map(|item| scores.first().get(item)).collect()
}

/// Asserts that the first output of `text` is `expected` in every tier.
#[track_caller]
pub fn assert_scores<T: Copy + Into<Option<f64>>>(
    schema: &Schema,
    text: &str,
    inputs: &[(&str, Value<'_>)],
    expected: &[T],
) {
    let expected: Vec<Option<f64>> = expected.iter().map(|&it| it.into()).collect();
    for tier in Tier::ALL {
        let formulas = load(&tier.engine(), schema, text);
        let found = score(&formulas, &Batch::new(expected.len(), inputs));
        // As text, NaN equals itself and the zeros differ.
        assert_eq!(format!("{found:?}"), format!("{expected:?}"), "{text:.200} in {tier:?}");
        tier.assert_ran(&formulas);
    }
}

/// Asserts that every loop over items has vector code: with missing values, and without.
pub fn assert_vectorised(formulas: &Formulas) {
    let listing = formulas.dump(Stage::Ir);
    let loops: Vec<_> = listing.split("\n\n").filter(|it| it.contains("poll")).collect();
    assert!(!loops.is_empty(), "{listing}");
    for function in loops {
        // A loop that only stores constants names no vector type, but takes several items at once.
        let takes_several = |line: &str| {
            line.contains("i32 = add") && [", 4", ", 8"].iter().any(|it| line.ends_with(it))
        };
        let has_vectors =
            ["x4 ", "x8 ", "x16 ", "x32 ", "x64 "].iter().any(|it| function.contains(it));
        let is_vector = has_vectors || function.lines().any(takes_several);
        let is_excused = !is_x86_feature_detected!("avx2") || mostly_fetches_fields(function);
        assert!(is_vector || is_excused, "{function}");
    }
}

/// The JIT leaves a loop scalar if it does less than three things for each field that it reads.
fn mostly_fetches_fields(function: &str) -> bool {
    let iteration = function.lines().skip_while(|line| line.trim() != "poll");
    let values: Vec<_> = iteration.filter(|line| line.contains(" = ")).collect();
    let has_structs = values.iter().any(|line| line.contains("i64 = mul"));
    let fields = values.iter().filter(|line| line.contains("load") && line.contains("* 1")).count();
    // Three of the values only count items and find their structs.
    has_structs && values.len() < 3 + 3 * fields
}

/// A schema of these columns of `f64`.
pub fn doubles(names: &[&str]) -> Schema {
    names.iter().fold(Schema::new(), |schema, name| schema.item(name, Type::F64))
}

/// Asserts what `text` makes of the column `x`, in every tier. `None` is missing.
#[track_caller]
pub fn assert_maps<T, U>(text: &str, x: &[T], expected: &[U])
where
    T: Copy + Into<Option<f64>>,
    U: Copy + Into<Option<f64>>,
{
    let values: Vec<f64> = x.iter().map(|&it| it.into().unwrap_or(0.0)).collect();
    let missing: Vec<bool> = x.iter().map(|&it| it.into().is_none()).collect();
    let inputs = [("x", Value::from(&values).with_missing(&missing))];
    assert_scores(&doubles(&["x"]), text, &inputs, expected);
}

/// Asks again until `holds` does. It gives up only so that a fault cannot hang the tests.
#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never came about");
        std::thread::yield_now();
    }
}
