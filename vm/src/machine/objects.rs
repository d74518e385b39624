//! The host's objects to which a script has handles.
//!
//! A handle is the address of a cell on the heap, which is the key to its object here. An entry goes when
//! its cell is collected. An object that a script follows a handle to is lent until the host's call ends,
//! so that no borrow of it dangles.

use std::any::{Any, TypeId};

use foldhash::HashMap;

use super::Machine;
use crate::heap::Contents;
use crate::host::Address;
use crate::{ErrorKind, RuntimeError};

/// A cell is about as large as its entry, so that the memory limit covers that.
const CELL_BYTES: usize = 128;

/// A reference to an object of the host's that does not keep it alive.
pub trait WeakObject: Any + Send {
    /// The object's Rust type, unless it is a C host's.
    fn identity(&self) -> Option<TypeId>;

    fn is_alive(&self) -> bool;

    /// The object's address, and something that keeps it there, unless it has gone.
    fn upgrade(&self) -> Option<(Address, Box<dyn Send>)>;
}

struct Entry {
    object: Box<dyn WeakObject>,
    /// The name of its type.
    name: Box<str>,
    /// Its address, while it is lent.
    lent: Option<Address>,
}

#[derive(Default)]
pub struct Objects {
    by_cell: HashMap<u64, Entry>,
    /// The cell for each object's address, so that two handles to one object are equal.
    cells: HashMap<u64, u64>,
    /// The cell of each object that is lent, with what keeps it alive.
    loans: Vec<(u64, Box<dyn Send>)>,
}

impl Objects {
    /// Drops the entries whose cells the last collection did not reach.
    pub(super) fn retain(&mut self, is_reached: impl Fn(usize) -> bool) {
        self.by_cell.retain(|&cell, _| is_reached(cell as usize));
        self.cells.retain(|_, cell| is_reached(*cell as usize));
    }
}

impl Machine {
    /// The handle to the live object at an address, whose type has this name.
    pub fn handle_to(
        &self,
        (address, name): (Address, &str),
        object: impl FnOnce() -> Box<dyn WeakObject>,
    ) -> Result<Address, RuntimeError> {
        let objects = self.objects().borrow();
        // Another object may once have had the same address.
        let is_same = |cell: &u64| {
            objects.by_cell.get(cell).is_some_and(|it| *it.name == *name && it.object.is_alive())
        };
        if let Some(cell) = objects.cells.get(&address.0).copied().filter(is_same) {
            return Ok(Address(cell));
        }
        drop(objects);
        let cell = self.allocate(CELL_BYTES, Contents::Plain)?.start as u64;
        let (entry, mut objects) = (
            Entry { object: object(), name: name.into(), lent: None },
            self.objects().borrow_mut(),
        );
        objects.by_cell.insert(cell, entry);
        objects.cells.insert(address.0, cell);
        Ok(Address(cell))
    }

    /// What `inspect` makes of the reference behind `handle`, unless that is null.
    pub fn with_object<T>(
        &self,
        handle: Address,
        inspect: impl FnOnce(&dyn WeakObject) -> T,
    ) -> Option<T> {
        self.objects().borrow().by_cell.get(&handle.0).map(|entry| inspect(&*entry.object))
    }

    /// The address of the object behind `handle`, which must be of the type `identity`.
    pub fn lend_object(
        &self,
        handle: Address,
        identity: Option<TypeId>,
    ) -> Result<Address, RuntimeError> {
        let Objects { by_cell, loans, .. } = &mut *self.objects().borrow_mut();
        let missing = |message| RuntimeError::new(ErrorKind::NullPointer, message);
        let entry = by_cell.get_mut(&handle.0).ok_or_else(|| missing("the handle is null"))?;
        // A reload may bring another engine's type of the same name.
        if entry.object.identity() != identity {
            return Err(missing("the handle is to another type of object"));
        }
        if let Some(address) = entry.lent {
            return Ok(address);
        }
        let (address, loan) =
            entry.object.upgrade().ok_or_else(|| missing("the handle's object has gone"))?;
        loans.push((handle.0, loan));
        self.has_loans.set(true);
        Ok(*entry.lent.insert(address))
    }

    /// Lets go of the objects that the call which has just ended was lent.
    #[inline(always)]
    pub fn end_loans(&self) {
        if self.has_loans.get() {
            self.end_some_loans();
        }
    }

    #[cold]
    #[inline(never)]
    fn end_some_loans(&self) {
        self.has_loans.set(false);
        let mut objects = self.objects().borrow_mut();
        let loans = std::mem::take(&mut objects.loans);
        for (cell, _) in &loans {
            objects.by_cell.entry(*cell).and_modify(|entry| entry.lent = None);
        }
        // Dropping an object runs the host's code.
        drop(objects);
    }
}
