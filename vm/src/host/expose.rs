//! Rust types that scripts read and write in place.

use dsvm_compiler::host::HostType;

use super::{Description, Types};

/// A type whose layout a script knows. `#[derive(Expose)]` implements it.
///
/// # Safety
/// `script_type` must describe `Self` exactly, and every value that a script can write by that
/// description must be valid. `Erased` and `At` must be `Self` with other lifetimes, in which it
/// must be covariant.
#[diagnostic::on_unimplemented(
    message = "scripts cannot use a `{Self}` in place",
    note = "that takes a number, a struct that derives `Expose`, or an array of those",
    note = "other types cross as copies: pass them by value, and a slice of them as a `Vec`"
)]
pub unsafe trait Expose: Sized {
    /// `Self` with every lifetime `'static`.
    type Erased: 'static;
    /// `Self` with every lifetime `'call`.
    type At<'call>: 'call;
    /// Whether it has a lifetime. No host function may take it by `&mut`, and leave a short borrow in it.
    const BORROWS: bool;

    /// Its type, after adding whatever that needs to `types`.
    fn script_type(types: &mut Types) -> HostType;
}

/// An enum without fields. `#[derive(Expose)]` implements it.
///
/// # Safety
/// `VARIANTS` must be all of its values, each of which must lie in memory as `STORAGE` says.
#[expect(missing_docs, reason = "the derive macro is its only user")]
pub unsafe trait Enum: Sized + 'static {
    const NAME: &'static str;
    const VARIANTS: &'static [(&'static str, i32)];
    /// The size of the integer that it is, and whether that is signed, unless it lies otherwise.
    const STORAGE: Option<(usize, bool)>;

    fn from_number(number: i32) -> Option<Self>;
    fn number(&self) -> i32;
    fn describe(members: &mut Description);
}

/// [`Enum::STORAGE`] for an enum of these `values`. Without a `repr`, Rust promises none, so this looks.
pub const fn storage_of<T>(mut values: &[(T, i32)], is_signed: bool) -> Option<(usize, bool)> {
    while let [(value, number), rest @ ..] = values {
        let place = std::ptr::from_ref(value);
        // SAFETY: an enum without fields has no padding, and each arm reads as many bytes as it has.
        let stored = unsafe {
            match (size_of::<T>(), is_signed) {
                (1, true) => place.cast::<i8>().read() as i32,
                (1, false) => place.cast::<u8>().read() as i32,
                (2, true) => place.cast::<i16>().read_unaligned() as i32,
                (2, false) => place.cast::<u16>().read_unaligned() as i32,
                (4, _) => place.cast::<i32>().read_unaligned(),
                _ => return None,
            }
        };
        if stored != *number || size_of::<T>() != align_of::<T>() {
            return None;
        }
        values = rest;
    }
    Some((size_of::<T>(), is_signed))
}

/// Whether one of `variants` is zero.
pub const fn has_zero(mut variants: &[(&str, i32)]) -> bool {
    while let [(_, number), rest @ ..] = variants {
        if *number == 0 {
            return true;
        }
        variants = rest;
    }
    false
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

pub fn pointer<T: Expose>(types: &mut Types, is_const: bool) -> HostType {
    HostType::Pointer { target: Box::new(T::script_type(types)), is_const }
}

pub fn span<T: Expose>(types: &mut Types, is_const: bool) -> HostType {
    HostType::Span { element: Box::new(T::script_type(types)), is_const }
}
