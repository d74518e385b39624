//! An engine and its settings.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;
use std::time::Duration;

use dsvm::{Files, JitMode};

use crate::boundary::{create_string, free, guard, required, utf8};
use crate::error::{Error, Kind, Result};

/// Start in the interpreter, and compile what gets hot on a background thread.
pub const DSVM_JIT_AUTO: c_int = 0;
/// Map no executable memory: interpret whatever was not compiled ahead of time.
pub const DSVM_JIT_OFF: c_int = 1;
/// Compile every function before any runs.
pub const DSVM_JIT_EAGER: c_int = 2;
/// The same without optimising, so that a debugger can step by line and show variables.
pub const DSVM_JIT_DEBUG: c_int = 3;

/// What scripts may call, and how they are run. Changes do not affect programs already compiled.
/// Threads may share an engine while none changes it.
pub struct Engine(pub dsvm::Engine);

/// Runs the body of a function that changes an engine.
pub fn change(
    engine: Option<&mut Engine>,
    body: impl FnOnce(&mut dsvm::Engine) -> Result<()>,
) -> Option<Box<Error>> {
    guard(|| body(&mut required(engine, "engine")?.0))
}

/// Makes an engine with no bindings, no output, no imports and `DSVM_JIT_AUTO`.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_engine_new() -> Box<Engine> {
    Box::new(Engine(dsvm::Engine::new()))
}

/// Frees an engine.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_engine_free(engine: Option<Box<Engine>>) {
    free(engine);
}

/// Chooses one of the `DSVM_JIT_` modes.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_engine_set_jit(
    engine: Option<&mut Engine>,
    mode: c_int,
) -> Option<Box<Error>> {
    change(engine, |engine| {
        engine.set_jit(match mode {
            DSVM_JIT_AUTO => JitMode::Auto,
            DSVM_JIT_OFF => JitMode::Off,
            DSVM_JIT_EAGER => JitMode::Eager,
            DSVM_JIT_DEBUG => JitMode::Debug,
            _ => return Err(Error::new(Kind::Misuse, &format!("{mode} is not a JIT mode"))),
        });
        Ok(())
    })
}

/// Names all machine code from now on in `/tmp/perf-PID.map`, where `perf` looks for it.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_engine_write_perf_map(engine: Option<&mut Engine>) -> Option<Box<Error>> {
    change(engine, |engine| Ok(engine.write_perf_map().map(drop)?))
}

/// Sets how much stack a script may use. The default is 64 MiB.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_engine_set_stack_limit(
    engine: Option<&mut Engine>,
    bytes: usize,
) -> Option<Box<Error>> {
    change(engine, |engine| {
        engine.set_stack_limit(bytes);
        Ok(())
    })
}

/// Sets how much memory each instance may use. The default is 512 MiB.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_engine_set_memory_limit(
    engine: Option<&mut Engine>,
    bytes: usize,
) -> Option<Box<Error>> {
    change(engine, |engine| {
        engine.set_memory_limit(bytes);
        Ok(())
    })
}

/// Limits how long each call may run. 0, the default, is no limit.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_engine_set_timeout(
    engine: Option<&mut Engine>,
    microseconds: u64,
) -> Option<Box<Error>> {
    change(engine, |engine| {
        engine.set_timeout((microseconds > 0).then(|| Duration::from_micros(microseconds)));
        Ok(())
    })
}

/// Lets scripts print: to standard output, unless `dsvm_instance_set_output` says otherwise.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_engine_allow_output(engine: Option<&mut Engine>) -> Option<Box<Error>> {
    change(engine, |engine| {
        engine.allow_output();
        Ok(())
    })
}

/// Lets a reload with this engine go ahead when a global cannot keep its value. That global then
/// starts again from its initialiser.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_engine_allow_state_reset(engine: Option<&mut Engine>) -> Option<Box<Error>> {
    change(engine, |engine| {
        engine.allow_state_reset();
        Ok(())
    })
}

/// Lets scripts import the files inside `directory`. A script's name must then be its path.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_allow_imports(
    engine: Option<&mut Engine>,
    directory: *const c_char,
) -> Option<Box<Error>> {
    change(engine, |engine| {
        // SAFETY: the header's rules cover the text.
        engine.set_resolver(Files::under(unsafe { utf8(directory, "directory") }?)?);
        Ok(())
    })
}

/// Gives all that is registered as the text of a `.dsi` file. Free it with `dsvm_string_free`.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_engine_declarations(
    engine: Option<&Engine>,
    out: Option<&mut MaybeUninit<*mut c_char>>,
) -> Option<Box<Error>> {
    create_string(out, || Ok(required(engine, "engine")?.0.declarations()))
}
