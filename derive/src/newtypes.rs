//! Structs of one unnamed field, which scripts see as that field.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Field};

use crate::subject::{Subject, as_cross};

pub fn expand(subject: &Subject<'_>, field: &Field) -> syn::Result<TokenStream> {
    let Subject { ident, options, parameters, arguments, conditions, .. } = subject;
    if let Some(attribute) = field.attrs.iter().find(|it| it.path().is_ident("dsvm")) {
        let message = "a newtype is its field: to hide that, write `#[dsvm(opaque)]` on the type";
        return Err(Error::new_spanned(attribute, message));
    }
    if ["packed", "align"].iter().any(|it| options.has_representation(it)) {
        return Err(Error::new_spanned(
            ident,
            "a newtype must lie in memory as its field does: name the field",
        ));
    }
    let (ty, inner, name) = (&field.ty, as_cross(&field.ty), &options.name);
    let (erased, description, by_value) =
        (subject.at(quote!('static)), subject.description([]), subject.by_value(quote!()));
    let conditions = conditions.map(|it| &it.predicates);
    Ok(quote! {
        // SAFETY: it lies in memory as its only field does, which is asserted below.
        unsafe impl #parameters __dsvm::Cross for #ident #arguments where #conditions {
            type Native = #inner::Native;
            const LAYOUT: __dsvm::CopyLayout = #inner::LAYOUT;
            const BOXED_LAYOUT: __dsvm::CopyLayout = #inner::BOXED_LAYOUT;
            const IS_BOXED_AS_REF: bool = #inner::IS_BOXED_AS_REF;
            const IS_PLAIN: bool = #inner::IS_PLAIN;
            const IS_OWNED: bool = #inner::IS_OWNED;

            fn copy_type(types: &mut __dsvm::Types) -> __dsvm::HostType {
                const { ::core::assert!(::core::mem::size_of::<Self>() == ::core::mem::size_of::<#ty>()) };
                types.add_newtype::<#erased, #ty>(#name, #description)
            }

            fn element_type(types: &mut __dsvm::Types) -> ::core::option::Option<__dsvm::HostType> {
                #inner::element_type(types)
            }

            fn in_place(types: &mut __dsvm::Types) -> ::core::option::Option<__dsvm::InPlace> {
                #inner::in_place(types)
            }

            #[inline]
            unsafe fn write(&self, to: __dsvm::Address, transfer: &__dsvm::Transfer<'_>) -> __dsvm::Fallible<()> {
                // SAFETY: the caller's promise is the same.
                unsafe { #inner::write(&self.0, to, transfer) }
            }

            #[inline]
            unsafe fn read(from: __dsvm::Address, transfer: &__dsvm::Transfer<'_>) -> __dsvm::Fallible<Self> {
                // SAFETY: the caller's promise is the same.
                unsafe { #inner::read(from, transfer) }.map(Self)
            }

            #[inline]
            fn locate(&self) -> ::core::option::Option<__dsvm::Address> {
                #inner::locate(&self.0)
            }

            #[inline]
            fn parts(&self) -> __dsvm::Parts<'_> {
                #inner::parts(&self.0)
            }

            fn part_form() -> ::core::option::Option<::std::sync::Arc<dyn __dsvm::Form>> {
                #inner::part_form()
            }
        }

        // SAFETY: a copy is that of its field. Without the lifetime, an unmet bound would be an error.
        unsafe impl #parameters __dsvm::Key for #ident #arguments where for<'any> #ty: __dsvm::Key, #conditions {
            const KEY: __dsvm::KeyLayout = <#ty as __dsvm::Key>::KEY;
        }

        #by_value
    })
}
