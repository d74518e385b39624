//! Rust's types as fields that scripts read, and as values that they copy.

mod by_value;
mod collections;
#[cfg(feature = "json")]
mod json;
mod text;
mod wrappers;

use std::sync::Arc;

use dsvm_compiler::host::{FieldKind, HostType};

pub use self::by_value::{LendsOptional, OptionalArgument, OptionalParam, OptionalReturn, passing};
use super::copy::{CopyLayout, Fallible, KeyLayout, Transfer};
use super::form::{Form, Made, Step, unsupported};
use super::{Address, Native, Pair, Types};

/// A type that a field of an exposed struct may have.
///
/// # Safety
/// Only this crate and its derive macro implement it. Every item must describe `Self` truly.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot cross to a script",
    label = "scripts cannot see this",
    note = "for a type of your own, write `#[derive(dsvm::Expose)]` on it",
    note = "otherwise mark the field `#[dsvm(skip)]`, and offer what scripts need of it through `#[dsvm::methods]`",
    note = "a `serde_json::Value` needs dsvm's feature `json`"
)]
pub unsafe trait Cross: Sized {
    /// How a copy travels in a call.
    type Native: Native;
    /// That of a script's copy.
    const LAYOUT: CopyLayout;
    /// The same for a `Box` of one. It is a constant of its own, as a type may hold a box of itself.
    const BOXED_LAYOUT: CopyLayout = Self::LAYOUT;
    /// Whether a box of one is a `Ref`. Otherwise a script does not see the box.
    const IS_BOXED_AS_REF: bool = false;
    /// Whether it lies in place, where a script may start it as zeros and write all of it.
    const IS_PLAIN: bool = false;
    /// Whether it borrows nothing, and so can be made from a copy.
    const IS_OWNED: bool = true;

    /// The type of a copy, after adding whatever that needs to `types`.
    fn copy_type(types: &mut Types) -> HostType;

    /// Its type as the element of a span, if it can be one.
    fn element_type(_: &mut Types) -> Option<HostType> {
        None
    }

    /// How a script reads it without the host's code, if it can.
    fn in_place(types: &mut Types) -> Option<InPlace> {
        Self::element_type(types).map(InPlace::value)
    }

    /// The same for an `Option` of it.
    fn in_place_if_optional(_: &mut Types) -> Option<InPlace> {
        None
    }

    /// Fills a script's copy.
    ///
    /// # Safety
    /// `to` must be the place of one that is all zeros, and that the collector can reach.
    unsafe fn write(&self, to: Address, transfer: &Transfer<'_>) -> Fallible<()>;

    /// Makes one from a script's copy.
    ///
    /// # Safety
    /// `from` must be the place of a live one.
    unsafe fn read(from: Address, transfer: &Transfer<'_>) -> Fallible<Self>;

    /// The address of the number or the struct that a script sees in it, past any newtypes and boxes.
    #[inline]
    fn locate(&self) -> Option<Address> {
        None
    }

    /// What it holds.
    #[inline]
    fn parts(&self) -> Parts<'_> {
        Parts::None
    }

    /// The form of those.
    fn part_form() -> Option<Arc<dyn Form>> {
        None
    }
}

/// A type that can be the key of a map.
///
/// # Safety
/// `KEY` must describe a script's copy.
#[diagnostic::on_unimplemented(
    message = "a script's map cannot have a `{Self}` as its key",
    note = "a key is an integer, a `bool`, text, an enum without fields, or a newtype of one of those"
)]
pub unsafe trait Key: Cross {
    /// How a copy lies in a map.
    const KEY: KeyLayout;
}

/// How a field is read without the host's code.
pub struct InPlace {
    pub(super) ty: HostType,
    pub(super) kind: FieldKind,
    /// Where the value, or the address of its elements, lies in the field.
    pub(super) offset: usize,
    /// Whether it leads to memory that a change to the field would free.
    pub(super) owns_memory: bool,
}

impl InPlace {
    /// A `ty` that lies there itself.
    pub fn value(ty: HostType) -> InPlace {
        InPlace { ty, kind: FieldKind::Writable, offset: 0, owns_memory: false }
    }

    /// The same, `bytes` further on.
    pub fn moved_by(self, bytes: usize) -> InPlace {
        let kind = match self.kind {
            FieldKind::Length { offset, ty } => {
                FieldKind::Length { offset: offset + bytes as u32, ty }
            }
            other => other,
        };
        InPlace { kind, offset: self.offset + bytes, ..self }
    }

    /// Text or a span, as `sample` keeps its `elements`.
    ///
    /// Rust does not say in which order a slice, a `Vec` or a `String` keeps the address and the length,
    /// so this looks. The sample's capacity, if it has one, must differ from both.
    fn counted<S, T>(ty: HostType, sample: &S, elements: &[T], owns_memory: bool) -> InPlace {
        const WORD: usize = size_of::<usize>();
        let start = std::ptr::from_ref(sample).cast::<usize>();
        // SAFETY: each of those types is nothing but two or three words.
        let words = unsafe { std::slice::from_raw_parts(start, size_of::<S>() / WORD) };
        let offset_of = |wanted| {
            words.iter().position(|&word| word == wanted).expect("it has to keep both somewhere")
                * WORD
        };
        let [offset, length] = [elements.as_ptr().addr(), elements.len()].map(offset_of);
        let kind = FieldKind::Length { offset: length as u32, ty: HostType::U64 };
        InPlace { ty, kind, offset, owns_memory }
    }
}

/// A capacity that is neither zero nor an alignment, which is what a dangling address is.
const UNLIKE_AN_ADDRESS: usize = 3;

/// What a value holds, for a script that reads it where it lies.
pub enum Parts<'a> {
    /// Nothing that can be read apart from the whole.
    None,
    /// These bytes.
    Text(&'a str),
    /// What lies at this address, unless that is null.
    Target(Address),
    /// Elements or entries.
    Container(&'a dyn Container),
}

/// A list or a map.
pub trait Container {
    /// How many elements it has.
    fn length(&self) -> Fallible<usize>;

    /// The address of what a script sees of the part that `step` leads to, or null.
    ///
    /// # Safety
    /// A key must be one of this container's, as a script keeps it.
    unsafe fn find(&self, step: Step, transfer: &Transfer<'_>) -> Fallible<Address>;
}

/// The address at which a script finds `part`, or null.
#[inline]
fn address_of_part<T: Cross>(part: Option<&T>) -> Address {
    part.map(|part| part.locate().unwrap_or(Address::of(part))).unwrap_or_default()
}

/// The address of JSON's `null`.
pub fn json_null() -> Address {
    #[cfg(feature = "json")]
    return Address::of(const { &serde_json::Value::Null });
    #[cfg(not(feature = "json"))]
    Address::default()
}

/// The form of `T`.
pub fn form_of<T: Cross>() -> Arc<dyn Form> {
    /// # Safety
    /// `host` must lead to a `T` that lives for `'a`.
    #[inline]
    unsafe fn value<'a, T>(host: Address) -> &'a T {
        // SAFETY: the caller's promise is the same.
        unsafe { &*host.pointer() }
    }

    // SAFETY: `Form` has each of these called with the address of a live `T`, and with places that
    // are as `Cross` wants them. A script assigns only through what was lent to it for writing.
    unsafe {
        Arc::new(RustForm {
            layout: T::LAYOUT,
            part: T::part_form,
            write: |host, to, transfer| value::<T>(host).write(to, transfer),
            assign: |host, from, transfer| {
                T::read(from, transfer).map(|new| *host.pointer::<T>() = new)
            },
            make: |from, transfer| {
                let address =
                    Address(Box::into_raw(Box::new(T::read(from, transfer)?)).expose_provenance()
                        as u64);
                Ok(Box::new(Boxed { address, free: |it| drop(Box::from_raw(it.pointer::<T>())) }))
            },
            length: |host| match value::<T>(host).parts() {
                Parts::Text(text) => Ok(text.len()),
                Parts::Container(container) => container.length(),
                Parts::None | Parts::Target(_) => Err(unsupported()),
            },
            find: |host, step, transfer| match value::<T>(host).parts() {
                Parts::Target(target) => Ok(target),
                Parts::Container(container) => container.find(step, transfer),
                Parts::None | Parts::Text(_) => Err(unsupported()),
            },
            text: |host| match value::<T>(host).parts() {
                Parts::Text(text) => Pair::of(text.as_bytes()),
                _ => Pair::default(),
            },
        })
    }
}

/// A table of functions, since a type with lifetimes could not be a part of a `dyn Form`.
struct RustForm {
    layout: CopyLayout,
    part: fn() -> Option<Arc<dyn Form>>,
    write: fn(Address, Address, &Transfer<'_>) -> Fallible<()>,
    assign: fn(Address, Address, &Transfer<'_>) -> Fallible<()>,
    make: fn(Address, &Transfer<'_>) -> Fallible<Box<dyn Made>>,
    length: fn(Address) -> Fallible<usize>,
    find: fn(Address, Step, &Transfer<'_>) -> Fallible<Address>,
    text: fn(Address) -> Pair,
}

// SAFETY: `form_of` fills the table from one type's `Cross`.
unsafe impl Form for RustForm {
    fn layout(&self) -> CopyLayout {
        self.layout
    }

    fn part(&self) -> Option<Arc<dyn Form>> {
        (self.part)()
    }

    unsafe fn write(&self, host: Address, to: Address, transfer: &Transfer<'_>) -> Fallible<()> {
        (self.write)(host, to, transfer)
    }

    unsafe fn assign(&self, host: Address, from: Address, transfer: &Transfer<'_>) -> Fallible<()> {
        (self.assign)(host, from, transfer)
    }

    unsafe fn make(&self, from: Address, transfer: &Transfer<'_>) -> Fallible<Box<dyn Made>> {
        (self.make)(from, transfer)
    }

    unsafe fn length(&self, host: Address) -> Fallible<usize> {
        (self.length)(host)
    }

    unsafe fn find(&self, host: Address, step: Step, transfer: &Transfer<'_>) -> Fallible<Address> {
        (self.find)(host, step, transfer)
    }

    unsafe fn text(&self, host: Address) -> Pair {
        (self.text)(host)
    }
}

struct Boxed {
    address: Address,
    free: fn(Address),
}

impl Made for Boxed {
    fn address(&self) -> Address {
        self.address
    }
}

impl Drop for Boxed {
    fn drop(&mut self) {
        (self.free)(self.address);
    }
}
