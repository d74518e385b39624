//! Checks what comes from C, and keeps panics from going there.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use crate::error::{Error, Kind, Result};

/// Runs the body of an exported function.
pub fn guard(body: impl FnOnce() -> Result<()>) -> Option<Box<Error>> {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(panic.downcast_ref::<&str>().copied());
        Err(Error::new(Kind::Internal, message.unwrap_or("dsvm panicked")))
    });
    outcome.err()
}

/// Runs the body of a function that makes an object, and hands that to C.
pub fn create<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce() -> Result<T>,
) -> Option<Box<Error>> {
    guard(|| {
        let out = required(out, "out")?.write(ptr::null_mut());
        *out = Box::into_raw(Box::new(make()?));
        Ok(())
    })
}

/// The same for text, which `dsvm_string_free` takes back.
pub fn create_string(
    out: Option<&mut MaybeUninit<*mut c_char>>,
    make: impl FnOnce() -> Result<String>,
) -> Option<Box<Error>> {
    guard(|| {
        let out = required(out, "out")?.write(ptr::null_mut());
        *out = c_string(&make()?).into_raw();
        Ok(())
    })
}

/// Drops `object`. A panic in that has nowhere to go but its hook.
pub fn free<T>(object: T) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(object)));
}

pub fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| Error::new(Kind::Misuse, &format!("`{name}` is null")))
}

/// # Safety
/// `text` must be null, or end in a zero and last for `'a`.
pub unsafe fn utf8<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    required((!text.is_null()).then_some(()), name)?;
    // SAFETY: it is not null, and the caller vouches for the rest.
    let text = unsafe { CStr::from_ptr(text) };
    text.to_str().map_err(|_| Error::new(Kind::InvalidText, &format!("`{name}` is not UTF-8")))
}

/// # Safety
/// `start` must be null, or lead to `count` elements that last for `'a`.
pub unsafe fn array<'a, T>(start: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    required((!start.is_null()).then_some(()), name)?;
    // SAFETY: it is not null, and the caller vouches for the rest.
    Ok(unsafe { std::slice::from_raw_parts(start, count) })
}

/// Spells out any zeros, at which C would stop reading.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Frees text that came through a `char **`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_string_free(string: *mut c_char) {
    if !string.is_null() {
        // SAFETY: by the header's rules, `create_string` made it.
        drop(unsafe { CString::from_raw(string) });
    }
}
