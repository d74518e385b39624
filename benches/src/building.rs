//! The table of how long it takes to get from source to a shared library.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use crate::contenders::{Contender, succeed};
use crate::{Outcome, programs, report};

const BINDINGS: usize = 60_000;

pub fn print([dsvm, gcc]: &[Contender; 2], only: &str, runs: u32) -> Outcome<()> {
    let scratch = tempfile::tempdir()?;
    let host = scratch.path().join("host.dsi");
    write_bindings(&host)?;
    let (folder, names) = programs::find("classic", only)?;
    let headings = ["Source to library", "`dsvm aot`", "Time / gcc", "With 60,000 bindings / gcc"];
    report::head(headings.map(str::to_owned));
    let mut ratios = [Vec::new(), Vec::new()];
    for name in names {
        let source = folder.join(format!("{name}.ds"));
        let build = |it: &Contender| it.build(&source, scratch.path()).ok_or("it builds nothing");
        let mut commands = [build(gcc)?, build(dsvm)?, build(dsvm)?];
        commands[2].arg("--host").arg(&host);
        let [theirs, plain, bound] = least_seconds(commands, runs)?;
        ratios[0].push(plain / theirs);
        ratios[1].push(bound / theirs);
        let cells = [plain, bound].map(|ours| format!("{:.2}", ours / theirs));
        report::row([name, format!("{plain:.3} s")].into_iter().chain(cells));
    }
    let means = ratios.iter().filter_map(|ratios| programs::geometric_mean(ratios));
    let means = means.map(|mean| format!("**{mean:.2}**"));
    report::row(["**Geometric mean**".to_owned(), String::new()].into_iter().chain(means));
    Ok(())
}

fn write_bindings(path: &Path) -> Outcome<()> {
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "output;")?;
    for number in 0..BINDINGS {
        writeln!(file, "double feature_{number}(long, double);")?;
    }
    Ok(file.flush()?)
}

fn least_seconds(mut commands: [Command; 3], runs: u32) -> Outcome<[f64; 3]> {
    let mut least = [f64::INFINITY; 3];
    for _ in 0..runs {
        for (command, least) in commands.iter_mut().zip(&mut least) {
            let start = Instant::now();
            succeed(command)?;
            *least = least.min(start.elapsed().as_secs_f64());
        }
    }
    Ok(least)
}
