//! The type that a derive is for.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Error, Ident, ImplGenerics, Type, TypeGenerics, WhereClause};

use crate::attributes::Options;

pub struct Subject<'a> {
    pub ident: &'a Ident,
    pub options: Options,
    pub parameters: ImplGenerics<'a>,
    pub arguments: TypeGenerics<'a>,
    pub conditions: Option<&'a WhereClause>,
    lifetimes: usize,
}

impl<'a> Subject<'a> {
    pub fn new(input: &'a DeriveInput) -> syn::Result<Subject<'a>> {
        let lifetimes = input.generics.lifetimes().count();
        if lifetimes != input.generics.params.len() {
            let message = "a script's type has one name, so it cannot be generic over types: \
                derive `Expose` for a struct that has one instance of it as a skipped field, or is opaque";
            return Err(Error::new_spanned(&input.generics, message));
        }
        let options = Options::read(&input.ident, &input.attrs, &["opaque"])?;
        let (parameters, arguments, conditions) = input.generics.split_for_impl();
        Ok(Subject { ident: &input.ident, options, parameters, arguments, conditions, lifetimes })
    }

    pub fn has_lifetimes(&self) -> bool {
        self.lifetimes > 0
    }

    /// The type, with `lifetime` for each of its own.
    pub fn at(&self, lifetime: TokenStream) -> TokenStream {
        let (ident, all) = (self.ident, std::iter::repeat_n(lifetime, self.lifetimes));
        quote!(#ident<#(#all),*>)
    }

    /// A closure that adds its doc comment, those of `members`, and its methods.
    pub fn description<'m>(&self, members: impl IntoIterator<Item = &'m Options>) -> TokenStream {
        let (own, erased) = (&self.options.comment, self.at(quote!('static)));
        let members = members
            .into_iter()
            .map(|Options { name, comment, .. }| quote!(description.comment(#name, #comment);));
        quote! {
            |description: &mut __dsvm::Description| {
                #[allow(unused_imports)]
                use __dsvm::NoMethods as _;
                description.comment("", #own);
                #(#members)*
                <#erased>::__dsvm_methods(description);
            }
        }
    }

    /// Lets it be passed and returned as a copy, unless it has a lifetime.
    pub fn by_value(&self, manner: TokenStream) -> Option<TokenStream> {
        let ident = self.ident;
        (!self.has_lifetimes()).then(|| quote!(::dsvm::__cross_by_value!(#manner [] #ident);))
    }
}

/// `ty` as a `Cross`, so that an error points at the field.
pub fn as_cross(ty: &Type) -> TokenStream {
    quote_spanned!(ty.span()=> <#ty as ::dsvm::__private::Cross>)
}
