//! Rust types that scripts read and write in place.

use dsvm_compiler::host::{FieldKind, HostField, HostType};

use super::Types;

/// A type whose layout a script knows. `#[derive(Expose)]` implements it.
///
/// # Safety
/// `script_type` must describe `Self` exactly, and every value that a script can write by that
/// description must be valid. `Erased` and `At` must be `Self` with other lifetimes, in which it
/// must be covariant.
#[diagnostic::on_unimplemented(
    message = "scripts cannot use a `{Self}` in place",
    note = "that takes a number, a struct that derives `Expose`, or an array of those",
    note = "an enum can be a field or an argument, but not an element or behind a reference"
)]
pub unsafe trait Expose: Sized {
    /// `Self` with every lifetime `'static`.
    type Erased: 'static;
    /// `Self` with every lifetime `'call`.
    type At<'call>: 'call;
    /// Whether it has a lifetime, or leads a script to other memory. Changing such a value could
    /// free what a script has borrowed, so no host function may take it by `&mut`.
    const BORROWS: bool;

    /// Its type, after adding whatever that needs to `types`.
    fn script_type(types: &mut Types) -> HostType;
}

/// An enum without fields. `#[derive(Expose)]` implements it.
///
/// # Safety
/// `VARIANTS` must all be values of it, and it must lie in memory as a `Storage`.
#[expect(missing_docs, reason = "the derive macro is its only user")]
pub unsafe trait Enum: Sized + 'static {
    const NAME: &'static str;
    const VARIANTS: &'static [(&'static str, i32)];
    type Storage: Expose;

    fn from_number(number: i32) -> Option<Self>;
    fn into_number(self) -> i32;
}

/// A type that a field of an exposed struct may have.
///
/// # Safety
/// `describe` must say truly how the field lies in memory.
#[diagnostic::on_unimplemented(
    message = "scripts cannot see a field of type `{Self}`",
    note = "derive `Expose` for it, or mark the field `#[dsvm(skip)]`"
)]
pub unsafe trait Field {
    /// See [`Expose::BORROWS`].
    const BORROWS: bool;

    /// The field at `offset`.
    fn describe(types: &mut Types, name: &str, offset: usize, is_read_only: bool) -> HostField;
}

/// A field that holds a `ty` itself.
pub fn in_place(ty: HostType, name: &str, offset: usize, is_read_only: bool) -> HostField {
    let kind = if is_read_only { FieldKind::ReadOnly } else { FieldKind::Writable };
    HostField { name: name.to_owned(), offset: offset as u32, ty, kind }
}

/// Lets an [`Expose`] type be a field.
#[doc(hidden)]
#[macro_export]
macro_rules! __expose_in_place {
    ([$($parameters:tt)*] $ty:ty) => {
        // SAFETY: it lies in the struct as `Expose` describes it.
        unsafe impl $($parameters)* $crate::__private::Field for $ty {
            const BORROWS: bool = <Self as $crate::__private::Expose>::BORROWS;

            fn describe(types: &mut $crate::__private::Types, name: &str, offset: usize, is_read_only: bool) -> $crate::__private::HostField {
                let ty = <Self as $crate::__private::Expose>::script_type(types);
                $crate::__private::in_place(ty, name, offset, is_read_only)
            }
        }
    };
}

// SAFETY: an array is its elements, one after another.
unsafe impl<T: Expose, const N: usize> Expose for [T; N] {
    type Erased = [T::Erased; N];
    type At<'call> = [T::At<'call>; N];
    const BORROWS: bool = T::BORROWS;

    fn script_type(types: &mut Types) -> HostType {
        HostType::Array(Box::new(T::script_type(types)), N.try_into().unwrap_or(u32::MAX))
    }
}

crate::__expose_in_place!([<T: Expose, const N: usize>] [T; N]);

pub fn pointer<T: Expose>(types: &mut Types, is_const: bool) -> HostType {
    HostType::Pointer { target: Box::new(T::script_type(types)), is_const }
}

pub fn span<T: Expose>(types: &mut Types, is_const: bool) -> HostType {
    HostType::Span { element: Box::new(T::script_type(types)), is_const }
}

// What a field points to is read-only. Otherwise a script could pass a host function both `&mut`
// to it and `&` to the struct that leads there.
macro_rules! pointer_fields {
    ($($ty:ty),*) => {$(
        // SAFETY: Rust guarantees that this is one address, which is null for `None`.
        unsafe impl<T: Expose> Field for $ty {
            const BORROWS: bool = true;

            fn describe(types: &mut Types, name: &str, offset: usize, _: bool) -> HostField {
                in_place(pointer::<T>(types, true), name, offset, true)
            }
        }
    )*};
}

pointer_fields!(&T, Option<&T>, Box<T>, Option<Box<T>>);

/// The offsets of the address and the length in a `sample` whose elements are `elements`.
///
/// Rust does not say in which order a slice, a `Vec` or a `String` keeps those, so this looks. The
/// sample's capacity, if it has one, must differ from its length.
fn offsets<S, T>(sample: &S, elements: &[T]) -> [usize; 2] {
    const WORD: usize = size_of::<usize>();
    // SAFETY: each of those types is nothing but two or three words.
    let words = unsafe {
        std::slice::from_raw_parts(
            std::ptr::from_ref(sample).cast::<usize>(),
            size_of::<S>() / WORD,
        )
    };
    let offset_of = |wanted| {
        words.iter().position(|&word| word == wanted).expect("it has to keep both somewhere") * WORD
    };
    [elements.as_ptr().addr(), elements.len()].map(offset_of)
}

/// A capacity that is neither zero nor an alignment, which is what a dangling address is.
const UNLIKE_AN_ADDRESS: usize = 3;

fn vec_offsets<T>() -> [usize; 2] {
    let sample = Vec::<T>::with_capacity(UNLIKE_AN_ADDRESS);
    offsets(&sample, &sample)
}

fn string_offsets() -> [usize; 2] {
    let sample = String::with_capacity(UNLIKE_AN_ADDRESS);
    offsets(&sample, sample.as_bytes())
}

macro_rules! counted_fields {
    ($([$($parameters:tt)*] $ty:ty: $script_type:expr, $offsets:expr;)*) => {$(
        // SAFETY: `offsets` found the address and the length in a value of this very type.
        unsafe impl<$($parameters)*> Field for $ty {
            const BORROWS: bool = true;

            fn describe(types: &mut Types, name: &str, offset: usize, _: bool) -> HostField {
                let [address, length] = $offsets.map(|inner: usize| (offset + inner) as u32);
                let kind = FieldKind::Length { offset: length, ty: usize::script_type(types) };
                HostField { name: name.to_owned(), offset: address, ty: $script_type(types), kind }
            }
        }
    )*};
}

counted_fields! {
    [] &str: |_| HostType::StringView, { let sample = "abc"; offsets(&sample, sample.as_bytes()) };
    [] String: |_| HostType::StringView, string_offsets();
    [T: Expose] &[T]: |types| span::<T>(types, true), { let sample: &[T] = &[]; offsets(&sample, sample) };
    [T: Expose] Vec<T>: |types| span::<T>(types, true), vec_offsets::<T>();
}
