//! Sealed, executable pages, near the host's own code where there is room.
//!
//! A call over gigabytes costs about two cycles more than a near one, each way between host and
//! script. The system would choose a far address, and memmap2 cannot suggest another.

use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering};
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

/// Goes round the neighbourhood. If the place is still taken, the system chooses another.
fn next_hint(length: usize) -> usize {
    static USED: AtomicUsize = AtomicUsize::new(0);
    let offset = USED.fetch_add(length, Ordering::Relaxed) % (NEIGHBOURHOOD - GAP);
    let own_code = next_hint as *const () as usize / PAGE * PAGE;
    own_code.checked_sub(NEIGHBOURHOOD).map_or(0, |start| start + offset)
}

impl Pages {
    /// Maps a copy of `code`.
    pub fn holding(code: &[u8]) -> io::Result<Pages> {
        let length = code.len().next_multiple_of(PAGE);
        let hint = next_hint(length) as *mut c_void;
        let (writable, executable) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::PROT_READ | libc::PROT_EXEC);
        // SAFETY: without `MAP_FIXED`, the system replaces no mapping.
        let start = unsafe {
            libc::mmap(hint, length, writable, libc::MAP_PRIVATE | libc::MAP_ANON, -1, 0)
        };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let pages = Pages { address: start as usize, length };
        // SAFETY: the mapping is new, writable and long enough, and nothing else knows of it.
        let status = unsafe {
            ptr::copy_nonoverlapping(code.as_ptr(), start.cast(), code.len());
            libc::mprotect(start, length, executable)
        };
        if status == 0 { Ok(pages) } else { Err(io::Error::last_os_error()) }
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
        assert!(second.address().abs_diff(next_hint as *const () as usize) < 2 << 30);
    }
}
