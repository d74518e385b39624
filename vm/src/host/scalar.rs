//! Numbers, `bool` and enums, in every role.

use dsvm_compiler::bytecode::MemKind;
use dsvm_compiler::host::{HostType, Interface, Refusal};
use dsvm_compiler::scalar::{as_f32, from_f32};
use dsvm_compiler::service::KeyPart;

use super::copy::{CopyLayout, Fallible, KeyLayout, Transfer};
use super::cross::{Cross, Key};
use super::expose::Expose;
use super::param::Temporary;
use super::{Address, Argument, Lends, Native, Outcome, Param, Return, Types};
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
            unsafe fn take(_: &Machine, native: $native) -> Result<Self, RuntimeError> {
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

        // SAFETY: a copy has the same bytes.
        unsafe impl Cross for $rust {
            type Native = $native;
            // A script keeps an `unsigned` in a register as it does an `int`.
            const LAYOUT: CopyLayout = CopyLayout::number(
                size_of::<Self>(),
                matches!(&HostType::$script, HostType::I8 | HostType::I16 | HostType::I32 | HostType::U32),
            );
            const IS_PLAIN: bool = true;

            fn copy_type(_: &mut Types) -> HostType {
                HostType::$script
            }

            fn element_type(_: &mut Types) -> Option<HostType> {
                Some(HostType::$script)
            }

            #[inline]
            unsafe fn write(&self, to: Address, _: &Transfer<'_>) -> Fallible<()> {
                // SAFETY: the caller vouches for the place.
                unsafe { to.pointer::<Self>().write(*self) };
                Ok(())
            }

            #[inline]
            unsafe fn read(from: Address, _: &Transfer<'_>) -> Fallible<Self> {
                // SAFETY: the caller vouches for the place.
                Ok(unsafe { from.pointer::<Self>().read() })
            }

            #[inline]
            fn locate(&self) -> Option<Address> {
                Some(Address::of(self))
            }
        }

        crate::__cross_optional!([] $rust);

        // SAFETY: it travels as the script's type does.
        unsafe impl Param for $rust {
            type Item<'call> = Self;
            type Native = $native;

            fn script_type(_: &mut Types) -> Option<HostType> {
                Some(HostType::$script)
            }

            #[inline]
            unsafe fn get(_: &Machine, native: $native, _: &mut Temporary) -> Result<Self, RuntimeError> {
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
            fn lend(&mut self, _: &Machine) -> Fallible<$native> {
                Ok(Native::from_registers([$to(*self), 0]))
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

macro_rules! keys {
    ($($rust:ty: $kind:ident, $is_unsigned:literal;)*) => {$(
        // SAFETY: it lies in memory as that kind.
        unsafe impl Key for $rust {
            const KEY: KeyLayout = KeyLayout(Self::LAYOUT, KeyPart::Scalar(MemKind::$kind), $is_unsigned);
        }
    )*};
}

keys! {
    bool: U8, true;
    i8: I8, false;
    u8: U8, true;
    i16: I16, false;
    u16: U16, true;
    i32: I32, false;
    u32: I32, true;
    i64: I64, false;
    u64: I64, true;
    isize: I64, false;
    usize: I64, true;
}

/// Lets an [`Enum`](super::expose::Enum) cross in every role.
#[doc(hidden)]
#[macro_export]
macro_rules! __expose_enum {
    ($ty:ty) => {
        $crate::__cross_by_value!([] $ty);
        const _: () = {
            use $crate::__private::*;

            // SAFETY: a copy is an `int`, and a script's write to a field is checked against the variants.
            unsafe impl Cross for $ty {
                type Native = u64;
                const LAYOUT: CopyLayout = CopyLayout::INT;
                const IS_PLAIN: bool = <Self as Enum>::STORAGE.is_some() && has_zero(<Self as Enum>::VARIANTS);

                fn copy_type(types: &mut Types) -> HostType {
                    types.add_enum::<Self>()
                }

                fn in_place(types: &mut Types) -> ::core::option::Option<InPlace> {
                    <Self as Enum>::STORAGE.map(|_| InPlace::value(types.add_enum::<Self>()))
                }

                #[inline]
                unsafe fn write(&self, to: Address, transfer: &Transfer<'_>) -> Fallible<()> {
                    // SAFETY: the caller's promise is the same.
                    unsafe { Cross::write(&Enum::number(self), to, transfer) }
                }

                #[inline]
                unsafe fn read(from: Address, transfer: &Transfer<'_>) -> Fallible<Self> {
                    // SAFETY: the caller's promise is the same.
                    variant(unsafe { <i32 as Cross>::read(from, transfer) }?)
                }
            }

            // SAFETY: a copy is an `int`.
            unsafe impl Key for $ty {
                const KEY: KeyLayout = <i32 as Key>::KEY;
            }
        };
    };
}
