//! `#[dsvm(...)]` and `#[repr(...)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Attribute, Ident, LitStr, Meta, Token};

/// What the attributes of a type, a field or a variant say.
#[derive(Default)]
pub struct Options {
    /// What scripts call it.
    pub name: String,
    /// An expression for its doc comment.
    pub comment: TokenStream,
    pub is_opaque: bool,
    pub is_skipped: bool,
    pub is_read_only: bool,
    pub representations: Vec<Ident>,
}

impl Options {
    /// Besides `name`, it takes only the flags that are `allowed` here.
    pub fn read(ident: &Ident, attributes: &[Attribute], allowed: &[&str]) -> syn::Result<Options> {
        let mut options = Options { name: ident.unraw().to_string(), ..Options::default() };
        let mut lines = Vec::new();
        for attribute in attributes {
            if let Meta::NameValue(doc) = &attribute.meta
                && doc.path.is_ident("doc")
            {
                lines.push(&doc.value);
            } else if attribute.path().is_ident("repr") {
                let listed =
                    attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)?;
                options
                    .representations
                    .extend(listed.iter().filter_map(|meta| meta.path().get_ident().cloned()));
            } else if attribute.path().is_ident("dsvm") {
                attribute.parse_nested_meta(|meta| {
                    let word = meta.path.get_ident().map(Ident::to_string).unwrap_or_default();
                    match (word.as_str(), allowed.contains(&word.as_str())) {
                        ("name", _) => options.name = meta.value()?.parse::<LitStr>()?.value(),
                        ("opaque", true) => options.is_opaque = true,
                        ("skip", true) => options.is_skipped = true,
                        ("read_only", true) => options.is_read_only = true,
                        _ => {
                            return Err(meta.error(
                                "expected `name`, `opaque` on a type, `skip` on a struct's field or a method, or `read_only` on a struct's field",
                            ));
                        }
                    }
                    Ok(())
                })?;
            }
        }
        Ok(Options { comment: quote!(::core::concat!(#(#lines, "\n"),*)), ..options })
    }

    pub fn has_representation(&self, name: &str) -> bool {
        self.representations.iter().any(|found| found == name)
    }
}
