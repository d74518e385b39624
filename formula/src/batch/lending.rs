//! How a host lends its lists and maps.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::ptr::with_exposed_provenance;

use super::collection::{TableKind, Tables};
use super::{Collection, Data, Elements, Key, Lists, Rows, TextForm, Value};
use crate::{Scope, Shape, Type};

mod sealed {
    use super::*;

    pub trait Element: Sync {
        const FORM: (Type, TextForm);
    }

    pub trait MapKey: Element + Hash + Eq + Sized {
        fn find<'a, V, S: BuildHasher>(map: &'a HashMap<Self, V, S>, key: Key<'_>)
        -> Option<&'a V>;
    }
}

/// An element of a list, or a value of a map: a number, a `bool`, a `&str` or a `String`.
pub trait Element: sealed::Element {}
impl<T: sealed::Element> Element for T {}

/// A key of a map: an integer, a `&str` or a `String`.
pub trait MapKey: sealed::MapKey {}
impl<T: sealed::MapKey> MapKey for T {}

macro_rules! elements {
    ($($rust:ty: $ty:ident, $text:ident;)*) => {$(
        impl sealed::Element for $rust {
            const FORM: (Type, TextForm) = (Type::$ty, TextForm::$text);
        }
    )*};
}

elements! {
    bool: Bool, Str; f32: F32, Str; f64: F64, Str; &str: Text, Str; String: Text, String;
    i8: I8, Str; i16: I16, Str; i32: I32, Str; i64: I64, Str;
    u8: U8, Str; u16: U16, Str; u32: U32, Str; u64: U64, Str;
}

macro_rules! keys {
    ($($rust:ty),*; $variant:ident($key:ident) => $sought:expr) => {$(
        impl sealed::MapKey for $rust {
            #[inline]
            fn find<'a, V, S: BuildHasher>(map: &'a HashMap<Self, V, S>, key: Key<'_>) -> Option<&'a V> {
                let Key::$variant($key) = key else { return None };
                map.get($sought)
            }
        }
    )*};
}

keys!(i8, i16, i32, i64, u8, u16, u32, u64; Integer(key) => &key.try_into().ok()?);
keys!(&str, String; Text(key) => str::from_utf8(key).ok()?);

impl Lists {
    pub(crate) fn one<E: Element>(elements: &[E]) -> Lists {
        let (ty, text) = E::FORM;
        Lists {
            ty,
            text,
            address: elements.as_ptr().expose_provenance(),
            count: None,
            rows: Rows::One(elements.len()),
        }
    }

    fn found<T: Sync, E: Element>(items: &[T], getter: fn(&T) -> &[E]) -> Lists {
        /// # Safety
        /// A `T` must lie at `item`, and `getter` must be the address of such a function.
        unsafe fn find<T, E>(item: usize, getter: usize) -> (usize, usize) {
            // SAFETY: the caller's promises are the same.
            let elements = unsafe {
                let getter = std::mem::transmute::<*const (), fn(&T) -> &[E]>(
                    with_exposed_provenance(getter),
                );
                getter(&*with_exposed_provenance(item))
            };
            (elements.as_ptr().expose_provenance(), elements.len())
        }
        let ((ty, text), getter) = (E::FORM, (getter as *const ()).expose_provenance());
        let stride = const {
            assert!(size_of::<T>() <= u32::MAX as usize);
            size_of::<T>() as u32
        };
        let rows = Rows::Found { stride, find: find::<T, E>, getter };
        Lists {
            ty,
            text,
            address: items.as_ptr().expose_provenance(),
            count: Some(items.len()),
            rows,
        }
    }
}

impl<'a> Value<'a> {
    fn collection(collection: Collection) -> Value<'a> {
        Value::of(Data::Collection(collection))
    }

    /// A request's list.
    pub fn list<E: Element>(elements: &'a [E]) -> Value<'a> {
        Value::collection(Collection::List(Lists::one(elements)))
    }

    /// A list for each item, from a slice of `Vec`s, of slices or of arrays.
    pub fn lists<L: AsRef<[E]> + Sync, E: Element>(lists: &'a [L]) -> Value<'a> {
        Value::lists_of(lists, L::as_ref)
    }

    /// The list that `getter` finds in each of `items`.
    pub fn lists_of<T: Sync, E: Element>(items: &'a [T], getter: fn(&T) -> &[E]) -> Value<'a> {
        Value::collection(Collection::List(Lists::found(items, getter)))
    }

    /// A list for each item, where those are the rows of a matrix.
    ///
    /// # Panics
    /// If `elements` are not a whole number of rows of `width`.
    pub fn rows<E: Element>(elements: &'a [E], width: usize) -> Value<'a> {
        assert!(
            width > 0 && elements.len().is_multiple_of(width),
            "{} elements are not rows of {width}",
            elements.len()
        );
        let rows = Rows::Even { stride: width * size_of::<E>(), len: width };
        Value::collection(Collection::List(Lists {
            count: Some(elements.len() / width),
            rows,
            ..Lists::one(elements)
        }))
    }

    /// A request's map, with a value for each key. Of equal keys, the first counts.
    pub fn map<K: MapKey, V: Element>(keys: &'a [K], values: &'a [V]) -> Value<'a> {
        Value::collection(Collection::Map([Lists::one(keys), Lists::one(values)]))
    }

    /// Such a map for each item.
    pub fn maps<K: MapKey, V: Element>(
        keys: &'a [impl AsRef<[K]> + Sync],
        values: &'a [impl AsRef<[V]> + Sync],
    ) -> Value<'a> {
        Value::collection(Collection::Map([
            Lists::found(keys, |it| it.as_ref()),
            Lists::found(values, |it| it.as_ref()),
        ]))
    }

    /// Lists or maps of C. Each has a cell of words: the address of its keys if it is a map, that of its
    /// elements or values, and their number. A request has one cell.
    ///
    /// # Safety
    /// Unless it is null or misaligned, `cells` must lead to `count` of them, and each to what it says, for `'a`.
    #[doc(hidden)]
    pub unsafe fn foreign_collection(
        (scope, shape, ty): (Scope, Shape, Type),
        cells: *const u8,
        count: usize,
        missing: Option<&'a [u8]>,
    ) -> Value<'a> {
        let (count, words) =
            ((scope == Scope::Item).then_some(count), if shape == Shape::List { 2 } else { 3 });
        let lists = |ty, word: u32| Lists {
            ty,
            text: TextForm::Foreign,
            address: cells.expose_provenance() + 8 * word as usize,
            count,
            rows: Rows::Cells {
                stride: 8 * words * u32::from(count.is_some()),
                length_at: 8 * (words - 1 - word) as i32,
                length_size: 8,
            },
        };
        let collection = match shape {
            Shape::Map { key } => Collection::Map([lists(key, 0), lists(ty, 1)]),
            _ => Collection::List(lists(ty, 0)),
        };
        Value { missing, ..Value::collection(collection) }
    }

    fn tables<K: MapKey, V: Element, S: BuildHasher + Sync>(
        maps: &'a [HashMap<K, V, S>],
        count: Option<usize>,
    ) -> Value<'a> {
        // For each, the caller vouches that such a map lies at the address.
        unsafe fn len<K, V, S>(map: usize) -> usize {
            // SAFETY: as above.
            unsafe { &*with_exposed_provenance::<HashMap<K, V, S>>(map) }.len()
        }
        #[inline(always)]
        unsafe fn get<K: MapKey, V, S: BuildHasher>(map: usize, key: Key<'_>) -> Option<usize> {
            // SAFETY: as above.
            let value =
                K::find(unsafe { &*with_exposed_provenance::<HashMap<K, V, S>>(map) }, key)?;
            Some(std::ptr::from_ref(value).expose_provenance())
        }
        unsafe fn numbers<K: MapKey, V: Element, S: BuildHasher>(
            map: usize,
            keys: &[i64],
            absent: u64,
            found: &mut Vec<u64>,
        ) {
            let (ty, text) = V::FORM;
            // SAFETY: as above, and `get` gives the address of one `V`.
            let number = |&key: &i64| unsafe {
                let address = get::<K, V, S>(map, Key::of_bits(key as u64, K::FORM.0));
                address.map_or(absent, |address| Elements { ty, text, address, len: 1 }.number(0))
            };
            found.extend(keys.iter().map(number));
        }
        let kind = &const {
            TableKind {
                size: size_of::<HashMap<K, V, S>>(),
                key: K::FORM.0,
                value: V::FORM,
                len: len::<K, V, S>,
                get: get::<K, V, S>,
                numbers: numbers::<K, V, S>,
            }
        };
        Value::collection(Collection::Table(Tables {
            address: maps.as_ptr().expose_provenance(),
            count,
            kind,
        }))
    }
}

impl<'a, K: MapKey, V: Element, S: BuildHasher + Sync> From<&'a HashMap<K, V, S>> for Value<'a> {
    fn from(map: &'a HashMap<K, V, S>) -> Value<'a> {
        Value::tables(std::slice::from_ref(map), None)
    }
}

impl<'a, K: MapKey, V: Element, S: BuildHasher + Sync> From<&'a [HashMap<K, V, S>]> for Value<'a> {
    fn from(maps: &'a [HashMap<K, V, S>]) -> Value<'a> {
        Value::tables(maps, Some(maps.len()))
    }
}
