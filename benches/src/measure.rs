//! The time and the peak memory of processes.
//!
//! A child's peak includes what it had before `exec`. With `vfork`, which `Command` prefers, that is
//! all of this process, which is more than LuaJIT needs. With `fork` it is only our heap and stack.
//! So children are forked, this process holds nothing large, and [`best`] checks that that was enough.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::Outcome;
use crate::contenders::Contender;

/// A run that takes more processor time than this is ended, and is an error.
const MOST_SECONDS: u64 = 30;

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub mebibytes: f64,
}

impl Cost {
    fn best_of(self, earlier: Option<Cost>) -> Cost {
        let earlier = earlier.unwrap_or(self);
        Cost {
            seconds: self.seconds.min(earlier.seconds),
            mebibytes: self.mebibytes.min(earlier.mebibytes),
        }
    }
}

/// The least cost of `runs` runs of the script `source`, for each contender that has a form of it.
/// They take turns, and each must print `expected`.
pub fn best(
    contenders: &[Contender],
    source: &Path,
    expected: &str,
    runs: u32,
) -> Outcome<Vec<Option<Cost>>> {
    let scratch = tempfile::tempdir()?;
    let prepared = contenders.iter().map(|it| it.prepare(source, scratch.path()));
    let mut commands = prepared.collect::<Outcome<Vec<_>>>()?;
    commands.iter_mut().flatten().for_each(fork_with_time_limit);
    let inherited = inherited_mebibytes()?;

    let mut best = vec![None; contenders.len()];
    for _ in 0..runs {
        for ((command, best), contender) in commands.iter_mut().zip(&mut best).zip(contenders) {
            let Some(command) = command else { continue };
            let cost = run(command, expected)?;
            // The memory of C and C++ programs, which can be less than ours, is never shown.
            let is_native =
                matches!(contender, Contender::Gcc | Contender::Tuned(_) | Contender::Gxx);
            if cost.mebibytes < 1.25 * inherited && !is_native {
                return Err(format!("{command:?} is too small to tell from its parent").into());
            }
            *best = Some(cost.best_of(*best));
        }
    }
    Ok(best)
}

/// The peak that a child would seem to have if it used no memory of its own.
fn inherited_mebibytes() -> Outcome<f64> {
    let mut command = Command::new("true");
    // SAFETY: `_exit` may be called between `fork` and `exec`.
    unsafe { command.pre_exec(|| libc::_exit(0)) };
    Ok(run(&mut command, "")?.mebibytes)
}

pub fn fork_with_time_limit(command: &mut Command) {
    let limit = libc::rlimit { rlim_cur: MOST_SECONDS, rlim_max: MOST_SECONDS };
    // SAFETY: `setrlimit` is one system call, which neither allocates nor takes a lock.
    unsafe {
        command.pre_exec(move || match libc::setrlimit(libc::RLIMIT_CPU, &limit) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        });
    }
}

fn run(command: &mut Command, expected: &str) -> Outcome<Cost> {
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
        let ending = format!("ended with status {status} after {seconds:.1} s");
        return Err(
            format!("{command:?} {ending}, and printed {printed:?} for {expected:?}").into()
        );
    }
    Ok(Cost { seconds, mebibytes: usage.ru_maxrss as f64 / 1024.0 })
}
