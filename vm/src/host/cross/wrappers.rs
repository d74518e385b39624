//! Options, boxes, references and arrays.

use std::sync::Arc;

use dsvm_compiler::host::{FieldKind, HostType};

use super::{Cross, InPlace, Parts, address_of_part, form_of};
use crate::host::copy::{CopyLayout, Fallible, Fields, Transfer};
use crate::host::expose::{Expose, pointer};
use crate::host::form::{Form, unsupported};
use crate::host::{Address, Types};

/// # Safety
/// As for [`Cross::write`] of an `Option<T>`.
#[inline]
pub unsafe fn write_optional<T: Cross>(
    value: Option<&T>,
    to: Address,
    transfer: &Transfer<'_>,
) -> Fallible<()> {
    let Some(value) = value else { return Ok(()) };
    // SAFETY: the caller vouches for the whole.
    unsafe {
        to.plus(T::LAYOUT.size as usize).pointer::<bool>().write(true);
        value.write(to, transfer)
    }
}

// SAFETY: a copy is the value and then a flag, and all zeros if there is none.
unsafe impl<T: Cross> Cross for Option<T> {
    type Native = Address;
    const LAYOUT: CopyLayout = T::LAYOUT.optional();
    const IS_OWNED: bool = T::IS_OWNED;

    fn copy_type(types: &mut Types) -> HostType {
        HostType::Optional(Box::new(T::copy_type(types)))
    }

    fn in_place(types: &mut Types) -> Option<InPlace> {
        T::in_place_if_optional(types)
    }

    #[inline]
    unsafe fn write(&self, to: Address, transfer: &Transfer<'_>) -> Fallible<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { write_optional(self.as_ref(), to, transfer) }
    }

    #[inline]
    unsafe fn read(from: Address, transfer: &Transfer<'_>) -> Fallible<Self> {
        // SAFETY: the caller vouches for the whole.
        unsafe {
            let has_value = from.plus(T::LAYOUT.size as usize).pointer::<u8>().read() != 0;
            has_value.then(|| T::read(from, transfer)).transpose()
        }
    }

    #[inline]
    fn parts(&self) -> Parts<'_> {
        Parts::Target(address_of_part(self.as_ref()))
    }

    fn part_form() -> Option<Arc<dyn Form>> {
        Some(form_of::<T>())
    }
}

/// A pointer in place. What it points to is read-only: otherwise a script could pass a host function
/// both `&mut` to that and `&` to the struct that leads there.
fn pointer_in_place(target: HostType, owns_memory: bool) -> InPlace {
    let ty = HostType::Pointer { target: Box::new(target), is_const: true };
    InPlace { ty, kind: FieldKind::ReadOnly, offset: 0, owns_memory }
}

macro_rules! boxes {
    ($($box:ident { $($more:item)* })*) => {$(
        // SAFETY: a copy is a `Ref` to a struct or a variant, and is otherwise that of the target.
        unsafe impl<T: Cross> Cross for $box<T> {
            type Native = T::Native;
            const LAYOUT: CopyLayout = T::BOXED_LAYOUT;
            const IS_OWNED: bool = T::IS_OWNED;
            $($more)*

            fn copy_type(types: &mut Types) -> HostType {
                let target = T::copy_type(types);
                if T::IS_BOXED_AS_REF { HostType::Ref(Box::new(target)) } else { target }
            }

            unsafe fn write(&self, to: Address, transfer: &Transfer<'_>) -> Fallible<()> {
                // SAFETY: the caller vouches for the place, and a new target is all zeros.
                unsafe {
                    let write = |to| T::write(self, to, transfer);
                    if T::IS_BOXED_AS_REF { transfer.write_box(to, T::LAYOUT, write) } else { write(to) }
                }
            }

            unsafe fn read(from: Address, transfer: &Transfer<'_>) -> Fallible<Self> {
                // SAFETY: the caller vouches for the place, and so for its target.
                unsafe {
                    let read = |from| T::read(from, transfer);
                    if T::IS_BOXED_AS_REF { transfer.read_box(from, read) } else { read(from) }.map($box::new)
                }
            }

            #[inline]
            fn locate(&self) -> Option<Address> {
                T::locate(self).filter(|_| !T::IS_BOXED_AS_REF)
            }

            #[inline]
            fn parts(&self) -> Parts<'_> {
                if T::IS_BOXED_AS_REF { Parts::Target(address_of_part::<T>(Some(self))) } else { T::parts(self) }
            }

            fn part_form() -> Option<Arc<dyn Form>> {
                if T::IS_BOXED_AS_REF { Some(form_of::<T>()) } else { T::part_form() }
            }
        }
    )*};
}

boxes! {
    Arc {}
    Box {
        // Rust guarantees that it is one address, which is null for `None`.
        fn in_place(types: &mut Types) -> Option<InPlace> {
            Some(pointer_in_place(T::element_type(types)?, true))
        }

        fn in_place_if_optional(types: &mut Types) -> Option<InPlace> {
            Self::in_place(types)
        }
    }
}

// SAFETY: it is one address, which is null for `None`. A copy is that of a box.
unsafe impl<T: Expose + Cross> Cross for &T {
    type Native = Address;
    const LAYOUT: CopyLayout = T::BOXED_LAYOUT;
    const IS_OWNED: bool = false;

    fn copy_type(types: &mut Types) -> HostType {
        Box::<T>::copy_type(types)
    }

    fn in_place(types: &mut Types) -> Option<InPlace> {
        Some(InPlace { kind: FieldKind::ReadOnly, ..InPlace::value(pointer::<T>(types, true)) })
    }

    fn in_place_if_optional(types: &mut Types) -> Option<InPlace> {
        Self::in_place(types)
    }

    unsafe fn write(&self, to: Address, transfer: &Transfer<'_>) -> Fallible<()> {
        // SAFETY: the caller vouches for the place, and a new target is all zeros.
        unsafe {
            let write = |to| T::write(self, to, transfer);
            if T::IS_BOXED_AS_REF { transfer.write_box(to, T::LAYOUT, write) } else { write(to) }
        }
    }

    unsafe fn read(_: Address, _: &Transfer<'_>) -> Fallible<Self> {
        Err(unsupported())
    }

    fn locate(&self) -> Option<Address> {
        T::locate(self).filter(|_| !T::IS_BOXED_AS_REF)
    }

    fn parts(&self) -> Parts<'_> {
        Parts::Target(Address::of::<T>(self))
    }
}

// SAFETY: it is its elements, one after another, in place and in a copy.
unsafe impl<T: Expose + Cross, const N: usize> Cross for [T; N] {
    type Native = Address;
    const LAYOUT: CopyLayout = T::LAYOUT.array(N);
    const IS_PLAIN: bool = T::IS_PLAIN;
    const IS_OWNED: bool = T::IS_OWNED;

    fn copy_type(types: &mut Types) -> HostType {
        Self::script_type(types)
    }

    fn element_type(types: &mut Types) -> Option<HostType> {
        Some(Self::script_type(types))
    }

    unsafe fn write(&self, to: Address, transfer: &Transfer<'_>) -> Fallible<()> {
        let mut places = Fields::at(to);
        // SAFETY: the caller vouches for the whole.
        self.iter().try_for_each(|it| unsafe { it.write(places.next(T::LAYOUT), transfer) })
    }

    unsafe fn read(from: Address, transfer: &Transfer<'_>) -> Fallible<Self> {
        let mut places = Fields::at(from);
        // SAFETY: the caller vouches for the whole.
        let elements = (0..N).map(|_| unsafe { T::read(places.next(T::LAYOUT), transfer) });
        elements.collect::<Fallible<Vec<_>>>()?.try_into().map_err(|_| unsupported())
    }

    fn locate(&self) -> Option<Address> {
        Some(Address::of(self))
    }
}
