//! Loading a shared library as its file is now.
//!
//! Given a path that it has seen, the system's loader returns what it loaded then. And a library
//! whose file is overwritten in place, as `cp` does, crashes whoever runs it.

use std::error::Error;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::process::float_mode::in_default_float_mode;

pub struct Library {
    pub loaded: libloading::Library,
    /// While this is open, no other copy can have its path.
    _copy: Option<File>,
}

pub fn explain(error: libloading::Error) -> io::Error {
    io::Error::other(error.source().map_or(error.to_string(), ToString::to_string))
}

impl Library {
    /// Loads a private copy or, where the system forbids that, the file itself under a new name.
    ///
    /// # Safety
    /// Loading a library runs its code.
    pub unsafe fn load(path: &Path) -> io::Result<Library> {
        // A bare name would be looked for among the system's libraries.
        let path = path.canonicalize()?;
        // One that was linked with `-ffast-math` changes the floating-point mode as it loads.
        // SAFETY: the caller vouches for the library.
        let open =
            |name: PathBuf| in_default_float_mode(|| unsafe { libloading::Library::new(name) });
        if let Ok((copy, name)) = private_copy(&path)
            && let Ok(loaded) = open(name)
        {
            return Ok(Library { loaded, _copy: Some(copy) });
        }
        Ok(Library { loaded: open(respelled(&path)).map_err(explain)?, _copy: None })
    }
}

/// A copy in memory, and a path to it that a debugger can follow too.
#[cfg(target_os = "linux")]
fn private_copy(path: &Path) -> io::Result<(File, PathBuf)> {
    use std::os::fd::FromRawFd;

    let name = std::ffi::CString::new(path.file_name().unwrap_or_default().as_encoded_bytes())?;
    // SAFETY: the name ends in a zero, and nothing else owns the new descriptor.
    let (mut copy, descriptor) = unsafe {
        match libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC) {
            ..0 => return Err(io::Error::last_os_error()),
            descriptor => (File::from_raw_fd(descriptor), descriptor),
        }
    };
    io::copy(&mut File::open(path)?, &mut copy)?;
    let this_process = Path::new("/proc/self").canonicalize()?;
    Ok((copy, respelled(&this_process.join(format!("fd/{descriptor}")))))
}

#[cfg(not(target_os = "linux"))]
fn private_copy(_: &Path) -> io::Result<(File, PathBuf)> {
    Err(io::ErrorKind::Unsupported.into())
}

/// The same path in a spelling that no earlier load has had: their count, in `./` and `/`.
fn respelled(path: &Path) -> PathBuf {
    static LOADS: AtomicUsize = AtomicUsize::new(0);
    let count = format!("{:b}", LOADS.fetch_add(1, Ordering::Relaxed));
    let mut name = path.with_file_name("").into_os_string();
    name.push(count.replace('0', "/").replace('1', "./"));
    name.push(path.file_name().unwrap_or_default());
    name.into()
}
