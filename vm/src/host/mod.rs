//! The boundary with the host: which Rust types cross it, and how functions are called across it.
//!
//! | Trait | For what goes |
//! |---|---|
//! | [`Param`], [`Return`] | into and out of a host function |
//! | [`Argument`], [`Lends`], [`Outcome`] | into and out of a script function |
//! | [`expose::Expose`] | through a pointer, in place |
//! | [`cross::Cross`] | in a field, or as a copy |
//! | [`form::Form`] | the same, where the type is known only at run time |

mod callable;
mod callback;
mod caller;
pub mod copy;
pub mod cross;
pub mod expose;
pub mod form;
mod function;
mod handle;
pub mod lend;
mod native;
pub mod param;
pub mod registry;
mod scalar;
pub mod types;

pub use callable::{Binding, Callable};
pub use callback::Callback;
pub use caller::{Caller, State};
pub(crate) use function::script_error;
pub use function::{Halt, HostFunction};
pub use lend::{Argument, Arguments, Lends, LendsAll, Outcome};
pub use native::{Address, Native, Pair, Window};
pub use param::{Param, Return};
pub use registry::Registry;
pub use scalar::Constant;
pub use types::{Description, Types};

/// Invokes `$implement` for every length of argument list, with two types and a name for each.
macro_rules! for_each_arity {
    ($implement:ident) => {
        $crate::host::for_each_arity!(@ $implement []
            A0 B0 a0 A1 B1 a1 A2 B2 a2 A3 B3 a3 A4 B4 a4 A5 B5 a5 A6 B6 a6 A7 B7 a7 A8 B8 a8 A9 B9 a9
            A10 B10 a10 A11 B11 a11 A12 B12 a12 A13 B13 a13 A14 B14 a14 A15 B15 a15 A16 B16 a16
            A17 B17 a17 A18 B18 a18 A19 B19 a19);
    };
    (@ $implement:ident [$($done:ident)*]) => {
        $implement!($($done)*);
    };
    (@ $implement:ident [$($done:ident)*] $ty:ident $other:ident $name:ident $($rest:ident)*) => {
        $implement!($($done)*);
        $crate::host::for_each_arity!(@ $implement [$($done)* $ty $other $name] $($rest)*);
    };
}
use for_each_arity;
