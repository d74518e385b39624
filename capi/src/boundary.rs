//! Checks what comes from C, and keeps panics from going there.

use std::any::Any;
use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::{Mutex, MutexGuard, TryLockError};

use dsvm::foreign::in_default_float_mode;

use crate::error::{Error, Kind, Result};

/// Runs the body of an exported function, in the floating-point mode that Rust assumes.
pub fn guard(body: impl FnOnce() -> Result<()>) -> Option<Box<Error>> {
    let outcome = in_default_float_mode(|| catch_unwind(AssertUnwindSafe(body)));
    outcome.unwrap_or_else(|panic| Err(panicked(&*panic))).err()
}

#[cold]
fn panicked(panic: &(dyn Any + Send)) -> Box<Error> {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or(panic.downcast_ref::<&str>().copied());
    Error::new(Kind::Internal, message.unwrap_or("dsvm panicked"))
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

#[inline]
pub fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| is_null(name))
}

#[cold]
fn is_null(name: &str) -> Box<Error> {
    Error::new(Kind::Misuse, &format!("`{name}` is null"))
}

/// Takes an object for this thread. It never waits, since this thread may be the one that has it.
pub fn unshared<'a, T>(object: &'a Mutex<T>, name: &str) -> Result<MutexGuard<'a, T>> {
    match object.try_lock() {
        Ok(object) => Ok(object),
        // Scorers stay usable when a panic passes through them.
        Err(TryLockError::Poisoned(poisoned)) => Ok(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => {
            Err(Error::new(Kind::Misuse, &format!("the {name} is already running")))
        }
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::{dsvm_error_kind, dsvm_error_message};

    fn assert_internal(error: Option<Box<Error>>, expected: &str) {
        assert!(matches!(dsvm_error_kind(error.as_deref()), Kind::Internal));
        // SAFETY: `error` owns the message, and is still here.
        let message = unsafe { CStr::from_ptr(dsvm_error_message(error.as_deref())) };
        assert_eq!(message.to_str(), Ok(expected));
    }

    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        assert_internal(guard(|| panic!("a literal")), "a literal");
        assert_internal(guard(|| std::panic::panic_any("a\0b".to_owned())), "a\\0b");
        assert_internal(guard(|| std::panic::panic_any(7)), "dsvm panicked");
    }

    #[test]
    fn a_panic_leaves_the_object_null() {
        let mut out = MaybeUninit::new(ptr::dangling_mut::<c_char>());
        assert_internal(create(Some(&mut out), || panic!("no object")), "no object");
        // SAFETY: it was initialised above.
        assert!(unsafe { out.assume_init() }.is_null());

        out.write(ptr::dangling_mut());
        assert_internal(create_string(Some(&mut out), || panic!("no text")), "no text");
        // SAFETY: it was initialised above.
        assert!(unsafe { out.assume_init() }.is_null());
    }

    #[test]
    fn an_object_is_usable_after_a_panic() {
        let object = Mutex::new(1);
        let error = guard(|| {
            let _held = unshared(&object, "object")?;
            panic!("while held")
        });
        assert_internal(error, "while held");
        assert_eq!(unshared(&object, "object").ok().as_deref(), Some(&1));
    }

    #[test]
    fn a_panic_while_freeing_goes_no_further() {
        struct Bomb<'a>(&'a mut bool);
        impl Drop for Bomb<'_> {
            fn drop(&mut self) {
                *self.0 = true;
                panic!("in drop");
            }
        }
        let mut was_dropped = false;
        free(Bomb(&mut was_dropped));
        assert!(was_dropped);
    }
}
