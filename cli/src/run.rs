//! `dsvm run`

use std::error::Error;
use std::process::ExitCode;

use dsvm::Instance;

use crate::arguments::RunOptions;
use crate::exit::{Failure, say};
use crate::script;
use crate::system::{Exit, Output};

pub fn run(options: &RunOptions) -> Result<ExitCode, Failure> {
    let output = Output::new();
    let mut engine = script::engine(output.clone(), options.arguments.clone(), options.max_memory);
    engine.set_jit(options.jit.into()).set_timeout(options.timeout);
    if options.log_tiers {
        engine.on_tier_event(|event| say(event));
    }
    let program = script::load(&engine, &options.file)?;
    let mut instance = Instance::new(&program).map_err(Failure::RunTime)?;
    instance.set_output(output);

    let outcome = match (program.function::<(), i32>("main"), program.function::<(), ()>("main")) {
        (Ok(main), _) => instance.call(&main, ()),
        (_, Ok(main)) => instance.call(&main, ()).map(|()| 0),
        _ => {
            return Err(Failure::Refused(format!(
                "{} has no `int main()` to run",
                options.file.display()
            )));
        }
    };
    // What was printed before an error comes out before its message.
    let flushed = instance.flush_output();
    let status =
        outcome.or_else(|error| match error.source().and_then(|source| source.downcast_ref()) {
            Some(&Exit(status)) => Ok(status),
            None => Err(Failure::RunTime(error)),
        })?;
    flushed.map_err(Failure::Output)?;
    Ok(ExitCode::from(status as u8))
}
