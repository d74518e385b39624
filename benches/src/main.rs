//! Runs dsvm beside its peers, and prints the tables of `docs/performance.md`.

mod building;
mod contenders;
mod generated;
mod large_program;
mod measure;
mod programs;
mod report;
mod scaling;
mod shapes;
mod start_up;

use std::process::ExitCode;

use clap::{Parser, ValueEnum};

use crate::contenders::Installed;

/// Times whole processes, start-up and compilation included. Every output is checked.
#[derive(Parser)]
struct Arguments {
    /// The tables to print. The default is all
    tables: Vec<Table>,
    /// How often each program runs. Contenders take turns, and the best run of each counts. The
    /// default is 1 for the interpreters, 100 for start-up, and otherwise 3
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// Run only the programs or shapes whose names contain this
    #[arg(long, default_value = "", hide_default_value = true)]
    only: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    /// Well-known programs, beside the best of gcc and clang, and LuaJIT
    Classic,
    /// Programs of other shapes, beside the same
    Wider,
    /// Sums that a compiler must not reorder, beside the best of gcc and clang
    Loops,
    /// Linear algebra, stencils, dynamic programming, images and text, beside the same
    Kernels,
    /// Programs that allocate, beside LuaJIT
    Heap,
    /// Programs of many small objects, beside g++ and LuaJIT
    Objects,
    /// Operators, templates and lambdas beside the same work without them, and stored functions
    /// beside g++
    Abstraction,
    /// The classic and wider programs with no JIT, beside `luajit -joff`
    Interpreter,
    /// The classic and wider programs compiled ahead of time, and building them, beside gcc
    Aot,
    /// From source to first result, beside LuaJIT
    StartUp,
    /// What ten times the source costs
    Scaling,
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

fn run(Arguments { tables, runs, only }: &Arguments) -> Outcome<()> {
    println!("- {}", report::hardware());
    let installed = Installed::find()?;
    let (compilers, interpreters) = (installed.compilers(), installed.interpreters());
    let runs = |default| runs.unwrap_or(default);
    for table in if tables.is_empty() { Table::value_variants() } else { tables } {
        match table {
            Table::Classic => programs::print("classic", &compilers, only, runs(3))?,
            Table::Wider => programs::print("wider", &compilers, only, runs(3))?,
            Table::Loops => programs::print("loops", &compilers, only, runs(3))?,
            Table::Kernels => programs::print("kernels", &compilers, only, runs(3))?,
            Table::Heap => programs::print("heap", &installed.jits(), only, runs(3))?,
            Table::Objects => programs::print("objects", &installed.objects(), only, runs(3))?,
            Table::Abstraction => {
                programs::print("abstraction", &installed.abstraction(), only, runs(3))?;
            }
            Table::Interpreter => {
                programs::print("classic", &interpreters, only, runs(1))?;
                programs::print("wider", &interpreters, only, runs(1))?;
            }
            Table::Aot => {
                let Some(contenders) = installed.ahead_of_time() else { continue };
                programs::print("classic", &contenders, only, runs(3))?;
                programs::print("wider", &contenders, only, runs(3))?;
                building::print(&contenders, only, runs(3))?;
            }
            Table::StartUp => start_up::print(&installed.jits(), runs(100))?,
            Table::Scaling => scaling::print(&installed, only, runs(3))?,
        }
    }
    Ok(())
}
