//! A C host's weak references, behind a script's handles.

use std::any::{Any, TypeId};
use std::ffi::c_void;

use super::described::{Described, Kind, Lifetime, Object};
use crate::host::Address;
use crate::machine::{Machine, WeakObject};

/// dsvm's own copy of a weak reference.
pub(super) struct WeakCopy {
    object: Object,
    described: Described,
}

/// Keeps an object alive.
struct Locked {
    lock: Address,
    unlock: Option<Lifetime>,
}

impl Drop for Locked {
    fn drop(&mut self) {
        // SAFETY: it is what the host's `lock` gave, and is given back once.
        self.unlock.inspect(|unlock| unsafe { unlock(self.lock.pointer()) });
    }
}

/// # Safety
/// Both must be weak references that `described` is of.
unsafe fn copy(described: &Described, to: Address, from: Address) {
    // SAFETY: the caller's promise is the same.
    described
        .operations
        .copy
        .inspect(|copy| unsafe { copy(to.pointer(), from.pointer::<c_void>()) });
}

impl WeakCopy {
    /// # Safety
    /// `host` must lead to a weak reference that `described` is of.
    pub unsafe fn of(described: &Described, host: Address) -> WeakCopy {
        let object = described.construct();
        // SAFETY: the caller vouches for the one, and the other has just been made.
        unsafe { copy(described, object.address, host) };
        WeakCopy {
            object,
            described: Described { kind: Kind::Opaque, operations: described.operations.clone() },
        }
    }

    /// Makes the weak reference at `host` that behind `handle`, or else an empty one.
    ///
    /// # Safety
    /// As for [`WeakCopy::of`], and the handle must be to the same struct.
    pub unsafe fn assign(described: &Described, host: Address, handle: Address, machine: &Machine) {
        let own = |it: &dyn WeakObject| {
            (it as &dyn Any).downcast_ref().map(|it: &WeakCopy| it.object.address)
        };
        let empty = described.construct();
        let from = machine.with_object(handle, own).flatten().unwrap_or(empty.address);
        // SAFETY: the caller vouches for `host`, and nothing collects the handle's entry meanwhile.
        unsafe { copy(described, host, from) };
    }
}

impl WeakObject for WeakCopy {
    fn identity(&self) -> Option<TypeId> {
        None
    }

    fn is_alive(&self) -> bool {
        // SAFETY: the object is this one's own.
        unsafe { self.described.view(self.object.address) }.1 > 0
    }

    fn upgrade(&self) -> Option<(Address, Box<dyn Send>)> {
        let operations = &self.described.operations;
        // SAFETY: the object is this one's own.
        unsafe {
            let lock =
                Address(operations.lock?(self.object.address.pointer()).expose_provenance() as u64);
            let locked = (lock.0 != 0).then(|| Locked { lock, unlock: operations.unlock })?;
            Some((self.described.view(self.object.address).0, Box::new(locked)))
        }
    }
}
