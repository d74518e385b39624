//! The arguments and results of script functions.

use dsvm_compiler::host::HostType;

use super::expose::{Expose, pointer, span};
use super::param::utf8;
use super::{Address, Native, Pair, Types, for_each_arity};
use crate::RuntimeError;

/// A parameter in the type of a [`Function`](crate::Function): a number, a `bool`, an exposed
/// enum, `&str`, or `&T`, `&mut T`, `Option<&T>`, `&[T]` or `&mut [T]` of a number or an exposed
/// struct. Its lifetimes mean nothing: each call lends for that call alone.
///
/// # Safety
/// Only this crate and its derive macro implement it. The script's type must be the true one.
#[diagnostic::on_unimplemented(message = "a script function cannot take a `{Self}`")]
pub unsafe trait Argument {
    #[doc(hidden)]
    type Native: Native;
    /// Whether machine code wants zeros in the upper half of its register.
    #[doc(hidden)]
    const IS_NARROW: bool = false;

    #[doc(hidden)]
    fn script_type(types: &mut Types) -> HostType;
}

/// A value that can be passed for the parameter `A`: the same type with any lifetimes, or one that
/// Rust would coerce to it.
///
/// # Safety
/// Only this crate and its derive macro implement it. `lend` gives a valid `A`, for as long as
/// `Self` lives.
pub unsafe trait Lends<A: Argument> {
    #[doc(hidden)]
    fn lend(self) -> A::Native;
}

/// The result in the type of a [`Function`](crate::Function): `()`, a number, a `bool`, an exposed
/// enum, or a `String`.
///
/// # Safety
/// Only this crate and its derive macro implement it. The script's type must be the true one.
#[diagnostic::on_unimplemented(message = "a script function cannot return a `{Self}` to its host")]
pub unsafe trait Outcome: Sized {
    #[doc(hidden)]
    type Native: Native;

    #[doc(hidden)]
    fn script_type(types: &mut Types) -> HostType;

    /// # Safety
    /// `native` must be a live value of the script's type.
    #[doc(hidden)]
    unsafe fn take(native: Self::Native) -> Result<Self, RuntimeError>;
}

// SAFETY: it travels as the script's type does.
unsafe impl Outcome for String {
    type Native = Pair;

    fn script_type(_: &mut Types) -> HostType {
        HostType::StringView
    }

    unsafe fn take(native: Pair) -> Result<String, RuntimeError> {
        // SAFETY: the caller vouches that it is live text.
        utf8(unsafe { native.as_slice() }).map(str::to_owned)
    }
}

macro_rules! borrowed {
    ($($argument:ty: $script_type:ident, $is_const:literal, $native:ty {
        $([$($more:tt)*] $lender:ty => $lend:expr,)*
    })*) => {$(
        // SAFETY: it travels as the script's type does.
        unsafe impl<T: Expose> Argument for $argument {
            type Native = $native;

            fn script_type(types: &mut Types) -> HostType {
                $script_type::<T>(types, $is_const)
            }
        }

        $(
            // SAFETY: `U` is `T` but for lifetimes, and only a `&mut` is lent for writing.
            unsafe impl<T: Expose, U: Expose<Erased = T::Erased>, $($more)*> Lends<$argument> for $lender {
                #[inline]
                fn lend(self) -> $native {
                    $lend(self)
                }
            }
        )*
    )*};
}

borrowed! {
    &T: pointer, true, Address {
        [] &U => Address::of,
        [] &mut U => Address::of_mut,
    }
    &mut T: pointer, false, Address {
        [] &mut U => Address::of_mut,
    }
    Option<&T>: pointer, true, Address {
        [] Option<&U> => |value: Self| value.map(Address::of).unwrap_or_default(),
    }
    &[T]: span, true, Pair {
        [] &[U] => Pair::of,
        [] &Vec<U> => Pair::of,
        [const N: usize] &[U; N] => Pair::of,
    }
    &mut [T]: span, false, Pair {
        [] &mut [U] => Pair::of_mut,
        [] &mut Vec<U> => Pair::of_mut,
        [const N: usize] &mut [U; N] => Pair::of_mut,
    }
}

// SAFETY: it travels as the script's type does.
unsafe impl Argument for &str {
    type Native = Pair;

    fn script_type(_: &mut Types) -> HostType {
        HostType::StringView
    }
}

// SAFETY: a script can only read text, and is given a copy if it may keep it.
unsafe impl<Text: AsRef<str> + ?Sized> Lends<&str> for &Text {
    #[inline]
    fn lend(self) -> Pair {
        Pair::of(self.as_ref().as_bytes())
    }
}

/// The parameters of a [`Function`](crate::Function): a tuple of up to 20 [`Argument`]s.
///
/// # Safety
/// Only this crate and its derive macro implement it. The script's type must be the true one.
pub unsafe trait Arguments {
    #[doc(hidden)]
    fn script_types(types: &mut Types) -> Vec<HostType>;
}

/// Takes the arguments of a call, one after another.
pub trait Passing {
    fn pass<A: Argument>(&mut self, value: A::Native);
}

/// A tuple of values, each of which [`Lends`] the parameter in its place.
///
/// # Safety
/// Only this crate implements it.
pub unsafe trait LendsAll<A: Arguments> {
    #[doc(hidden)]
    type Natives: Copy;

    #[doc(hidden)]
    fn lend_all(self) -> Self::Natives;

    #[doc(hidden)]
    fn pass(natives: Self::Natives, to: &mut impl Passing);
}

macro_rules! tuples {
    ($($ty:ident $lender:ident $name:ident)*) => {
        #[allow(unused_variables, reason = "the tuple may be empty")]
        // SAFETY: it travels as the script's type does.
        unsafe impl<$($ty: Argument),*> Arguments for ($($ty,)*) {
            fn script_types(types: &mut Types) -> Vec<HostType> {
                vec![$($ty::script_type(types)),*]
            }
        }

        #[allow(unused_variables, clippy::unused_unit, reason = "the tuple may be empty")]
        // SAFETY: it passes each value for the parameter that it lends.
        unsafe impl<$($ty: Argument, $lender: Lends<$ty>),*> LendsAll<($($ty,)*)> for ($($lender,)*) {
            type Natives = ($($ty::Native,)*);

            #[inline]
            fn lend_all(self) -> Self::Natives {
                let ($($name,)*) = self;
                ($($name.lend(),)*)
            }

            #[inline(always)]
            fn pass(($($name,)*): Self::Natives, to: &mut impl Passing) {
                $(to.pass::<$ty>($name);)*
            }
        }
    };
}

for_each_arity!(tuples);
