//! The `dsvm` command. It is a host like any other, and uses only the public API.

mod arguments;
mod build;
mod check;
mod dump;
mod exit;
mod formulas;
mod run;
mod script;
mod serve;
mod system;
mod timings;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Arguments, Command};
use crate::exit::Failure;

fn main() -> ExitCode {
    execute(Arguments::parse_from(arguments::with_each_items_option(std::env::args_os())).command)
        .unwrap_or_else(Failure::report)
}

fn execute(command: Command) -> Result<ExitCode, Failure> {
    match command {
        Command::Run(options) => return run::run(&options),
        Command::Check(options) => return check::check(&options),
        Command::Build(options) => build::bytecode(&options)?,
        Command::Aot(options) => build::ahead_of_time(&options)?,
        Command::Dump(options) => dump::dump(&options)?,
        Command::Score(options) => formulas::score(&options)?,
        Command::Diff(options) => formulas::diff(&options)?,
        Command::Eval(options) => formulas::eval(&options)?,
        Command::Tune(options) => formulas::tune(&options)?,
        Command::Serve(options) => serve::serve(options)?,
        Command::Completions { shell } => exit::print(&arguments::completions(shell))?,
    }
    Ok(ExitCode::SUCCESS)
}
