//! The `dsvm` command. It is a host like any other, and uses only the public API.

mod arguments;
mod check;
mod exit;
mod run;
mod script;
mod system;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Arguments, Command};
use crate::exit::Failure;

fn main() -> ExitCode {
    execute(Arguments::parse().command).unwrap_or_else(Failure::report)
}

fn execute(command: Command) -> Result<ExitCode, Failure> {
    match command {
        Command::Run(options) => return run::run(&options),
        Command::Check { files, host } => return check::check(&files, host.as_deref()),
        Command::Dump { file, stage } => {
            let listing = script::load(&script::checking_engine(), &file)?.dump(stage.into());
            std::io::stdout().write_all(listing.as_bytes()).map_err(Failure::Output)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
