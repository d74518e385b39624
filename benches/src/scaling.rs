//! The table of what ten times the source costs.
//!
//! The cost of a one-line program is taken off both sides of each ratio, so that it cannot hide growth.

use std::iter;
use std::path::Path;

use crate::contenders::Installed;
use crate::generated::{self, MAIN, ONE_LINE};
use crate::measure::{self, Cost};
use crate::shapes::SHAPES;
use crate::{Outcome, report};

const GREATEST_RATIO: f64 = 15.0;

/// The kernel may map the command's own file in steps this large, which can be most of what a small program adds.
const UNCERTAIN_MEBIBYTES: f64 = 2.0;

/// Each tier, and the lines of its smaller programs. Ten times the JIT's must stay within the
/// longest function that it compiles.
const TIERS: [(&str, usize); 2] = [("off", 10_000), ("eager", 4_000)];

pub fn print(installed: &Installed, only: &str, runs: u32) -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let source = folder.path().join("shape.ds");
    let mut too_steep = Vec::new();
    for (jit, lines) in TIERS {
        generated::write(&source, iter::empty(), ONE_LINE)?;
        let start = cost(installed, jit, &source, 10 * runs)?;
        report::head([
            format!("Shape, with {}", installed.dsvm(jit).name()),
            format!("{},000 lines", lines / 1000),
            format!("{},000 lines", lines / 100),
            "Time ratio".to_owned(),
            "Memory ratio".to_owned(),
        ]);
        for shape in SHAPES.iter().filter(|shape| shape.name.contains(only)) {
            let cost_of = |lines| {
                generated::write(&source, (shape.program)(lines), MAIN)?;
                cost(installed, jit, &source, runs)
            };
            let (small, large) = (cost_of(lines)?, cost_of(10 * lines)?);
            let ratio = |of: fn(Cost) -> f64| (of(large) - of(start)) / (of(small) - of(start));
            let ratios = [ratio(|it| it.seconds), ratio(|it| it.mebibytes)];
            let cells = [shape.name.to_owned(), report::cost(small), report::cost(large)];
            report::row(cells.into_iter().chain(ratios.map(|ratio| format!("{ratio:.1}"))));
            let least_memory_ratio = (large.mebibytes - start.mebibytes)
                / (small.mebibytes - start.mebibytes + UNCERTAIN_MEBIBYTES);
            if ratios[0].max(least_memory_ratio) > GREATEST_RATIO {
                too_steep.push(format!("{} with --jit={jit}", shape.name));
            }
        }
    }
    match too_steep.is_empty() {
        true => Ok(()),
        false => Err(format!("a ratio is above {GREATEST_RATIO}: {}", too_steep.join(", ")).into()),
    }
}

/// Every run must print what the interpreter does.
fn cost(installed: &Installed, jit: &'static str, source: &Path, runs: u32) -> Outcome<Cost> {
    let expected = generated::output(&installed.dsvm("off"), source)?;
    if jit != "off" && generated::output(&installed.dsvm(jit), source)? != expected {
        return Err(format!("the tiers disagree on {}", source.display()).into());
    }
    let best = measure::best(&[installed.dsvm(jit)], source, &expected, runs)?;
    Ok(best[0].expect("dsvm runs every script"))
}
