//! Results as Markdown, printed a row at a time.

use crate::measure::Cost;

pub fn hardware() -> String {
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model =
        processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{}, {cores} cores", model.map_or("an unknown processor", |model| model.1))
}

/// Starts a table.
pub fn head(headings: impl IntoIterator<Item = String>) {
    let headings: Vec<_> = headings.into_iter().collect();
    println!("\n| {} |\n|{}", headings.join(" | "), "---|".repeat(headings.len()));
}

pub fn row(cells: impl IntoIterator<Item = String>) {
    println!("| {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}

/// A cell with both parts of a small `cost`.
pub fn cost(cost: Cost) -> String {
    let milliseconds = 1000.0 * cost.seconds;
    let decimals = if milliseconds < 10.0 { 2 } else { 0 };
    format!("{milliseconds:.decimals$} ms, {:.1} MiB", cost.mebibytes)
}
