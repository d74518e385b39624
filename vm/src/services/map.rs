//! Maps: entries in the order of their insertion, and a hash table of their positions.
//!
//! A removed entry is cleared and stays in place until the entries are full. They are then copied
//! to a new buffer, so a borrow of a value stays valid and never comes to see another key's.

use std::sync::Arc;

use dsvm_compiler::bytecode::MemKind;
use dsvm_compiler::host::HostType;
use dsvm_compiler::service::{KeyPart, ListHeader, MapHeader, MapLayout, MapOp};

use super::key::Key;
use super::{Outcome, bind, bulk, contents, not_null};
use crate::heap::{Contents, Move};
use crate::host::{Address, Binding, Return, Types};
use crate::machine::Machine;
use crate::{ErrorKind, RuntimeError};

/// The table has this many slots for each entry there is room for, so probes stay short.
const SLOTS_PER_ENTRY: usize = 2;

/// Comparing a text with so few costs less than hashing it.
const MOST_SCANNED: usize = 6;

const MOST_ENTRIES: usize = 1 << 30;

/// The usual keys, which have code of their own.
const TEXT: &[(u32, KeyPart)] = &[(0, KeyPart::Text)];
const INT: &[(u32, KeyPart)] = &[(0, KeyPart::Scalar(MemKind::I32))];
const LONG: &[(u32, KeyPart)] = &[(0, KeyPart::Scalar(MemKind::I64))];

pub fn binding(op: MapOp, layout: &MapLayout) -> Binding {
    let layout = Arc::new(layout.clone());
    // Each closure's arguments are a live map of `layout` and the address of one of its keys.
    macro_rules! with_key {
        (|$machine:ident, $map:ident, $key:ident| $body:expr) => {
            match &layout.key_parts[..] {
                TEXT => with_key!(TEXT, |$machine, $map, $key| $body),
                INT => with_key!(INT, |$machine, $map, $key| $body),
                LONG => with_key!(LONG, |$machine, $map, $key| $body),
                _ => with_key!(&layout.key_parts, |$machine, $map, $key| $body),
            }
        };
        ($parts:expr, |$machine:ident, $map:ident, $key:ident| $body:expr) => {
            bind(move |$machine: &Machine, map: Address, key: Address| {
                // SAFETY: the checker passes those two, and the call keeps them alive. The parts are the layout's.
                let ($map, $key) = unsafe { (Map::at(&layout, map)?, Key::of_parts(&layout, $parts, key)) };
                Outcome::Ok($body)
            })
        };
    }
    match op {
        MapOp::Find => with_key!(|machine, map, key| map.find(machine, key).unwrap_or_default()),
        MapOp::Get => {
            with_key!(|machine, map, key| map.find(machine, key).ok_or_else(|| missing(key))?)
        }
        MapOp::Insert => with_key!(|machine, map, key| Vacancy(map.insert(machine, key)?)),
        MapOp::Remove => with_key!(|machine, map, key| map.remove(machine, key)?),
        MapOp::Clear => bind(move |machine: &Machine, map: Address| {
            // SAFETY: the checker passes a map of this layout.
            unsafe { Map::at(&layout, map) }.map(|map| map.clear(machine))
        }),
    }
}

/// The place for a key's value. A stop before that is stored would leave a null list in the map.
struct Vacancy(Address);

// SAFETY: it travels as an address does.
unsafe impl Return for Vacancy {
    type Native = Address;
    const MUST_BE_USED: bool = true;

    fn script_type(types: &mut Types) -> HostType {
        Address::script_type(types)
    }

    #[inline]
    fn put(self, _: &Machine) -> Outcome<Address> {
        Ok(self.0)
    }
}

/// The addresses of the key and the value of each entry, in order.
///
/// # Safety
/// `handle` must be a map of `layout`, which lives and does not change while this is in use.
pub unsafe fn entries(layout: &MapLayout, handle: Address) -> impl Iterator<Item = [Address; 2]> {
    // SAFETY: the caller vouches for the map.
    let MapHeader { entries, first, .. } = unsafe { handle.pointer::<MapHeader>().read() };
    let starts = (first..entries.length)
        .map(move |at| entries.data + u64::from(at) * u64::from(layout.entry.size));
    // SAFETY: each entry starts with its tag.
    let present = starts.filter(|&entry| unsafe { Address(entry).pointer::<u32>().read() } != 0);
    present.map(|entry| {
        [layout.key_offset, layout.value_offset].map(|offset| Address(entry + u64::from(offset)))
    })
}

#[cold]
fn missing(key: Key<'_>) -> RuntimeError {
    RuntimeError::new(ErrorKind::MissingKey, format!("the map has no key {}", key.show()))
}

/// A live map.
///
/// A slot of its table is 0, or holds 1 more than the position of an entry. The bits that are left
/// over repeat the top of that entry's tag, which spares most searches a visit to a wrong entry.
#[derive(Clone, Copy)]
pub struct Map<'a> {
    layout: &'a Arc<MapLayout>,
    header: *mut MapHeader,
}

/// Where a search for a key ends.
enum Probe {
    /// At the entry in this position.
    Found(usize),
    /// The key could go into this slot.
    Vacant(usize),
}

impl<'a> Map<'a> {
    /// # Safety
    /// `handle` must be null, or a map of `layout` that lives for `'a`.
    #[inline]
    pub unsafe fn at(layout: &'a Arc<MapLayout>, handle: Address) -> Outcome<Map<'a>> {
        Ok(Map { layout, header: not_null(handle)?.pointer() })
    }

    #[inline]
    fn header(self) -> MapHeader {
        // SAFETY: whoever made this vouched for the map.
        unsafe { self.header.read() }
    }

    #[inline]
    fn update(self, change: impl FnOnce(&mut MapHeader)) {
        // SAFETY: as in `header`. `change` touches nothing else.
        change(unsafe { &mut *self.header });
    }

    #[inline]
    fn entry(self, position: usize, offset: u32) -> Address {
        Address(
            self.header().entries.data
                + position as u64 * u64::from(self.layout.entry.size)
                + u64::from(offset),
        )
    }

    #[inline]
    fn tag(self, position: usize) -> u32 {
        debug_assert!(position < self.header().entries.length as usize);
        // SAFETY: positions come from the table or are below the length, so the entry exists.
        unsafe { self.entry(position, 0).pointer::<u32>().read() }
    }

    #[inline]
    fn table(self) -> &'a mut [u32] {
        let header = self.header();
        match header.entries.capacity as usize {
            0 => &mut [],
            // SAFETY: `rebuild` made the table this long. No script can reach it, and no method
            // here keeps two of these at once.
            capacity => unsafe {
                std::slice::from_raw_parts_mut(
                    Address(header.table).pointer(),
                    capacity * SLOTS_PER_ENTRY,
                )
            },
        }
    }

    fn fill_slot(self, slot: usize, position: usize) {
        let table = self.table();
        table[slot] = self.tag(position) & !(table.len() as u32 - 1) | (position as u32 + 1);
    }

    #[inline(always)]
    fn probe(self, tag: u32, is_key: impl Fn(usize) -> bool) -> Probe {
        let table = self.table();
        let mask = table.len().wrapping_sub(1);
        let mut slot = tag as usize & mask;
        // Taking over a removed entry's slot keeps one key that comes and goes from piling up.
        let mut reusable = None;
        while let Some(held @ 1..) = table.get(slot).map(|&held| held as usize) {
            if (held ^ tag as usize) & !mask == 0 {
                let position = (held & mask) - 1;
                match self.tag(position) {
                    0 => reusable = reusable.or(Some(slot)),
                    found if found == tag && is_key(position) => return Probe::Found(position),
                    _ => {}
                }
            }
            slot = (slot + 1) & mask;
        }
        Probe::Vacant(reusable.unwrap_or(slot))
    }

    #[inline(always)]
    fn search(self, machine: &Machine, key: Key<'_>, tag: u32) -> Probe {
        self.probe(
            tag,
            #[inline(always)]
            |position| {
                let address = self.entry(position, self.layout.key_offset);
                // SAFETY: an entry with a tag holds a key.
                key.equals(machine, unsafe { Key::at(self.layout, address) })
            },
        )
    }

    #[inline(always)]
    fn find(self, machine: &Machine, key: Key<'_>) -> Option<Address> {
        let length = self.header().entries.length as usize;
        if key.is_text() && length <= MOST_SCANNED {
            for position in (0..length).filter(|&position| self.tag(position) != 0) {
                // SAFETY: an entry with a tag holds a key.
                if key.equals(machine, unsafe {
                    Key::at(self.layout, self.entry(position, self.layout.key_offset))
                }) {
                    return Some(self.entry(position, self.layout.value_offset));
                }
            }
            return None;
        }
        match self.search(machine, key, key.tag(machine)) {
            Probe::Found(position) => Some(self.entry(position, self.layout.value_offset)),
            Probe::Vacant(_) => None,
        }
    }

    #[inline(always)]
    pub fn insert(self, machine: &Machine, key: Key<'_>) -> Outcome<Address> {
        let tag = key.tag(machine);
        let position = loop {
            let ListHeader { length, capacity, .. } = self.header().entries;
            let probe = self.search(machine, key, tag);
            machine.check_for_stop()?;
            match probe {
                Probe::Found(position) => break position,
                Probe::Vacant(_) if length == capacity => self.rebuild(machine)?,
                Probe::Vacant(slot) => {
                    self.append(slot, tag, key);
                    break length as usize;
                }
            }
        };
        Ok(self.entry(position, self.layout.value_offset))
    }

    fn append(self, slot: usize, tag: u32, key: Key<'_>) {
        let position = self.header().entries.length as usize;
        // SAFETY: the caller saw room for one more entry, and the key is of this layout.
        unsafe {
            self.entry(position, 0).pointer::<u32>().write(tag);
            self.entry(position, self.layout.key_offset)
                .pointer::<u8>()
                .copy_from(key.address.pointer(), self.layout.key_size as usize);
        }
        self.update(|header| {
            header.entries.length += 1;
            header.count += 1;
            header.insertions += 1;
        });
        self.fill_slot(slot, position);
    }

    /// Moves the entries that are left to a buffer with room for as many again.
    fn rebuild(self, machine: &Machine) -> Outcome<()> {
        let (old, size) = (self.header(), self.layout.entry.size as usize);
        let capacity = (2 * old.count as usize).next_power_of_two().max(4);
        if capacity > MOST_ENTRIES {
            return Err(machine.out_of_memory(capacity * size));
        }
        let entries = machine.allocate(capacity * size, contents(self.layout.entry))?.start;
        let table_bytes = capacity * SLOTS_PER_ENTRY * size_of::<u32>();
        let table =
            machine.with_pinned(entries, || machine.allocate(table_bytes, Contents::Plain))?.start;

        // The map changes only once all is done, as this may be stopped.
        let entries =
            ListHeader { data: entries as u64, length: old.count, capacity: capacity as u32 };
        let mut header = MapHeader { entries, table: table as u64, first: 0, ..old };
        let new = Map { layout: self.layout, header: &raw mut header };
        let kept = (old.first as usize..old.entries.length as usize)
            .filter(|&position| self.tag(position) != 0);
        for (to, from) in kept.enumerate() {
            // SAFETY: `count` entries have a tag, and the new buffer has room for more than that.
            unsafe { bulk::copy(machine, new.entry(to, 0), self.entry(from, 0), size) }?;
            if let Probe::Vacant(slot) = new.probe(new.tag(to), |_| false) {
                new.fill_slot(slot, to);
            }
        }
        self.note_move(machine);
        self.update(|own| *own = header);
        Ok(())
    }

    pub fn remove(self, machine: &Machine, key: Key<'_>) -> Outcome<bool> {
        let probe = self.search(machine, key, key.tag(machine));
        machine.check_for_stop()?;
        let Probe::Found(position) = probe else { return Ok(false) };
        // SAFETY: the entry exists. Zeros are a valid key and value for a borrow to see.
        unsafe {
            self.entry(position, 0).pointer::<u8>().write_bytes(0, self.layout.entry.size as usize)
        };
        let MapHeader { first, entries, .. } = self.header();
        let is_end =
            |&position: &u32| self.tag(position as usize) != 0 || machine.is_asked_to_stop();
        let first = (first..entries.length).find(is_end);
        self.update(|header| {
            (header.count, header.first) = (header.count - 1, first.unwrap_or(entries.length))
        });
        Ok(true)
    }

    fn note_move(self, machine: &Machine) {
        let to = || Move::Map(self.header.expose_provenance(), Arc::clone(self.layout));
        machine.note_move(self.header().entries.data, to);
    }

    /// The entry that has the same key as the one at `old`, unless that was a removed one.
    ///
    /// # Safety
    /// `old` must be an entry of this layout.
    pub unsafe fn entry_with_key_of(self, machine: &Machine, old: Address) -> Option<Address> {
        // SAFETY: the caller vouches for the entry, and one with a tag holds a key.
        let (tag, key) = unsafe {
            (
                old.pointer::<u32>().read(),
                Key::at(self.layout, Address(old.0 + u64::from(self.layout.key_offset))),
            )
        };
        match (tag != 0).then(|| self.search(machine, key, tag))? {
            Probe::Found(position) => Some(self.entry(position, 0)),
            Probe::Vacant(_) => None,
        }
    }

    fn clear(self, machine: &Machine) {
        self.note_move(machine);
        self.update(|header| {
            *header = MapHeader { insertions: header.insertions, ..MapHeader::default() }
        });
    }
}
