//! How strings lie on the heap.
//!
//! A string is an address and a length, so a part of one is free and shares its buffer. A buffer
//! starts with the count of its bytes that are in use. Bytes past those belong to no string, so a
//! string that ends exactly there can be extended in place without changing any other.

use bstr::ByteSlice;
use dsvm_compiler::host::HostType;

use super::Outcome;
use super::bulk::{STEP, UntilStopped};
use crate::heap::{Contents, Object};
use crate::host::{Address, Pair, Return, Types};
use crate::machine::Machine;
use crate::{ErrorKind, RuntimeError};

const HEADER: usize = size_of::<u32>();

/// A string shorter than this gets no room to grow: most are keys and names that never do.
const SHORTEST_GROWING: usize = 64;

/// A script's `string`: bytes in its heap or its program, which live while it is reachable.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Text(Pair);

/// The unwritten end of a new string.
pub struct Writer<'a> {
    machine: &'a Machine,
    rest: &'a mut [u8],
}

impl Writer<'_> {
    /// It may leave off once the machine is asked to stop.
    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        let room = self.rest.split_off_mut(..bytes.len()).expect("the length was counted first");
        if bytes.len() <= STEP {
            return room.copy_from_slice(bytes);
        }
        let steps = room.chunks_mut(STEP).zip(bytes.chunks(STEP)).until_stopped(self.machine);
        steps.for_each(|(room, bytes)| room.copy_from_slice(bytes));
    }
}

impl Text {
    /// `part` must be part of an argument: the result has the same owner.
    #[inline]
    pub(super) fn part(part: &[u8]) -> Text {
        if part.is_empty() { Text::default() } else { Text(Pair::of(part)) }
    }

    /// Text that is kept alive by something else.
    pub fn view(text: Pair) -> Text {
        Text(text)
    }

    /// The bytes of a string in a span that the current service was given.
    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        // SAFETY: that span keeps the string alive for the call, and strings never change.
        unsafe { self.0.as_slice() }
    }

    pub fn copy(machine: &Machine, bytes: &[u8]) -> Outcome<Text> {
        Text::build(machine, bytes.len(), |text| text.put(bytes))
    }

    /// A new string of `length` bytes, all of which `write` must give unless it is stopped.
    #[inline]
    pub(super) fn build(
        machine: &Machine,
        length: usize,
        write: impl FnOnce(&mut Writer<'_>),
    ) -> Outcome<Text> {
        if check_length(length)? == 0 {
            return Ok(Text::default());
        }
        let buffer = machine.allocate(HEADER + length, Contents::Text)?;
        // SAFETY: the buffer is new, and large enough.
        unsafe { Text::finish(machine, buffer, buffer.start + HEADER, 0, length, write) }
    }

    /// `start` followed by the `more` bytes that `write` gives. Building a string by repeated
    /// calls takes time in proportion to its length.
    #[inline]
    pub(super) fn extend(
        machine: &Machine,
        start: &[u8],
        more: usize,
        write: impl FnOnce(&mut Writer<'_>),
    ) -> Outcome<Text> {
        let (length, address) =
            (check_length(start.len().saturating_add(more))?, start.as_ptr().addr());
        let ends_its_buffer = |buffer: &Object| {
            // SAFETY: every text buffer that a live string is in has had its header written.
            let used = unsafe { Address(buffer.start as u64).pointer::<u32>().read() };
            buffer.start + HEADER + used as usize == address + start.len()
        };
        let growing = match machine.text_buffer(address).filter(ends_its_buffer) {
            Some(buffer) if address + length <= buffer.start + buffer.size => {
                // SAFETY: the bytes after `start` are inside the buffer, and in no string.
                return unsafe {
                    Text::finish(machine, buffer, address, start.len(), length, write)
                };
            }
            buffer => buffer.is_some() && length >= SHORTEST_GROWING,
        };
        let both = |text: &mut Writer<'_>| {
            text.put(start);
            write(text);
        };
        if !growing {
            return Text::build(machine, length, both);
        }
        let buffer = machine.allocate_generously(
            HEADER + length,
            HEADER + length + length / 2,
            Contents::Text,
        )?;
        // SAFETY: the buffer is new, and large enough.
        unsafe { Text::finish(machine, buffer, buffer.start + HEADER, 0, length, both) }
    }

    /// Writes the string at `address` from byte `kept` up to `length`, as the last in `buffer`.
    ///
    /// # Safety
    /// Those bytes must lie in `buffer`, and in no other string.
    #[inline]
    unsafe fn finish(
        machine: &Machine,
        buffer: Object,
        address: usize,
        kept: usize,
        length: usize,
        write: impl FnOnce(&mut Writer<'_>),
    ) -> Outcome<Text> {
        let pointer = |address: usize| Address(address as u64).pointer::<u8>();
        // SAFETY: the caller vouches for the bytes, and the header is the buffer's own.
        let rest = unsafe {
            pointer(buffer.start)
                .cast::<u32>()
                .write((address + length - buffer.start - HEADER) as u32);
            std::slice::from_raw_parts_mut(pointer(address + kept), length - kept)
        };
        let mut writer = Writer { machine, rest };
        write(&mut writer);
        machine.check_for_stop()?;
        assert!(writer.rest.is_empty(), "a string must not show what its memory held before");
        Ok(Text(Pair { address: Address(address as u64), length: length as u64 }))
    }
}

#[inline]
fn check_length(length: usize) -> Outcome<usize> {
    if length > i32::MAX as usize {
        return Err(RuntimeError::new(
            ErrorKind::OutOfMemory,
            format!("out of memory: a string holds at most {} bytes", i32::MAX),
        ));
    }
    Ok(length)
}

// SAFETY: it travels as the script's type does.
unsafe impl Return for Text {
    type Native = Pair;

    fn script_type(_: &mut Types) -> HostType {
        HostType::String
    }

    #[inline]
    fn put(self, _: &Machine) -> Outcome<Pair> {
        Ok(self.0)
    }
}

/// At most about `longest` bytes of `text`, for a message.
pub fn excerpt(text: &[u8], longest: usize) -> String {
    let end = text.char_indices().map(|(start, ..)| start).find(|&start| start >= longest);
    match end {
        Some(end) => format!("{}...", text[..end].as_bstr()),
        None => text.as_bstr().to_string(),
    }
}
