//! Reloading a program when its files are saved.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use crate::boundary::{create, free, required};
use crate::engine::Engine;
use crate::error::Error;
use crate::program::Program;
use crate::user_data::{Destroy, UserData};

/// Reloads a program on a thread of its own, until it is freed.
pub struct Watcher {
    _thread: dsvm::Watcher,
}

/// Hears of each reload: `refusal` is NULL, or an error that dsvm frees.
pub type Report = Option<unsafe extern "C" fn(data: *mut c_void, refusal: Option<&Error>)>;

/// Reloads the program whenever its file or one of its imports is saved. Its name must be its path.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_program_watch(
    program: Option<&Program>,
    engine: Option<&Engine>,
    report: Report,
    data: *mut c_void,
    destroy: Destroy,
    out: Option<&mut MaybeUninit<*mut Watcher>>,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the data.
    let data = unsafe { UserData::new(data, destroy) };
    create(out, || {
        let (program, engine) = (required(program, "program")?, required(engine, "engine")?);
        let report = required(report, "report")?;
        let thread = program.0.watch(&engine.0, move |outcome| {
            let refusal = outcome.err().map(Box::<Error>::from);
            // SAFETY: the header's rules let any thread call it with its data.
            unsafe { report(data.get(), refusal.as_deref()) };
        })?;
        Ok(Watcher { _thread: thread })
    })
}

/// Stops watching. It waits for a report that is in progress on another thread.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_watcher_free(watcher: Option<Box<Watcher>>) {
    free(watcher);
}
