//! The roles of a type that crosses a call as a copy.

use std::sync::Arc;

use dsvm_compiler::host::HostType;

use super::Cross;
use crate::host::copy::{CopyLayout, Fallible};
use crate::host::expose::Expose;
use crate::host::param::{Hold, Temporary};
use crate::host::{Address, Argument, Lends, Native, Outcome, Param, Return, Types};
use crate::machine::Machine;

/// What the roles of each such type come down to.
pub mod passing {
    use super::*;
    use crate::host::copy::Transfer;

    /// The type in which a script passes a `T`. It need not own text for that.
    pub fn parameter_type<T: Cross>(types: &mut Types) -> HostType {
        match T::copy_type(types) {
            HostType::String => HostType::StringView,
            other => other,
        }
    }

    /// The host's own value, from one that a script has passed or returned.
    ///
    /// # Safety
    /// `native` must be a live copy of a `T`.
    #[inline]
    pub unsafe fn receive<T: Cross>(machine: &Machine, native: T::Native) -> Fallible<T> {
        let transfer = &Transfer::new(machine);
        // SAFETY: the caller vouches for the copy.
        transfer
            .received(T::LAYOUT, native.to_registers(), |from| unsafe { T::read(from, transfer) })
    }

    /// A copy of `value`, as the result of a host function.
    #[inline]
    pub fn give<T: Cross>(machine: &Machine, value: &T) -> Fallible<T::Native> {
        let transfer = &Transfer::new(machine);
        // SAFETY: the place is a new one of that layout.
        transfer
            .result(T::LAYOUT, |to| unsafe { value.write(to, transfer) })
            .map(Native::from_registers)
    }

    /// A copy of `value`, as an argument of a script's function.
    #[inline]
    pub fn pass<T: Cross>(machine: &Machine, value: &T) -> Fallible<T::Native> {
        let transfer = &Transfer::new(machine);
        // SAFETY: the place is a new one of that layout.
        transfer
            .argument(T::LAYOUT, |to| unsafe { value.write(to, transfer) })
            .map(Native::from_registers)
    }

    /// The same as [`receive`], for a parameter that is a reference.
    ///
    /// # Safety
    /// As for that.
    pub unsafe fn receive_into<'call, T: Cross + 'static>(
        machine: &Machine,
        native: T::Native,
        temporary: &'call mut Temporary,
    ) -> Fallible<&'call T> {
        // SAFETY: the caller's promise is the same.
        let value = temporary.insert(Box::new(unsafe { receive::<T>(machine, native) }?));
        Ok(value.downcast_ref().expect("it has just been put there"))
    }
}

// A blanket `impl` for `Option<T>` would overlap those for `Option<&T>`, so each role has a trait for `T`.

/// A `T` for which `Option<T>` is a [`Param`].
///
/// # Safety
/// As for that.
#[diagnostic::on_unimplemented(message = "a host function cannot take an `Option<{Self}>`")]
#[expect(missing_docs, reason = "the items are those of `Param`")]
pub unsafe trait OptionalParam {
    type Item<'call>;
    const HOLDS: Hold = Hold::Nothing;
    const TARGET_SIZE: usize = 0;

    fn script_type(types: &mut Types) -> HostType;

    /// # Safety
    /// As for [`Param::get`].
    unsafe fn get(machine: &Machine, native: Address) -> Fallible<Option<Self::Item<'_>>>;
}

// SAFETY: `OptionalParam` promises the same.
unsafe impl<T: OptionalParam> Param for Option<T> {
    type Item<'call> = Option<T::Item<'call>>;
    type Native = Address;
    const HOLDS: Hold = T::HOLDS;

    fn script_type(types: &mut Types) -> Option<HostType> {
        Some(T::script_type(types))
    }

    #[inline]
    fn extent(native: Address) -> std::ops::Range<u64> {
        let (start, count) = native.elements();
        start..start + count * T::TARGET_SIZE as u64
    }

    #[inline]
    unsafe fn get<'call>(
        machine: &'call Machine,
        native: Address,
        _: &'call mut Temporary,
    ) -> Fallible<Self::Item<'call>> {
        // SAFETY: the caller's promise is the same.
        unsafe { T::get(machine, native) }
    }
}

/// A `T` for which `Option<T>` is a [`Return`].
///
/// # Safety
/// As for that.
#[diagnostic::on_unimplemented(message = "a host function cannot return an `Option<{Self}>`")]
#[expect(missing_docs, reason = "the items are those of `Return`")]
pub unsafe trait OptionalReturn: Sized {
    fn script_type(types: &mut Types) -> HostType;

    fn put(value: Option<Self>, machine: &Machine) -> Fallible<Address>;
}

// SAFETY: `OptionalReturn` promises the same.
unsafe impl<T: OptionalReturn> Return for Option<T> {
    type Native = Address;

    fn script_type(types: &mut Types) -> HostType {
        T::script_type(types)
    }

    #[inline]
    fn put(self, machine: &Machine) -> Fallible<Address> {
        T::put(self, machine)
    }
}

/// A `T` for which `Option<T>` is an [`Argument`].
///
/// # Safety
/// As for that.
#[diagnostic::on_unimplemented(message = "a script function cannot take an `Option<{Self}>`")]
#[expect(missing_docs, reason = "the items are those of `Argument`")]
pub unsafe trait OptionalArgument {
    const IS_COPIED: bool;

    fn script_type(types: &mut Types) -> HostType;
}

// SAFETY: `OptionalArgument` promises the same.
unsafe impl<T: OptionalArgument> Argument for Option<T> {
    type Native = Address;
    const IS_COPIED: bool = T::IS_COPIED;

    fn script_type(types: &mut Types) -> HostType {
        T::script_type(types)
    }
}

/// A `T` for which an `Option<Self>` [`Lends`] an `Option<T>`.
///
/// # Safety
/// As for that.
pub unsafe trait LendsOptional<T>: Sized {
    /// As [`Lends::lend`].
    fn lend(value: &Option<Self>, machine: &Machine) -> Fallible<Address>;
}

// SAFETY: `LendsOptional` promises the same.
unsafe impl<T: OptionalArgument, U: LendsOptional<T>> Lends<Option<T>> for Option<U> {
    #[inline]
    fn lend(&mut self, machine: &Machine) -> Fallible<Address> {
        U::lend(self, machine)
    }
}

// SAFETY: it is returned as a copy of itself.
unsafe impl<T: Cross + 'static> Outcome for Option<T> {
    type Native = Address;
    const MEMORY: Option<CopyLayout> = Some(Self::LAYOUT);

    fn script_type(types: &mut Types) -> HostType {
        Self::copy_type(types)
    }

    #[inline]
    unsafe fn take(machine: &Machine, native: Address) -> Fallible<Self> {
        // SAFETY: the caller's promise is the same.
        unsafe { passing::receive(machine, native) }
    }
}

/// Lets an `Option` of a [`Cross`] type be passed and returned.
#[doc(hidden)]
#[macro_export]
macro_rules! __cross_optional {
    ([$($parameters:tt)*] $ty:ty) => {
        const _: () = {
            use $crate::__private::*;

            // SAFETY: it travels as a copy of the `Option`.
            unsafe impl<$($parameters)*> OptionalParam for $ty {
                type Item<'call> = Self;

                fn script_type(types: &mut Types) -> HostType {
                    <::core::option::Option<Self> as Cross>::copy_type(types)
                }

                #[inline]
                unsafe fn get(machine: &Machine, native: Address) -> Fallible<::core::option::Option<Self>> {
                    // SAFETY: the caller's promise is the same.
                    unsafe { passing::receive(machine, native) }
                }
            }

            // SAFETY: likewise.
            unsafe impl<$($parameters)*> OptionalReturn for $ty {
                fn script_type(types: &mut Types) -> HostType {
                    <::core::option::Option<Self> as Cross>::copy_type(types)
                }

                #[inline]
                fn put(value: ::core::option::Option<Self>, machine: &Machine) -> Fallible<Address> {
                    passing::give(machine, &value)
                }
            }

            // SAFETY: likewise.
            unsafe impl<$($parameters)*> OptionalArgument for $ty {
                const IS_COPIED: bool = true;

                fn script_type(types: &mut Types) -> HostType {
                    <::core::option::Option<Self> as Cross>::copy_type(types)
                }
            }

            // SAFETY: likewise.
            unsafe impl<$($parameters)*> LendsOptional<$ty> for $ty {
                #[inline]
                fn lend(value: &::core::option::Option<Self>, machine: &Machine) -> Fallible<Address> {
                    passing::pass(machine, value)
                }
            }
        };
    };
}

/// Lets a [`Cross`] type be passed and returned as a copy. Unless it is lent in `place`, a reference
/// to one is passed as a copy too.
#[doc(hidden)]
#[macro_export]
macro_rules! __cross_by_value {
    ([$($parameters:tt)*] $ty:ty) => {
        $crate::__cross_by_value!(place [$($parameters)*] $ty);
        $crate::__cross_by_value!(reference [$($parameters)*] $ty);
    };
    (place [$($parameters:tt)*] $ty:ty) => {
        $crate::__cross_optional!([$($parameters)*] $ty);
        $crate::__cross_by_value!(argument [$($parameters)*] $ty);
        const _: () = {
            use $crate::__private::*;

            // SAFETY: it travels as a copy of itself.
            unsafe impl<$($parameters)*> Return for $ty {
                type Native = <Self as Cross>::Native;

                fn script_type(types: &mut Types) -> HostType {
                    <Self as Cross>::copy_type(types)
                }

                #[inline]
                fn put(self, machine: &Machine) -> Fallible<<Self as Cross>::Native> {
                    passing::give(machine, &self)
                }
            }

            // SAFETY: likewise.
            unsafe impl<$($parameters)*> Outcome for $ty {
                type Native = <Self as Cross>::Native;
                const MEMORY: ::core::option::Option<CopyLayout> = <Self as Cross>::LAYOUT.if_aggregate();

                fn script_type(types: &mut Types) -> HostType {
                    <Self as Cross>::copy_type(types)
                }

                #[inline]
                unsafe fn take(machine: &Machine, native: <Self as Cross>::Native) -> Fallible<Self> {
                    // SAFETY: the caller's promise is the same.
                    unsafe { passing::receive(machine, native) }
                }
            }
        };
    };
    (argument [$($parameters:tt)*] $ty:ty) => {
        const _: () = {
            use $crate::__private::*;

            // SAFETY: it travels as a copy of itself.
            unsafe impl<$($parameters)*> Param for $ty {
                type Item<'call> = Self;
                type Native = <Self as Cross>::Native;

                fn script_type(types: &mut Types) -> ::core::option::Option<HostType> {
                    ::core::option::Option::Some(passing::parameter_type::<Self>(types))
                }

                #[inline]
                unsafe fn get(machine: &Machine, native: <Self as Cross>::Native, _: &mut Temporary) -> Fallible<Self> {
                    // SAFETY: the caller's promise is the same.
                    unsafe { passing::receive(machine, native) }
                }
            }

            // SAFETY: likewise.
            unsafe impl<$($parameters)*> Argument for $ty {
                type Native = <Self as Cross>::Native;
                const IS_NARROW: bool = <Self as Cross>::LAYOUT.is_narrow();
                const IS_COPIED: bool = <Self as Cross>::LAYOUT.needs_memory();

                fn script_type(types: &mut Types) -> HostType {
                    <Self as Cross>::copy_type(types)
                }
            }

            // SAFETY: likewise.
            unsafe impl<$($parameters)*> Lends<$ty> for $ty {
                #[inline]
                fn lend(&mut self, machine: &Machine) -> Fallible<<Self as Cross>::Native> {
                    passing::pass::<Self>(machine, self)
                }
            }

            // SAFETY: likewise.
            unsafe impl<$($parameters)*> Lends<$ty> for &$ty {
                #[inline]
                fn lend(&mut self, machine: &Machine) -> Fallible<<$ty as Cross>::Native> {
                    passing::pass::<$ty>(machine, self)
                }
            }
        };
    };
    (reference [$($parameters:tt)*] $ty:ty) => {
        const _: () = {
            use $crate::__private::*;

            // SAFETY: it travels as a copy of its target.
            unsafe impl<$($parameters)*> Param for &$ty {
                type Item<'call> = &'call $ty;
                type Native = <$ty as Cross>::Native;

                fn script_type(types: &mut Types) -> ::core::option::Option<HostType> {
                    <$ty as Param>::script_type(types)
                }

                unsafe fn get<'call>(
                    machine: &'call Machine,
                    native: <$ty as Cross>::Native,
                    temporary: &'call mut Temporary,
                ) -> Fallible<&'call $ty> {
                    // SAFETY: the caller's promise is the same.
                    unsafe { passing::receive_into(machine, native, temporary) }
                }
            }

            // SAFETY: likewise.
            unsafe impl<$($parameters)*> Argument for &$ty {
                type Native = <$ty as Cross>::Native;
                const IS_NARROW: bool = <$ty as Argument>::IS_NARROW;
                const IS_COPIED: bool = <$ty as Argument>::IS_COPIED;

                fn script_type(types: &mut Types) -> HostType {
                    <$ty as Cross>::copy_type(types)
                }
            }

            // SAFETY: likewise.
            unsafe impl<$($parameters)*> Lends<&$ty> for &$ty {
                #[inline]
                fn lend(&mut self, machine: &Machine) -> Fallible<<$ty as Cross>::Native> {
                    passing::pass::<$ty>(machine, self)
                }
            }
        };
    };
}

crate::__cross_by_value!(argument [] String);
crate::__cross_by_value!(reference [] String);
crate::__cross_optional!([] String);
crate::__cross_by_value!(place [] Box<str>);
crate::__cross_by_value!(place [] Arc<str>);

macro_rules! boxed_results {
    ($($box:ident)*) => {$(
        // SAFETY: it travels as a copy of its target.
        unsafe impl<T: Cross + 'static> Return for $box<T> {
            type Native = T::Native;

            fn script_type(types: &mut Types) -> HostType {
                T::copy_type(types)
            }

            fn put(self, machine: &Machine) -> Fallible<T::Native> {
                passing::give::<T>(machine, &self)
            }
        }

        // SAFETY: it travels as a copy of the `Option`.
        unsafe impl<T: Cross + 'static> OptionalReturn for $box<T> {
            fn script_type(types: &mut Types) -> HostType {
                Option::<T>::copy_type(types)
            }

            fn put(value: Option<Self>, machine: &Machine) -> Fallible<Address> {
                let transfer = &crate::host::copy::Transfer::new(machine);
                // SAFETY: the place is a new one of that layout.
                transfer.brief_copy(Option::<T>::LAYOUT, |to| unsafe {
                    super::wrappers::write_optional::<T>(value.as_deref(), to, transfer)
                })
            }
        }
    )*};
}

boxed_results!(Box Arc);

// SAFETY: `U` is `T` but for lifetimes, and is lent only for reading.
unsafe impl<T: Expose, U: Expose<Erased = T::Erased>> Lends<&T> for &Arc<U> {
    #[inline]
    fn lend(&mut self, _: &Machine) -> Fallible<Address> {
        Ok(Address::of::<U>(self))
    }
}
