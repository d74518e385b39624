//! Sealed, executable pages, near the host's own code where there is room.
//!
//! A call over gigabytes costs about two cycles more than a near one, each way between host and
//! script. The system would choose a far address, and memmap2 cannot suggest another.

use std::ffi::c_void;
use std::hash::{BuildHasher, RandomState};
use std::{io, ptr};

const PAGE: usize = 4096;

/// Pages go in this many bytes below dsvm's own code, less the gap that the host's binary may fill.
const NEIGHBOURHOOD: usize = 1 << 30;
const GAP: usize = 256 << 20;

#[derive(Debug)]
pub struct Pages {
    address: usize,
    length: usize,
}

/// How many random places are tried before the system's own choice is accepted.
const ATTEMPTS: usize = 4;

/// A random place in the neighbourhood, so that the host's address does not give away the code's.
fn random_hint() -> usize {
    let offset = RandomState::new().hash_one(()) as usize % (NEIGHBOURHOOD - GAP);
    let own_code = random_hint as *const () as usize;
    own_code.checked_sub(NEIGHBOURHOOD).map_or(0, |start| (start + offset) / PAGE * PAGE)
}

impl Pages {
    /// Maps a copy of `code`.
    pub fn holding(code: &[u8]) -> io::Result<Pages> {
        let pages = Pages::writable(code.len().next_multiple_of(PAGE))?;
        let start = pages.address as *mut c_void;
        // SAFETY: the mapping is new, writable and long enough, and nothing else knows of it.
        let status = unsafe {
            ptr::copy_nonoverlapping(code.as_ptr(), start.cast(), code.len());
            libc::mprotect(start, pages.length, libc::PROT_READ | libc::PROT_EXEC)
        };
        if status == 0 { Ok(pages) } else { Err(io::Error::last_os_error()) }
    }

    fn writable(length: usize) -> io::Result<Pages> {
        let (access, kind) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
        let mut attempts = 0;
        loop {
            let hint = random_hint();
            // SAFETY: without `MAP_FIXED`, the system replaces no mapping.
            let start = unsafe { libc::mmap(hint as *mut c_void, length, access, kind, -1, 0) };
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            let pages = Pages { address: start as usize, length };
            attempts += 1;
            if pages.address == hint || hint == 0 || attempts == ATTEMPTS {
                return Ok(pages);
            }
        }
    }

    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: this owns the mapping, and whoever runs its code keeps this alive.
        unsafe { libc::munmap(self.address as *mut c_void, self.length) };
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn pages_lie_near_the_host_and_apart() {
        let [first, second] =
            [1, PAGE + 1].map(|length| Pages::holding(&vec![0xc3; length]).unwrap());
        assert_ne!(first.address(), second.address());
        assert!(second.address().abs_diff(random_hint as *const () as usize) < 2 << 30);
    }

    #[test]
    fn pages_are_scattered_over_the_neighbourhood() {
        let pages: Vec<_> = (0..64).map(|_| Pages::holding(&[0xc3]).unwrap()).collect();
        let steps = pages.windows(2).map(|pair| pair[0].address().abs_diff(pair[1].address()));
        let distinct: std::collections::BTreeSet<_> = steps.collect();
        assert!(distinct.len() > 50 && distinct.last() > Some(&(100 << 20)), "{distinct:?}");
    }
}
