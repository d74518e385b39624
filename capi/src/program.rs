//! Compiling and reloading.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use crate::boundary::{create, create_string, free, guard, required, utf8};
use crate::calling::CallState;
use crate::engine::Engine;
use crate::error::{Error, Kind};
use crate::function::Function;
use crate::types::{Type, of_signature};

/// A compiled script. Threads may share it, and it can be replaced while they call it.
pub struct Program(pub dsvm::Program);

/// Compiles `source`, which messages call `name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_compile(
    engine: Option<&Engine>,
    name: *const c_char,
    source: *const c_char,
    out: Option<&mut MaybeUninit<*mut Program>>,
) -> Option<Box<Error>> {
    create(out, || {
        // SAFETY: the header's rules cover the text.
        let (name, source) = unsafe { (utf8(name, "name")?, utf8(source, "source")?) };
        Ok(Program(required(engine, "engine")?.0.compile(name, source)?))
    })
}

/// Runs the `test` blocks of `source` against the engine's bindings, with `state` for callbacks. It gives a line for
/// each, which `dsvm_string_free` frees. If any fails, the error is a `DSVM_KIND_ASSERTION` that says which and why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_run_tests(
    engine: Option<&Engine>,
    name: *const c_char,
    source: *const c_char,
    state: *mut c_void,
    out: Option<&mut MaybeUninit<*mut c_char>>,
) -> Option<Box<Error>> {
    create_string(out, || {
        // SAFETY: the header's rules cover the text.
        let (name, source) = unsafe { (utf8(name, "name")?, utf8(source, "source")?) };
        let tests = required(engine, "engine")?.0.tests(name, source)?;
        let runs: Vec<_> = tests.iter().map(|it| it.run_with(&mut CallState(state))).collect();
        let report: String = runs.iter().map(|run| format!("{run}\n")).collect();
        match runs.iter().any(|run| run.failure.is_some()) {
            true => Err(Error::new(Kind::Assertion, &report)),
            false => Ok(report),
        }
    })
}

/// Frees a program.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_program_free(program: Option<Box<Program>>) {
    free(program);
}

/// Gives the compiler's warnings, or "" if there are none. Free it with `dsvm_string_free`.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_program_warnings(
    program: Option<&Program>,
    out: Option<&mut MaybeUninit<*mut c_char>>,
) -> Option<Box<Error>> {
    create_string(out, || Ok(required(program, "program")?.0.warnings().to_string()))
}

/// Looks up the function with `prototype`, such as `double score(const Item *item)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_program_function(
    program: Option<&Program>,
    prototype: *const c_char,
    out: Option<&mut MaybeUninit<*mut Function>>,
) -> Option<Box<Error>> {
    // SAFETY: the caller's promises are the same.
    unsafe { dsvm_program_function_with(program, prototype, ptr::null(), out) }
}

/// The same, where `types` is NULL or has an entry for the result and then for each parameter, as the
/// `parts` of a `dsvm_type` do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_program_function_with(
    program: Option<&Program>,
    prototype: *const c_char,
    types: *const *const Type,
    out: Option<&mut MaybeUninit<*mut Function>>,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the text, and the host vouches for the types.
    create(out, || unsafe {
        let (prototype, program) = (utf8(prototype, "prototype")?, required(program, "program")?);
        Ok(Function::new(program.0.foreign_function_with(prototype, |it| of_signature(types, it))?))
    })
}

/// Replaces the program. Each instance changes over between two of its calls, and its globals keep
/// their values unless their initialisers were edited. If one cannot, this gives `DSVM_KIND_STATE`.
/// `engine` must describe structs as before. On failure nothing changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_program_reload(
    program: Option<&Program>,
    engine: Option<&Engine>,
    name: *const c_char,
    source: *const c_char,
) -> Option<Box<Error>> {
    guard(|| {
        // SAFETY: the header's rules cover the text.
        let (name, source) = unsafe { (utf8(name, "name")?, utf8(source, "source")?) };
        Ok(required(program, "program")?.0.reload(&required(engine, "engine")?.0, name, source)?)
    })
}

/// Gives what the latest successful reload kept and reset, a line for each global. Free it with
/// `dsvm_string_free`.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_program_last_reload(
    program: Option<&Program>,
    out: Option<&mut MaybeUninit<*mut c_char>>,
) -> Option<Box<Error>> {
    create_string(out, || Ok(required(program, "program")?.0.last_reload().to_string()))
}

/// Switches machine code off, or back on, for the next call of every instance.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_program_set_jit_enabled(
    program: Option<&Program>,
    is_enabled: bool,
) -> Option<Box<Error>> {
    guard(|| {
        required(program, "program")?.0.set_jit_enabled(is_enabled);
        Ok(())
    })
}
