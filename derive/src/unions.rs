//! Enums with fields, which are variants to scripts.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{DataEnum, Ident, Member, Variant};

use crate::attributes::Options;
use crate::subject::{Subject, as_cross};

struct Alternative<'a> {
    ident: &'a Ident,
    options: Options,
    /// The fields: what Rust and scripts call each, and its type as a `Cross`.
    members: Vec<Member>,
    names: Vec<String>,
    types: Vec<TokenStream>,
}

impl<'a> Alternative<'a> {
    fn new(variant: &'a Variant) -> syn::Result<Alternative<'a>> {
        let name = |(position, field): (usize, &syn::Field)| {
            let unnamed = match variant.fields.len() {
                1 => format_ident!("value"),
                _ => format_ident!("value{position}"),
            };
            Ok(Options::read(field.ident.as_ref().unwrap_or(&unnamed), &field.attrs, &[])?.name)
        };
        Ok(Alternative {
            ident: &variant.ident,
            options: Options::read(&variant.ident, &variant.attrs, &[])?,
            members: variant.fields.members().collect(),
            names: variant.fields.iter().enumerate().map(name).collect::<syn::Result<_>>()?,
            types: variant.fields.iter().map(|field| as_cross(&field.ty)).collect(),
        })
    }
}

pub fn expand(subject: &Subject<'_>, data: &DataEnum) -> syn::Result<TokenStream> {
    let Subject { ident, options, parameters, arguments, conditions, .. } = subject;
    let alternatives =
        data.variants.iter().map(Alternative::new).collect::<syn::Result<Vec<_>>>()?;
    let (mut layouts, mut described, mut writes, mut reads) =
        (vec![quote!(__dsvm::CopyLayout::INT)], Vec::new(), Vec::new(), Vec::new());
    for (tag, Alternative { ident, options, members, names, types }) in (0_i32..).zip(&alternatives)
    {
        let (name, before) = (&options.name, layouts.len());
        let bindings: Vec<_> = (0..members.len()).map(|at| format_ident!("field{at}")).collect();
        described.push(quote!((#name, ::std::vec![#((#names, #types::copy_type(types))),*])));
        writes.push(quote! {
            Self::#ident { #(#members: #bindings),* } => {
                to.pointer::<i32>().write(#tag);
                places.skip(&layouts[..#before]);
                #(#types::write(#bindings, places.next(#types::LAYOUT), transfer)?;)*
            }
        });
        reads.push(quote! {
            #tag => {
                places.skip(&layouts[..#before]);
                Self::#ident { #(#members: #types::read(places.next(#types::LAYOUT), transfer)?),* }
            }
        });
        layouts.extend(types.iter().map(|ty| quote!(#ty::LAYOUT)));
    }
    let (name, erased, is_owned) =
        (&options.name, subject.at(quote!('static)), !subject.has_lifetimes());
    let description = subject.description(alternatives.iter().map(|it| &it.options));
    let by_value = subject.by_value(quote!());
    Ok(quote! {
        // SAFETY: a copy is the tag, and then a copy of each field of each alternative.
        unsafe impl #parameters __dsvm::Cross for #ident #arguments #conditions {
            type Native = __dsvm::Address;
            const LAYOUT: __dsvm::CopyLayout = __dsvm::CopyLayout::of_fields(&[#(#layouts),*]);
            const BOXED_LAYOUT: __dsvm::CopyLayout = __dsvm::CopyLayout::POINTER;
            const IS_BOXED_AS_REF: bool = true;
            const IS_OWNED: bool = #is_owned;

            fn copy_type(types: &mut __dsvm::Types) -> __dsvm::HostType {
                types.add_union::<#erased>(#name, |types| ::std::vec![#(#described),*], #description)
            }

            #[inline]
            unsafe fn write(&self, to: __dsvm::Address, transfer: &__dsvm::Transfer<'_>) -> __dsvm::Fallible<()> {
                let (mut places, layouts) = (__dsvm::Fields::at(to), const { &[#(#layouts),*] });
                // SAFETY: the caller vouches for the whole.
                unsafe {
                    match self {
                        #(#writes)*
                    }
                }
                ::core::result::Result::Ok(())
            }

            #[inline]
            unsafe fn read(from: __dsvm::Address, transfer: &__dsvm::Transfer<'_>) -> __dsvm::Fallible<Self> {
                let (mut places, layouts) = (__dsvm::Fields::at(from), const { &[#(#layouts),*] });
                // SAFETY: the caller vouches for the whole, whose tag says which fields count.
                ::core::result::Result::Ok(unsafe {
                    match from.pointer::<i32>().read() {
                        #(#reads)*
                        _ => return ::core::result::Result::Err(__dsvm::unsupported()),
                    }
                })
            }
        }

        #by_value
    })
}
