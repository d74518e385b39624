//! Numbers, `bool` and enums, in every role.

use dsvm_compiler::host::{HostType, Interface, Refusal};
use dsvm_compiler::scalar::{as_f32, from_f32};

use super::expose::Expose;
use super::{Argument, Lends, Native, Outcome, Param, Return, Types};
use crate::RuntimeError;
use crate::machine::Machine;

/// What [`Engine::constant`](crate::Engine::constant) takes: a number, a `bool` or a `&str`.
pub trait Constant {
    #[doc(hidden)]
    fn add_to(self, interface: &mut Interface, name: &str) -> Result<(), Refusal>;
}

impl Constant for &str {
    fn add_to(self, interface: &mut Interface, name: &str) -> Result<(), Refusal> {
        interface.add_text(name, self)
    }
}

macro_rules! results {
    ($($rust:ty: $script:ident as $native:ty, $from:expr, $to:expr;)*) => {$(
        // SAFETY: it travels as the script's type does.
        unsafe impl Return for $rust {
            type Native = $native;

            fn script_type(_: &mut Types) -> HostType {
                HostType::$script
            }

            #[inline]
            fn put(self, _: &Machine) -> Result<$native, RuntimeError> {
                Ok(Native::from_registers([$to(self), 0]))
            }
        }

        // SAFETY: it travels as the script's type does.
        unsafe impl Outcome for $rust {
            type Native = $native;

            fn script_type(_: &mut Types) -> HostType {
                HostType::$script
            }

            #[inline]
            unsafe fn take(native: $native) -> Result<Self, RuntimeError> {
                Ok($from(native.to_registers()[0]))
            }
        }
    )*};
}

macro_rules! scalars {
    ($($rust:ty: $script:ident as $native:ty, $from:expr, $to:expr;)*) => {$(
        results! { $rust: $script as $native, $from, $to; }

        // SAFETY: it lies in memory as the script's type does, and a script writes only 0 or 1
        // to a `bool`.
        unsafe impl Expose for $rust {
            type Erased = Self;
            type At<'call> = Self;
            const BORROWS: bool = false;

            fn script_type(_: &mut Types) -> HostType {
                HostType::$script
            }
        }

        crate::__expose_in_place!([] $rust);

        // SAFETY: it travels as the script's type does.
        unsafe impl Param for $rust {
            type Item<'call> = Self;
            type Native = $native;

            fn script_type(_: &mut Types) -> Option<HostType> {
                Some(HostType::$script)
            }

            #[inline]
            unsafe fn get(_: &Machine, native: $native) -> Result<Self, RuntimeError> {
                Ok($from(native.to_registers()[0]))
            }
        }

        // SAFETY: it travels as the script's type does.
        unsafe impl Argument for $rust {
            type Native = $native;
            const IS_NARROW: bool = size_of::<Self>() < 8;

            fn script_type(_: &mut Types) -> HostType {
                HostType::$script
            }
        }

        // SAFETY: it is a number, with no pointer.
        unsafe impl Lends<$rust> for $rust {
            #[inline]
            fn lend(self) -> $native {
                Native::from_registers([$to(self), 0])
            }
        }

        impl Constant for $rust {
            fn add_to(self, interface: &mut Interface, name: &str) -> Result<(), Refusal> {
                interface.add_number(name, HostType::$script, $to(self))
            }
        }
    )*};
}

results! {
    (): Void as (), |_| (), |()| 0;
}

scalars! {
    bool: Bool as u64, |bits| bits as u8 != 0, u64::from;
    i8: I8 as u64, |bits| bits as i8, |value| value as u64;
    u8: U8 as u64, |bits| bits as u8, u64::from;
    i16: I16 as u64, |bits| bits as i16, |value| value as u64;
    u16: U16 as u64, |bits| bits as u16, u64::from;
    i32: I32 as u64, |bits| bits as i32, |value| value as u64;
    u32: U32 as u64, |bits| bits as u32, |value| value as i32 as u64;
    i64: I64 as u64, |bits| bits as i64, |value| value as u64;
    u64: U64 as u64, u64::from, u64::from;
    isize: I64 as u64, |bits| bits as isize, |value| value as u64;
    usize: U64 as u64, |bits| bits as usize, |value| value as u64;
    f32: F32 as f32, as_f32, from_f32;
    f64: F64 as f64, f64::from_bits, f64::to_bits;
}

const _: () = assert!(usize::BITS == 64, "scripts keep addresses and lengths in 64 bits");

/// Lets an [`Enum`](super::expose::Enum) cross in every role.
#[doc(hidden)]
#[macro_export]
macro_rules! __expose_enum {
    ($ty:ty) => {
        const _: () = {
            use $crate::__private::*;

            impl $crate::Expose for $ty {}

            impl Described for $ty {
                fn describe(types: &mut Types) -> HostType {
                    types.add_enum::<Self>()
                }
            }

            // SAFETY: a script's write to a field of an enum is checked against its variants.
            unsafe impl Field for $ty {
                const BORROWS: bool = false;

                fn describe(
                    types: &mut Types,
                    name: &str,
                    offset: usize,
                    is_read_only: bool,
                ) -> HostField {
                    in_place(types.add_enum::<Self>(), name, offset, is_read_only)
                }
            }

            // SAFETY: it travels as the script's type does.
            unsafe impl Param for $ty {
                type Item<'call> = Self;
                type Native = u64;

                fn script_type(types: &mut Types) -> Option<HostType> {
                    Some(types.add_enum::<Self>())
                }

                unsafe fn get(_: &Machine, native: u64) -> Result<Self, $crate::RuntimeError> {
                    variant(native)
                }
            }

            // SAFETY: it travels as the script's type does.
            unsafe impl Return for $ty {
                type Native = u64;

                fn script_type(types: &mut Types) -> HostType {
                    types.add_enum::<Self>()
                }

                fn put(self, _: &Machine) -> Result<u64, $crate::RuntimeError> {
                    Ok(self.into_number() as u64)
                }
            }

            // SAFETY: it travels as the script's type does.
            unsafe impl Argument for $ty {
                type Native = u64;
                const IS_NARROW: bool = true;

                fn script_type(types: &mut Types) -> HostType {
                    types.add_enum::<Self>()
                }
            }

            // SAFETY: it is a number, with no pointer.
            unsafe impl Lends<$ty> for $ty {
                fn lend(self) -> u64 {
                    self.into_number() as u64
                }
            }

            // SAFETY: it travels as the script's type does.
            unsafe impl Outcome for $ty {
                type Native = u64;

                fn script_type(types: &mut Types) -> HostType {
                    types.add_enum::<Self>()
                }

                unsafe fn take(native: u64) -> Result<Self, $crate::RuntimeError> {
                    variant(native)
                }
            }
        };
    };
}
