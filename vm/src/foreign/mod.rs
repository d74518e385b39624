//! The low-level API: bindings whose types are known only at run time.
//!
//! The C library and the formulas are built on it, and so can a binding for another language be. It follows
//! the runtime closely, and may change with any release. Values travel as the interpreter's registers do:
//! a span or a string takes two, its address and its length.
//!
//! ```
//! let program = dsvm::Engine::new().compile("a.ds", "long twice(long n) { return 2 * n; }")?;
//! let twice = program.foreign_function("long twice(long)")?;
//! let mut window = [21];
//! // SAFETY: the window holds one `long`, as the prototype says.
//! unsafe { dsvm::Instance::new(&program)?.call_foreign(&mut (), &twice, &mut window) }?;
//! assert_eq!(window, [42]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bytes;
mod calls;
mod described;
mod functions;
mod objects;
mod quick_calls;
mod types;

pub use crate::process::float_mode::{in_default_float_mode, in_host_float_mode};
use std::sync::Arc;

use dsvm_compiler::host::{self, HostType};

pub use self::bytes::{Bytes, LentBytes};
pub use self::calls::Handle;
pub(crate) use self::described::Named;
pub use self::described::{Elements, Hold, Lifetime, Operations};
pub use self::functions::{Closure, fail};
pub use self::quick_calls::Attempt;
pub use self::types::{Field, Number, layout_of, str_layout};
use crate::host::{Native, Pair};
use crate::{BindingError, Engine, ErrorKind, JitMode, Resolver, RuntimeError};

type Registered = Result<(), BindingError>;

/// Makes the registers of a value from C what a script expects of a `ty`.
fn tidy(ty: &HostType, registers: &mut [u64]) -> Result<(), RuntimeError> {
    match registers {
        [0] if ty.is_copied() => {
            let message = format!("a `{ty}` is passed by its address, which cannot be null");
            return Err(RuntimeError::new(ErrorKind::Misuse, message));
        }
        [bits] => *bits = ty.seen().normalize(*bits).unwrap_or(*bits),
        // C's empty span may be null, and Rust's may not.
        [address, 0] => *address = std::ptr::dangling::<u128>().addr() as u64,
        [0, _] => {
            return Err(RuntimeError::new(
                ErrorKind::NullPointer,
                "a span that is not empty cannot be null",
            ));
        }
        [address, length] => _ = Pair::from_registers([*address, *length]).checked()?,
        _ => {}
    }
    Ok(())
}

/// Makes the register of a script's `ty` what C expects: an `unsigned` has zeros above it.
fn for_c(ty: &HostType, bits: u64) -> u64 {
    if *ty == HostType::U32 { bits as u32 as u64 } else { bits }
}

impl Engine {
    /// All that has been registered.
    pub fn foreign_interface(&self) -> &host::Interface {
        &self.registry.interface
    }

    /// What finds imports, if anything does.
    pub fn foreign_resolver(&self) -> Option<&Arc<dyn Resolver>> {
        self.resolver.as_ref()
    }

    /// When later programs are compiled to machine code.
    pub fn foreign_jit_mode(&self) -> JitMode {
        self.settings.tiers.mode
    }

    /// Lets vector code skip its tests for overlap in the main file of later programs. A loop there that
    /// stays scalar is then reported as a [`TierEvent::ScalarLoop`](crate::TierEvent::ScalarLoop).
    ///
    /// # Safety
    /// What a loop of that file writes through one span, it must reach through no other.
    pub unsafe fn assume_disjoint_spans(&mut self) {
        self.settings.has_disjoint_spans = true;
    }
}
