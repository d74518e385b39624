//! Bytecode files, and code that was compiled ahead of time.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use crate::boundary::{array, create, guard, required, utf8};
use crate::engine::{Engine, change};
use crate::error::Error;
use crate::program::Program;

/// What a C file from `dsvm aot` defines: `extern const dsvm_aot_code dsvm_aot;`.
pub struct AotCode;

/// Lets programs run `code` for each function that has not changed since it was generated. It must
/// stay in memory for as long as the engine and its programs do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_link_aot(
    engine: Option<&mut Engine>,
    code: *const AotCode,
) -> Option<Box<Error>> {
    change(engine, |engine| {
        // SAFETY: only that C file makes one, and the caller keeps it.
        engine.link_aot(required(unsafe { code.cast::<dsvm::AotCode>().as_ref() }, "code")?);
        Ok(())
    })
}

/// The same, for a shared library from `dsvm aot`. Loading it runs its code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_load_aot(
    engine: Option<&mut Engine>,
    path: *const c_char,
) -> Option<Box<Error>> {
    change(engine, |engine| {
        // SAFETY: the header's rules cover the text, and the caller vouches for the library.
        unsafe { engine.load_aot(utf8(path, "path")?) }?;
        Ok(())
    })
}

/// Says whether programs use code that was compiled ahead of time. By default they do.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_engine_set_aot_enabled(
    engine: Option<&mut Engine>,
    is_enabled: bool,
) -> Option<Box<Error>> {
    change(engine, |engine| {
        engine.set_aot_enabled(is_enabled);
        Ok(())
    })
}

/// Loads the `size` bytes of a `.dsb` file. Unless `is_trusted`, it compiles the source in there.
/// Trust only what dsvm has written: forged bytecode can reach all of the host's memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_load(
    engine: Option<&Engine>,
    bytes: *const c_void,
    size: usize,
    is_trusted: bool,
    out: Option<&mut MaybeUninit<*mut Program>>,
) -> Option<Box<Error>> {
    create(out, || {
        let engine = &required(engine, "engine")?.0;
        // SAFETY: the header's rules cover the bytes, and the caller vouches for any trust.
        let program = unsafe {
            let file = array(bytes.cast(), size, "bytes")?;
            if is_trusted { engine.load_trusted(file) } else { engine.load(file) }
        };
        Ok(Program(program?))
    })
}

/// As `dsvm_program_reload`, with the current version of `other`.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_program_replace_with(
    program: Option<&Program>,
    other: Option<&Program>,
) -> Option<Box<Error>> {
    guard(|| Ok(required(program, "program")?.0.replace_with(&required(other, "other")?.0)?))
}
