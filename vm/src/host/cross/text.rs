//! Rust's kinds of text, which are all `string` to a script.

use std::borrow::Cow;
use std::sync::Arc;

use dsvm_compiler::host::HostType;
use dsvm_compiler::service::KeyPart;

use super::{Cross, InPlace, Key, Parts, UNLIKE_AN_ADDRESS};
use crate::host::copy::{CopyLayout, Fallible, KeyLayout, Transfer};
use crate::host::form::unsupported;
use crate::host::param::utf8;
use crate::host::{Address, Pair, Types};

macro_rules! texts {
    ($($ty:ty { $($more:item)* } $make:expr;)*) => {$(
        // SAFETY: a copy is a `string`, and only UTF-8 is read back.
        unsafe impl Cross for $ty {
            type Native = Pair;
            const LAYOUT: CopyLayout = CopyLayout::TEXT;
            $($more)*

            fn copy_type(_: &mut Types) -> HostType {
                HostType::String
            }

            #[inline]
            unsafe fn write(&self, to: Address, transfer: &Transfer<'_>) -> Fallible<()> {
                // SAFETY: the caller's promise is the same.
                unsafe { transfer.write_text(to, self.as_bytes()) }
            }

            #[inline]
            unsafe fn read(from: Address, transfer: &Transfer<'_>) -> Fallible<Self> {
                // SAFETY: the caller's promise is the same.
                $make(utf8(unsafe { transfer.read_text(from) }?)?)
            }

            #[inline]
            fn parts(&self) -> Parts<'_> {
                Parts::Text(self)
            }
        }

        // SAFETY: a `string` is compared by its content.
        unsafe impl Key for $ty {
            const KEY: KeyLayout = KeyLayout(CopyLayout::TEXT, KeyPart::Text, false);
        }
    )*};
}

texts! {
    String {
        fn in_place(_: &mut Types) -> Option<InPlace> {
            let sample = String::with_capacity(UNLIKE_AN_ADDRESS);
            Some(InPlace::counted(HostType::StringView, &sample, sample.as_bytes(), true))
        }
    } |text: &str| Ok(text.to_owned());
    &str {
        const IS_OWNED: bool = false;

        fn in_place(_: &mut Types) -> Option<InPlace> {
            let sample = "abc";
            Some(InPlace::counted(HostType::StringView, &sample, sample.as_bytes(), false))
        }
    } |_| Err(unsupported());
    Box<str> {} |text: &str| Ok(text.into());
    Arc<str> {} |text: &str| Ok(text.into());
    Cow<'_, str> {} |text: &str| Ok(text.to_owned().into());
}
