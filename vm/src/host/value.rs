//! The Rust types that cross into and out of scripts.

use dsvm_compiler::host::HostType;
use dsvm_compiler::scalar::{as_f32, from_f32};

/// A Rust type that is also a script's: `bool`, the integers of 8 to 64 bits, `f32`, `f64`, and
/// `()` for `void`.
pub trait Value: sealed::Value {}

/// The arguments of a call: a tuple of up to 20 [`Value`]s.
pub trait Arguments: sealed::Arguments {}

pub(crate) mod sealed {
    use super::HostType;

    pub trait Value: Copy + 'static {
        const TYPE: HostType;

        /// The type in which machine code passes it. Only the bits of `Self` count.
        type Native: Copy + Default;

        fn from_register(bits: u64) -> Self;
        fn to_register(self) -> u64;
        fn from_native(native: Self::Native) -> Self;
        fn to_native(self) -> Self::Native;
    }

    pub trait Arguments {
        /// An array of one register for each, and at least two.
        type Window: AsMut<[u64]>;

        fn types() -> Vec<HostType>;
        fn into_window(self) -> Self::Window;
    }
}

macro_rules! values {
    ($($rust:ty: $script:ident, |$bits:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Value for $rust {}

        impl sealed::Value for $rust {
            const TYPE: HostType = HostType::$script;
            type Native = u64;

            #[inline]
            fn from_register($bits: u64) -> Self {
                $from
            }

            #[inline]
            fn to_register(self) -> u64 {
                let $value = self;
                $to
            }

            #[inline]
            fn from_native(native: u64) -> Self {
                Self::from_register(native)
            }

            #[inline]
            fn to_native(self) -> u64 {
                self.to_register()
            }
        }
    )*};
}

values! {
    (): Void, |_bits| (), |_value| 0;
    bool: Bool, |bits| bits as u8 != 0, |value| value.into();
    i8: I8, |bits| bits as i8, |value| value as u64;
    u8: U8, |bits| bits as u8, |value| value.into();
    i16: I16, |bits| bits as i16, |value| value as u64;
    u16: U16, |bits| bits as u16, |value| value.into();
    i32: I32, |bits| bits as i32, |value| value as u64;
    u32: U32, |bits| bits as u32, |value| value as i32 as u64;
    i64: I64, |bits| bits as i64, |value| value as u64;
    u64: U64, |bits| bits, |value| value;
}

macro_rules! float_values {
    ($($rust:ty: $script:ident, $from:path, $to:path;)*) => {$(
        impl Value for $rust {}

        impl sealed::Value for $rust {
            const TYPE: HostType = HostType::$script;
            type Native = Self;

            #[inline]
            fn from_register(bits: u64) -> Self {
                $from(bits)
            }

            #[inline]
            fn to_register(self) -> u64 {
                $to(self)
            }

            #[inline]
            fn from_native(native: Self) -> Self {
                native
            }

            #[inline]
            fn to_native(self) -> Self {
                self
            }
        }
    )*};
}

float_values! {
    f32: F32, as_f32, from_f32;
    f64: F64, f64::from_bits, f64::to_bits;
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
