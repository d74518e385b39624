//! Lists and maps in the host's memory, in each of the ways that they may lie there.
//!
//! These are plain addresses. The [`Value`](super::Value) that holds one has the borrow.

use std::ptr::with_exposed_provenance;

use crate::{Shape, Type};

/// What a list is searched for, or a map.
#[derive(Clone, Copy, PartialEq)]
pub enum Key<'a> {
    Integer(i128),
    Text(&'a [u8]),
}

/// How an element keeps its text.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum TextForm {
    #[default]
    Str,
    String,
    /// An address and a length.
    Foreign,
}

/// The elements of one list.
#[derive(Clone, Copy)]
pub struct Elements {
    pub ty: Type,
    pub text: TextForm,
    pub address: usize,
    pub len: usize,
}

/// Where each item's list is.
#[derive(Clone, Copy)]
pub enum Rows {
    /// A request has one, of this length.
    One(usize),
    /// Each has `len` elements, and starts `stride` bytes after the one before.
    Even { stride: usize, len: usize },
    /// Each has a cell that holds its address and, this many bytes further on, a length of that many bytes.
    Cells { stride: u32, length_at: i32, length_size: u8 },
    /// `find` takes an item's address, and `getter`.
    Found { stride: u32, find: unsafe fn(usize, usize) -> (usize, usize), getter: usize },
}

/// One list, or one for each item.
#[derive(Clone, Copy)]
pub struct Lists {
    pub ty: Type,
    pub text: TextForm,
    pub address: usize,
    /// How many items there are, unless it is of the request.
    pub count: Option<usize>,
    pub rows: Rows,
}

/// The host's own hash maps: one, or one for each item.
#[derive(Clone, Copy)]
pub struct Tables {
    pub address: usize,
    pub count: Option<usize>,
    pub kind: &'static TableKind,
}

pub struct TableKind {
    pub size: usize,
    pub key: Type,
    pub value: (Type, TextForm),
    pub len: unsafe fn(usize) -> usize,
    /// Gives the address of the value.
    pub get: unsafe fn(usize, Key<'_>) -> Option<usize>,
    /// Adds the bits of the number for each integer key, or else the bits that it is given.
    pub numbers: unsafe fn(usize, &[i64], u64, &mut Vec<u64>),
}

#[derive(Clone, Copy)]
pub enum Collection {
    List(Lists),
    /// Its keys, and a value for each.
    Map([Lists; 2]),
    Table(Tables),
}

impl Collection {
    pub fn shape(&self) -> Shape {
        match self {
            Collection::List(_) => Shape::List,
            Collection::Map([keys, _]) => Shape::Map { key: keys.ty },
            Collection::Table(tables) => Shape::Map { key: tables.kind.key },
        }
    }

    pub fn ty(&self) -> Type {
        match self {
            Collection::List(values) | Collection::Map([_, values]) => values.ty,
            Collection::Table(tables) => tables.kind.value.0,
        }
    }

    pub fn count(&self) -> Option<usize> {
        match self {
            Collection::List(first) | Collection::Map([first, _]) => first.count,
            Collection::Table(tables) => tables.count,
        }
    }

    pub fn lists(&self) -> &[Lists] {
        match self {
            Collection::List(one) => std::slice::from_ref(one),
            Collection::Map(both) => both,
            Collection::Table(_) => &[],
        }
    }
}

/// # Safety
/// A `T` must lie at `address`.
#[inline]
unsafe fn read<T>(address: usize) -> T {
    // SAFETY: the caller's promise is the same.
    unsafe { with_exposed_provenance::<T>(address).read_unaligned() }
}

impl Rows {
    /// The stride and the length, if all items have the same.
    pub fn even(self) -> Option<(usize, usize)> {
        match self {
            Rows::One(len) => Some((0, len)),
            Rows::Even { stride, len } => Some((stride, len)),
            Rows::Cells { .. } | Rows::Found { .. } => None,
        }
    }
}

impl Lists {
    /// # Safety
    /// The lists must still be lent, and have one for `item`.
    #[inline(always)]
    pub unsafe fn of(&self, item: usize) -> Elements {
        // SAFETY: the caller vouches for the item, and so for its cell.
        let (address, len) = unsafe {
            match self.rows {
                Rows::One(len) => (self.address, len),
                Rows::Even { stride, len } => (self.address + item * stride, len),
                Rows::Cells { stride, length_at, length_size } => {
                    let cell = self.address + item * stride as usize;
                    let length = cell.wrapping_add_signed(length_at as isize);
                    let len = match length_size {
                        1 => read::<u8>(length).into(),
                        2 => read::<u16>(length).into(),
                        4 => read::<u32>(length) as usize,
                        _ => read::<usize>(length),
                    };
                    (read(cell), len)
                }
                Rows::Found { stride, find, getter } => {
                    find(self.address + item * stride as usize, getter)
                }
            }
        };
        Elements { ty: self.ty, text: self.text, address, len }
    }
}

impl Tables {
    /// The address of the map for `item`.
    #[inline]
    pub fn of(&self, item: usize) -> usize {
        self.address + self.count.map_or(0, |_| item * self.kind.size)
    }
}

/// For each function, the elements must still be lent, and `at` must be less than their number.
impl Elements {
    /// The bits of a number as formulas hold it: those of a `double`, or of a `long`.
    #[inline]
    pub unsafe fn number(&self, at: usize) -> u64 {
        macro_rules! element {
            ($ty:ty) => {
                // SAFETY: the caller vouches for the element, and each arm is that of its type.
                unsafe { read::<$ty>(self.address + at * size_of::<$ty>()) }
            };
        }
        match self.ty {
            Type::Bool => (element!(u8) != 0).into(),
            Type::I8 => element!(i8) as u64,
            Type::U8 => element!(u8).into(),
            Type::I16 => element!(i16) as u64,
            Type::U16 => element!(u16).into(),
            Type::I32 => element!(i32) as u64,
            Type::U32 => element!(u32).into(),
            Type::I64 | Type::U64 | Type::F64 => element!(u64),
            Type::F32 => f64::from(element!(f32)).to_bits(),
            Type::Text => 0,
        }
    }

    /// The address and the length of text.
    #[inline]
    pub unsafe fn text_place(&self, at: usize) -> (usize, usize) {
        // SAFETY: the caller vouches for the element, which is of this form.
        unsafe {
            let text = match self.text {
                TextForm::Str => *with_exposed_provenance::<&str>(self.address).add(at),
                TextForm::String => &**with_exposed_provenance::<String>(self.address).add(at),
                TextForm::Foreign => return read::<[usize; 2]>(self.address + 16 * at).into(),
            };
            (text.as_ptr().expose_provenance(), text.len())
        }
    }

    #[inline]
    pub unsafe fn text<'a>(&self, at: usize) -> &'a [u8] {
        // SAFETY: the caller vouches for the element, and binding has refused null text with a length.
        unsafe {
            match self.text_place(at) {
                (_, 0) => &[],
                (address, len) => std::slice::from_raw_parts(with_exposed_provenance(address), len),
            }
        }
    }

    #[inline]
    pub unsafe fn key<'a>(&self, at: usize) -> Key<'a> {
        // SAFETY: the caller's promise is the same.
        unsafe {
            if self.ty == Type::Text {
                Key::Text(self.text(at))
            } else {
                Key::of_bits(self.number(at), self.ty)
            }
        }
    }

    /// The elements, which must be `T`s.
    #[inline]
    pub unsafe fn as_slice<'a, T>(&self) -> &'a [T] {
        if self.len == 0 {
            return &[];
        }
        // SAFETY: the caller vouches for them, and binding has refused those that are null or misaligned.
        unsafe { std::slice::from_raw_parts(with_exposed_provenance(self.address), self.len) }
    }
}

impl Key<'_> {
    /// The integer of the type `ty` that formulas hold as `bits`.
    #[inline]
    pub fn of_bits(bits: u64, ty: Type) -> Key<'static> {
        Key::Integer(if ty == Type::U64 { bits.into() } else { bits.cast_signed().into() })
    }
}
