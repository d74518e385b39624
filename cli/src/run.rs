//! `dsvm run`

use std::io::{self, BufWriter, IsTerminal};
use std::process::ExitCode;

use dsvm::Instance;

use crate::arguments::RunOptions;
use crate::exit::{Failure, say};
use crate::script;

pub fn run(options: &RunOptions) -> Result<ExitCode, Failure> {
    let mut engine = script::engine();
    engine.set_jit(options.jit.into());
    if options.log_tiers {
        engine.on_tier_event(|event| say(event));
    }
    let program = script::load(&engine, &options.file)?;
    let mut instance = Instance::new(&program).map_err(Failure::RunTime)?;
    if !io::stdout().is_terminal() {
        instance.set_output(BufWriter::with_capacity(1 << 16, io::stdout()));
    }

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
    let status = outcome.map_err(Failure::RunTime)?;
    flushed.map_err(Failure::Output)?;
    Ok(ExitCode::from(status as u8))
}
