//! Calling a script's function in an instance.

use std::ffi::c_void;
use std::ptr;

use dsvm::foreign::Attempt;
use dsvm_compiler::host::HostType;

use crate::boundary::{guard, required};
use crate::error::{Error, Result};
use crate::function::{Function, with_window};
use crate::instance::{Instance, Taken, idle};
use crate::value::Value;

/// What callbacks get from `dsvm_caller_state`.
pub struct CallState(pub *mut c_void);

/// The end of a `dsvm_instance_call_registers`.
#[repr(C)]
pub struct Returned {
    pub error: Option<Box<Error>>,
    /// The result, in its low bytes.
    pub word: u64,
}

/// Calls `function` with `count` arguments of the types in its prototype. What they point to is lent
/// for the call, and not copied. `state` is for callbacks. It and `result` may be NULL, except that for a
/// result that is passed by `pointer`, `result->pointer` must lead to an object that is then assigned.
///
/// A result in the script's memory, such as text, lasts until the instance is next called or is
/// freed, so copy it to pass it back in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_instance_call(
    instance: Option<&Instance>,
    function: Option<&Function>,
    state: *mut c_void,
    arguments: *const Value,
    count: usize,
    result: *mut Value,
) -> Option<Box<Error>> {
    // SAFETY: the host vouches for the values, of which `with_window` makes a whole window.
    unsafe {
        with_window(function, arguments, count, result, |window| {
            call_words(instance.and_then(Instance::take), instance, function, state, window)
        })
    }
}

/// The same with less work, for wrappers that know the prototype as they are compiled. The host must
/// itself keep two threads from starting to use the instance at once.
///
/// `words` has one for each argument, and two for text or a span: its address and its length. A 32-bit
/// integer is extended by its top bit, a narrower one by its type, and a `float` with zeros. The address
/// for a result that is passed by `pointer` comes before them. Any other result is left in the first
/// words, so there must be room for that too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_instance_call_words(
    instance: Option<&Instance>,
    function: Option<&Function>,
    state: *mut c_void,
    words: *mut u64,
) -> Option<Box<Error>> {
    // SAFETY: the caller's promises are the same.
    unsafe {
        call_words(instance.and_then(|it| it.take_uncontended()), instance, function, state, words)
    }
}

/// The same with the least work, and no state, for a function of at most four `float`s or `double`s and four
/// other numbers or pointers, whose result is one word or none. Each kind comes in its own order, with
/// a `float` in the low bytes of a `double`. The others are ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_instance_call_registers(
    word0: u64,
    word1: u64,
    word2: u64,
    word3: u64,
    instance: Option<&Instance>,
    function: Option<&Function>,
    float0: f64,
    float1: f64,
    float2: f64,
    float3: f64,
) -> Returned {
    // SAFETY: the host keeps other threads out, and vouches for the values.
    unsafe {
        if let Some(function) = function
            && let Some(mut taken) = instance.and_then(|it| it.take_uncontended())
        {
            let word = |(integer, float): (u64, f64)| {
                std::hint::select_unpredictable(function.returns_float, float.to_bits(), integer)
            };
            let (words, floats) = ([word0, word1, word2, word3], [float0, float1, float2, float3]);
            match taken.try_call_with_registers(&function.handle, words, floats) {
                Attempt::Done(result) => return Returned { error: None, word: word(result) },
                Attempt::Failed => return Returned { error: take_error(taken), word: 0 },
                Attempt::NotMade => {}
            }
        }
        registers_as_words(
            word0, word1, word2, word3, instance, function, float0, float1, float2, float3,
        )
    }
}

/// Its signature is its caller's, which can then jump to it.
#[cold]
#[inline(never)]
unsafe extern "C" fn registers_as_words(
    word0: u64,
    word1: u64,
    word2: u64,
    word3: u64,
    instance: Option<&Instance>,
    function: Option<&Function>,
    float0: f64,
    float1: f64,
    float2: f64,
    float3: f64,
) -> Returned {
    let mut others = [word0, word1, word2, word3].into_iter();
    let mut floats = [float0, float1, float2, float3].map(f64::to_bits).into_iter();
    let (mut words, params) =
        ([0; 8], function.iter().flat_map(|it| &it.handle.signature().params));
    for (word, ty) in words.iter_mut().zip(params) {
        let next =
            if matches!(ty, HostType::F32 | HostType::F64) { floats.next() } else { others.next() };
        *word = next.unwrap_or(0);
    }
    // SAFETY: the caller's promises are the same, and those are all the words that it can need.
    let error = unsafe {
        dsvm_instance_call_words(instance, function, ptr::null_mut(), words.as_mut_ptr())
    };
    Returned { error, word: words[0] }
}

#[inline(always)]
unsafe fn call_words(
    taken: Option<Taken<'_>>,
    instance: Option<&Instance>,
    function: Option<&Function>,
    state: *mut c_void,
    words: *mut u64,
) -> Option<Box<Error>> {
    if let (Some(mut taken), Some(function), false) = (taken, function, words.is_null()) {
        // SAFETY: the host vouches for the words.
        match unsafe { taken.try_call_with_window(&mut CallState(state), &function.handle, words) }
        {
            Attempt::Done(()) => return None,
            Attempt::Failed => return take_error(taken),
            Attempt::NotMade => {}
        }
    }
    // SAFETY: the host vouches for the words.
    unsafe { call_in_any_way(instance, function, state, words) }
}

#[cold]
#[inline(never)]
fn take_error(mut taken: Taken<'_>) -> Option<Box<Error>> {
    guard(|| Err(taken.take_foreign_error().into()))
}

#[inline(never)]
unsafe fn call_in_any_way(
    instance: Option<&Instance>,
    function: Option<&Function>,
    state: *mut c_void,
    words: *mut u64,
) -> Option<Box<Error>> {
    // SAFETY: the caller's promise is the same.
    guard(|| unsafe {
        call(required(instance, "instance")?, required(function, "function")?, state, words)
    })
}

/// # Safety
/// `words` must be as `dsvm_instance_call_words` wants them.
pub unsafe fn call(
    instance: &Instance,
    function: &Function,
    state: *mut c_void,
    words: *mut u64,
) -> Result<()> {
    // SAFETY: the caller's promise is the same.
    unsafe {
        Ok(idle(Some(instance))?.call_foreign(
            &mut CallState(state),
            &function.handle,
            function.window(words)?,
        )?)
    }
}
