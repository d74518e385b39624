//! `dsvm run`

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use dsvm::{Engine, Instance, Program};

use crate::arguments::RunOptions;
use crate::exit::{Failure, say};
use crate::script;
use crate::system::{DEADLINE, Exit, Output};

pub fn run(options: &RunOptions) -> Result<ExitCode, Failure> {
    let output = Output::new();
    let program = load(&engine(options, output.clone())?, options)?;
    // The globals' initialisers and `main` share the time.
    let deadline = options.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let mut instance = match Instance::new(&program) {
        Ok(instance) => instance,
        Err(error) => return exit_status(error).map(|status| ExitCode::from(status as u8)),
    };
    instance.set_deadline(deadline.map(|deadline| *DEADLINE.get_or_init(|| deadline)));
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
    if options.timings.are_wanted() {
        options.timings.show(program.timings(), &instance.counts());
    }
    let status = outcome.or_else(exit_status)?;
    flushed.map_err(Failure::Output)?;
    Ok(ExitCode::from(status as u8))
}

/// The status, if `error` is only a call of `exit`.
fn exit_status(error: dsvm::RuntimeError) -> Result<i32, Failure> {
    match error.source().and_then(|source| source.downcast_ref()) {
        Some(&Exit(status)) => Ok(status),
        None => Err(Failure::RunTime(error)),
    }
}

fn engine(options: &RunOptions, output: Output) -> Result<Engine, Failure> {
    let own = || script::engine(output, options.arguments.clone(), options.max_memory);
    let mut engine = script::engine_of_project(&options.file)?.unwrap_or_else(own);
    engine.allow_output().set_memory_limit(options.max_memory);
    engine.set_jit(options.jit.into()).set_timeout(options.timeout);
    if options.log_tiers {
        engine.on_tier_event(|event| say(event));
    }
    if options.timings.are_wanted() {
        engine.time_calls();
    }
    if options.perf_map {
        engine.write_perf_map().map_err(|error| Failure::File("the perf map".into(), error))?;
    }
    if let Some(library) = &options.aot {
        // SAFETY: the user has asked for this native code to be run.
        unsafe { engine.load_aot(library) }
            .map_err(|error| script::cannot("load", library, error))?;
    }
    Ok(engine)
}

fn load(engine: &Engine, options: &RunOptions) -> Result<Program, Failure> {
    match options.trust && script::is_bytecode_file(&options.file) {
        // SAFETY: the user vouches for the file.
        true => script::load_bytecode(&options.file, |file| unsafe { engine.load_trusted(file) }),
        false => script::load(engine, &options.file),
    }
}
