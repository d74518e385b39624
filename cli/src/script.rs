//! Reading and compiling a script.

use std::fmt::Display;
use std::path::Path;

use dsvm::{Bytecode, Diagnostics, Engine, Files, Interface, LoadError, Program};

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

/// The same, with what an editor says of each function.
pub fn documented_engine() -> Engine {
    let mut engine = checking_engine();
    system::DESCRIPTIONS.iter().for_each(|(name, text)| _ = engine.document(name, text));
    engine
}

/// One that stands in for the host that the `dsvm.toml` of `path` names, if it names one.
pub fn engine_of_project(path: &Path) -> Result<Option<Engine>, Failure> {
    let Some(host) = crate::project::of(path)?.host else { return Ok(None) };
    let mut engine = interface(Some(&host))?.stand_in();
    engine.set_resolver(Files::anywhere());
    Ok(Some(engine))
}

/// The bindings in a host's `.dsi` file, or else the command's own.
pub fn interface(host: Option<&Path>) -> Result<Interface, Failure> {
    let Some(path) = host else { return Ok(checking_engine().interface()) };
    Interface::parse(&read(path)?)
        .map_err(|error| Failure::Refused(format!("{}, {error}", path.display())))
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

pub fn is_bytecode_file(path: &Path) -> bool {
    has_extension(path, "dsb")
}

pub fn read(path: &Path) -> Result<String, Failure> {
    std::fs::read_to_string(path).map_err(|error| cannot("read", path, error))
}

pub fn cannot(verb: &str, path: &Path, reason: impl Display) -> Failure {
    Failure::Refused(format!("cannot {verb} {}: {reason}", path.display()))
}

pub fn show(warnings: &Diagnostics) {
    if !warnings.is_empty() {
        say(format_args!("{warnings:#}"));
    }
}

/// Compiles the script at `path` for some host, and shows its warnings.
pub fn compile<'a>(interface: &'a Interface, path: &Path) -> Result<Bytecode<'a>, Failure> {
    if is_bytecode_file(path) {
        return Err(cannot("compile", path, "it is a bytecode file; give the script"));
    }
    let (name, source) = (path.display().to_string(), read(path)?);
    let bytecode =
        interface.compile(&name, &source, Some(&Files::anywhere())).map_err(Failure::Diagnosed)?;
    show(bytecode.warnings());
    Ok(bytecode)
}

/// Loads the script or the bytecode file at `path`. Only a script's warnings are news.
pub fn load(engine: &Engine, path: &Path) -> Result<Program, Failure> {
    if is_bytecode_file(path) {
        return load_bytecode(path, |file| engine.load(file));
    }
    let program =
        engine.compile(&path.display().to_string(), &read(path)?).map_err(Failure::Diagnosed)?;
    show(&program.warnings());
    Ok(program)
}

pub fn load_bytecode(
    path: &Path,
    load: impl FnOnce(&[u8]) -> Result<Program, LoadError>,
) -> Result<Program, Failure> {
    let file = std::fs::read(path).map_err(|error| cannot("read", path, error))?;
    load(&file).map_err(|error| match error {
        LoadError::Compile(diagnostics) => Failure::Diagnosed(diagnostics),
        other => cannot("load", path, other),
    })
}
