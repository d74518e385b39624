//! Tells AddressSanitizer, if the host has it, when the thread moves to another stack. It could
//! otherwise not clean up after a C++ exception there, and would report errors that are none.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

type StartSwitch =
    unsafe extern "C" fn(fake_stack: *mut *mut c_void, bottom: *const c_void, size: usize);
type FinishSwitch =
    unsafe extern "C" fn(fake_stack: *mut c_void, bottom: *mut *const c_void, size: *mut usize);

/// The two functions of `sanitizer/common_interface_defs.h`.
#[derive(Clone, Copy)]
pub struct Sanitizer {
    start: StartSwitch,
    finish: FinishSwitch,
}

impl Sanitizer {
    /// The one in this process, if there is one.
    pub fn find() -> Option<Sanitizer> {
        static FOUND: LazyLock<Option<Sanitizer>> = LazyLock::new(look_up);
        *FOUND
    }

    /// Has `switch` run `work` on `stack`, and announces both changes of stack.
    pub fn announce(
        self,
        stack: Range<usize>,
        work: &mut dyn FnMut(),
        switch: impl FnOnce(&mut dyn FnMut()),
    ) {
        let (mut fake_stack, mut old_bottom, mut old_size) = (null_mut(), null(), 0);
        // SAFETY: each start is followed by a finish on the stack that it names, with no
        // instrumented code between. A null fake stack says that the one being left is done with.
        unsafe {
            (self.start)(&mut fake_stack, std::ptr::without_provenance(stack.start), stack.len());
            switch(&mut || {
                (self.finish)(null_mut(), &mut old_bottom, &mut old_size);
                work();
                (self.start)(null_mut(), old_bottom, old_size);
            });
            (self.finish)(fake_stack, null_mut(), null_mut());
        }
    }
}

#[cfg(unix)]
fn look_up() -> Option<Sanitizer> {
    let process = libloading::os::unix::Library::this();
    // SAFETY: the sanitizer's header declares them with these types, and it is never unloaded.
    unsafe {
        let start = *process.get::<StartSwitch>("__sanitizer_start_switch_fiber").ok()?;
        let finish = *process.get::<FinishSwitch>("__sanitizer_finish_switch_fiber").ok()?;
        Some(Sanitizer { start, finish })
    }
}

#[cfg(not(unix))]
fn look_up() -> Option<Sanitizer> {
    None
}
