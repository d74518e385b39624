//! Text that is neither checked nor copied on its way to or from a Rust function.

use dsvm_compiler::host::HostType;

use crate::RuntimeError;
use crate::host::param::Temporary;
use crate::host::{Pair, Param, Return, Types};
use crate::machine::Machine;

/// A `string_view` as a parameter, which need not be UTF-8.
pub struct Bytes<'a>(pub &'a [u8]);

// SAFETY: it travels as a `string_view` does.
unsafe impl Param for Bytes<'_> {
    type Item<'call> = Bytes<'call>;
    type Native = Pair;

    fn script_type(_: &mut Types) -> Option<HostType> {
        Some(HostType::StringView)
    }

    #[inline]
    unsafe fn get<'call>(
        _: &'call Machine,
        native: Pair,
        _: &'call mut Temporary,
    ) -> Result<Bytes<'call>, RuntimeError> {
        // SAFETY: the caller vouches that it is live text.
        Ok(Bytes(unsafe { native.as_slice() }))
    }
}

/// A `string_view` as a result.
pub struct LentBytes(Pair);

impl LentBytes {
    /// # Safety
    /// `bytes` must stay as they are until the host's call of the script ends.
    #[inline]
    pub unsafe fn new(bytes: &[u8]) -> LentBytes {
        LentBytes(Pair::of(bytes))
    }
}

// SAFETY: it travels as a `string_view` does, and whoever made it vouched that it lasts.
unsafe impl Return for LentBytes {
    type Native = Pair;

    fn script_type(_: &mut Types) -> HostType {
        HostType::StringView
    }

    #[inline]
    fn put(self, _: &Machine) -> Result<Pair, RuntimeError> {
        self.0.checked()
    }
}
