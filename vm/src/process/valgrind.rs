//! Tells Valgrind, if the host runs under it, what may be read though nobody has written it: the gaps that
//! the collector scans, and pages that the system has cleared.
//!
//! A request is a run of instructions that does nothing on a real processor. `valgrind.h` defines it.

use std::ops::Range;

const RUNNING_ON_VALGRIND: usize = 0x1001;
const MAKE_MEM_DEFINED: usize = 0x4d43_0002;

pub fn is_running() -> bool {
    request([RUNNING_ON_VALGRIND, 0, 0, 0, 0, 0]) != 0
}

pub fn assume_written(memory: &Range<usize>) {
    request([MAKE_MEM_DEFINED, memory.start, memory.len(), 0, 0, 0]);
}

#[cfg(target_arch = "x86_64")]
fn request(words: [usize; 6]) -> usize {
    let mut answer = 0;
    // SAFETY: the rotations add up to two whole turns, so they and the exchange change only the flags.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3; rol rdi, 13; rol rdi, 61; rol rdi, 51; xchg rbx, rbx",
            in("rax") words.as_ptr(),
            inout("rdx") answer,
            options(nostack),
        );
    }
    answer
}

#[cfg(not(target_arch = "x86_64"))]
fn request(_: [usize; 6]) -> usize {
    0
}
