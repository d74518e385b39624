//! The `dsvm` command. It is a host like any other, and uses only the public API.

mod arguments;
mod build;
mod check;
mod dump;
mod exit;
mod format;
mod formulas;
mod project;
mod run;
mod script;
mod system;
mod testing;
mod timings;
mod workbench;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Arguments, Command};
use crate::exit::Failure;

fn main() -> ExitCode {
    execute(Arguments::parse_from(arguments::with_each_items_option(std::env::args_os())).command)
        .unwrap_or_else(Failure::report)
}

fn execute(mut command: Command) -> Result<ExitCode, Failure> {
    let reads_input = matches!(command, Command::Score(_) | Command::Eval(_) | Command::Tune(_));
    if let Some((formulas, data)) = command.formulas_and_data() {
        let mut project = project::of(formulas)?;
        project.items.take_if(|_| reads_input && project::is_input_redirected());
        data.complete_from(&project);
    }
    match command {
        Command::Run(options) => return run::run(&options),
        Command::Check(options) => return check::check(&options),
        Command::Test(options) => return testing::test(&options),
        Command::Fmt(options) => return format::format(&options),
        Command::Lsp { .. } => {
            dsvm_lsp::serve(dsvm_analysis::Host::of(&script::documented_engine())).map_err(
                |error| Failure::Refused(format!("the editor's messages cannot be read: {error}")),
            )?
        }
        Command::Build(options) => build::bytecode(&options)?,
        Command::Aot(options) => build::ahead_of_time(&options)?,
        Command::Dump(options) => dump::dump(&options)?,
        Command::Score(options) => formulas::score(&options)?,
        Command::Diff(options) => formulas::diff(&options)?,
        Command::Eval(options) => formulas::eval(&options)?,
        Command::Tune(options) => formulas::tune(&options)?,
        Command::Serve(options) => workbench::serve(options)?,
        Command::Token(options) => workbench::token(&options)?,
        Command::Publish(options) => return workbench::publish(&options),
        Command::Rollback(options) => workbench::roll_back(&options)?,
        Command::Withdraw(options) => workbench::withdraw(&options)?,
        Command::Pull(options) => return workbench::pull(&options),
        Command::Completions { shell } => exit::print(&arguments::completions(shell))?,
    }
    Ok(ExitCode::SUCCESS)
}
