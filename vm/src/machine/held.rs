//! The script's functions that the host holds.
//!
//! Each lies under a number in a hidden global map, of which the compiler makes one for each type of
//! function that may cross. So the collector keeps it alive, and a reload converts it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use dsvm_compiler::host::{HostSignature, HostType};
use dsvm_compiler::service::{MapHeader, MapLayout, Storage};
use dsvm_compiler::symbols::TypeKind;

use super::Machine;
use crate::background::Lock;
use crate::host::Address;
use crate::host::copy::CopyLayout;
use crate::program::{Export, Request};
use crate::services::{Key, Map, allocate};
use crate::{ErrorKind, RuntimeError};

/// Stands for one instance, from its start or its latest reset.
#[derive(Default)]
pub struct Holder {
    last_number: AtomicI64,
    /// The name of the map and the number of each function that the host has dropped, on any thread.
    dropped: Lock<Vec<(String, i64)>>,
}

/// One function that the host holds.
pub struct Held {
    /// Calls it, given its number first.
    pub(crate) export: Arc<Export>,
    pub(crate) number: i64,
    holder: Arc<Holder>,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.holder.dropped.lock().push((self.export.request.name.clone(), self.number));
    }
}

impl Request {
    /// That for the function which calls a held one of this `signature`.
    pub fn for_held(signature: &HostSignature) -> Request {
        let params =
            std::iter::once(HostType::I64).chain(signature.params.iter().cloned()).collect();
        Request::new(
            &signature.holder_name(),
            HostSignature { params, result: signature.result.clone() },
        )
    }
}

impl Machine {
    /// The place of the map called `name`, and the layout of its entries.
    fn map_of_held(&self, name: &str) -> Option<(*mut Address, Arc<MapLayout>)> {
        let module = &self.program.module;
        let global = module.globals.iter().rfind(|global| global.name == name)?;
        let TypeKind::Map(Some(layout)) = &module.outline(global.ty).kind else { return None };
        Some((self.globals.wrapping_add(global.offset as usize).cast(), Arc::new(layout.clone())))
    }

    /// Keeps the function at `from` for the host, unless it is empty. `request` is [`Request::for_held`].
    ///
    /// # Safety
    /// A stored function of that type must lie there, where the collector can reach it.
    pub unsafe fn hold(
        &self,
        request: Request,
        from: Address,
    ) -> Result<Option<Held>, RuntimeError> {
        // SAFETY: a stored function starts with its tag.
        if unsafe { from.pointer::<i32>().read() } == 0 {
            return Ok(None);
        }
        self.forget_dropped_functions()?;
        let misuse = |message: String| RuntimeError::new(ErrorKind::Misuse, message);
        let export = self.versions.export(request).map_err(|error| misuse(error.to_string()))?;
        let (place, layout) = self
            .map_of_held(&export.request.name)
            .ok_or_else(|| misuse("this program has no such type of function".to_owned()))?;
        let holder = Arc::clone(&self.holder().borrow());
        let number = holder.last_number.fetch_add(1, Ordering::Relaxed) + 1;
        // SAFETY: that global is null or a map of this layout, from a `long` to a stored function.
        unsafe {
            if place.read().0 == 0 {
                let header = Storage { size: size_of::<MapHeader>() as u32, has_pointers: true };
                place.write(allocate(self, header)?);
            }
            let value = Map::at(&layout, place.read())?
                .insert(self, Key::at(&layout, Address::of(&number)))?;
            value.pointer::<u8>().copy_from(from.pointer(), CopyLayout::FUNCTION.size as usize);
        }
        Ok(Some(Held { export, number, holder }))
    }

    /// Lets the collector have the functions that the host has dropped.
    pub(super) fn forget_dropped_functions(&self) -> Result<(), RuntimeError> {
        let holder = Arc::clone(&self.holder().borrow());
        loop {
            let Some((name, number)) = holder.dropped.lock().pop() else { return Ok(()) };
            let Some((place, layout)) = self.map_of_held(&name) else { continue };
            // SAFETY: as in `hold`.
            unsafe {
                if let Ok(map) = Map::at(&layout, place.read()) {
                    map.remove(self, Key::at(&layout, Address::of(&number)))?;
                }
            }
        }
    }

    /// Fails unless `held` is one of this instance's.
    #[inline]
    pub fn check_holds(&self, held: &Held) -> Result<(), RuntimeError> {
        if Arc::ptr_eq(&self.holder().borrow(), &held.holder) {
            return Ok(());
        }
        let message = "this callback is another instance's, or its own has been reset since";
        Err(RuntimeError::new(ErrorKind::Misuse, message))
    }
}
