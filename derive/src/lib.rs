//! `#[derive(Expose)]` and `#[methods]`. Use them through the `dsvm` crate.

mod attributes;
mod enums;
mod methods;
mod newtypes;
mod structs;
mod subject;
mod unions;

use proc_macro::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Fields, ItemImpl, parse_macro_input};

use self::subject::Subject;

/// Lets scripts use a struct, a newtype or an enum. The trait `Expose` says how.
#[proc_macro_derive(Expose, attributes(dsvm))]
pub fn derive_expose(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    expand(&input).unwrap_or_else(Error::into_compile_error).into()
}

/// Lets scripts call the functions of one `impl` block of a type that derives `Expose`.
///
/// They are registered with the type, and their doc comments reach its declarations. One that takes `self`
/// is a method, and any other is called as `Type::name(...)`. A result that borrows is copied.
///
/// | Attribute | On | Does |
/// |---|---|---|
/// | `#[dsvm::methods(Add, Mul<f32>, ...)]` | The block | Also offers the operators of these traits, which the type implements |
/// | `#[dsvm(name = "...")]` | A function | Gives it another name, such as `operator[]` |
/// | `#[dsvm(skip)]` | A function | Hides it |
///
/// The traits are those of `std::ops` for arithmetic and bits, with their `Assign` forms, `Neg`, `Not`,
/// `PartialEq` and `PartialOrd`.
#[proc_macro_attribute]
pub fn methods(operators: TokenStream, block: TokenStream) -> TokenStream {
    let mut block = parse_macro_input!(block as ItemImpl);
    let added =
        methods::expand(operators.into(), &mut block).unwrap_or_else(Error::into_compile_error);
    quote!(#block #added).into()
}

fn expand(input: &DeriveInput) -> syn::Result<proc_macro2::TokenStream> {
    let subject = Subject::new(input)?;
    let Subject { ident, parameters, arguments, conditions, .. } = &subject;
    let expanded = match &input.data {
        _ if subject.options.is_opaque => structs::expand(&subject, &Fields::Unit),
        Data::Struct(data) => match &data.fields {
            Fields::Unnamed(fields) if fields.unnamed.len() == 1 => {
                newtypes::expand(&subject, &fields.unnamed[0])
            }
            fields => structs::expand(&subject, fields),
        },
        Data::Enum(data) if data.variants.iter().all(|variant| variant.fields.is_empty()) => {
            enums::expand(&subject, data)
        }
        Data::Enum(data) => unions::expand(&subject, data),
        Data::Union(_) => Err(Error::new_spanned(ident, "a union can only be `#[dsvm(opaque)]`")),
    }?;
    Ok(quote! {
        impl #parameters ::dsvm::Expose for #ident #arguments #conditions {}
        const _: () = {
            use ::dsvm::__private as __dsvm;
            #expanded
        };
    })
}
