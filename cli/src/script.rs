//! Reading and compiling a script.

use std::path::Path;

use dsvm::{Engine, Program};

use crate::exit::{Failure, say};

/// An engine with what the command offers to scripts.
pub fn engine() -> Engine {
    let mut engine = Engine::new();
    engine.allow_output();
    engine
}

/// Compiles the script at `path`, and shows its warnings.
pub fn load(engine: &Engine, path: &Path) -> Result<Program, Failure> {
    let name = path.display().to_string();
    let source = std::fs::read_to_string(path)
        .map_err(|error| Failure::Refused(format!("cannot read {name}: {error}")))?;
    let program = engine.compile(&name, &source).map_err(Failure::Diagnosed)?;
    if !program.warnings().is_empty() {
        say(format_args!("{:#}", program.warnings()));
    }
    Ok(program)
}
