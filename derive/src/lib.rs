//! `#[derive(Expose)]`. Use it through the `dsvm` crate, which documents it.

mod attributes;
mod enums;
mod structs;

use proc_macro::TokenStream;
use syn::{Data, DeriveInput, Error, parse_macro_input};

/// Lets scripts use a struct in place, or the constants of an enum.
#[proc_macro_derive(Expose, attributes(dsvm))]
pub fn derive_expose(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    expand(&input).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> syn::Result<proc_macro2::TokenStream> {
    if input.generics.lifetimes().count() != input.generics.params.len() {
        return Err(Error::new_spanned(
            &input.generics,
            "a script's type has one name, so it cannot be generic over types",
        ));
    }
    let options = attributes::Options::read(&input.ident, &input.attrs, &["opaque"])?;
    match &input.data {
        _ if options.is_opaque => structs::expand(input, &options, &syn::Fields::Unit),
        Data::Struct(data) => structs::expand(input, &options, &data.fields),
        Data::Enum(data) => enums::expand(input, &options, data),
        Data::Union(_) => {
            Err(Error::new_spanned(&input.ident, "a union can only be `#[dsvm(opaque)]`"))
        }
    }
}
