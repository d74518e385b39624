//! A long run of the differential test.
//!
//! Each worker thread runs its batches in child processes, so that machine code that crashes costs
//! one seed and not the run. A child reports in lines: `running SEED TIER` before each run, then
//! `count NUMBER WHAT` and `difference TEXT` for its tally.

use std::num::NonZero;
use std::ops::Range;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use clap::{Parser, ValueEnum};
use dsvm_tests::differential::{Intervals, Tally, compare};
use dsvm_tests::generator::{self, CPP_PRELUDE, Dialect};
use dsvm_tests::tiers::Tier;

/// Runs generated programs in every tier and as C or C++, and reports any difference.
#[derive(Parser)]
struct Arguments {
    /// How many seeds
    #[arg(default_value_t = 100_000)]
    count: u64,
    /// The seed of the first
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// How many workers. The default is one for each core
    #[arg(long)]
    jobs: Option<NonZero<usize>>,
    /// Compile ahead of time each program whose seed is a multiple of this
    #[arg(long, default_value = "251")]
    aot_interval: NonZero<u64>,
    /// Give g++ each program that is C++ and whose seed is a multiple of this
    #[arg(long, default_value = "9")]
    cpp_interval: NonZero<u64>,
    /// Pass over the seeds of the other dialects
    #[arg(long)]
    dialect: Option<Dialect>,
    /// With --show, print the text that g++ gets
    #[arg(long)]
    as_cpp: bool,
    /// Only print the program of this seed
    #[arg(long)]
    show: Option<u64>,
    /// Run in this process and name each run as it starts, as for a debugger
    #[arg(long)]
    in_process: bool,
}

/// Seeds for each child. A child that runs only one dialect gets ten times as many.
const BATCH: u64 = 250;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let seeds = arguments.from..arguments.from + arguments.count;
    if let Some(seed) = arguments.show {
        match arguments.as_cpp {
            true => print!("{CPP_PRELUDE}{}", generator::generate_for_cpp(seed)),
            false => print!("{}", generator::generate(seed)),
        }
        return ExitCode::SUCCESS;
    }
    let tally = if arguments.in_process {
        run_here(seeds, &arguments)
    } else {
        let cores = thread::available_parallelism().ok();
        run_workers(seeds, &arguments, arguments.jobs.or(cores).map_or(1, usize::from))
    };
    if tally.differences.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run_here(seeds: Range<u64>, arguments: &Arguments) -> Tally {
    let seeds =
        seeds.filter(|&seed| arguments.dialect.is_none_or(|only| Dialect::of(seed) == only));
    let intervals = Intervals {
        aot: arguments.aot_interval.get(),
        cpp: Some(arguments.cpp_interval.get()),
        avx512: Tier::Avx512.is_available(),
    };
    let tally = compare(seeds, intervals, |seed, tier| println!("running {seed} {tier:?}"));
    tally.counts.iter().for_each(|(what, count)| println!("count {count} {what}"));
    tally.differences.iter().for_each(|difference| println!("difference {difference}"));
    tally
}

fn run_workers(seeds: Range<u64>, arguments: &Arguments, jobs: usize) -> Tally {
    let (began, batch) =
        (Instant::now(), if arguments.dialect.is_some() { 10 * BATCH } else { BATCH });
    let starts = Mutex::new(seeds.clone().step_by(batch as usize));
    let next_start = || starts.lock().unwrap().next();
    let total = Mutex::new(Tally::default());
    thread::scope(|scope| {
        for _ in 0..jobs {
            scope.spawn(|| {
                while let Some(start) = next_start() {
                    let tally = run_in_child(start..(start + batch).min(seeds.end), arguments);
                    tally.differences.iter().for_each(|difference| println!("{difference}"));
                    *total.lock().unwrap() += tally;
                }
            });
        }
    });
    let total = total.into_inner().unwrap();
    total.counts.iter().for_each(|(what, count)| println!("{count:>9} {what}"));
    let (count, differences) = (seeds.end - seeds.start, total.differences.len());
    println!("{count} seeds in {:.0?}: {differences} differences", began.elapsed());
    total
}

fn run_in_child(seeds: Range<u64>, arguments: &Arguments) -> Tally {
    let mut tally = Tally::default();
    if seeds.is_empty() {
        return tally;
    }
    // Unlike the file's own path, this still names the same program after a new build.
    let child = Command::new("/proc/self/exe")
        .arg(format!("--aot-interval={}", arguments.aot_interval))
        .arg(format!("--cpp-interval={}", arguments.cpp_interval))
        .args(
            arguments
                .dialect
                .and_then(|it| it.to_possible_value())
                .map(|it| format!("--dialect={}", it.get_name())),
        )
        .args(["--in-process", "--from", &seeds.start.to_string()])
        .arg((seeds.end - seeds.start).to_string())
        .stderr(Stdio::inherit())
        .output()
        .expect("the program can run itself");
    let report = String::from_utf8_lossy(&child.stdout);
    let mut last_run = (seeds.start, "the generator");
    for line in report.lines() {
        let (kind, text) = line.split_once(' ').unwrap_or_default();
        let numbered =
            text.split_once(' ').and_then(|(first, rest)| Some((first.parse().ok()?, rest)));
        match (kind, numbered) {
            ("running", Some(run)) => last_run = run,
            ("count", Some((count, what))) => tally.add(what.to_owned(), count),
            _ => tally.differences.push(text.to_owned()),
        }
    }
    if !child.status.success() && tally.differences.is_empty() {
        let (seed, tier) = last_run;
        tally = run_in_child(seeds.start..seed, arguments);
        tally.differences.push(format!("seed {seed}: {tier} ended with {}", child.status));
        tally += run_in_child(seed + 1..seeds.end, arguments);
    }
    tally
}
