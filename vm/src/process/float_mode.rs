//! The thread's floating-point mode: rounding, flushing to zero, and which exceptions trap.
//!
//! Rust and scripts both assume the default. A C host may have another, so that is set aside while
//! dsvm runs, and put back while the host's own functions do.

use std::cell::Cell;

pub use self::register::DEFAULT;
use self::register::{CONTROL_BITS, read, write};

thread_local! {
    /// The mode that has been set aside.
    static HOST_MODE: Cell<u32> = const { Cell::new(DEFAULT) };
}

/// Runs `work` in the default floating-point mode, and then restores the thread's own.
#[inline]
pub fn in_default_float_mode<T>(work: impl FnOnce() -> T) -> T {
    let current = read();
    let restore = Restore { mode: current, host_mode: HOST_MODE.replace(current) };
    if !is_default(current) {
        write(DEFAULT);
    }
    let result = out_of_line(work);
    drop(restore);
    result
}

/// Runs a C function of the host in the mode in which the host called dsvm.
#[inline]
pub fn in_host_float_mode<T>(work: impl FnOnce() -> T) -> T {
    let _restore = Restore { mode: DEFAULT, host_mode: HOST_MODE.get() };
    host_mode().inspect(|&mode| write(mode));
    out_of_line(work)
}

/// The mode that has been set aside, unless it is the default.
#[inline]
pub fn host_mode() -> Option<u32> {
    Some(HOST_MODE.get()).filter(|&mode| !is_default(mode))
}

/// Whether the thread is in the default floating-point mode.
#[inline]
pub fn is_default_float_mode() -> bool {
    is_default(read())
}

#[inline]
fn is_default(mode: u32) -> bool {
    mode & CONTROL_BITS == DEFAULT
}

/// The compiler knows nothing of modes, and could move arithmetic past a change of one.
#[inline(never)]
fn out_of_line<T>(work: impl FnOnce() -> T) -> T {
    work()
}

struct Restore {
    mode: u32,
    host_mode: u32,
}

impl Drop for Restore {
    #[inline]
    fn drop(&mut self) {
        HOST_MODE.set(self.host_mode);
        if (read() ^ self.mode) & CONTROL_BITS != 0 {
            write(self.mode);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    /// MXCSR with every exception masked, rounding to nearest.
    pub const DEFAULT: u32 = 0x1f80;
    /// The other bits record which exceptions have occurred.
    pub const CONTROL_BITS: u32 = !0x3f;

    #[inline]
    pub fn read() -> u32 {
        let mut mode = 0;
        // SAFETY: it writes only `mode`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
        mode
    }

    #[inline]
    pub fn write(mode: u32) {
        // SAFETY: this module sets a mode other than the default only to run or return to C code.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    /// FPCR with no traps, rounding to nearest.
    pub const DEFAULT: u32 = 0;
    pub const CONTROL_BITS: u32 = !0;

    #[inline]
    pub fn read() -> u32 {
        let mode: u64;
        // SAFETY: it only copies a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
        mode as u32
    }

    #[inline]
    pub fn write(mode: u32) {
        // SAFETY: this module sets a mode other than the default only to run or return to C code.
        unsafe { asm!("msr fpcr, {}", in(reg) u64::from(mode), options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub const DEFAULT: u32 = 0;
    pub const CONTROL_BITS: u32 = 0;

    pub fn read() -> u32 {
        DEFAULT
    }

    pub fn write(_: u32) {}
}
