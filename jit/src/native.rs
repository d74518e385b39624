//! Crossing between Rust and machine code.

use crate::abi::{CodeAddress, Context};

/// Whether this build can run the code that the JIT makes.
pub const SUPPORTED: bool = cfg!(all(target_arch = "x86_64", unix));

/// Runs the machine code at `entry`. Returns whether it failed.
///
/// `window` is the function's registers: its arguments and results or, for a loop entry, all of
/// its variables. `frame` is the frame memory of a loop entry. The code runs on the stack that
/// ends at `stack_top`, or on the current one if that is null.
///
/// # Safety
/// `entry` must be a mapped [`Entries::from_window`](crate::Entries), and `context` an instance
/// of the program that it was linked to. `window` and `frame` must hold what the bytecode expects
/// at that point. The stack in use must be the one that [`Context::stack_limit`] guards.
#[inline]
pub unsafe fn enter(
    window: *mut u64,
    frame: *mut u8,
    context: *mut Context,
    entry: CodeAddress,
    stack_top: *mut u8,
) -> bool {
    // SAFETY: the caller's promises are those of `platform::enter`.
    unsafe { platform::enter(window, frame, context, entry.0, stack_top) }
}

/// The registers in which machine code further up the stack may still have values.
#[inline(always)]
pub fn preserved_registers() -> [u64; 5] {
    let mut saved = [0; 5];
    #[cfg(all(target_arch = "x86_64", unix))]
    // SAFETY: it writes only the five words of `saved`.
    unsafe {
        std::arch::asm!(
            "mov [rax], rbx",
            "mov [rax + 8], rbp",
            "mov [rax + 16], r12",
            "mov [rax + 24], r13",
            "mov [rax + 32], r14",
            in("rax") &raw mut saved,
            options(nostack, preserves_flags),
        );
    }
    saved
}

pub(crate) fn interpreter_stub() -> usize {
    platform::call_interpreter as *const () as usize
}

/// The address of the function with which machine code copies, or else clears, a large object.
pub(crate) fn fill_helper(copies: bool) -> usize {
    unsafe extern "C" fn copy(to: *mut u8, size: usize, from: *const u8) {
        // SAFETY: the type checker gave both objects this size, and the code has ruled out null.
        unsafe { std::ptr::copy(from, to, size) }
    }
    unsafe extern "C" fn clear(to: *mut u8, size: usize) {
        // SAFETY: the emitter clears only objects of the frame, by their own size.
        unsafe { to.write_bytes(0, size) }
    }
    (if copies { copy as *const () } else { clear as *const () }) as usize
}

#[cfg(all(target_arch = "x86_64", unix))]
mod platform {
    use std::arch::naked_asm;
    use std::mem::offset_of;

    use crate::abi::{CallSlot, Context, SavedArguments};

    #[unsafe(naked)]
    pub unsafe extern "sysv64" fn enter(
        window: *mut u64,
        frame: *mut u8,
        context: *mut Context,
        entry: usize,
        stack_top: *mut u8,
    ) -> bool {
        naked_asm!(
            ".cfi_startproc",
            "push rbp",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset rbp, -16",
            "mov rbp, rsp",
            ".cfi_def_cfa_register rbp",
            "push r15",
            ".cfi_offset r15, -24",
            "push rax",
            "mov r15, rdx",
            "test r8, r8",
            "cmovnz rsp, r8",
            "call rcx",
            "setc al",
            "mov r15, [rbp - 8]",
            "leave",
            ".cfi_def_cfa rsp, 8",
            "ret",
            ".cfi_endproc",
        )
    }

    // With the return address, this keeps the stack aligned to 16 bytes.
    const _: () = assert!(size_of::<SavedArguments>() == 120);

    /// Stands in for any function that has no machine code. `rax` holds its [`CallSlot`].
    #[unsafe(naked)]
    pub unsafe extern "sysv64" fn call_interpreter() {
        naked_asm!(
            ".cfi_startproc",
            "sub rsp, 120",
            ".cfi_def_cfa_offset 128",
            "mov [rsp], rdi",
            "mov [rsp + 8], rsi",
            "mov [rsp + 16], rdx",
            "mov [rsp + 24], rcx",
            "mov [rsp + 32], r8",
            "mov [rsp + 40], r9",
            "movq [rsp + 48], xmm0",
            "movq [rsp + 56], xmm1",
            "movq [rsp + 64], xmm2",
            "movq [rsp + 72], xmm3",
            "movq [rsp + 80], xmm4",
            "movq [rsp + 88], xmm5",
            "movq [rsp + 96], xmm6",
            "movq [rsp + 104], xmm7",
            "lea rdx, [rsp + 128]",
            "mov [rsp + 112], rdx",
            "mov rdi, r15",
            "mov esi, [rax + {function}]",
            "mov rdx, rsp",
            "call [r15 + {interpret}]",
            // Sets the carry flag if it failed. Nothing below changes the flags.
            "neg al",
            "mov rax, [rsp]",
            "mov rdx, [rsp + 8]",
            "movq xmm0, rax",
            "lea rsp, [rsp + 120]",
            ".cfi_def_cfa_offset 8",
            "ret",
            ".cfi_endproc",
            function = const offset_of!(CallSlot, function),
            interpret = const offset_of!(Context, interpret),
        )
    }
}

#[cfg(not(all(target_arch = "x86_64", unix)))]
mod platform {
    use crate::abi::Context;

    pub unsafe fn enter(_: *mut u64, _: *mut u8, _: *mut Context, _: usize, _: *mut u8) -> bool {
        unreachable!("`CodeBlock::map` maps no code on this platform")
    }

    pub fn call_interpreter() {
        unreachable!("`CodeBlock::map` maps no code on this platform")
    }
}
