//! Reading and compiling a script.

use std::path::Path;

use dsvm::{Diagnostics, Engine, Files, Program};

use crate::exit::{Failure, say};
use crate::system::{self, Output};

/// An engine with what the command offers to scripts.
pub fn engine(output: Output, arguments: Vec<String>, memory_limit: usize) -> Engine {
    let mut engine = Engine::new();
    engine.allow_output().set_resolver(Files::anywhere()).set_memory_limit(memory_limit);
    system::register(&mut engine, output, arguments, memory_limit)
        .expect("the names are valid and distinct");
    engine
}

/// The same, for scripts that are not to be run.
pub fn checking_engine() -> Engine {
    engine(Output::new(), Vec::new(), 0)
}

pub fn read(path: &Path) -> Result<String, Failure> {
    std::fs::read_to_string(path)
        .map_err(|error| Failure::Refused(format!("cannot read {}: {error}", path.display())))
}

pub fn show(warnings: &Diagnostics) {
    if !warnings.is_empty() {
        say(format_args!("{warnings:#}"));
    }
}

/// Compiles the script at `path`, and shows its warnings.
pub fn load(engine: &Engine, path: &Path) -> Result<Program, Failure> {
    let program =
        engine.compile(&path.display().to_string(), &read(path)?).map_err(Failure::Diagnosed)?;
    show(&program.warnings());
    Ok(program)
}
