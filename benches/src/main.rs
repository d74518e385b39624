//! Runs the programs in `benches/programs` under dsvm and its peers, and prints a table of each set.

mod contenders;
mod measure;
mod report;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

use crate::contenders::Contender;
use crate::report::Row;

/// Times whole processes, start-up and compilation included. Every output is checked.
#[derive(Parser)]
struct Arguments {
    /// The sets to run: folders of `benches/programs`. The default is all
    sets: Vec<String>,
    /// How often each program runs. Contenders take turns, and the best run of each counts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Compare the interpreters, `--jit=off` and `luajit -joff`
    #[arg(long)]
    interpreter: bool,
}

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn entries(directory: &Path) -> Outcome<Vec<PathBuf>> {
    let found =
        directory.read_dir().map_err(|error| format!("{}: {error}", directory.display()))?;
    let mut paths = found.map(|entry| Ok(entry?.path())).collect::<Outcome<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn run(arguments: &Arguments) -> Outcome<()> {
    let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("programs");
    let sets = match &arguments.sets[..] {
        [] => entries(&programs)?,
        named => named.iter().map(|name| programs.join(name)).collect(),
    };
    println!("{}", report::hardware());
    let contenders = contenders::installed(arguments.interpreter)?;
    for set in sets {
        let sources =
            entries(&set)?.into_iter().filter(|path| path.extension().is_some_and(|it| it == "ds"));
        let rows = sources
            .map(|source| compare(&source, &contenders, arguments.runs))
            .collect::<Outcome<Vec<_>>>()?;
        println!(
            "\n{}:\n\n{}",
            set.file_name().unwrap_or_default().display(),
            report::table(&contenders, &rows)
        );
    }
    Ok(())
}

fn compare(source: &Path, contenders: &[Contender], runs: u32) -> Outcome<Row> {
    let expected = std::fs::read_to_string(source.with_extension("out"))?;
    let scratch = tempfile::tempdir()?;
    let mut commands = contenders
        .iter()
        .map(|it| it.prepare(source, scratch.path()))
        .collect::<Outcome<Vec<_>>>()?;
    let mut best = vec![None; contenders.len()];
    for _ in 0..runs {
        for (command, best) in commands.iter_mut().zip(&mut best) {
            if let Some(command) = command {
                *best = Some(measure::run(command, &expected)?.best_of(*best));
            }
        }
    }
    Ok(Row { name: source.file_stem().unwrap_or_default().display().to_string(), best })
}
