//! Crossing between Rust and machine code.

use std::mem::MaybeUninit;

use dsvm_compiler::abi::{CodeAddress, Context};

use crate::abi::{FLOAT_ARGUMENTS, INTEGER_ARGUMENTS};

/// Whether C functions are called by the System V convention for x86-64.
pub const IS_SYSTEM_V: bool = cfg!(all(target_arch = "x86_64", unix));

/// Runs the machine code at `entry`. Returns whether it failed.
///
/// `window` is the function's registers: its arguments and results or, for a loop entry, all of
/// its variables. `frame` is the frame memory of a loop entry.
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
) -> bool {
    // SAFETY: the caller's promises are those of `platform::enter`.
    unsafe { platform::enter(window, frame, context, entry.0) }
}

/// The argument registers. Those that a call does not use cost nothing.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct RegisterArguments {
    pub integers: [MaybeUninit<u64>; INTEGER_ARGUMENTS],
    pub floats: [MaybeUninit<f64>; FLOAT_ARGUMENTS],
}

impl Default for RegisterArguments {
    #[inline(always)]
    fn default() -> Self {
        RegisterArguments {
            integers: [MaybeUninit::uninit(); _],
            floats: [MaybeUninit::uninit(); _],
        }
    }
}

/// Calls a compiled function on the stack that ends at `stack_top`. Unless it failed, gives the two
/// integer registers and the float register in which results come back.
///
/// # Safety
/// `code` must be a mapped [`Entries::from_code`](crate::Entries) that takes `arguments`, and
/// `context` an instance of its program. The stack must be free, and the one that its limit guards.
#[inline(always)]
pub unsafe fn call(
    context: *mut Context,
    code: CodeAddress,
    stack_top: usize,
    arguments: &RegisterArguments,
) -> Option<([u64; 2], f64)> {
    #[cfg(all(target_arch = "x86_64", unix))]
    {
        let RegisterArguments { integers, floats } = *arguments;
        let (first, second, float, has_failed): (u64, u64, f64, u32);
        // SAFETY: compiled code preserves the registers that System V says, `r12` among them, and
        // the caller vouches for the rest.
        unsafe {
            std::arch::asm!(
                ".if {is_out_of_line}",
                "call {switch_and_call}",
                ".else",
                // The enclosing function's unwind table is wrong while the stack is another, so a
                // profiler's trace must end here. Some unwinders read near the CFA even then.
                "mov r12, rsp",
                ".cfi_remember_state",
                ".cfi_def_cfa r12, 0",
                ".cfi_undefined rip",
                "mov rsp, r10",
                "call rax",
                "mov rsp, r12",
                ".cfi_restore_state",
                ".endif",
                "sbb ecx, ecx",
                // GDB must get past the switch. With `panic = "abort"` there may be no table to amend.
                is_out_of_line = const cfg!(any(feature = "gdb", panic = "abort", not(target_os = "linux"))) as u8,
                switch_and_call = sym platform::switch_and_call,
                inout("rax") code.0 => first,
                in("r10") stack_top,
                in("r15") context,
                out("r12") _,
                in("rdi") integers[0], in("rsi") integers[1], inout("rdx") integers[2] => second,
                in("rcx") integers[3], lateout("ecx") has_failed, in("r8") integers[4], in("r9") integers[5],
                inout("xmm0") floats[0] => float, in("xmm1") floats[1], in("xmm2") floats[2], in("xmm3") floats[3],
                in("xmm4") floats[4], in("xmm5") floats[5], in("xmm6") floats[6], in("xmm7") floats[7],
                clobber_abi("sysv64"),
            );
        }
        (has_failed == 0).then_some(([first, second], float))
    }
    #[cfg(not(all(target_arch = "x86_64", unix)))]
    unreachable!(
        "`CodeBlock::map` maps no code here: {:?}",
        (context, code, stack_top, arguments.integers)
    )
}

pub(crate) fn stack_growth_stub() -> usize {
    platform::grow_stack as *const () as usize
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

    use crate::abi::{CallSlot, SavedArguments};
    use dsvm_compiler::abi::Context;

    /// Stores the argument registers at the stack pointer, as [`SavedArguments`] has them.
    macro_rules! save_arguments {
        () => {
            r"mov [rsp], rdi
            mov [rsp + 8], rsi
            mov [rsp + 16], rdx
            mov [rsp + 24], rcx
            mov [rsp + 32], r8
            mov [rsp + 40], r9
            .irp n, 0, 1, 2, 3, 4, 5, 6, 7
            movq [rsp + 48 + 8 * \n], xmm\n
            .endr"
        };
    }

    #[unsafe(naked)]
    pub unsafe extern "sysv64" fn enter(
        window: *mut u64,
        frame: *mut u8,
        context: *mut Context,
        entry: usize,
    ) -> bool {
        naked_asm!(
            ".cfi_startproc",
            "push r15",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset r15, -16",
            "mov r15, rdx",
            "call rcx",
            "setc al",
            "pop r15",
            ".cfi_def_cfa_offset 8",
            ".cfi_restore r15",
            "ret",
            ".cfi_endproc",
        )
    }

    /// What [`call`](super::call) otherwise does in line, where no debugger could unwind it.
    #[unsafe(naked)]
    pub unsafe extern "sysv64" fn switch_and_call() {
        naked_asm!(
            ".cfi_startproc",
            // Only across such a frame does GDB follow a change of stacks in either direction.
            ".cfi_signal_frame",
            "mov r12, rsp",
            ".cfi_def_cfa_register r12",
            "mov rsp, r10",
            "call rax",
            "mov rsp, r12",
            ".cfi_def_cfa_register rsp",
            "ret",
            ".cfi_endproc",
        )
    }

    /// Calls [`Context::grow_stack`] with `r11`, from a prologue. It keeps the argument registers,
    /// and sets the carry flag if that failed.
    #[unsafe(naked)]
    pub unsafe extern "sysv64" fn grow_stack() {
        naked_asm!(
            ".cfi_startproc",
            "sub rsp, 112",
            ".cfi_def_cfa_offset 120",
            save_arguments!(),
            "mov rdi, r15",
            "mov rsi, r11",
            "call [r15 + {grow_stack}]",
            // Nothing below changes the flags.
            "neg al",
            "mov rdi, [rsp]",
            "mov rsi, [rsp + 8]",
            "mov rdx, [rsp + 16]",
            "mov rcx, [rsp + 24]",
            "mov r8, [rsp + 32]",
            "mov r9, [rsp + 40]",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movq xmm\\n, [rsp + 48 + 8 * \\n]",
            ".endr",
            "lea rsp, [rsp + 112]",
            ".cfi_def_cfa_offset 8",
            "ret",
            ".cfi_endproc",
            grow_stack = const offset_of!(Context, grow_stack),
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
            save_arguments!(),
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
    use dsvm_compiler::abi::Context;

    pub unsafe fn enter(_: *mut u64, _: *mut u8, _: *mut Context, _: usize) -> bool {
        unreachable!("`CodeBlock::map` maps no code on this platform")
    }

    pub fn grow_stack() {
        unreachable!("`CodeBlock::map` maps no code on this platform")
    }

    pub fn call_interpreter() {
        unreachable!("`CodeBlock::map` maps no code on this platform")
    }
}
