//! A range of addresses for a heap or a stack, which becomes memory piece by piece.
//!
//! Until a piece is committed it is inaccessible, so `mlockall` does not fill it and strict
//! overcommit does not count it. Where addresses themselves are limited, it is not even mapped.

use std::io;
use std::ops::Range;

pub use self::platform::Reservation;

impl Reservation {
    /// Sizes and committed ranges are multiples of this, which is whole pages on any system.
    pub const UNIT: usize = 64 << 10;
}

#[cfg(unix)]
mod platform {
    use std::cell::RefCell;
    use std::collections::BTreeMap;
    use std::ffi::c_void;
    use std::hash::{BuildHasher, RandomState};

    use super::*;
    use crate::background::Lock;

    /// The end of each unmapped reservation of the process, by its start.
    static CLAIMED: Lock<BTreeMap<usize, usize>> = Lock::new(BTreeMap::new());

    pub struct Reservation {
        addresses: Range<usize>,
        /// The committed pieces, if they are all that is mapped.
        pieces: Option<RefCell<Vec<Range<usize>>>>,
    }

    fn pointer(address: usize) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(address)
    }

    /// Maps inaccessible pages, at `hint` if that is free.
    fn map(hint: usize, bytes: usize) -> io::Result<Range<usize>> {
        let kind = libc::MAP_PRIVATE | libc::MAP_ANON;
        #[cfg(target_os = "linux")]
        let kind = kind | libc::MAP_NORESERVE;
        // SAFETY: without `MAP_FIXED`, the system replaces no mapping.
        match unsafe { libc::mmap(pointer(hint), bytes, libc::PROT_NONE, kind, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(start.expose_provenance()..start.addr() + bytes),
        }
    }

    /// # Safety
    /// [`map`] must have given `addresses`, and nothing may use them again.
    unsafe fn unmap(addresses: &Range<usize>) {
        // SAFETY: the caller's promise is the same.
        unsafe { libc::munmap(pointer(addresses.start), addresses.len()) };
    }

    fn are_addresses_limited() -> bool {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: it only writes `limit`.
        unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
        limit.rlim_cur != libc::RLIM_INFINITY
    }

    /// Chooses addresses in the second quarter of the address space. The system loads programs above
    /// that, and maps from the top down, so it will not get there.
    fn claim(bytes: usize) -> Option<Range<usize>> {
        const LEAST_QUARTER: u64 = 1 << 36;
        let on_top = map(0, Reservation::UNIT).ok()?;
        // SAFETY: it has just been mapped, only to learn its address.
        unsafe { unmap(&on_top) };
        let quarter = on_top.start.checked_next_power_of_two()? / 4;
        let room = quarter.checked_sub(bytes).filter(|&room| room as u64 >= LEAST_QUARTER / 2)?;
        let mut claimed = CLAIMED.lock();
        let offsets = (0..64).map(|attempt| RandomState::new().hash_one(attempt) as usize % room);
        let mut starts =
            offsets.map(|offset| (quarter + offset).next_multiple_of(Reservation::UNIT));
        let start = starts.find(|&start| {
            claimed.range(..start + bytes).next_back().is_none_or(|(_, &end)| end <= start)
        })?;
        claimed.insert(start, start + bytes);
        Some(start..start + bytes)
    }

    /// After `mlockall`, has pages locked when they are first used, and not all at once.
    #[cfg(target_os = "linux")]
    fn lock_lazily(addresses: &Range<usize>) {
        // SAFETY: the pages are ours and have never been accessible, so neither call loses anything.
        unsafe {
            let is_locked = !release(addresses.clone());
            if is_locked {
                libc::syscall(
                    libc::SYS_mlock2,
                    addresses.start,
                    addresses.len(),
                    libc::MLOCK_ONFAULT,
                );
            }
        }
    }

    impl Reservation {
        pub fn new(bytes: usize) -> io::Result<Reservation> {
            let mapped = || map(0, bytes).map(|addresses| Reservation { addresses, pieces: None });
            let unmapped = || {
                claim(bytes)
                    .map(|addresses| Reservation { addresses, pieces: Some(RefCell::default()) })
            };
            if are_addresses_limited() {
                return unmapped().map_or_else(mapped, Ok);
            }
            // After `mlockall`, even inaccessible pages count against the limit on locked memory.
            mapped().or_else(|error| {
                (error.kind() == io::ErrorKind::WouldBlock).then(unmapped).flatten().ok_or(error)
            })
        }

        #[inline]
        pub fn addresses(&self) -> Range<usize> {
            self.addresses.clone()
        }

        /// Makes `piece`, which must not be committed yet, memory that reads as zeros.
        pub fn commit(&self, piece: Range<usize>) -> io::Result<()> {
            assert!(self.addresses.start <= piece.start && piece.end <= self.addresses.end);
            let mapped = self.pieces.as_ref().map(|_| map(piece.start, piece.len())).transpose()?;
            let outcome = match &mapped {
                Some(elsewhere) if *elsewhere != piece => Err(io::ErrorKind::AddrInUse.into()),
                _ => make_accessible(&piece),
            };
            match (mapped, &self.pieces) {
                (Some(mapped), Some(pieces)) if outcome.is_ok() => pieces.borrow_mut().push(mapped),
                // SAFETY: it has just been mapped, and nothing knows of it.
                (Some(mapped), _) => unsafe { unmap(&mapped) },
                (None, _) => {}
            }
            outcome
        }
    }

    fn make_accessible(piece: &Range<usize>) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        lock_lazily(piece);
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: `commit`, the only caller, has seen that the pages are its reservation's.
        match unsafe { libc::mprotect(pointer(piece.start), piece.len(), access) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    impl Drop for Reservation {
        fn drop(&mut self) {
            let Some(pieces) = &self.pieces else {
                // SAFETY: this owns the mapping, and whoever uses its memory keeps this alive.
                return unsafe { unmap(&self.addresses) };
            };
            // SAFETY: likewise.
            pieces.borrow().iter().for_each(|piece| unsafe { unmap(piece) });
            CLAIMED.lock().remove(&self.addresses.start);
        }
    }
}

#[cfg(not(unix))]
mod platform {
    use super::*;

    /// All of it is committed from the start.
    pub struct Reservation(memmap2::MmapRaw);

    impl Reservation {
        pub fn new(bytes: usize) -> io::Result<Reservation> {
            Ok(Reservation(memmap2::MmapMut::map_anon(bytes)?.into()))
        }

        pub fn addresses(&self) -> Range<usize> {
            let start = self.0.as_mut_ptr().expose_provenance();
            start..start + self.0.len()
        }

        pub fn commit(&self, _: Range<usize>) -> io::Result<()> {
            Ok(())
        }
    }
}

/// Gives the memory at `addresses` back to the system. If that worked, it now reads as zeros.
///
/// # Safety
/// It must be part of a [`Reservation`], and hold nothing that is used again.
pub unsafe fn release(addresses: Range<usize>) -> bool {
    super::valgrind::assume_written(&addresses);
    // Other systems do not promise zeros. The call fails if the pages are locked.
    #[cfg(target_os = "linux")]
    // SAFETY: the caller vouches that losing the contents does no harm, and no page is cut.
    return unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let start = std::ptr::with_exposed_provenance_mut(addresses.start);
        addresses.end.is_multiple_of(page)
            && libc::madvise(start, addresses.len(), libc::MADV_DONTNEED) == 0
    };
    #[cfg(not(target_os = "linux"))]
    return addresses.is_empty();
}
