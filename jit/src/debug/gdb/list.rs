//! The list of images, laid out and named as the "JIT Interface" chapter of GDB's manual says.

use std::ptr::{NonNull, null_mut};
use std::sync::{Mutex, PoisonError};

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    image: *const u8,
    image_size: u64,
}

#[repr(u32)]
enum Action {
    None,
    Register,
    Unregister,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: Action,
    relevant: *mut Entry,
    first: *mut Entry,
}

#[unsafe(no_mangle)]
static mut __jit_debug_descriptor: Descriptor =
    Descriptor { version: 1, action: Action::None, relevant: null_mut(), first: null_mut() };

/// Guards the descriptor, and the links of every entry.
static LOCK: Mutex<()> = Mutex::new(());

/// GDB keeps a breakpoint here.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn __jit_debug_register_code() {
    std::hint::black_box(&raw const __jit_debug_descriptor);
}

/// An image that is in the list until this is dropped.
#[derive(Debug)]
pub struct Registration {
    entry: NonNull<Entry>,
    _image: Box<[u8]>,
}

// SAFETY: the entry is touched only under `LOCK`.
unsafe impl Send for Registration {}

/// Lets `change` add or remove `entry`, then has GDB look.
fn announce(action: Action, entry: *mut Entry, change: impl FnOnce(&mut Descriptor)) {
    let _guard = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    let descriptor = &raw mut __jit_debug_descriptor;
    // SAFETY: only this function touches the descriptor, and it holds the lock.
    unsafe {
        change(&mut *descriptor);
        ((*descriptor).action, (*descriptor).relevant) = (action, entry);
        __jit_debug_register_code();
        ((*descriptor).action, (*descriptor).relevant) = (Action::None, null_mut());
    }
}

impl Registration {
    pub fn new(image: Vec<u8>) -> Registration {
        let image = image.into_boxed_slice();
        let entry = NonNull::from(Box::leak(Box::new(Entry {
            next: null_mut(),
            previous: null_mut(),
            image: image.as_ptr(),
            image_size: image.len() as u64,
        })));
        let new = entry.as_ptr();
        // SAFETY: `announce` holds the lock, and `drop` takes each entry out before freeing it.
        announce(Action::Register, new, |list| unsafe {
            (*new).next = list.first;
            if let Some(next) = list.first.as_mut() {
                next.previous = new;
            }
            list.first = new;
        });
        Registration { entry, _image: image }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let entry = self.entry.as_ptr();
        // SAFETY: as in `new`.
        announce(Action::Unregister, entry, |list| unsafe {
            let Entry { next, previous, .. } = *entry;
            *previous.as_mut().map_or(&mut list.first, |previous| &mut previous.next) = next;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
        });
        // SAFETY: `new` leaked this box, and the list no longer leads to it.
        drop(unsafe { Box::from_raw(entry) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed_sizes() -> Vec<u64> {
        let _guard = LOCK.lock().unwrap();
        // SAFETY: the lock is held, so every entry is live.
        unsafe {
            let entries =
                std::iter::successors(__jit_debug_descriptor.first.as_ref(), |it| it.next.as_ref());
            entries.map(|entry| entry.image_size).collect()
        }
    }

    #[test]
    fn an_entry_goes_with_its_registration() {
        let [first, middle, last] = [1, 2, 3].map(|size| Registration::new(vec![0; size]));
        assert_eq!(listed_sizes(), [3, 2, 1]);
        drop(middle);
        assert_eq!(listed_sizes(), [3, 1]);
        drop(last);
        assert_eq!(listed_sizes(), [1]);
        drop(first);
        assert_eq!(listed_sizes(), []);
    }
}
