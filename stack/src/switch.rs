//! The switch itself. Each version is marked as a signal frame, because only across one of those
//! does GDB follow a change of stacks in either direction.

use std::arch::naked_asm;
use std::panic::{self, AssertUnwindSafe};

use crate::Stack;

/// Runs `work` on `stack`. A panic goes on in the caller.
#[inline]
pub fn on_stack<T>(stack: impl Stack, work: impl FnOnce() -> T) -> T {
    let (mut work, mut outcome) = (Some(work), None);
    let mut run = || outcome = work.take().map(|work| panic::catch_unwind(AssertUnwindSafe(work)));
    // SAFETY: by the contract of `Stack`, the base is the aligned top of free memory above a guard
    // page. `run` catches every panic.
    unsafe { run_at(stack.base().get(), &mut run) };
    outcome.expect("it has run").unwrap_or_else(|payload| panic::resume_unwind(payload))
}

/// # Safety
/// `top` must be the top of a free stack, and `run` must not panic.
#[inline(always)]
unsafe fn run_at<F: FnMut()>(top: usize, run: &mut F) {
    unsafe extern "C" fn enter<F: FnMut()>(run: *mut ()) {
        // SAFETY: `run_at` passes its own `&mut F`.
        unsafe { (*run.cast::<F>())() }
    }
    // SAFETY: the caller vouches for the stack.
    unsafe { switch(std::ptr::from_mut(run).cast(), top, enter::<F>) }
}

#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn switch(data: *mut (), top: usize, enter: unsafe extern "C" fn(*mut ())) {
    naked_asm!(
        ".cfi_startproc",
        #[cfg(not(target_vendor = "apple"))]
        ".cfi_signal_frame",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rsp, rsi",
        "call rdx",
        "mov rsp, rbp",
        "pop rbp",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "ret",
        ".cfi_endproc",
    )
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C" fn switch(data: *mut (), top: usize, enter: unsafe extern "C" fn(*mut ())) {
    naked_asm!(
        ".cfi_startproc",
        #[cfg(not(target_vendor = "apple"))]
        ".cfi_signal_frame",
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x30, -8",
        ".cfi_offset x29, -16",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "mov sp, x1",
        "blr x2",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DefaultStack;

    #[test]
    fn work_runs_on_the_stack_and_its_panic_comes_back() {
        let mut stack = DefaultStack::new(1 << 20).unwrap();
        let addresses = stack.limit().get()..stack.base().get();
        let local = on_stack(&mut stack, || std::ptr::from_ref(&std::hint::black_box(0)).addr());
        assert!(addresses.contains(&local));
        let panics = || on_stack(stack, || panic::resume_unwind(Box::new(7)));
        let payload: Result<(), _> = panic::catch_unwind(AssertUnwindSafe(panics));
        assert_eq!(payload.unwrap_err().downcast_ref(), Some(&7));
    }
}
