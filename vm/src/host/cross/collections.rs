//! Rust's sequences, which are lists to a script, and its maps and sets, which are maps.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use dsvm_compiler::host::HostType;

use super::{Container, Cross, InPlace, Key, Parts, UNLIKE_AN_ADDRESS, address_of_part, form_of};
use crate::ErrorKind;
use crate::host::copy::{CopyLayout, Fallible, Transfer};
use crate::host::form::{Form, Step, unsupported};
use crate::host::{Address, Pair, Types};

fn span_of<T: Cross>(types: &mut Types) -> Option<HostType> {
    Some(HostType::Span { element: Box::new(T::element_type(types)?), is_const: true })
}

/// # Safety
/// A list of copies of `T` must lie at `from`.
#[inline]
unsafe fn read_vec<T: Cross>(from: Address, transfer: &Transfer<'_>) -> Fallible<Vec<T>> {
    // SAFETY: the caller vouches for the list, and so for each element.
    unsafe {
        transfer.read_list(from, (T::LAYOUT, size_of::<T>()), |places| {
            let mut elements = Vec::with_capacity(places.len());
            for place in places {
                elements.push(T::read(place, transfer)?);
            }
            Ok(elements)
        })
    }
}

macro_rules! sequences {
    ($($ty:ty, $is_owned:literal { $($more:item)* } $make:expr;)*) => {$(
        // SAFETY: a copy is a list of copies.
        unsafe impl<T: Cross> Cross for $ty {
            type Native = Address;
            const LAYOUT: CopyLayout = CopyLayout::POINTER;
            const IS_OWNED: bool = $is_owned && T::IS_OWNED;
            $($more)*

            fn copy_type(types: &mut Types) -> HostType {
                HostType::List(Box::new(T::copy_type(types)))
            }

            unsafe fn write(&self, to: Address, transfer: &Transfer<'_>) -> Fallible<()> {
                // SAFETY: the caller vouches for the place, and a new element is all zeros.
                unsafe { transfer.write_list(to, T::LAYOUT, self.iter(), |it, to| it.write(to, transfer)) }
            }

            #[inline]
            unsafe fn read(from: Address, transfer: &Transfer<'_>) -> Fallible<Self> {
                // SAFETY: the caller's promise is the same.
                unsafe { read_vec::<T>(from, transfer) }.and_then($make)
            }

            #[inline]
            fn parts(&self) -> Parts<'_> {
                Parts::Container(self)
            }

            fn part_form() -> Option<Arc<dyn Form>> {
                Some(form_of::<T>())
            }
        }

        impl<T: Cross> Container for $ty {
            #[inline]
            fn length(&self) -> Fallible<usize> {
                Ok(self.len())
            }

            #[inline]
            unsafe fn find(&self, step: Step, _: &Transfer<'_>) -> Fallible<Address> {
                let Step::Index(at) = step else { return Err(unsupported()) };
                Ok(address_of_part(self.get(at)))
            }
        }
    )*};
}

sequences! {
    Vec<T>, true {
        fn in_place(types: &mut Types) -> Option<InPlace> {
            let sample = Vec::<T>::with_capacity(UNLIKE_AN_ADDRESS);
            Some(InPlace::counted(span_of::<T>(types)?, &sample, &sample, true))
        }
    } Ok;
    &[T], false {
        fn in_place(types: &mut Types) -> Option<InPlace> {
            let sample: &[T] = &[];
            Some(InPlace::counted(span_of::<T>(types)?, &sample, sample, false))
        }
    } |_| Err(unsupported());
    VecDeque<T>, true {} |all: Vec<T>| Ok(all.into());
    Box<[T]>, true {} |all: Vec<T>| Ok(all.into());
    Arc<[T]>, true {} |all: Vec<T>| Ok(all.into());
}

/// What `find` gives for the script's key at `key`. One that Rust could not hold is in no map.
///
/// # Safety
/// A script's copy of a `K` must lie there.
#[inline]
unsafe fn with_key<K: Key>(
    key: Address,
    transfer: &Transfer<'_>,
    find: impl FnOnce(&K) -> Address,
) -> Fallible<Address> {
    // SAFETY: the caller's promise is the same.
    match unsafe { K::read(key, transfer) } {
        Ok(key) => Ok(find(&key)),
        Err(error) if matches!(error.kind(), ErrorKind::InvalidText | ErrorKind::OutOfRange) => {
            Ok(Address::default())
        }
        Err(error) => Err(error),
    }
}

/// What a script sees as the value for each element of a set.
static IS_PRESENT: bool = true;

macro_rules! maps {
    ($(
        [$($parameters:tt)*] $ty:ty, $by_text:ty, $value:ty:
            |$all:ident| $entries:expr, |$map:ident, $wanted:ident| $get:expr, |$new:ident, $key:ident, $item:ident| $add:expr;
    )*) => {$(
        // SAFETY: a copy is a map of copies.
        unsafe impl<$($parameters)*> Cross for $ty {
            type Native = Address;
            const LAYOUT: CopyLayout = CopyLayout::POINTER;
            const IS_OWNED: bool = K::IS_OWNED && <$value>::IS_OWNED;

            fn copy_type(types: &mut Types) -> HostType {
                HostType::Map(Box::new(K::copy_type(types)), Box::new(<$value>::copy_type(types)))
            }

            unsafe fn write(&self, to: Address, transfer: &Transfer<'_>) -> Fallible<()> {
                let $all = self;
                // SAFETY: the caller vouches for the place, and a new entry is all zeros.
                unsafe {
                    let (key, value) = (|it: &K, to| it.write(to, transfer), |it: &$value, to| it.write(to, transfer));
                    transfer.write_map(to, (K::KEY, <$value>::LAYOUT), $entries, key, value)
                }
            }

            unsafe fn read(from: Address, transfer: &Transfer<'_>) -> Fallible<Self> {
                let mut $new = Self::default();
                // SAFETY: the caller vouches for the map, and so for each entry.
                unsafe {
                    transfer.read_map(from, (K::KEY, <$value>::LAYOUT), size_of::<(K, $value)>(), |key, value| {
                        let ($key, $item) = (K::read(key, transfer)?, <$value>::read(value, transfer)?);
                        $add;
                        Ok(())
                    })?;
                }
                Ok($new)
            }

            #[inline]
            fn parts(&self) -> Parts<'_> {
                Parts::Container(self)
            }

            fn part_form() -> Option<Arc<dyn Form>> {
                Some(form_of::<$value>())
            }
        }

        impl<$($parameters)*> Container for $ty {
            fn length(&self) -> Fallible<usize> {
                Ok(self.len())
            }

            #[inline]
            unsafe fn find(&self, step: Step, transfer: &Transfer<'_>) -> Fallible<Address> {
                let Step::Key(key) = step else { return Err(unsupported()) };
                // SAFETY: the caller vouches for the key.
                unsafe {
                    // The usual kind of map needs no `String` made to look a key up.
                    if let Some($map) = (self as &dyn Any).downcast_ref::<$by_text>() {
                        let text = str::from_utf8(Pair::at(key).as_slice());
                        return Ok(address_of_part(text.ok().and_then(|$wanted| $get)));
                    }
                    let $map = self;
                    with_key(key, transfer, |$wanted: &K| address_of_part($get))
                }
            }
        }
    )*};
}

maps! {
    [K: Key + Hash + Eq + 'static, V: Cross + 'static, S: BuildHasher + Default + 'static]
    HashMap<K, V, S>, HashMap<String, V, S>, V:
        |all| all.iter(), |map, key| map.get(key), |new, key, value| new.insert(key, value);
    [K: Key + Ord + 'static, V: Cross + 'static]
    BTreeMap<K, V>, BTreeMap<String, V>, V:
        |all| all.iter(), |map, key| map.get(key), |new, key, value| new.insert(key, value);
    [K: Key + Hash + Eq + 'static, S: BuildHasher + Default + 'static]
    HashSet<K, S>, HashSet<String, S>, bool:
        |all| all.iter().map(|key| (key, &IS_PRESENT)),
        |set, key| set.contains(key).then_some(&IS_PRESENT),
        |new, key, is_present| new.extend(is_present.then_some(key));
    [K: Key + Ord + 'static]
    BTreeSet<K>, BTreeSet<String>, bool:
        |all| all.iter().map(|key| (key, &IS_PRESENT)),
        |set, key| set.contains(key).then_some(&IS_PRESENT),
        |new, key, is_present| new.extend(is_present.then_some(key));
}

crate::__cross_by_value!([T: Cross + 'static] Vec<T>);
crate::__cross_by_value!([T: Cross + 'static] VecDeque<T>);
crate::__cross_by_value!([K: Key + Hash + Eq + 'static, V: Cross + 'static, S: BuildHasher + Default + 'static] HashMap<K, V, S>);
crate::__cross_by_value!([K: Key + Ord + 'static, V: Cross + 'static] BTreeMap<K, V>);
crate::__cross_by_value!([K: Key + Hash + Eq + 'static, S: BuildHasher + Default + 'static] HashSet<K, S>);
crate::__cross_by_value!([K: Key + Ord + 'static] BTreeSet<K>);
