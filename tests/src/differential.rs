//! Compares generated programs across the tiers, and with C.
//!
//! The reference is the interpreter. Every other run collects before each allocation.

use std::fmt::Write;
use std::ops::{AddAssign, Range};

use crate::generator::{Dialect, generate};
use crate::native::run_as_c;
use crate::tiers::{self, Tier};

/// What a comparison covered, and what it found.
#[derive(Debug, Default)]
pub struct Tally {
    /// Programs run in every tier.
    pub programs: u64,
    /// Those that were also run as C.
    pub compared_with_c: u64,
    /// Those that ended in a trap.
    pub trapped: u64,
    /// Those in which a handler ran.
    pub caught: u64,
    /// Those in which a running call moved to machine code.
    pub entered_mid_loop: u64,
    /// One line for each disagreement.
    pub differences: Vec<String>,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.programs += other.programs;
        self.compared_with_c += other.compared_with_c;
        self.caught += other.caught;
        self.trapped += other.trapped;
        self.entered_mid_loop += other.entered_mid_loop;
        self.differences.extend(other.differences);
    }
}

/// Compares the programs of `seeds`. Those that are C share one run of the C compiler.
pub fn compare(seeds: Range<u64>) -> Tally {
    let mut tally = Tally::default();
    let (mut c_source, mut c_main, mut expected_of_c) = (String::new(), String::new(), Vec::new());
    for seed in seeds {
        let source = generate(seed);
        let refused = |errors| panic!("seed {seed}: {errors}");
        let reference = tiers::run(&source, Tier::Interpreter).unwrap_or_else(refused);
        for tier in [Tier::Interpreter, Tier::Compiled, Tier::MidLoop(1 + seed % 7), Tier::Mixed] {
            let mut engine = tier.engine();
            engine.stress_the_collector();
            let outcome = tiers::run_with(engine, "test.ds", &source, tier).unwrap_or_else(refused);
            tally.entered_mid_loop +=
                u64::from(matches!(tier, Tier::MidLoop(_)) && outcome.loop_entries > 0);
            tally.note(seed, &format!("{tier:?}"), &reference.transcript(), &outcome.transcript());
        }
        tally.programs += 1;
        tally.caught += u64::from(reference.output.contains("caught"));
        tally.trapped += u64::from(reference.result.is_err());
        if Dialect::of(seed) == Dialect::C {
            writeln!(c_source, "#define main main{seed}\n{source}\n#undef main").unwrap();
            writeln!(c_main, "printf(\"=> Ok(%d)@\", main{seed}());").unwrap();
            expected_of_c.push((seed, reference.transcript()));
        }
    }

    let printed = run_as_c(&format!("{c_source}\nint main() {{ {c_main} }}"));
    let mut transcripts = printed.split('@');
    for (seed, expected) in expected_of_c {
        tally.compared_with_c += 1;
        tally.note(seed, "C", &expected, transcripts.next().unwrap_or_default());
    }
    tally
}

impl Tally {
    fn note(&mut self, seed: u64, other: &str, expected: &str, found: &str) {
        if expected != found {
            let mut lines = expected.lines().zip(found.lines()).enumerate();
            let first = lines.find(|(_, (expected, found))| expected != found);
            self.differences
                .push(format!("seed {seed}: {other} differs from the interpreter: {first:?}"));
        }
    }
}
