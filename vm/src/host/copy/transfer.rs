//! One copy in progress, in either direction.
//!
//! Writing fills memory that is all zeros and that the collector can reach, from the outside in, so each
//! new object is reachable before the next is made. Reading is bounded in depth and in bytes, as a
//! script's value may hold itself, or share one list any number of times.

use std::cell::Cell;
use std::sync::Arc;

use dsvm_compiler::service::{KeyPart, ListHeader, MapHeader, MapLayout, Storage};

use super::layout::Travel;
use super::{CopyLayout, Fallible};
use crate::host::{Address, Pair, Return};
use crate::machine::Machine;
use crate::services::{Key, List, Map, Text, allocate, map_entries, not_null};
use crate::{ErrorKind, RuntimeError};

/// How many lists, maps and boxes may lie inside one another.
const DEEPEST: u32 = 128;

/// How a map's key lies in a script's memory, and whether it is an unsigned integer.
#[derive(Clone, Copy)]
pub struct KeyLayout(pub CopyLayout, pub KeyPart, pub bool);

impl KeyLayout {
    fn with_values(self, value: CopyLayout) -> MapLayout {
        let room = |layout: CopyLayout| (layout.storage(), layout.align);
        MapLayout::new(vec![(0, self.1)], self.2, room(self.0), room(value))
    }
}

/// One copy between the host and a script.
pub struct Transfer<'a> {
    pub(crate) machine: &'a Machine,
    depth: Cell<u32>,
    /// How many bytes the host has been given so far.
    taken: Cell<usize>,
}

impl<'a> Transfer<'a> {
    #[inline]
    pub(crate) fn new(machine: &'a Machine) -> Transfer<'a> {
        Transfer { machine, depth: Cell::new(0), taken: Cell::new(0) }
    }

    /// The address of a new value that `write` has filled. It lasts until the script next calls out.
    #[inline]
    pub(crate) fn brief_copy(
        &self,
        layout: CopyLayout,
        write: impl FnOnce(Address) -> Fallible<()>,
    ) -> Fallible<Address> {
        match self.machine.scratch(layout.size).filter(|_| !layout.has_pointers) {
            Some(scratch) => write(scratch).map(|()| scratch),
            None => {
                let _pins = self.machine.pins();
                self.pinned_copy(layout, write)
            }
        }
    }

    /// The same, but it lasts as long as the innermost [`Machine::pins`].
    #[inline]
    pub(crate) fn pinned_copy(
        &self,
        layout: CopyLayout,
        write: impl FnOnce(Address) -> Fallible<()>,
    ) -> Fallible<Address> {
        let copy = allocate(self.machine, layout.storage())?;
        self.machine.pin(copy);
        write(copy).map(|()| copy)
    }

    /// The registers in which a host function returns what `write` makes.
    #[inline]
    pub(crate) fn result(
        &self,
        layout: CopyLayout,
        write: impl FnOnce(Address) -> Fallible<()>,
    ) -> Fallible<[u64; 2]> {
        match layout.needs_memory() {
            true => {
                // SAFETY: it has just been written.
                self.brief_copy(layout, write).map(|copy| unsafe { registers_of(layout, copy) })
            }
            false => number(layout, write),
        }
    }

    /// The registers in which the host passes what `write` makes. It pins what they lead to.
    #[inline]
    pub(crate) fn argument(
        &self,
        layout: CopyLayout,
        write: impl FnOnce(Address) -> Fallible<()>,
    ) -> Fallible<[u64; 2]> {
        match layout.needs_memory() {
            true => {
                // SAFETY: it has just been written.
                self.pinned_copy(layout, write).map(|copy| unsafe { registers_of(layout, copy) })
            }
            false => number(layout, write),
        }
    }

    /// What `read` makes of the value that travels in `registers`.
    #[inline]
    pub(crate) fn received<T>(
        &self,
        layout: CopyLayout,
        registers: [u64; 2],
        read: impl FnOnce(Address) -> Fallible<T>,
    ) -> Fallible<T> {
        // Holding a function allocates, and no frame may have the value any more.
        let _pins = layout.has_pointers.then(|| self.machine.pins());
        if layout.has_pointers {
            self.machine.pin(Address(registers[0]));
        }
        read(if layout.is_aggregate() {
            not_null(Address(registers[0]))?
        } else {
            Address::of(&registers)
        })
    }

    #[inline]
    fn nested<T>(&self, inside: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
        if self.depth.replace(self.depth.get() + 1) == DEEPEST {
            let message =
                format!("a value that crosses may be nested at most {DEEPEST} levels deep");
            return Err(RuntimeError::new(ErrorKind::OutOfRange, message));
        }
        let result = inside();
        self.depth.set(self.depth.get() - 1);
        result
    }

    /// Counts `bytes` more of the host's memory, which may be as much in all as the script's limit.
    #[inline]
    pub(crate) fn charge(&self, bytes: usize) -> Fallible<()> {
        self.taken.set(self.taken.get().saturating_add(bytes));
        match self.taken.get() <= self.machine.program.settings.memory_bytes {
            true => self.machine.check_for_stop(),
            false => Err(self.machine.out_of_memory(bytes)),
        }
    }

    pub(crate) fn bytes_taken(&self) -> usize {
        self.taken.get()
    }

    /// # Safety
    /// `to` must be the reachable place of a `string`.
    #[inline]
    pub(crate) unsafe fn write_text(&self, to: Address, text: &[u8]) -> Fallible<()> {
        let text = Text::copy(self.machine, text)?.put(self.machine)?;
        // SAFETY: the caller vouches for the place.
        unsafe { to.pointer::<Pair>().write(text) };
        Ok(())
    }

    /// # Safety
    /// `from` must be the place of text that lives for `'t`.
    #[inline]
    pub(crate) unsafe fn read_text<'t>(&self, from: Address) -> Fallible<&'t [u8]> {
        // SAFETY: the caller vouches for it.
        let text = unsafe { Pair::at(from).as_slice() };
        self.charge(text.len()).map(|()| text)
    }

    /// Makes a new object, whose address it stores at `to`.
    unsafe fn write_handle(&self, to: Address, storage: Storage) -> Fallible<Address> {
        let object = allocate(self.machine, storage)?;
        // SAFETY: the callers pass on their own callers' promise that a handle lies there.
        unsafe { to.pointer::<Address>().write(object) };
        Ok(object)
    }

    /// Makes a `Ref` at `to`, whose target `write` fills.
    ///
    /// # Safety
    /// `to` must be the reachable place of a `Ref` to a value of `layout`.
    pub(crate) unsafe fn write_box(
        &self,
        to: Address,
        layout: CopyLayout,
        write: impl FnOnce(Address) -> Fallible<()>,
    ) -> Fallible<()> {
        // SAFETY: the caller's promise is the same.
        self.nested(|| write(unsafe { self.write_handle(to, layout.storage()) }?))
    }

    /// What `read` makes of the target of the `Ref` at `from`.
    ///
    /// # Safety
    /// A `Ref` must lie there.
    pub(crate) unsafe fn read_box<T>(
        &self,
        from: Address,
        read: impl FnOnce(Address) -> Fallible<T>,
    ) -> Fallible<T> {
        self.charge(size_of::<T>().max(1))?;
        // SAFETY: the caller vouches for it.
        self.nested(|| read(not_null(unsafe { from.pointer::<Address>().read() })?))
    }

    /// Makes a list at `to`, with an element for each of `items`, which `write` fills.
    ///
    /// # Safety
    /// `to` must be the reachable place of a list whose elements have `layout`.
    #[inline]
    pub(crate) unsafe fn write_list<T>(
        &self,
        to: Address,
        layout: CopyLayout,
        items: impl ExactSizeIterator<Item = T>,
        mut write: impl FnMut(T, Address) -> Fallible<()>,
    ) -> Fallible<()> {
        let (header, count) =
            (Storage { size: size_of::<ListHeader>() as u32, has_pointers: true }, items.len());
        // SAFETY: the caller vouches for the place, and a header of zeros is an empty list.
        let list = unsafe { List::at(self.write_handle(to, header)?) };
        list.resize(self.machine, layout.storage(), None, count)?;
        let first = Address(list.header().data);
        self.nested(|| {
            (0..count).zip(items).try_for_each(|(at, item)| {
                self.machine.check_for_stop()?;
                write(item, first.plus(at * layout.size as usize))
            })
        })
    }

    /// What `read` makes of the places of the elements of the list at `from`, each of which will take
    /// `host_size` bytes.
    ///
    /// # Safety
    /// A list whose elements have `layout` must lie there.
    #[inline]
    pub(crate) unsafe fn read_list<T>(
        &self,
        from: Address,
        (layout, host_size): (CopyLayout, usize),
        read: impl FnOnce(Elements) -> Fallible<T>,
    ) -> Fallible<T> {
        // SAFETY: the caller vouches for the list.
        let header = unsafe { List::at(not_null(from.pointer::<Address>().read())?) }.header();
        self.charge((header.length as usize).saturating_mul(host_size.max(1)))?;
        let (first, stride) = (Address(header.data), layout.size as usize);
        self.nested(|| read(Elements { first, stride, positions: 0..header.length as usize }))
    }

    /// Makes a map at `to`, with an entry for each of `items`, whose key and value the others fill.
    ///
    /// # Safety
    /// `to` must be the reachable place of a map whose keys and values have those layouts.
    pub(crate) unsafe fn write_map<K, V>(
        &self,
        to: Address,
        (key, value): (KeyLayout, CopyLayout),
        mut items: impl Iterator<Item = (K, V)>,
        write_key: impl Fn(K, Address) -> Fallible<()>,
        write_value: impl Fn(V, Address) -> Fallible<()>,
    ) -> Fallible<()> {
        let header = Storage { size: size_of::<MapHeader>() as u32, has_pointers: true };
        let (layout, _pins) = (Arc::new(key.with_values(value)), self.machine.pins());
        // SAFETY: the caller vouches for the place, and a header of zeros is an empty map.
        let map = unsafe { Map::at(&layout, self.write_handle(to, header)?) }?;
        let place = self.pinned_copy(key.0, |_| Ok(()))?;
        self.nested(|| {
            items.try_for_each(|(key, value)| {
                write_key(key, place)?;
                // SAFETY: a key of this layout has just been written there.
                write_value(value, map.insert(self.machine, unsafe { Key::at(&layout, place) })?)
            })
        })
    }

    /// Gives `read` the places of the key and the value of each entry of the map at `from`.
    ///
    /// # Safety
    /// A map whose keys and values have those layouts must lie there.
    pub(crate) unsafe fn read_map(
        &self,
        from: Address,
        (key, value): (KeyLayout, CopyLayout),
        host_size: usize,
        mut read: impl FnMut(Address, Address) -> Fallible<()>,
    ) -> Fallible<()> {
        let layout = key.with_values(value);
        // SAFETY: the caller vouches for the map, and no script runs until this returns.
        let mut entries =
            unsafe { map_entries(&layout, not_null(from.pointer::<Address>().read())?) };
        self.nested(|| {
            entries
                .try_for_each(|[key, value]| self.charge(host_size).and_then(|()| read(key, value)))
        })
    }
}

/// The places of a list's elements.
pub struct Elements {
    first: Address,
    stride: usize,
    positions: std::ops::Range<usize>,
}

impl Iterator for Elements {
    type Item = Address;

    #[inline]
    fn next(&mut self) -> Option<Address> {
        self.positions.next().map(|at| self.first.plus(at * self.stride))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.positions.size_hint()
    }
}

impl ExactSizeIterator for Elements {}

#[inline]
fn number(layout: CopyLayout, write: impl FnOnce(Address) -> Fallible<()>) -> Fallible<[u64; 2]> {
    let mut bits = 0_u64;
    write(Address::of_mut(&mut bits))?;
    let unused = if layout.travel == Travel::Signed { 64 - 8 * layout.size } else { 0 };
    Ok([((bits << unused) as i64 >> unused) as u64, 0])
}

/// # Safety
/// `copy` must lead to an aggregate, a string or a handle of `layout`.
#[inline]
unsafe fn registers_of(layout: CopyLayout, copy: Address) -> [u64; 2] {
    // SAFETY: the caller vouches for that many bytes.
    unsafe {
        match layout.size {
            _ if layout.is_aggregate() => [copy.0, 0],
            8 => [copy.pointer::<u64>().read(), 0],
            _ => copy.pointer::<[u64; 2]>().read(),
        }
    }
}
