//! Where a script's printing goes.

use std::ffi::{c_char, c_void};
use std::io::{self, Write};

use crate::boundary::{guard, required};
use crate::error::Error;
use crate::instance::{Instance, idle};
use crate::user_data::{Destroy, UserData};

/// Takes `length` bytes of output. Returning false fails the script's call with `DSVM_KIND_IO`.
pub type Writer =
    Option<unsafe extern "C" fn(data: *mut c_void, bytes: *const c_char, length: usize) -> bool>;

struct Sink<F>(F);

impl<F: Fn(&[u8]) -> bool> Write for Sink<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.0)(bytes)
            .then_some(bytes.len())
            .ok_or_else(|| io::Error::other("the host refused it"))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Sends what the script prints to `writer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_instance_set_output(
    instance: Option<&Instance>,
    writer: Writer,
    data: *mut c_void,
    destroy: Destroy,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the data.
    let data = unsafe { UserData::new(data, destroy) };
    guard(|| {
        let writer = required(writer, "writer")?;
        // SAFETY: the header's rules let any thread call it with its data.
        let write =
            move |bytes: &[u8]| unsafe { writer(data.get(), bytes.as_ptr().cast(), bytes.len()) };
        idle(instance)?.set_output(Sink(write));
        Ok(())
    })
}

/// Flushes what the script has printed to standard output, whose buffer is not that of C's `stdout`.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_instance_flush_output(instance: Option<&Instance>) -> Option<Box<Error>> {
    guard(|| Ok(idle(instance)?.flush_output()?))
}
