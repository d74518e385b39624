use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Error, Fields};

use crate::attributes::Options;

pub fn expand(input: &DeriveInput, options: &Options, fields: &Fields) -> syn::Result<TokenStream> {
    let DeriveInput { ident, generics, .. } = input;
    if !options.is_opaque
        && (!options.has_representation("C") || options.has_representation("packed"))
    {
        return Err(Error::new_spanned(
            ident,
            "scripts read a struct in place, so it needs `#[repr(C)]` without `packed`",
        ));
    }
    let (mut described, mut borrows, mut is_complete) =
        (Vec::new(), Vec::new(), !options.is_opaque);
    for field in fields {
        let member = field
            .ident
            .as_ref()
            .ok_or_else(|| Error::new_spanned(field, "a field needs a name"))?;
        let Options { name, is_skipped, is_read_only, .. } =
            Options::read(member, &field.attrs, &["skip", "read_only"])?;
        is_complete &= !is_skipped;
        if !is_skipped {
            let as_field = {
                let ty = &field.ty;
                quote_spanned!(ty.span()=> <#ty as ::dsvm::__private::Field>)
            };
            described.push(quote!(#as_field::describe(types, #name, ::core::mem::offset_of!(Self, #member), #is_read_only)));
            borrows.push(quote!(#as_field::BORROWS));
        }
    }

    let lifetimes = generics.params.len();
    let has_lifetimes = lifetimes > 0;
    let at = |lifetime: TokenStream| {
        let all = std::iter::repeat_n(lifetime, lifetimes);
        quote!(#ident<#(#all),*>)
    };
    let (erased, at_call, at_longer) =
        (at(quote!('static)), at(quote!('call)), at(quote!('longer)));
    let (parameters, arguments, conditions) = generics.split_for_impl();
    let name = &options.name;
    Ok(quote! {
        // SAFETY: the offsets are the compiler's, and each field's type describes itself.
        unsafe impl #parameters ::dsvm::__private::Expose for #ident #arguments #conditions {
            type Erased = #erased;
            type At<'call> = #at_call;
            const BORROWS: bool = #has_lifetimes #(|| #borrows)*;

            fn script_type(types: &mut ::dsvm::__private::Types) -> ::dsvm::__private::HostType {
                types.add_struct::<Self>(#name, #is_complete, |types| ::std::vec![#(#described),*])
            }
        }

        impl #parameters ::dsvm::Expose for #ident #arguments #conditions {}
        ::dsvm::__expose_in_place!([#parameters] #ident #arguments);

        // A host function sees the struct with shorter lifetimes, so it must be covariant in them.
        const _: () = {
            fn _is_covariant<'call, 'longer: 'call>(value: &'call #at_longer) -> &'call #at_call {
                value
            }
        };
    })
}
