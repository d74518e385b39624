use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{DataEnum, DeriveInput, Error};

use crate::attributes::Options;

pub fn expand(input: &DeriveInput, options: &Options, data: &DataEnum) -> syn::Result<TokenStream> {
    let integers = ["i8", "u8", "i16", "u16", "i32", "u32"];
    let storage = integers.into_iter().find(|integer| options.has_representation(integer));
    let storage = storage.or(options.has_representation("C").then_some("i32"));
    let Some(storage) =
        storage.filter(|_| data.variants.iter().all(|variant| variant.fields.is_empty()))
    else {
        let message = "an enum needs `#[repr(C)]` or an integer of up to 32 bits, and variants without fields";
        return Err(Error::new_spanned(&input.ident, message));
    };
    let (ident, name, storage) = (&input.ident, &options.name, format_ident!("{storage}"));
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let names = data
        .variants
        .iter()
        .map(|variant| Ok(Options::read(&variant.ident, &variant.attrs, &[])?.name));
    let names = names.collect::<syn::Result<Vec<_>>>()?;
    Ok(quote! {
        // SAFETY: these are all of its values, and its representation is that integer.
        unsafe impl ::dsvm::__private::Enum for #ident {
            const NAME: &'static str = #name;
            const VARIANTS: &'static [(&'static str, i32)] = &[#((#names, Self::#variants as i32)),*];
            type Storage = #storage;

            fn from_number(number: i32) -> ::core::option::Option<Self> {
                #(if number == Self::#variants as i32 { return ::core::option::Option::Some(Self::#variants); })*
                ::core::option::Option::None
            }

            fn into_number(self) -> i32 {
                self as i32
            }
        }

        const _: () = ::core::assert!(::core::mem::size_of::<#ident>() == ::core::mem::size_of::<#storage>());
        ::dsvm::__expose_enum!(#ident);
    })
}
