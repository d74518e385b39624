//! A `Weak` of the host's, which is a `Handle` that a script may keep.

use std::any::{Any, TypeId};
use std::sync::{Arc, Weak};

use dsvm_compiler::host::HostType;
use dsvm_compiler::service::HandleOp;

use super::copy::{CopyLayout, Fallible, Transfer};
use super::cross::Cross;
use super::expose::Expose;
use super::{Address, Binding, Types};
use crate::machine::{Machine, WeakObject};
use crate::services::bind;

/// The code of `op`, for a handle to the Rust type `identity`, or else to a C host's struct.
pub fn binding(op: HandleOp, identity: Option<TypeId>) -> Binding {
    match op {
        HandleOp::Target => {
            bind(move |machine: &Machine, handle: Address| machine.lend_object(handle, identity))
        }
        HandleOp::IsAlive => bind(|machine: &Machine, handle: Address| {
            machine.with_object(handle, |object| object.is_alive()).unwrap_or(false)
        }),
    }
}

impl<T: Send + Sync + 'static> WeakObject for Weak<T> {
    fn identity(&self) -> Option<TypeId> {
        Some(TypeId::of::<T>())
    }

    fn is_alive(&self) -> bool {
        self.strong_count() > 0
    }

    fn upgrade(&self) -> Option<(Address, Box<dyn Send>)> {
        let object = Weak::upgrade(self)?;
        Some((Address::of::<T>(&object), Box::new(object)))
    }
}

// SAFETY: a copy is a `Handle`, through which a script only reads.
unsafe impl<T: Expose + Send + Sync + 'static> Cross for Weak<T> {
    type Native = Address;
    const LAYOUT: CopyLayout = CopyLayout::POINTER;

    fn copy_type(types: &mut Types) -> HostType {
        HostType::Handle(T::script_type(types).to_string())
    }

    unsafe fn write(&self, to: Address, transfer: &Transfer<'_>) -> Fallible<()> {
        let Some(object) = Weak::upgrade(self) else { return Ok(()) };
        let key = (Address::of::<T>(&object), std::any::type_name::<T>());
        let handle = transfer.machine.handle_to(key, || Box::new(Arc::downgrade(&object)))?;
        // SAFETY: the caller vouches for the place.
        unsafe { to.pointer::<Address>().write(handle) };
        Ok(())
    }

    unsafe fn read(from: Address, transfer: &Transfer<'_>) -> Fallible<Self> {
        // SAFETY: the caller vouches for the place.
        let handle = unsafe { from.pointer::<Address>().read() };
        let own = |object: &dyn WeakObject| (object as &dyn Any).downcast_ref::<Self>().cloned();
        Ok(transfer.machine.with_object(handle, own).flatten().unwrap_or_default())
    }
}

crate::__cross_by_value!([T: Expose + Send + Sync + 'static] Weak<T>);
