//! An instance: who may use it, its memory, and stopping it.

use std::cell::UnsafeCell;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::boundary::{create, free, guard, required};
use crate::error::{Error, Kind, Result};
use crate::program::Program;

/// A program's globals, heap and stack. Any thread may use it, one at a time: while it runs a call,
/// every function that takes it gives `DSVM_KIND_MISUSE`.
pub struct Instance {
    is_busy: AtomicBool,
    /// Dropped once it is freed, while functions of its own that the host holds may keep the rest.
    instance: UnsafeCell<ManuallyDrop<dsvm::Instance>>,
}

// SAFETY: only the thread that has set `is_busy` reaches the instance, which is `Send`.
unsafe impl Sync for Instance {}

/// An instance that this thread has taken.
pub struct Taken<'a> {
    is_busy: &'a AtomicBool,
    instance: &'a mut dsvm::Instance,
}

impl Instance {
    pub fn is_busy(&self) -> bool {
        self.is_busy.load(Ordering::Relaxed)
    }

    /// Takes it for this thread. It never waits, since this thread may be the one that has it.
    #[inline(always)]
    pub fn take(&self) -> Option<Taken<'_>> {
        // SAFETY: the flag is now this thread's. Once the instance is freed, it stays set.
        (!self.is_busy.swap(true, Ordering::Acquire)).then(|| unsafe { self.taken() })
    }

    /// The same without the cost of a locked instruction.
    ///
    /// # Safety
    /// No other thread may take it meanwhile.
    #[inline(always)]
    pub unsafe fn take_uncontended(&self) -> Option<Taken<'_>> {
        (!self.is_busy.load(Ordering::Acquire)).then(|| {
            self.is_busy.store(true, Ordering::Relaxed);
            // SAFETY: as above, by the caller's promise.
            unsafe { self.taken() }
        })
    }

    /// # Safety
    /// This thread must have just set the flag.
    #[inline(always)]
    unsafe fn taken(&self) -> Taken<'_> {
        // SAFETY: the flag keeps everyone else out, until this is dropped.
        Taken { is_busy: &self.is_busy, instance: unsafe { &mut *self.instance.get() } }
    }
}

impl Deref for Taken<'_> {
    type Target = dsvm::Instance;

    fn deref(&self) -> &dsvm::Instance {
        self.instance
    }
}

impl DerefMut for Taken<'_> {
    fn deref_mut(&mut self) -> &mut dsvm::Instance {
        self.instance
    }
}

impl Drop for Taken<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.is_busy.store(false, Ordering::Release);
    }
}

/// Stops an instance from any thread. It may outlive the instance.
pub struct StopHandle(dsvm::StopHandle);

/// Takes the instance for this thread.
pub fn idle(instance: Option<&Instance>) -> Result<Taken<'_>> {
    let unavailable =
        || Error::new(Kind::Misuse, "the instance is already running, or has been freed");
    required(instance, "instance")?.take().ok_or_else(unavailable)
}

/// Makes an instance whose globals have their initial values.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_instance_new(
    program: Option<&Program>,
    out: Option<&mut MaybeUninit<*mut Instance>>,
) -> Option<Box<Error>> {
    guard(|| {
        let out = required(out, "out")?.write(std::ptr::null_mut());
        let mut instance = dsvm::Instance::new(&required(program, "program")?.0)?;
        let shared = Arc::new_cyclic(|itself: &std::sync::Weak<Instance>| {
            instance.set_foreign_owner(itself.clone());
            Instance {
                is_busy: AtomicBool::new(false),
                instance: UnsafeCell::new(ManuallyDrop::new(instance)),
            }
        });
        *out = Arc::into_raw(shared).cast_mut();
        Ok(())
    })
}

/// Frees an instance, which must not be running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_instance_free(instance: *mut Instance) {
    if !instance.is_null() {
        // SAFETY: by the header's rules `dsvm_instance_new` made it, and no call is using it. With the
        // flag set, none will.
        unsafe {
            let shared = Arc::from_raw(instance);
            shared.is_busy.swap(true, Ordering::Acquire);
            free(ManuallyDrop::take(&mut *shared.instance.get()));
        }
    }
}

/// Promises that the instance is only ever called in the default floating-point mode, as C starts in.
/// Calls then need not read the mode, which on some processors is most of their cost.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_instance_assume_default_float_mode(
    instance: Option<&Instance>,
) -> Option<Box<Error>> {
    guard(|| idle(instance).map(|mut instance| instance.assume_default_float_mode()))
}

/// Returns an instance to the state of a new one, far more cheaply than making that. Its deadline is
/// gone, and so are the functions that it has given the host. If an initialiser fails, the next call
/// starts by trying again.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_instance_reset(instance: Option<&Instance>) -> Option<Box<Error>> {
    guard(|| Ok(idle(instance)?.reset()?))
}

/// Frees all that the script can no longer reach. An instance also does so by itself.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_instance_collect(instance: Option<&Instance>) -> Option<Box<Error>> {
    guard(|| idle(instance).map(|mut instance| instance.collect()))
}

/// The bytes that the globals and the heap take now, with any garbage.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_instance_memory_in_use(
    instance: Option<&Instance>,
    out: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<Error>> {
    guard(|| {
        required(out, "out")?.write(idle(instance)?.memory_in_use());
        Ok(())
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
