//! Structs with named fields, and opaque types.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Fields, Ident, Type};

use crate::attributes::Options;
use crate::subject::{Subject, as_cross};

struct Field<'a> {
    member: &'a Ident,
    ty: &'a Type,
    options: Options,
}

pub fn expand(subject: &Subject<'_>, fields: &Fields) -> syn::Result<TokenStream> {
    let Subject { ident, options, parameters, arguments, conditions, .. } = subject;
    if !options.is_opaque && options.has_representation("packed") {
        let message = "scripts read a struct in place, so it cannot be `packed`: remove that, or write `#[dsvm(opaque)]`";
        return Err(Error::new_spanned(ident, message));
    }
    let mut visible = Vec::new();
    for field in fields {
        let unnamed = || {
            Error::new_spanned(
                field,
                "scripts go by name: name the fields, or write `#[dsvm(opaque)]`",
            )
        };
        let member = field.ident.as_ref().ok_or_else(unnamed)?;
        let options = Options::read(member, &field.attrs, &["skip", "read_only"])?;
        visible.extend((!options.is_skipped).then_some(Field { member, ty: &field.ty, options }));
    }
    let is_complete = !options.is_opaque && visible.len() == fields.len();
    let can_be_made = is_complete && !visible.iter().any(|it| it.options.is_read_only);
    let described = visible.iter().map(|Field { member, ty, options: Options { name, is_read_only, .. } }| {
        quote_spanned!(ty.span()=> types.field::<#ty>(#name, ::core::mem::offset_of!(Self, #member), #is_read_only))
    });

    let [erased, at_call, at_longer] =
        [quote!('static), quote!('call), quote!('longer)].map(|it| subject.at(it));
    let (name, has_lifetimes) = (&options.name, subject.has_lifetimes());
    let description = subject.description(visible.iter().map(|it| &it.options));
    let copying = if can_be_made { copying(&visible) } else { not_copying() };
    let by_value = subject.by_value(quote!(place)).filter(|_| can_be_made);
    Ok(quote! {
        // SAFETY: the offsets are the compiler's, and each field's type describes itself.
        unsafe impl #parameters __dsvm::Expose for #ident #arguments #conditions {
            type Erased = #erased;
            type At<'call> = #at_call;
            const BORROWS: bool = #has_lifetimes;

            fn script_type(types: &mut __dsvm::Types) -> __dsvm::HostType {
                types.add_struct::<Self>(#name, #is_complete, |types| ::std::vec![#(#described),*], #description)
            }
        }

        // SAFETY: a copy is the same bytes if every field is plain, and otherwise a copy of each field.
        unsafe impl #parameters __dsvm::Cross for #ident #arguments #conditions {
            type Native = __dsvm::Address;
            const BOXED_LAYOUT: __dsvm::CopyLayout = __dsvm::CopyLayout::POINTER;
            const IS_BOXED_AS_REF: bool = true;
            #copying

            fn copy_type(types: &mut __dsvm::Types) -> __dsvm::HostType {
                <Self as __dsvm::Expose>::script_type(types)
            }

            fn element_type(types: &mut __dsvm::Types) -> ::core::option::Option<__dsvm::HostType> {
                ::core::option::Option::Some(<Self as __dsvm::Expose>::script_type(types))
            }

            #[inline]
            fn locate(&self) -> ::core::option::Option<__dsvm::Address> {
                ::core::option::Option::Some(__dsvm::Address::of(self))
            }
        }

        #by_value

        // A host function sees the struct with shorter lifetimes, so it must be covariant in them.
        fn _is_covariant<'call, 'longer: 'call>(value: &'call #at_longer) -> &'call #at_call {
            value
        }
    })
}

/// The items of `Cross` for a struct of which `fields` are all, and writable.
fn copying(fields: &[Field<'_>]) -> TokenStream {
    let (members, types): (Vec<_>, Vec<_>) =
        fields.iter().map(|it| (it.member, as_cross(it.ty))).unzip();
    let has_fields = !fields.is_empty();
    quote! {
        // The same rule as the type checker's.
        const IS_PLAIN: bool = #has_fields && ::core::mem::align_of::<Self>() <= 8 #(&& #types::IS_PLAIN)*;
        const LAYOUT: __dsvm::CopyLayout = match <Self as __dsvm::Cross>::IS_PLAIN {
            true => __dsvm::CopyLayout::plain(::core::mem::size_of::<Self>(), ::core::mem::align_of::<Self>()),
            false => __dsvm::CopyLayout::of_fields(&[#(#types::LAYOUT),*]),
        };

        #[inline]
        #[allow(unused_mut, unused_variables)]
        unsafe fn write(&self, to: __dsvm::Address, transfer: &__dsvm::Transfer<'_>) -> __dsvm::Fallible<()> {
            let mut places = __dsvm::Fields::at(to);
            // SAFETY: the caller vouches for the whole.
            unsafe {
                if <Self as __dsvm::Cross>::IS_PLAIN {
                    to.pointer::<Self>().copy_from_nonoverlapping(self, 1);
                } else {
                    #(#types::write(&self.#members, places.next(#types::LAYOUT), transfer)?;)*
                }
            }
            ::core::result::Result::Ok(())
        }

        #[inline]
        #[allow(unused_mut, unused_variables)]
        unsafe fn read(from: __dsvm::Address, transfer: &__dsvm::Transfer<'_>) -> __dsvm::Fallible<Self> {
            let mut places = __dsvm::Fields::at(from);
            // SAFETY: the caller vouches for the whole, and a script keeps a plain struct valid.
            ::core::result::Result::Ok(unsafe {
                match <Self as __dsvm::Cross>::IS_PLAIN {
                    true => from.pointer::<Self>().read(),
                    false => Self { #(#members: #types::read(places.next(#types::LAYOUT), transfer)?),* },
                }
            })
        }
    }
}

/// The same for one that scripts cannot copy.
fn not_copying() -> TokenStream {
    quote! {
        const LAYOUT: __dsvm::CopyLayout = __dsvm::CopyLayout::POINTER;

        unsafe fn write(&self, _: __dsvm::Address, _: &__dsvm::Transfer<'_>) -> __dsvm::Fallible<()> {
            ::core::result::Result::Err(__dsvm::unsupported())
        }

        unsafe fn read(_: __dsvm::Address, _: &__dsvm::Transfer<'_>) -> __dsvm::Fallible<Self> {
            ::core::result::Result::Err(__dsvm::unsupported())
        }
    }
}
