//! Changing the size of a list. Reading, writing and pushing are inline code.
//!
//! Growing copies the elements to a new buffer and leaves the old one to the collector, so a borrow
//! of an element stays valid until it has [followed](super::follow).

use dsvm_compiler::host::HostType;
use dsvm_compiler::service::{ListHeader, ListOp, ShapeId, Storage};

use super::{Outcome, Text, allocate, bind, bulk, contents, not_null, prepare};
use crate::heap::Move;
use crate::host::param::Temporary;
use crate::host::{Address, Binding, Param, Return, Types};
use crate::machine::Machine;
use crate::{ErrorKind, RuntimeError};

const LONGEST: usize = i32::MAX as usize;

/// A handle to a live list.
#[derive(Clone, Copy)]
pub struct List(Address);

pub fn binding(op: ListOp, element: Storage) -> Binding {
    match op {
        ListOp::Grow => bind(move |machine: &Machine, list: List| {
            list.reserve(machine, element, list.len() + 1)
        }),
        ListOp::Reserve => bind(move |machine: &Machine, list: List, count: i64| {
            list.reserve(machine, element, length(count)?)
        }),
        ListOp::Resize(shape) => bind(move |machine: &Machine, list: List, count: i64| {
            list.resize(machine, element, shape, length(count)?)
        }),
    }
}

#[inline]
fn length(count: i64) -> Outcome<usize> {
    usize::try_from(count).map_err(|_| {
        RuntimeError::new(ErrorKind::OutOfRange, format!("a list cannot have length {count}"))
    })
}

impl List {
    /// A new list of the strings that `texts` makes, which may allocate.
    pub fn of_texts(
        machine: &Machine,
        mut texts: impl Iterator<Item = Outcome<Text>>,
    ) -> Outcome<List> {
        let storage = |size: usize| Storage { size: size as u32, has_pointers: true };
        let list = List(allocate(machine, storage(size_of::<ListHeader>()))?);
        machine.with_pinned(list.0.0 as usize, || {
            loop {
                machine.check_for_stop()?;
                // Room is made first, so that nothing is allocated while a new string is unreachable.
                list.reserve(machine, storage(size_of::<Text>()), list.len() + 1)?;
                let Some(text) = texts.next().transpose()? else { return Ok(list) };
                let header = list.header();
                // SAFETY: the buffer has room for one more.
                unsafe { Address(header.data).pointer::<Text>().add(list.len()).write(text) };
                list.set_header(ListHeader { length: header.length + 1, ..header });
            }
        })
    }

    /// # Safety
    /// `handle` must be a live list.
    pub unsafe fn at(handle: Address) -> List {
        List(handle)
    }

    #[inline]
    pub fn header(self) -> ListHeader {
        // SAFETY: a `List` is made only of a live handle that is not null.
        unsafe { self.0.pointer::<ListHeader>().read() }
    }

    #[inline]
    fn set_header(self, header: ListHeader) {
        // SAFETY: as in `header`.
        unsafe { self.0.pointer::<ListHeader>().write(header) }
    }

    #[inline]
    fn len(self) -> usize {
        self.header().length as usize
    }

    #[inline]
    fn reserve(self, machine: &Machine, element: Storage, count: usize) -> Outcome<()> {
        if count <= self.header().capacity as usize {
            Ok(())
        } else {
            self.grow(machine, element, count)
        }
    }

    fn grow(self, machine: &Machine, element: Storage, count: usize) -> Outcome<()> {
        if count > LONGEST {
            return Err(RuntimeError::new(
                ErrorKind::OutOfMemory,
                format!("out of memory: a list holds at most {LONGEST} elements"),
            ));
        }
        let (old, size) = (self.header(), element.size as usize);
        let generous =
            (2 * old.capacity as usize).max(if size <= 16 { 4 } else { 1 }).clamp(count, LONGEST);
        let buffer =
            machine.allocate_generously(count * size, generous * size, contents(element))?;
        let new = Address(buffer.start as u64);
        // SAFETY: the old buffer holds that many elements, and the new one has room for more.
        unsafe { bulk::copy(machine, new, Address(old.data), self.len() * size) }?;
        machine.note_move(old.data, || Move::List(buffer.start));
        self.set_header(ListHeader {
            data: new.0,
            capacity: (buffer.size / size).min(LONGEST) as u32,
            ..old
        });
        Ok(())
    }

    pub fn resize(
        self,
        machine: &Machine,
        element: Storage,
        shape: Option<ShapeId>,
        count: usize,
    ) -> Outcome<()> {
        self.reserve(machine, element, count)?;
        let (header, before, size) = (self.header(), self.len(), element.size as usize);
        let address = |index: usize| Address(header.data + (index * size) as u64);
        // What goes must keep nothing alive, and an old borrow may have written where new elements
        // come. If this is stopped, the list must not hold elements that are partly cleared.
        self.set_header(ListHeader { length: before.min(count) as u32, ..header });
        // SAFETY: both lengths are within the capacity, and no borrow outlives a stopped call.
        unsafe { bulk::clear(machine, address(before.min(count)), before.abs_diff(count) * size) }?;
        if let Some(shape) = shape {
            for index in before..count {
                machine.check_for_stop()?;
                // SAFETY: the list keeps its whole buffer alive, and the shape is its elements'.
                unsafe { prepare(machine, shape, address(index)) }?;
            }
        }
        self.set_header(ListHeader { length: count as u32, ..header });
        Ok(())
    }
}

// SAFETY: it travels as the script's type does.
unsafe impl Param for List {
    type Item<'call> = List;
    type Native = Address;

    #[inline]
    unsafe fn get<'call>(
        _: &'call Machine,
        handle: Address,
        _: &'call mut Temporary,
    ) -> Outcome<List> {
        not_null(handle).map(List)
    }
}

// SAFETY: it travels as the script's type does.
unsafe impl Return for List {
    type Native = Address;

    fn script_type(_: &mut Types) -> HostType {
        HostType::List(Box::new(HostType::String))
    }

    fn put(self, _: &Machine) -> Outcome<Address> {
        Ok(self.0)
    }
}
