//! Compares generated programs across the tiers, and with C or C++.
//!
//! The reference is the switch interpreter, which checks each access against its object. Every other run collects before each allocation.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::AddAssign;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use dsvm::{Engine, ErrorKind, Stage};

use crate::generator::{CPP_PRELUDE, Dialect, generate, generate_for_cpp};
use crate::native::{run_as_c, run_as_cpp};
use crate::tiers::{self, Outcome, Tier};

/// Ends a run that a fault has made endless. A sound one takes milliseconds.
const TIMEOUT: Duration = Duration::from_secs(10);

/// Each kind of failure, and a part of its message.
const FAILURES: [(&str, &str); 5] = [
    ("an index", "out of range"),
    ("a null pointer", "null"),
    ("a division", "by zero"),
    ("an assertion", "assert"),
    ("a throw", "thrown"),
];

/// What a comparison covered, and what it found.
#[derive(Debug, Default)]
pub struct Tally {
    /// How often each thing happened, by a description such as "Kernel programs that trapped".
    pub counts: BTreeMap<String, u64>,
    /// One line for each disagreement or panic, which names the seed and the tier.
    pub differences: Vec<String>,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        other.counts.into_iter().for_each(|(what, count)| self.add(what, count));
        self.differences.extend(other.differences);
    }
}

/// Which seeds get the runs that take a hundred times longer than the others: the multiples of these.
#[derive(Clone, Copy)]
pub struct Intervals {
    /// For compiling ahead of time.
    pub aot: u64,
    /// For g++, if that is to be used at all.
    pub cpp: Option<u64>,
    /// Whether every seed also runs with AVX-512.
    pub avx512: bool,
}

/// Compares the programs of `seeds`. Those that are C share one run of the C compiler, and likewise for C++.
///
/// `announce` is told of each run before it starts, since wrong machine code can end the process.
pub fn compare(
    seeds: impl Iterator<Item = u64>,
    intervals: Intervals,
    mut announce: impl FnMut(u64, Tier),
) -> Tally {
    let mut tally = Tally::default();
    let (mut c_programs, mut cpp_programs) = (Vec::new(), Vec::new());
    for seed in seeds {
        let (source, dialect) = (generate(seed), Dialect::of(seed));
        let mut run = |tier, is_stressed| {
            announce(seed, tier);
            run(&source, tier, is_stressed).map_err(|why| format!("seed {seed}: {tier:?} {why}"))
        };
        let reference = match run(Tier::Interpreter, false) {
            Ok(reference) => reference,
            Err(failure) => {
                tally.differences.push(failure);
                continue;
            }
        };
        tally.count_what_happened(dialect, &reference);
        let expected = reference.transcript();
        for tier in Tier::ALL.into_iter().chain(intervals.avx512.then_some(Tier::Avx512)) {
            let tier = match tier {
                // Only this dialect allocates enough to repay a second run in the interpreter.
                Tier::Interpreter if dialect != Dialect::DScript => continue,
                Tier::AheadOfTime if !seed.is_multiple_of(intervals.aot) => continue,
                Tier::Osr(_) => Tier::Osr(1 + seed % 7),
                other => other,
            };
            match run(tier, true) {
                Ok(outcome) => {
                    tally.note(seed, &format!("{tier:?}"), &expected, &outcome.transcript());
                    if tier == Tier::AheadOfTime {
                        tally.add(format!("{dialect:?} programs compiled ahead of time"), 1);
                    }
                    if tier == Tier::Avx512 {
                        tally.add(format!("{dialect:?} programs run with AVX-512"), 1);
                    }
                    if matches!(tier, Tier::Osr(_)) {
                        let entered = u64::from(outcome.loop_entries > 0);
                        tally.add(format!("{dialect:?} programs entered by OSR"), entered);
                        tally
                            .add(format!("{dialect:?} calls entered by OSR"), outcome.loop_entries);
                    }
                }
                Err(failure) => tally.differences.push(failure),
            }
        }
        if dialect == Dialect::Kernel && cfg!(target_arch = "x86_64") {
            tally.note_machine_code(seed, &source);
        }
        match dialect {
            Dialect::C => c_programs.push(Twin { seed, source, expected }),
            Dialect::Cpp if intervals.cpp.is_some_and(|interval| seed.is_multiple_of(interval)) => {
                cpp_programs.push(Twin { seed, source: generate_for_cpp(seed), expected })
            }
            _ => {}
        }
    }
    tally.compare_with_native(Dialect::C, &c_programs);
    tally.compare_with_native(Dialect::Cpp, &cpp_programs);
    tally
}

fn run(source: &str, tier: Tier, is_stressed: bool) -> Result<Outcome, String> {
    let mut engine = tier.engine();
    engine.set_timeout(TIMEOUT);
    if is_stressed {
        engine.stress_the_collector();
    }
    match without_panic(|| tiers::run_with(engine, "test.ds", source, tier))? {
        Ok(Outcome { result: Err(error), .. }) if error.kind() == ErrorKind::Timeout => {
            Err("did not end".to_owned())
        }
        Ok(outcome) => Ok(outcome),
        Err(errors) => {
            let first = errors.iter().find(|it| it.is_error());
            Err(format!("refused it: {}", first.map_or("", |it| it.message())))
        }
    }
}

fn without_panic<T>(action: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(action)).map_err(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default();
        format!("panicked: {}", message.lines().next().unwrap_or_default())
    })
}

/// A program as C or C++, and what the interpreter made of it.
struct Twin {
    seed: u64,
    source: String,
    expected: String,
}

/// What kernels are meant to reach, and a part of the IR for AVX-512 that shows each.
const FORMS: [(&str, &str); 5] = [
    ("lanes of one byte", "x64 ="),
    ("lanes of two bytes", "x32 ="),
    ("partial sums", "sums of"),
    ("a sum in order", "lane 0 of"),
    ("an interchange", "i64 = minu "),
];

impl Tally {
    /// Any processor can at least check that the code for AVX-512 is made, and decodes.
    fn note_machine_code(&mut self, seed: u64, source: &str) {
        let aim = source.lines().next().unwrap_or_default();
        if !["Vectors", "NarrowLanes", "OrderedSums", "Nests"].iter().any(|it| aim.ends_with(it)) {
            return;
        }
        let list = || {
            let program = Engine::new().list_for_avx512().allow_output().compile("test.ds", source);
            program.map(|it| [Stage::Ir, Stage::Asm].map(|stage| it.dump(stage)))
        };
        match without_panic(list) {
            Ok(Ok([ir, listing])) if !listing.contains("(bad)") => {
                self.add(
                    "Kernel programs listed with AVX-512".to_owned(),
                    listing.contains("zmm").into(),
                );
                for (form, sign) in FORMS {
                    self.add(
                        format!("Kernel programs listed with {form}"),
                        ir.contains(sign).into(),
                    );
                }
            }
            _ => self.differences.push(format!("seed {seed}: its code for AVX-512 is not sound")),
        }
    }

    /// Counts `what` that many times more.
    pub fn add(&mut self, what: String, count: u64) {
        if count > 0 {
            *self.counts.entry(what).or_default() += count;
        }
    }

    fn count_what_happened(&mut self, dialect: Dialect, reference: &Outcome) {
        let mut add =
            |what: &str, count: usize| self.add(format!("{dialect:?} {what}"), count as u64);
        let starting = |word| reference.output.lines().filter(move |line| line.starts_with(word));
        let frames = reference.result.as_ref().err().map_or(0, |error| error.stack().len());
        add("programs", 1);
        add("programs that caught a failure", reference.output.contains("caught").into());
        add("programs that trapped", reference.result.is_err().into());
        if dialect == Dialect::Edge {
            add("rounds that failed", starting("caught").count());
            add("rounds that ended well", starting("end").count());
        }
        if dialect == Dialect::Kernel {
            // The frames below a helper's are `main`, `play` and `kernel`.
            add("programs that trapped in a helper", (frames > 3).into());
            add(
                "programs with a handler of their own that ran",
                starting("handled").take(1).count(),
            );
            add("programs in which every round failed", (starting("end").count() == 0).into());
            add("rounds", starting("round").count());
            for (kind, message) in FAILURES {
                let failed = starting("caught").filter(|line| line.contains(message));
                add(&format!("rounds ended by {kind}"), failed.count());
            }
        }
    }

    fn compare_with_native(&mut self, dialect: Dialect, programs: &[Twin]) {
        if programs.is_empty() {
            return;
        }
        let (mut definitions, mut calls) = (String::new(), String::new());
        for Twin { seed, source, .. } in programs {
            let own = match dialect {
                Dialect::Cpp => format!("namespace p{seed} {{\n{source}}}\nusing p{seed}::main;"),
                _ => source.clone(),
            };
            writeln!(definitions, "#define main main{seed}\n{own}\n#undef main").unwrap();
            writeln!(calls, "printf(\"=> Ok(%d)@\", main{seed}());").unwrap();
        }
        let whole = format!("{definitions}\nint main() {{ {calls} }}");
        let run = || match dialect {
            Dialect::Cpp => run_as_cpp(&format!("{CPP_PRELUDE}{whole}")),
            _ => run_as_c(&whole),
        };
        let language = if dialect == Dialect::Cpp { "C++" } else { "C" };
        match (without_panic(run), programs) {
            (Ok(printed), _) => {
                let mut transcripts = printed.split('@');
                for Twin { seed, expected, .. } in programs {
                    self.add(format!("{dialect:?} programs also run as {language}"), 1);
                    self.note(*seed, language, expected, transcripts.next().unwrap_or_default());
                }
            }
            // g++ 12 crashes on a rare generic lambda, and so gives no verdict.
            (Err(why), [_])
                if dialect == Dialect::Cpp && why.contains("internal compiler error") =>
            {
                self.add("Cpp programs on which g++ crashed".to_owned(), 1)
            }
            (Err(why), [only]) => {
                self.differences.push(format!("seed {}: {language} {why}", only.seed))
            }
            (Err(_), _) => {
                programs.chunks(1).for_each(|alone| self.compare_with_native(dialect, alone))
            }
        }
    }

    fn note(&mut self, seed: u64, other: &str, expected: &str, found: &str) {
        if expected != found {
            let same = expected.lines().zip(found.lines()).take_while(|(a, b)| a == b).count();
            let [expected, found] =
                [expected, found].map(|it| it.lines().nth(same).unwrap_or_default());
            self.differences.push(format!(
                "seed {seed}: {other} gives {found:?} on line {}, and the interpreter {expected:?}",
                same + 1
            ));
        }
    }
}
