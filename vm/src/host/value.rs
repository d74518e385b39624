//! The Rust types that cross into and out of scripts.

use dsvm_compiler::host::HostType;
use dsvm_compiler::scalar::{as_f32, from_f32};

use super::native::{Native, Pair};
use crate::machine::Machine;
use crate::services::{List, Text};
use crate::{ErrorKind, RuntimeError};

/// A Rust type that is also a script's: `bool`, the integers of 8 to 64 bits, `f32`, `f64`, and
/// `()` for `void`.
pub trait Value: sealed::Value {}

/// The arguments of a call: a tuple of up to 20 [`Value`]s.
pub trait Arguments: sealed::Arguments {}

pub(crate) mod sealed {
    use super::{HostType, Machine, Native, RuntimeError};

    pub trait Value: Copy + 'static {
        const TYPE: HostType;

        fn from_register(bits: u64) -> Self;
        fn to_register(self) -> u64;
    }

    pub trait Arguments {
        /// An array of one register for each, and at least two.
        type Window: AsMut<[u64]>;

        fn types() -> Vec<HostType>;
        fn into_window(self) -> Self::Window;
    }

    /// A parameter of a function that scripts call.
    pub trait Param {
        /// The same type, borrowing only for one call.
        type Item<'call>;
        type Native: Native;

        /// The script's type, unless only the runtime's own functions take this.
        fn script_type() -> Option<HostType> {
            None
        }

        /// # Safety
        /// `native` must be a value of the script's type that is live for `'call`.
        unsafe fn get<'call>(
            machine: &'call Machine,
            native: Self::Native,
        ) -> Result<Self::Item<'call>, RuntimeError>;
    }

    /// A result of a function that scripts call.
    pub trait Return {
        type Native: Native;

        fn script_type() -> HostType;
        fn put(self, machine: &Machine) -> Result<Self::Native, RuntimeError>;
    }
}

macro_rules! values {
    ($($rust:ty: $script:ident as $native:ty, |$bits:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Value for $rust {}

        impl sealed::Value for $rust {
            const TYPE: HostType = HostType::$script;

            #[inline]
            fn from_register($bits: u64) -> Self {
                $from
            }

            #[inline]
            fn to_register(self) -> u64 {
                let $value = self;
                $to
            }
        }

        impl sealed::Param for $rust {
            type Item<'call> = Self;
            type Native = $native;

            fn script_type() -> Option<HostType> {
                Some(HostType::$script)
            }

            #[inline]
            unsafe fn get(_: &Machine, native: $native) -> Result<Self, RuntimeError> {
                Ok(sealed::Value::from_register(native.to_registers()[0]))
            }
        }

        impl sealed::Return for $rust {
            type Native = $native;

            fn script_type() -> HostType {
                HostType::$script
            }

            #[inline]
            fn put(self, _: &Machine) -> Result<$native, RuntimeError> {
                Ok(Native::from_registers([sealed::Value::to_register(self), 0]))
            }
        }
    )*};
}

values! {
    (): Void as (), |_bits| (), |_value| 0;
    bool: Bool as u64, |bits| bits as u8 != 0, |value| value.into();
    i8: I8 as u64, |bits| bits as i8, |value| value as u64;
    u8: U8 as u64, |bits| bits as u8, |value| value.into();
    i16: I16 as u64, |bits| bits as i16, |value| value as u64;
    u16: U16 as u64, |bits| bits as u16, |value| value.into();
    i32: I32 as u64, |bits| bits as i32, |value| value as u64;
    u32: U32 as u64, |bits| bits as u32, |value| value as i32 as u64;
    i64: I64 as u64, |bits| bits as i64, |value| value as u64;
    u64: U64 as u64, |bits| bits, |value| value;
    f32: F32 as f32, |bits| as_f32(bits), |value| from_f32(value);
    f64: F64 as f64, |bits| f64::from_bits(bits), |value| value.to_bits();
}

impl sealed::Param for &str {
    type Item<'call> = &'call str;
    type Native = Pair;

    fn script_type() -> Option<HostType> {
        Some(HostType::StringView)
    }

    #[inline]
    unsafe fn get(_: &Machine, native: Pair) -> Result<&str, RuntimeError> {
        // SAFETY: the caller vouches that it is live text, which never changes.
        str::from_utf8(unsafe { native.as_slice() }).map_err(|error| {
            RuntimeError::new(ErrorKind::InvalidText, format!("the host takes only UTF-8: {error}"))
        })
    }
}

impl sealed::Return for String {
    type Native = Pair;

    fn script_type() -> HostType {
        HostType::String
    }

    fn put(self, machine: &Machine) -> Result<Pair, RuntimeError> {
        Text::copy(machine, self.as_bytes())?.put(machine)
    }
}

impl sealed::Return for Vec<String> {
    type Native = <List as sealed::Return>::Native;

    fn script_type() -> HostType {
        HostType::List(Box::new(HostType::String))
    }

    fn put(self, machine: &Machine) -> Result<Self::Native, RuntimeError> {
        List::of_texts(machine, self.iter().map(|each| Text::copy(machine, each.as_bytes())))?
            .put(machine)
    }
}

/// Invokes `$implement` for every length of argument list, with a type and a name for each.
macro_rules! for_each_arity {
    ($implement:ident) => {
        for_each_arity!(@ $implement [] A0 a0 A1 a1 A2 a2 A3 a3 A4 a4 A5 a5 A6 a6 A7 a7 A8 a8 A9 a9
            A10 a10 A11 a11 A12 a12 A13 a13 A14 a14 A15 a15 A16 a16 A17 a17 A18 a18 A19 a19);
    };
    (@ $implement:ident [$($done:ident)*]) => {
        $implement!($($done)*);
    };
    (@ $implement:ident [$($done:ident)*] $ty:ident $name:ident $($rest:ident)*) => {
        $implement!($($done)*);
        for_each_arity!(@ $implement [$($done)* $ty $name] $($rest)*);
    };
}
pub(crate) use for_each_arity;

macro_rules! arguments {
    ($($ty:ident $name:ident)*) => {
        impl<$($ty: Value),*> Arguments for ($($ty,)*) {}

        impl<$($ty: Value),*> sealed::Arguments for ($($ty,)*) {
            type Window = [u64; <[&str]>::len(&[$(stringify!($name)),*]) + 2];

            fn types() -> Vec<HostType> {
                vec![$($ty::TYPE),*]
            }

            #[inline]
            fn into_window(self) -> Self::Window {
                let ($($name,)*) = self;
                [$($name.to_register(),)* 0, 0]
            }
        }
    };
}

for_each_arity!(arguments);
