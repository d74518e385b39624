//! The arguments and results of script functions.

use dsvm_compiler::host::HostType;

use super::copy::{CopyLayout, Fallible};
use super::cross::{LendsOptional, OptionalArgument};
use super::expose::{Expose, pointer, span};
use super::param::utf8;
use super::{Address, Native, Pair, Types, for_each_arity};
use crate::RuntimeError;
use crate::machine::Machine;

/// A parameter in the type of a [`Function`](crate::Function).
///
/// `&str` is lent, and so is `&T`, `&mut T`, `Option<&T>`, `&[T]` or `&mut [T]` of a number or an exposed
/// struct. Its lifetimes mean nothing: each call lends for that call alone. Any other type that
/// [crosses](crate::Expose) is copied, also if it is passed by `&`.
///
/// # Safety
/// Only this crate and its derive macro implement it. The script's type must be the true one.
#[diagnostic::on_unimplemented(
    message = "a script function cannot take a `{Self}`",
    note = "for a type of your own, write `#[derive(dsvm::Expose)]` on it",
    note = "a struct that is opaque, hides a field or has a lifetime is passed by reference"
)]
pub unsafe trait Argument {
    #[doc(hidden)]
    type Native: Native;
    /// Whether machine code wants zeros in the upper half of its register.
    #[doc(hidden)]
    const IS_NARROW: bool = false;
    /// Whether passing it takes memory of the script's.
    #[doc(hidden)]
    const IS_COPIED: bool = false;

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
    /// It pins any copy that it makes.
    #[doc(hidden)]
    fn lend(&mut self, machine: &Machine) -> Fallible<A::Native>;
}

/// The result in the type of a [`Function`](crate::Function): `()`, any type that
/// [crosses](crate::Expose) as a copy, or a [`Callback`](crate::Callback).
///
/// # Safety
/// Only this crate and its derive macro implement it. The script's type must be the true one.
#[diagnostic::on_unimplemented(
    message = "a script function cannot return a `{Self}` to its host",
    note = "for a type of your own, write `#[derive(dsvm::Expose)]` on it",
    note = "a script can make a struct only if it has no lifetime, and no field that is skipped or read-only"
)]
pub unsafe trait Outcome: Sized {
    #[doc(hidden)]
    type Native: Native;
    /// The memory that the caller gives for it, if any. `Native` is then the address of that.
    #[doc(hidden)]
    const MEMORY: Option<CopyLayout> = None;

    #[doc(hidden)]
    fn script_type(types: &mut Types) -> HostType;

    /// # Safety
    /// `native` must be a live value of the script's type.
    #[doc(hidden)]
    unsafe fn take(machine: &Machine, native: Self::Native) -> Result<Self, RuntimeError>;
}

// SAFETY: it travels as the script's type does.
unsafe impl Outcome for String {
    type Native = Pair;

    fn script_type(_: &mut Types) -> HostType {
        HostType::StringView
    }

    unsafe fn take(_: &Machine, native: Pair) -> Result<String, RuntimeError> {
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
                fn lend(&mut self, _: &Machine) -> Fallible<$native> {
                    Ok($lend(*self))
                }
            }
        )*
    )*};
}

borrowed! {
    &T: pointer, true, Address {
        [] &U => Address::of,
        [] &mut U => Address::of_mut::<U>,
    }
    &mut T: pointer, false, Address {
        [] &mut U => Address::of_mut::<U>,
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

// SAFETY: it travels as a pointer, which may be null.
unsafe impl<T: Expose> OptionalArgument for &T {
    const IS_COPIED: bool = false;

    fn script_type(types: &mut Types) -> HostType {
        pointer::<T>(types, true)
    }
}

// SAFETY: `U` is `T` but for lifetimes.
unsafe impl<T: Expose, U: Expose<Erased = T::Erased>> LendsOptional<&T> for &U {
    #[inline]
    fn lend(value: &Option<Self>, _: &Machine) -> Fallible<Address> {
        Ok(value.map(Address::of).unwrap_or_default())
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
    fn lend(&mut self, _: &Machine) -> Fallible<Pair> {
        Ok(Pair::of(Text::as_ref(self).as_bytes()))
    }
}

/// The parameters of a [`Function`](crate::Function): a tuple of up to 20 [`Argument`]s.
///
/// # Safety
/// Only this crate and its derive macro implement it. The script's type must be the true one.
pub unsafe trait Arguments {
    #[doc(hidden)]
    const ANY_IS_COPIED: bool;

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
    fn pass(&mut self, machine: &Machine, to: &mut impl Passing) -> Fallible<()>;
}

macro_rules! tuples {
    ($($ty:ident $lender:ident $name:ident)*) => {
        #[allow(unused_variables, reason = "the tuple may be empty")]
        // SAFETY: it travels as the script's type does.
        unsafe impl<$($ty: Argument),*> Arguments for ($($ty,)*) {
            const ANY_IS_COPIED: bool = false $(|| $ty::IS_COPIED)*;

            fn script_types(types: &mut Types) -> Vec<HostType> {
                vec![$($ty::script_type(types)),*]
            }
        }

        #[allow(unused_variables, reason = "the tuple may be empty")]
        // SAFETY: it passes each value for the parameter that it lends.
        unsafe impl<$($ty: Argument, $lender: Lends<$ty>),*> LendsAll<($($ty,)*)> for ($($lender,)*) {
            #[inline(always)]
            fn pass(&mut self, machine: &Machine, to: &mut impl Passing) -> Fallible<()> {
                let ($($name,)*) = self;
                $(to.pass::<$ty>($name.lend(machine)?);)*
                Ok(())
            }
        }
    };
}

for_each_arity!(tuples);
