//! Executable pages. They are written once, then made executable, and are never both.

use memmap2::{Mmap, MmapMut};

use crate::abi::CodeAddress;
use crate::{Error, MachineCode, native};

/// Code is laid out for this alignment.
pub(crate) const CODE_ALIGNMENT: usize = 64;

/// The ways into one piece of machine code.
#[derive(Clone, Copy, Debug)]
pub struct Entries {
    /// For [`enter`](crate::enter).
    pub from_window: CodeAddress,
    /// For a [`CallSlot`](crate::abi::CallSlot). Of no use for a loop entry.
    pub from_code: CodeAddress,
}

/// Mapped machine code, which is unmapped when this is dropped.
#[derive(Debug)]
pub struct CodeBlock {
    _pages: Mmap,
}

impl CodeBlock {
    /// Maps all of `pieces` together, and says how to enter each.
    pub fn map(pieces: &[&MachineCode]) -> Result<(CodeBlock, Vec<Entries>), Error> {
        if !native::SUPPORTED {
            return Err(Error::Unsupported);
        }
        let room = |piece: &MachineCode| piece.bytes.len().next_multiple_of(CODE_ALIGNMENT);
        let total = pieces.iter().map(|piece| room(piece)).sum();
        let mut pages = MmapMut::map_anon(total).map_err(Error::Map)?;
        let mut entries = Vec::with_capacity(pieces.len());
        let mut start = 0;
        for piece in pieces {
            pages[start..][..piece.bytes.len()].copy_from_slice(&piece.bytes);
            let address = |offset| CodeAddress(pages.as_ptr() as usize + start + offset);
            entries.push(Entries {
                from_window: address(piece.from_window),
                from_code: address(piece.from_code),
            });
            start += room(piece);
        }
        Ok((CodeBlock { _pages: pages.make_exec().map_err(Error::Map)? }, entries))
    }
}
