//! The table of what it costs to get from source to a first result.

use std::iter;
use std::path::Path;

use crate::contenders::Contender;
use crate::generated::{self, MAIN, ONE_LINE};
use crate::large_program::{DSCRIPT, LUA};
use crate::{Outcome, measure, report};

const LINES: usize = 10_000;

/// `contenders` are dsvm and, if it is installed, LuaJIT.
pub fn print(contenders: &[Contender], runs: u32) -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let (small, large) = (folder.path().join("small.ds"), folder.path().join("large.ds"));
    generated::write(&small, iter::empty(), ONE_LINE)?;
    generated::write(&small.with_extension("lua"), iter::empty(), "print(7)\n")?;
    generated::write(&large, DSCRIPT.program(LINES), MAIN)?;
    generated::write(&large.with_extension("lua"), LUA.program(LINES), "print(run(7))\n")?;

    let mut headings = vec!["Source to first result".to_owned()];
    headings.extend(contenders.iter().map(Contender::name));
    for peer in contenders[1..].iter().map(Contender::name) {
        headings.extend([format!("Time / {peer}"), format!("Memory / {peer}")]);
    }
    report::head(headings);
    print_row("One line", &small, contenders, runs)?;
    print_row("10,000 lines", &large, contenders, runs)
}

fn print_row(name: &str, source: &Path, contenders: &[Contender], runs: u32) -> Outcome<()> {
    let expected = generated::output(&contenders[0], source)?;
    let best = measure::best(contenders, source, &expected, runs)?;
    let best: Vec<_> = best.into_iter().flatten().collect();
    let mut cells = vec![name.to_owned()];
    cells.extend(best.iter().copied().map(report::cost));
    for peer in &best[1..] {
        let ratios = [best[0].seconds / peer.seconds, best[0].mebibytes / peer.mebibytes];
        cells.extend(ratios.map(|ratio| format!("{ratio:.2}")));
    }
    report::row(cells);
    Ok(())
}
