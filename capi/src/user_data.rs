//! The host's own pointer, with the way to free it.

use std::ffi::c_void;

/// Frees the `data` that came with it.
pub type Destroy = Option<unsafe extern "C" fn(data: *mut c_void)>;

#[derive(Debug)]
pub struct UserData {
    data: *mut c_void,
    destroy: Destroy,
}

// SAFETY: the header's rules ask for data that is fit for use on any thread.
unsafe impl Send for UserData {}
// SAFETY: likewise.
unsafe impl Sync for UserData {}

impl UserData {
    /// # Safety
    /// `destroy` must accept `data` once, on any thread.
    pub unsafe fn new(data: *mut c_void, destroy: Destroy) -> UserData {
        UserData { data, destroy }
    }

    pub fn get(&self) -> *mut c_void {
        self.data
    }
}

impl Drop for UserData {
    fn drop(&mut self) {
        if let Some(destroy) = self.destroy {
            // SAFETY: the caller of `new` allowed this one call.
            unsafe { destroy(self.data) };
        }
    }
}
