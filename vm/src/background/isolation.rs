//! Keeps dsvm's threads from inheriting what a host has set up for one of its own.
//!
//! A watchdog that shared the core and the real-time priority of a spinning thread would never run.
//! One that took a signal could kill a host that waits for it elsewhere.

use std::io;
use std::thread::JoinHandle;

/// Has `spawn` start a thread with every signal blocked, ordinary scheduling, and the cores that the
/// process began with.
#[cfg(unix)]
pub fn spawn_isolated(
    spawn: impl FnOnce() -> io::Result<JoinHandle<()>>,
) -> io::Result<JoinHandle<()>> {
    use std::mem::MaybeUninit;

    let (mut all, mut own) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is written before it is read. A thread starts with its creator's mask, so no
    // signal can reach the new one first.
    let spawned = unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), own.as_mut_ptr());
        let spawned = spawn();
        libc::pthread_sigmask(libc::SIG_SETMASK, own.as_ptr(), std::ptr::null_mut());
        spawned
    };
    #[cfg(target_os = "linux")]
    spawned.iter().for_each(scheduling::reset);
    spawned
}

#[cfg(not(unix))]
pub fn spawn_isolated(
    spawn: impl FnOnce() -> io::Result<JoinHandle<()>>,
) -> io::Result<JoinHandle<()>> {
    spawn()
}

#[cfg(target_os = "linux")]
mod scheduling {
    use std::os::unix::thread::JoinHandleExt;
    use std::sync::OnceLock;
    use std::thread::JoinHandle;

    /// The cores that `taskset` or a service manager gave the process, before it pinned any thread.
    static FIRST_CORES: OnceLock<libc::cpu_set_t> = OnceLock::new();

    #[used]
    #[unsafe(link_section = ".init_array")]
    static ON_LOAD: extern "C" fn() = note_cores;

    extern "C" fn note_cores() {
        // SAFETY: a set of cores is plain bits, and the call writes no more than its size.
        unsafe {
            let mut cores = std::mem::zeroed();
            if libc::sched_getaffinity(0, size_of_val(&cores), &mut cores) == 0 {
                _ = FIRST_CORES.set(cores);
            }
        }
    }

    /// A thread that is queued behind a spinning real-time one waits tens of milliseconds for the kernel
    /// to move it. So if the caller is real-time, its core is left out, unless there is no other.
    fn without_a_real_time_core(mut cores: libc::cpu_set_t) -> libc::cpu_set_t {
        // SAFETY: these only read the caller's state, and the core is checked to lie within the set.
        unsafe {
            let policy = libc::sched_getscheduler(0) & !libc::SCHED_RESET_ON_FORK;
            if [libc::SCHED_FIFO, libc::SCHED_RR].contains(&policy)
                && libc::CPU_COUNT(&cores) > 1
                && let core @ 0..libc::CPU_SETSIZE = libc::sched_getcpu()
            {
                libc::CPU_CLR(core as usize, &mut cores);
            }
        }
        cores
    }

    /// The creator does this, as the thread itself may never get to run until it is done.
    pub fn reset(thread: &JoinHandle<()>) {
        // A static library's constructor is linked in only if something refers to it.
        std::hint::black_box(&ON_LOAD);
        let thread = thread.as_pthread_t() as libc::pthread_t;
        // SAFETY: the handle keeps the thread's id valid, and all zeros is the ordinary priority.
        unsafe {
            if let Some(cores) = FIRST_CORES.get().copied().map(without_a_real_time_core) {
                libc::pthread_setaffinity_np(thread, size_of_val(&cores), &cores);
            }
            libc::pthread_setschedparam(thread, libc::SCHED_OTHER, &std::mem::zeroed());
        }
    }
}
