//! Keeps eight threads at calls, reloads, overlays, timeouts and tier-ups, and checks every result.
//! It fails if memory, mappings or threads go on growing.

mod formulas;
mod scripts;

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use clap::Parser;

use self::formulas::Scoring;
use self::scripts::Calling;

const THREADS: u64 = 8;
const PERIODS: u32 = 10;
const LOOKS_IN_A_PERIOD: u32 = 60;

#[derive(Parser)]
struct Arguments {
    /// How long to go on.
    #[arg(default_value = "10min", value_parser = humantime::parse_duration)]
    duration: Duration,
}

/// Resident KiB, mappings and threads.
type Footprint = [usize; 3];

fn footprint() -> Footprint {
    let read = |path| std::fs::read_to_string(path).unwrap();
    let status = read("/proc/self/status");
    let field = |name| {
        let line = status.lines().find_map(|line| line.strip_prefix(name));
        line.unwrap().split_whitespace().next().unwrap().parse().unwrap()
    };
    [field("VmRSS:"), read("/proc/self/maps").lines().count(), field("Threads:")]
}

/// Runs the threads for as long as `meanwhile` takes.
fn soak<T>(meanwhile: impl FnOnce(&Calling, &Scoring) -> T) -> T {
    let (calling, scoring, is_over) = (&Calling::new(), &Scoring::new(), &AtomicBool::new(false));
    // Otherwise a wrong result would show only at the end.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(1);
    }));
    thread::scope(|scope| {
        for seed in 0..THREADS {
            scope.spawn(move || {
                let mut random = fastrand::Rng::with_seed(seed);
                while !is_over.load(Ordering::Relaxed) {
                    calling.take_turn(&mut random);
                    scoring.take_turn(&mut random);
                }
            });
        }
        let result = meanwhile(calling, scoring);
        is_over.store(true, Ordering::Relaxed);
        result
    })
}

/// The footprint once the threads have had time to end. Neither a scope nor a dropped program waits
/// for that: a compilation that is under way is finished first.
fn settled([.., threads]: Footprint) -> Footprint {
    let start = Instant::now();
    while footprint()[2] > threads && start.elapsed() < Duration::from_secs(5) {
        thread::sleep(Duration::from_millis(10));
    }
    footprint()
}

fn main() {
    let pause = Arguments::parse().duration / PERIODS / LOOKS_IN_A_PERIOD;
    let before = footprint();
    let peaks = soak(|calling, scoring| {
        let period = |number| {
            let mut peak = Footprint::default();
            for _ in 0..LOOKS_IN_A_PERIOD {
                thread::sleep(pause);
                peak.iter_mut().zip(footprint()).for_each(|(peak, now)| *peak = now.max(*peak));
            }
            let [memory, mappings, threads] = peak;
            println!("{number:2}: at most {memory} KiB, {mappings} mappings, {threads} threads");
            peak
        };
        let peaks: Vec<_> = (1..=PERIODS).map(period).collect();
        println!("{:?}\n{:?}", calling.counts, scoring.experiments.counters());
        peaks
    });
    let after = settled(before);
    println!("KiB, mappings and threads before: {before:?}, and after: {after:?}");
    let (early, late) = peaks.split_at(peaks.len() / 2);
    for (at, what) in ["memory", "mappings", "threads"].into_iter().enumerate() {
        let [early, late] = [early, late].map(|it| it.iter().map(|peak| peak[at]).max().unwrap());
        assert!(late <= early + early / 10 + 1, "{what} grew from {early} to {late}");
    }
    assert_eq!(after[2], before[2], "threads were left");
}

#[test]
fn every_kind_of_work_gives_right_results_at_once() {
    soak(|calling, scoring| {
        while !(calling.has_done_everything() && scoring.has_done_everything()) {
            thread::sleep(Duration::from_millis(20));
        }
    });
}
