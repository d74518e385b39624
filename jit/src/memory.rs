//! Executable pages. They are written once, then made executable, and are never both.

use dsvm_compiler::abi::CodeAddress;

use crate::debug::Origin;
use crate::{Entries, Error, MachineCode, PerfMap};

/// Code is laid out for this alignment.
pub(crate) const CODE_ALIGNMENT: usize = 64;

/// Mapped machine code, which is unmapped when this is dropped.
#[derive(Debug)]
pub struct CodeBlock {
    /// First, so that a debugger forgets the code before it goes.
    #[cfg(feature = "gdb")]
    _registration: Option<crate::debug::gdb::Registration>,
    #[cfg(unix)]
    _pages: crate::pages::Pages,
}

impl CodeBlock {
    /// Maps all of `pieces` together, and says how to enter each.
    #[cfg(unix)]
    pub fn map(
        pieces: &[&MachineCode],
        origin: Origin<'_>,
        perf_map: Option<&PerfMap>,
    ) -> Result<(CodeBlock, Vec<Entries>), Error> {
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
        let placed =
            pieces.iter().zip(starts).map(|(&code, start)| (code, pages.address() + start));
        let placed: Vec<_> = placed.collect();
        let entries = placed.iter().map(|(code, address)| Entries {
            from_window: CodeAddress(address + code.from_window),
            from_code: CodeAddress(address + code.from_code),
        });
        perf_map.inspect(|map| map.add(&placed, origin));
        let block = CodeBlock {
            #[cfg(feature = "gdb")]
            _registration: crate::debug::gdb::register(&placed, origin),
            _pages: pages,
        };
        Ok((block, entries.collect()))
    }

    /// Fails: machine code runs only on Unix.
    #[cfg(not(unix))]
    pub fn map(
        _: &[&MachineCode],
        _: Origin<'_>,
        _: Option<&PerfMap>,
    ) -> Result<(CodeBlock, Vec<Entries>), Error> {
        Err(Error::Unsupported)
    }
}
