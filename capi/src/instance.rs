//! Calling a script, and stopping it.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::boundary::{create, free, guard, required, unshared};
use crate::error::{Error, Result};
use crate::function::Function;
use crate::program::Program;
use crate::value::Value;

/// A program's globals, heap and stack. Any thread may use it, one at a time: while it runs a call,
/// every function that takes it gives `DSVM_KIND_MISUSE`.
pub struct Instance(Mutex<dsvm::Instance>);

/// Stops an instance from any thread. It may outlive the instance.
pub struct StopHandle(dsvm::StopHandle);

/// What callbacks get from `dsvm_caller_state`.
pub struct CallState(pub *mut c_void);

/// Takes the instance for this thread.
pub fn idle(instance: Option<&Instance>) -> Result<MutexGuard<'_, dsvm::Instance>> {
    unshared(&required(instance, "instance")?.0, "instance")
}

/// Makes an instance whose globals have their initial values.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_instance_new(
    program: Option<&Program>,
    out: Option<&mut MaybeUninit<*mut Instance>>,
) -> Option<Box<Error>> {
    create(out, || Ok(Instance(Mutex::new(dsvm::Instance::new(&required(program, "program")?.0)?))))
}

/// Frees an instance, which must not be running.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_instance_free(instance: Option<Box<Instance>>) {
    free(instance);
}

/// Calls `function` with `count` arguments of the types in its prototype. What they point to is lent
/// for the call, and not copied. `state` is for callbacks. It and `result` may be NULL.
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
    guard(|| {
        let (mut instance, function) = (idle(instance)?, required(function, "function")?);
        // SAFETY: the host vouches for the values, of which `Function::call` makes a whole window.
        unsafe {
            function.call(arguments, count, result, |handle, window| {
                instance.call_foreign(&mut CallState(state), handle, window)
            })
        }
    })
}

/// Makes calls fail with `DSVM_KIND_TIMEOUT` once this long has passed from now. One deadline can
/// cover all the calls for a request.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_instance_set_deadline(
    instance: Option<&Instance>,
    microseconds: u64,
) -> Option<Box<Error>> {
    guard(|| {
        idle(instance)?
            .set_deadline(Instant::now().checked_add(Duration::from_micros(microseconds)));
        Ok(())
    })
}

/// Removes the deadline.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_instance_clear_deadline(instance: Option<&Instance>) -> Option<Box<Error>> {
    guard(|| {
        idle(instance)?.set_deadline(None);
        Ok(())
    })
}

/// Makes a handle that stops this instance's calls.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_instance_stop_handle(
    instance: Option<&Instance>,
    out: Option<&mut MaybeUninit<*mut StopHandle>>,
) -> Option<Box<Error>> {
    create(out, || Ok(StopHandle(idle(instance)?.stop_handle())))
}

/// Makes the running call fail with `DSVM_KIND_STOPPED`. A request that comes too late for its call
/// does not reach the next. If no call has begun since the handle was made, it waits for the first.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_stop_handle_stop(handle: Option<&StopHandle>) -> Option<Box<Error>> {
    guard(|| required(handle, "handle").map(|handle| handle.0.stop()))
}

/// Withdraws a request that is waiting for a call to begin.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_stop_handle_withdraw(handle: Option<&StopHandle>) -> Option<Box<Error>> {
    guard(|| required(handle, "handle").map(|handle| handle.0.withdraw()))
}

/// Frees a stop handle.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_stop_handle_free(handle: Option<Box<StopHandle>>) {
    free(handle);
}
