//! Enums without fields.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DataEnum, Error};

use crate::attributes::Options;
use crate::subject::Subject;

pub fn expand(subject: &Subject<'_>, data: &DataEnum) -> syn::Result<TokenStream> {
    let Subject { ident, options, .. } = subject;
    if data.variants.is_empty() {
        return Err(Error::new_spanned(ident, "an enum needs a variant"));
    }
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let members = data.variants.iter().map(|it| Options::read(&it.ident, &it.attrs, &[]));
    let members = members.collect::<syn::Result<Vec<_>>>()?;
    let (name, names, description) =
        (&options.name, members.iter().map(|it| &it.name), subject.description(&members));
    let has = |any: &[&str]| any.iter().any(|it| options.has_representation(it));
    let is_signed = match has(&["u8", "u16", "u32"]) {
        true => quote!(false),
        false if has(&["i8", "i16", "i32", "C"]) => quote!(true),
        false => quote!(false #(|| (Self::#variants as i32) < 0)*),
    };
    let fits = if has(&["u32"]) {
        quote!(true)
    } else {
        quote!(true #(&& #ident::#variants as i128 == #ident::#variants as i32 as i128)*)
    };
    Ok(quote! {
        // SAFETY: these are all of its values, and `storage_of` looks at how each lies in memory.
        unsafe impl __dsvm::Enum for #ident {
            const NAME: &'static str = #name;
            const VARIANTS: &'static [(&'static str, i32)] = &[#((#names, Self::#variants as i32)),*];
            const STORAGE: ::core::option::Option<(usize, bool)> =
                __dsvm::storage_of(&[#((Self::#variants, Self::#variants as i32)),*], #is_signed);

            #[inline]
            fn from_number(number: i32) -> ::core::option::Option<Self> {
                #(if number == Self::#variants as i32 { return ::core::option::Option::Some(Self::#variants); })*
                ::core::option::Option::None
            }

            #[inline]
            fn number(&self) -> i32 {
                match self {
                    #(Self::#variants => Self::#variants as i32,)*
                }
            }

            fn describe(description: &mut __dsvm::Description) {
                (#description)(description)
            }
        }

        const _: () = ::core::assert!(#fits, "a script's enum is an `int`, so each value must fit one");
        ::dsvm::__expose_enum!(#ident);
    })
}
