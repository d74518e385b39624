//! Executable pages. They are written once, then made executable, and are never both.

use crate::abi::CodeAddress;
use crate::{Error, MachineCode};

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
    #[cfg(unix)]
    _pages: crate::pages::Pages,
}

impl CodeBlock {
    /// Maps all of `pieces` together, and says how to enter each.
    #[cfg(unix)]
    pub fn map(pieces: &[&MachineCode]) -> Result<(CodeBlock, Vec<Entries>), Error> {
        if !crate::SUPPORTED {
            return Err(Error::Unsupported);
        }
        let (mut bytes, mut starts) = (Vec::new(), Vec::new());
        for piece in pieces {
            starts.push(bytes.len());
            bytes.extend_from_slice(&piece.bytes);
            bytes.resize(bytes.len().next_multiple_of(CODE_ALIGNMENT), 0);
        }
        let pages = crate::pages::Pages::holding(&bytes).map_err(Error::Map)?;
        let entries = pieces.iter().zip(starts).map(|(piece, start)| {
            let address = |offset| CodeAddress(pages.address() + start + offset);
            Entries { from_window: address(piece.from_window), from_code: address(piece.from_code) }
        });
        let entries = entries.collect();
        Ok((CodeBlock { _pages: pages }, entries))
    }

    /// Fails: machine code runs only on Unix.
    #[cfg(not(unix))]
    pub fn map(_: &[&MachineCode]) -> Result<(CodeBlock, Vec<Entries>), Error> {
        Err(Error::Unsupported)
    }
}
