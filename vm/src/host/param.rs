//! The parameters and results of host functions.

use std::ops::Range;

use dsvm_compiler::host::HostType;

use super::cross::{OptionalParam, OptionalReturn, passing};
use super::expose::{Enum, Expose, pointer, span};
use super::{Address, Native, Pair, Types};
use crate::machine::Machine;
use crate::services::Text;
use crate::{ErrorKind, RuntimeError};

/// What a parameter holds on to during a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    Nothing,
    Shared,
    Unique,
    State,
    Instance,
}

impl Hold {
    /// Whether no function may have both.
    pub const fn clashes(self, other: Hold) -> bool {
        use Hold::*;
        match (self, other) {
            // A script that is called back could write to what a reference leads to.
            (Instance, Shared | Unique) | (Shared | Unique, Instance) => true,
            // Either gives a `&mut` to the state.
            (Instance | State, Instance | State) => true,
            _ => false,
        }
    }
}

/// Holds a value that was made for a parameter which is a reference, until the function returns.
pub type Temporary = Option<Box<dyn std::any::Any>>;

/// A parameter of a function that scripts call.
///
/// # Safety
/// Only this crate and its derive macro implement it. The script's type must be the true one.
#[diagnostic::on_unimplemented(
    message = "a host function cannot take a `{Self}`",
    note = "for a type of your own, write `#[derive(dsvm::Expose)]` on it",
    note = "a struct that is opaque, or that hides a field, is taken by reference"
)]
pub unsafe trait Param {
    /// The same type, borrowing only for one call.
    type Item<'call>;
    /// How it travels.
    type Native: Native;
    /// What it holds on to.
    const HOLDS: Hold = Hold::Nothing;

    /// The script's type, unless the script does not pass this.
    fn script_type(_: &mut Types) -> Option<HostType> {
        None
    }

    /// The addresses that it refers to.
    #[inline]
    fn extent(_: Self::Native) -> Range<u64> {
        0..0
    }

    /// # Safety
    /// `native` must be a value of the script's type that is live for `'call`. What a unique
    /// parameter refers to must not be used in any other way for that long.
    unsafe fn get<'call>(
        machine: &'call Machine,
        native: Self::Native,
        temporary: &'call mut Temporary,
    ) -> Result<Self::Item<'call>, RuntimeError>;
}

/// A result of a function that scripts call.
///
/// # Safety
/// Only this crate and its derive macro implement it. The script's type must be the true one.
#[diagnostic::on_unimplemented(
    message = "a host function cannot return a `{Self}`",
    note = "for a type of your own, write `#[derive(dsvm::Expose)]` on it",
    note = "in place of a borrow, return an owned value; for an object that is opaque, a `Weak` to it"
)]
pub unsafe trait Return {
    /// How it travels.
    type Native: Native;
    /// Whether the script gets it even if it has been asked to stop meanwhile.
    const MUST_BE_USED: bool = false;

    /// The script's type.
    fn script_type(types: &mut Types) -> HostType;

    /// Hands it to the script.
    fn put(self, machine: &Machine) -> Result<Self::Native, RuntimeError>;
}

/// The variant that a script's `int` stands for.
#[inline]
pub fn variant<T: Enum>(number: i32) -> Result<T, RuntimeError> {
    let invalid =
        || RuntimeError::new(ErrorKind::OutOfRange, format!("{number} is not a `{}`", T::NAME));
    T::from_number(number).ok_or_else(invalid)
}

fn not_null<T>(reference: Option<T>) -> Result<T, RuntimeError> {
    reference.ok_or_else(|| {
        RuntimeError::new(ErrorKind::NullPointer, "the host cannot take a null pointer here")
    })
}

/// Stops the build if a `&mut T` could let a host function leave a short borrow in it.
const fn unique<T: Expose>() -> Hold {
    assert!(
        !T::BORROWS,
        "a host function cannot take `&mut` to a type with lifetimes: take `&`, or let the type own its data"
    );
    Hold::Unique
}

macro_rules! references {
    ($($ty:ty => $item:ty: $holds:expr, $script_type:ident as $native:ident, |$value:ident| $get:expr;)*) => {$(
        // SAFETY: it travels as the script's type does.
        unsafe impl<T: Expose> Param for $ty {
            type Item<'call> = $item;
            type Native = $native;
            const HOLDS: Hold = $holds;

            fn script_type(types: &mut Types) -> Option<HostType> {
                Some($script_type::<T>(types, <Self as Param>::HOLDS == Hold::Shared))
            }

            #[inline]
            fn extent(native: $native) -> Range<u64> {
                let (start, count) = native.elements();
                start..start + count * size_of::<T>() as u64
            }

            #[inline]
            unsafe fn get<'call>(_: &'call Machine, $value: $native, _: &'call mut Temporary) -> Result<$item, RuntimeError> {
                // SAFETY: the caller vouches for the memory, and `Expose` that it holds valid `T`s.
                unsafe { $get }
            }
        }
    )*};
}

references! {
    &T => &'call T::At<'call>: Hold::Shared, pointer as Address, |address| not_null(address.pointer::<T::At<'call>>().as_ref());
    &mut T => &'call mut T::At<'call>: unique::<T>(), pointer as Address, |address| not_null(address.pointer::<T::At<'call>>().as_mut());
    &[T] => &'call [T::At<'call>]: Hold::Shared, span as Pair, |pair| Ok(pair.as_slice());
    &mut [T] => &'call mut [T::At<'call>]: unique::<T>(), span as Pair, |pair| Ok(pair.as_mut_slice());
}

macro_rules! optional_references {
    ($($ty:ty => $item:ty: $get:ident;)*) => {$(
        // SAFETY: it travels as a pointer, which may be null.
        unsafe impl<T: Expose> OptionalParam for $ty {
            type Item<'call> = $item;
            const HOLDS: Hold = <$ty as Param>::HOLDS;
            const TARGET_SIZE: usize = size_of::<T>();

            fn script_type(types: &mut Types) -> HostType {
                pointer::<T>(types, <$ty as Param>::HOLDS == Hold::Shared)
            }

            #[inline]
            unsafe fn get<'call>(_: &'call Machine, address: Address) -> Result<Option<$item>, RuntimeError> {
                // SAFETY: the caller vouches for the memory, and `Expose` that it holds a valid `T`.
                Ok(unsafe { address.pointer::<T::At<'call>>().$get() })
            }
        }
    )*};
}

optional_references! {
    &T => &'call T::At<'call>: as_ref;
    &mut T => &'call mut T::At<'call>: as_mut;
}

/// Text never changes, so it holds nothing.
// SAFETY: it travels as the script's type does.
unsafe impl Param for &str {
    type Item<'call> = &'call str;
    type Native = Pair;

    fn script_type(_: &mut Types) -> Option<HostType> {
        Some(HostType::StringView)
    }

    #[inline]
    unsafe fn get<'call>(
        _: &'call Machine,
        native: Pair,
        _: &'call mut Temporary,
    ) -> Result<&'call str, RuntimeError> {
        // SAFETY: the caller vouches that it is live text.
        utf8(unsafe { native.as_slice() })
    }
}

pub fn utf8(bytes: &[u8]) -> Result<&str, RuntimeError> {
    str::from_utf8(bytes).map_err(|error| {
        RuntimeError::new(ErrorKind::InvalidText, format!("the host takes only UTF-8: {error}"))
    })
}

// Only a `'static` borrow may be returned: any other, a later call could free.
macro_rules! results {
    ($([$($parameters:tt)*] $ty:ty: $script_type:expr, $native:ty, |$value:ident, $machine:pat_param| $put:expr;)*) => {$(
        // SAFETY: it travels as the script's type does.
        unsafe impl<$($parameters)*> Return for $ty {
            type Native = $native;

            fn script_type(types: &mut Types) -> HostType {
                $script_type(types)
            }

            #[inline]
            fn put(self, $machine: &Machine) -> Result<$native, RuntimeError> {
                let $value = self;
                $put
            }
        }
    )*};
}

results! {
    [T: Expose] &'static T: |types| pointer::<T>(types, true), Address, |value, _| Ok(Address::of(value));
    [T: Expose] &'static [T]: |types| span::<T>(types, true), Pair, |values, _| Pair::of(values).checked();
    [] &'static str: |_| HostType::String, Pair, |text, _| Pair::of(text.as_bytes()).checked();
    [] String: |_| HostType::String, Pair, |text, machine| Text::copy(machine, text.as_bytes())?.put(machine);
}

// SAFETY: it travels as a pointer, which may be null.
unsafe impl<T: Expose> OptionalReturn for &'static T {
    fn script_type(types: &mut Types) -> HostType {
        pointer::<T>(types, true)
    }

    #[inline]
    fn put(value: Option<Self>, _: &Machine) -> Result<Address, RuntimeError> {
        Ok(value.map(Address::of).unwrap_or_default())
    }
}

// SAFETY: it travels as a copy of the `Option`.
unsafe impl OptionalReturn for &'static str {
    fn script_type(types: &mut Types) -> HostType {
        <String as OptionalReturn>::script_type(types)
    }

    fn put(value: Option<Self>, machine: &Machine) -> Result<Address, RuntimeError> {
        passing::give(machine, &value)
    }
}
