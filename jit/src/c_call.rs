//! Calling a C function whose signature is known only at run time.

use dsvm_compiler::abi::CodeAddress;
use dsvm_compiler::scalar::Class;

use crate::abi::{ArgumentHome, FLOAT_ARGUMENTS, INTEGER_ARGUMENTS, argument_homes};

/// The most registers of arguments that [`call_c`] passes.
pub const MOST_C_ARGUMENTS: usize = INTEGER_ARGUMENTS + STACK_WORDS;

const STACK_WORDS: usize = 18;

/// Calls a C function with `arguments`, each marked as a float or not. Gives the integer and the
/// float register in which a result comes back.
///
/// # Safety
/// [`IS_SYSTEM_V`](crate::IS_SYSTEM_V) must be true, and `code` a function that takes those arguments.
pub unsafe fn call_c(
    code: CodeAddress,
    arguments: impl Iterator<Item = (bool, u64)> + Clone,
) -> (u64, f64) {
    let (mut i, mut f, mut stack) =
        ([0; INTEGER_ARGUMENTS], [0.0; FLOAT_ARGUMENTS], [0; STACK_WORDS]);
    let classes =
        arguments.clone().map(|(is_float, _)| if is_float { Class::F64 } else { Class::I64 });
    for (home, (_, bits)) in argument_homes(classes).zip(arguments) {
        match home {
            ArgumentHome::Integer(at) => i[at] = bits,
            ArgumentHome::Float(at) => f[at] = f64::from_bits(bits),
            ArgumentHome::Stack(at) => stack[at] = bits,
        }
    }
    // SAFETY: the caller vouches for the function and the convention, under which it ignores the
    // arguments that it does not take.
    let Results(integer, float) = unsafe { call_with(&i, &f, &stack, code.0) };
    (integer, float)
}

/// Comes back in `rax` and `xmm0`.
#[repr(C)]
struct Results(u64, f64);

// With the saved frame pointer, this keeps the stack aligned to 16 bytes.
const _: () = assert!(STACK_WORDS.is_multiple_of(2));

/// Rust defines a call only through the callee's own signature, so this one is made in assembly.
#[cfg(all(target_arch = "x86_64", unix))]
#[unsafe(naked)]
unsafe extern "sysv64" fn call_with(
    integers: &[u64; INTEGER_ARGUMENTS],
    floats: &[f64; FLOAT_ARGUMENTS],
    stack: &[u64; STACK_WORDS],
    code: usize,
) -> Results {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov r11, rcx",
        "mov ecx, {stack_words}",
        "2:",
        "push qword ptr [rdx + 8 * rcx - 8]",
        "dec ecx",
        "jnz 2b",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        r"movq xmm\n, [rsi + 8 * \n]",
        ".endr",
        "mov r9, [rdi + 40]",
        "mov r8, [rdi + 32]",
        "mov rcx, [rdi + 24]",
        "mov rdx, [rdi + 16]",
        "mov rsi, [rdi + 8]",
        "mov rdi, [rdi]",
        "call r11",
        "leave",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "ret",
        ".cfi_endproc",
        stack_words = const STACK_WORDS,
    )
}

#[cfg(not(all(target_arch = "x86_64", unix)))]
unsafe fn call_with(_: &[u64], _: &[f64], _: &[u64], _: usize) -> Results {
    unreachable!("`IS_SYSTEM_V` is false on this platform")
}
