//! The time and the peak memory of one process.

use std::io;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::Outcome;

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub mebibytes: f64,
}

impl Cost {
    pub fn best_of(self, earlier: Option<Cost>) -> Cost {
        let earlier = earlier.unwrap_or(self);
        Cost {
            seconds: self.seconds.min(earlier.seconds),
            mebibytes: self.mebibytes.min(earlier.mebibytes),
        }
    }
}

/// Runs `command`, which must print `expected`.
pub fn run(command: &mut Command, expected: &str) -> Outcome<Cost> {
    let start = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let printed = child.stdout.take().map(io::read_to_string).transpose()?.unwrap_or_default();
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and both pointers are to locals.
    let (waited, usage) = unsafe {
        let mut usage = std::mem::zeroed();
        (libc::wait4(child.id() as i32, &mut status, 0, &mut usage), usage)
    };
    let seconds = start.elapsed().as_secs_f64();
    if waited < 0 || status != 0 || printed != expected {
        return Err(
            format!("{command:?} ended with status {status}, and printed {printed:?}").into()
        );
    }
    Ok(Cost { seconds, mebibytes: usage.ru_maxrss as f64 / 1024.0 })
}
