//! Calling a C function whose signature is known only at run time.

use dsvm_compiler::scalar::Class;

use crate::abi::{ArgumentHome, CodeAddress, FLOAT_ARGUMENTS, INTEGER_ARGUMENTS, argument_homes};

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
    /// Too large for registers, so it is laid on the stack just as further arguments would be.
    #[repr(C)]
    struct OnStack([u64; STACK_WORDS]);
    #[repr(C)]
    struct Results(u64, f64);
    /// By System V, this passes a superset of what any function with few enough arguments takes.
    type Widest = unsafe extern "C" fn(
        u64,
        u64,
        u64,
        u64,
        u64,
        u64,
        f64,
        f64,
        f64,
        f64,
        f64,
        f64,
        f64,
        f64,
        OnStack,
    ) -> Results;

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
    let Results(integer, float) = unsafe {
        let function =
            std::mem::transmute::<*const (), Widest>(std::ptr::with_exposed_provenance(code.0));
        function(
            i[0],
            i[1],
            i[2],
            i[3],
            i[4],
            i[5],
            f[0],
            f[1],
            f[2],
            f[3],
            f[4],
            f[5],
            f[6],
            f[7],
            OnStack(stack),
        )
    };
    (integer, float)
}
