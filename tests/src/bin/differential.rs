//! A long run of the differential test.

use std::process::ExitCode;

use clap::Parser;
use dsvm_tests::differential::{Tally, compare};

/// Runs generated programs in every tier and as C, and reports any difference.
#[derive(Parser)]
struct Arguments {
    /// How many programs
    #[arg(default_value_t = 20_000)]
    count: u64,
    /// The seed of the first
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Only print the program of this seed
    #[arg(long)]
    show: Option<u64>,
}

const BATCH: u64 = 50;

fn main() -> ExitCode {
    let Arguments { count, from, show } = Arguments::parse();
    if let Some(seed) = show {
        print!("{}", dsvm_tests::generator::generate(seed));
        return ExitCode::SUCCESS;
    }
    let mut total = Tally::default();
    for start in (from..from + count).step_by(BATCH as usize) {
        let tally = compare(start..(start + BATCH).min(from + count));
        tally.differences.iter().for_each(|difference| println!("{difference}"));
        total += tally;
    }
    let Tally { programs, compared_with_c, trapped, caught, entered_mid_loop, differences } = total;
    println!(
        "{programs} programs: {compared_with_c} also run as C, {entered_mid_loop} entered mid-loop, \
         {caught} caught a failure, {trapped} ended in a trap; {} differences",
        differences.len()
    );
    if differences.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
