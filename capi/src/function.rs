//! A script's function, and the passing of values to it.

use dsvm::foreign::Handle;
use dsvm_compiler::host::HostType;
use smallvec::SmallVec;

use crate::boundary::{array, free, guard, required};
use crate::error::{Error, Kind, Result};
use crate::value::{Member, Value};
use crate::{calling, instance};

/// A script's function whose type has been checked.
///
/// One that was looked up works with every instance of its program, on any thread. While it exists, a
/// reload that lacks the function is refused. One that a script has given the host works only with that
/// instance, until that is reset, and keeps what it captured alive.
pub struct Function {
    pub handle: Handle,
    pub returns_float: bool,
    window_len: usize,
    params: Box<[Member]>,
    /// Missing if the result is passed by its address.
    result: Option<Member>,
}

impl Function {
    pub fn new(handle: Handle) -> Function {
        let (signature, window_len) = (handle.signature(), handle.window_len());
        let params = signature.params.iter().map(Member::of).collect();
        let result = Some(&signature.result).filter(|ty| !HostType::is_copied(ty)).map(Member::of);
        let returns_float = matches!(signature.result, HostType::F32 | HostType::F64);
        Function { returns_float, window_len, params, result, handle }
    }

    /// # Safety
    /// `words` must be null, or as `dsvm_instance_call_words` wants them.
    pub unsafe fn window<'a>(&self, words: *mut u64) -> Result<&'a mut [u64]> {
        required((!words.is_null()).then_some(()), "words")?;
        // SAFETY: the caller vouches for that many.
        Ok(unsafe { std::slice::from_raw_parts_mut(words, self.window_len) })
    }

    #[cold]
    fn wrong_count(&self, count: usize) -> Box<Error> {
        let message =
            format!("`{}` cannot be called with {count} arguments", self.handle.signature());
        Error::new(Kind::Misuse, &message)
    }
}

/// Lays the arguments out in a window for `run`, and takes the result from it.
///
/// # Safety
/// `arguments` must lead to `count` values of the prototype's types. `result` must be null or
/// writable, and may be one of them.
#[inline(always)]
pub unsafe fn with_window(
    function: Option<&Function>,
    arguments: *const Value,
    count: usize,
    result: *mut Value,
    run: impl FnOnce(*mut u64) -> Option<Box<Error>>,
) -> Option<Box<Error>> {
    // SAFETY: the caller vouches for the array, for the type of each value, and for the result.
    let call = || unsafe {
        let function = required(function, "function")?;
        if count != function.params.len() {
            return Err(function.wrong_count(count));
        }
        let mut window = SmallVec::<[u64; 16]>::new();
        window.reserve(function.window_len + 2);
        let (start, mut at) = (window.as_mut_ptr(), 0);
        if function.result.is_none() {
            start.write(required(result.as_ref(), "result")?.u64);
            at = 1;
        }
        for (value, member) in array(arguments, count, "arguments")?.iter().zip(&function.params) {
            at += member.read(value, start.add(at));
        }
        start.add(at).write_bytes(0, 2);
        run(start).map_or(Ok(()), Err)?;
        if let Some(member) = function.result.filter(|_| !result.is_null()) {
            result.write(member.value(start));
        }
        Ok(())
    };
    call().err()
}

/// Calls a function that a script has given the host, in its own instance. That may be idle, or be
/// running the callback or the C function that makes this call. The rest is as for `dsvm_instance_call`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_function_call(
    function: Option<&Function>,
    arguments: *const Value,
    count: usize,
    result: *mut Value,
) -> Option<Box<Error>> {
    // SAFETY: the host vouches for the values, of which `with_window` makes a whole window.
    unsafe {
        with_window(function, arguments, count, result, |window| {
            dsvm_function_call_words(function, window)
        })
    }
}

/// The same, with `words` as for `dsvm_instance_call_words`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_function_call_words(
    function: Option<&Function>,
    words: *mut u64,
) -> Option<Box<Error>> {
    guard(|| {
        let (held, no_state) = (required(function, "function")?, std::ptr::null_mut());
        let instance =
            held.handle.owner().and_then(|owner| owner.downcast_ref::<instance::Instance>());
        // SAFETY: the host vouches for the words.
        unsafe {
            let window = held.window(words)?;
            if instance.is_none_or(instance::Instance::is_busy)
                && let Some(outcome) = held
                    .handle
                    .if_called_from_its_instance(|mut it| it.call_foreign(&held.handle, window))
            {
                return Ok(outcome?);
            }
            let homeless = || Error::new(Kind::Misuse, "this function belongs to no instance");
            calling::call(instance.ok_or_else(homeless)?, held, no_state, words)
        }
    })
}

/// Frees a function.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_function_free(function: Option<Box<Function>>) {
    free(function);
}
