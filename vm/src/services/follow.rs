//! Finding the element that a borrow refers to, after its list or map has moved it.

use super::map::Map;
use crate::heap::Move;
use crate::host::Address;
use crate::machine::Machine;

/// The present place of the byte at `address`. If it has not moved, or its key is gone, that is the same.
pub fn follow(machine: &Machine, mut address: Address) -> Address {
    while let Some((buffer, to)) = machine.move_of(address.0 as usize) {
        let offset = address.0 as usize - buffer.start;
        match to {
            Move::List(new) => address = Address((new + offset) as u64),
            Move::Map(header, layout) => {
                let (size, handle) = (layout.entry.size as usize, Address(header as u64));
                let entry = offset / size * size;
                // SAFETY: the note keeps the map alive, and the entry is whole in one of its old buffers.
                let present = (entry + size <= buffer.size).then(|| unsafe {
                    Map::at(&layout, handle)
                        .ok()?
                        .entry_with_key_of(machine, Address((buffer.start + entry) as u64))
                });
                return present
                    .flatten()
                    .map_or(address, |entry| Address(entry.0 + (offset % size) as u64));
            }
        }
    }
    address
}
