//! `#[dsvm(...)]` and `#[repr(...)]`.

use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Attribute, Ident, LitStr, Meta, Token};

/// What the attributes of a type, a field or a variant say.
#[derive(Default)]
pub struct Options {
    /// What scripts call it.
    pub name: String,
    pub is_opaque: bool,
    pub is_skipped: bool,
    pub is_read_only: bool,
    pub representations: Vec<Ident>,
}

impl Options {
    pub fn read(ident: &Ident, attributes: &[Attribute]) -> syn::Result<Options> {
        let mut options = Options { name: ident.unraw().to_string(), ..Options::default() };
        for attribute in attributes {
            if attribute.path().is_ident("repr") {
                let listed =
                    attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)?;
                options
                    .representations
                    .extend(listed.iter().filter_map(|meta| meta.path().get_ident().cloned()));
            } else if attribute.path().is_ident("dsvm") {
                attribute.parse_nested_meta(|meta| {
                    match meta.path.get_ident().map(Ident::to_string).as_deref() {
                        Some("name") => options.name = meta.value()?.parse::<LitStr>()?.value(),
                        Some("opaque") => options.is_opaque = true,
                        Some("skip") => options.is_skipped = true,
                        Some("read_only") => options.is_read_only = true,
                        _ => {
                            return Err(
                                meta.error("expected `name`, `opaque`, `skip` or `read_only`")
                            );
                        }
                    }
                    Ok(())
                })?;
            }
        }
        Ok(options)
    }

    pub fn has_representation(&self, name: &str) -> bool {
        self.representations.iter().any(|found| found == name)
    }
}
