//! `--timings`

use std::fmt::Write;
use std::time::Duration;

use clap::{Args, ValueEnum};
use dsvm::{FunctionCounts, Tier, Timings};
use serde_json::json;

use crate::exit::say;

#[derive(Args)]
pub struct TimingOptions {
    /// Say on standard error where the time went
    #[arg(long, value_enum, value_name = "FORMAT", num_args = 0..=1, require_equals = true,
        default_missing_value = "table")]
    timings: Option<Format>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
}

impl TimingOptions {
    pub fn are_wanted(&self) -> bool {
        self.timings.is_some()
    }

    pub fn show(&self, timings: Timings, functions: &[FunctionCounts]) {
        match self.timings {
            Some(Format::Table) => say(table(timings, functions).expect("a string takes any text")),
            Some(Format::Json) => say(json(timings, functions)),
            None => {}
        }
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

fn table(timings: Timings, functions: &[FunctionCounts]) -> Result<String, std::fmt::Error> {
    let mut text = format!("{:<14}{:>12}", "phase", "ms");
    for (phase, time) in timings.iter() {
        write!(text, "\n{phase:<14}{:>12.3}", milliseconds(time))?;
    }
    let is_used = |it: &&FunctionCounts| it.interpreted_calls > 0 || it.tier != Tier::Interpreter;
    let used = functions.iter().filter(is_used);
    if used.clone().next().is_some() {
        write!(
            text,
            "\n\ntier         interpreted calls  interpreted turns  loop entries  function"
        )?;
    }
    for FunctionCounts { name, interpreted_calls, interpreted_turns, loop_entries, tier, .. } in
        used
    {
        write!(
            text,
            "\n{tier:<11}{interpreted_calls:>19}{interpreted_turns:>19}{loop_entries:>14}  {name}"
        )?;
    }
    Ok(text)
}

fn json(timings: Timings, functions: &[FunctionCounts]) -> serde_json::Value {
    let phases = timings.iter().map(|(phase, time)| (phase.to_string(), milliseconds(time).into()));
    let functions = functions.iter().map(|counts| {
        json!({
            "name": counts.name,
            "tier": counts.tier.to_string(),
            "interpreted_calls": counts.interpreted_calls,
            "interpreted_turns": counts.interpreted_turns,
            "loop_entries": counts.loop_entries,
        })
    });
    json!({
        "milliseconds": serde_json::Map::from_iter(phases),
        "functions": Vec::from_iter(functions),
    })
}
