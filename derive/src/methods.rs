//! `#[methods]`: the functions of an `impl` block, and the operators of the traits that it lists.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Error, FnArg, GenericArgument, ImplItem, ImplItemFn, ItemImpl, Path, PathArguments, ReturnType,
    Token, Type,
};

use crate::attributes::Options;

const BINARY: [(&str, &str); 10] = [
    ("Add", "+"),
    ("Sub", "-"),
    ("Mul", "*"),
    ("Div", "/"),
    ("Rem", "%"),
    ("BitAnd", "&"),
    ("BitOr", "|"),
    ("BitXor", "^"),
    ("Shl", "<<"),
    ("Shr", ">>"),
];

/// What to add beside `block`, from which it takes its own attributes.
pub fn expand(operators: TokenStream, block: &mut ItemImpl) -> syn::Result<TokenStream> {
    let owner = Owner::new(&block.self_ty);
    let mut added = Vec::new();
    for item in &mut block.items {
        if let ImplItem::Fn(function) = item {
            added.push(owner.method(function));
            function.attrs.retain(|attribute| !attribute.path().is_ident("dsvm"));
        }
    }
    if let Some((_, path, _)) = &block.trait_ {
        let message = "put this on the type's own `impl` block, and list an operator's trait there: `#[dsvm::methods(Add)]`";
        return Err(Error::new_spanned(path, message));
    }
    let operators = Punctuated::<Path, Token![,]>::parse_terminated.parse2(operators)?;
    added.extend(operators.iter().map(|path| owner.operator(path)));
    let added = added.into_iter().collect::<syn::Result<Vec<_>>>()?;
    let ((parameters, _, conditions), ty) = (block.generics.split_for_impl(), &block.self_ty);
    Ok(quote! {
        impl #parameters #ty #conditions {
            #[doc(hidden)]
            pub fn __dsvm_methods(description: &mut ::dsvm::__private::Description) {
                // It stands apart, so that no closure has the lifetimes of the block.
                fn add(description: &mut ::dsvm::__private::Description) {
                    #(#added)*
                }
                add(description);
            }
        }
    })
}

/// The type of the block, with its lifetimes left to be inferred.
struct Owner(TokenStream);

impl Owner {
    fn new(ty: &Type) -> Owner {
        Owner(Owner(TokenStream::new()).outside(ty.to_token_stream()))
    }

    /// The type `tokens`, as it is written outside the block.
    fn outside(&self, tokens: TokenStream) -> TokenStream {
        let mut is_lifetime = false;
        let replace = |token: TokenTree| {
            let is_apostrophe = matches!(&token, TokenTree::Punct(it) if it.as_char() == '\'');
            match (std::mem::replace(&mut is_lifetime, is_apostrophe), token) {
                (true, TokenTree::Ident(name)) if name != "static" => {
                    Ident::new("_", name.span()).into_token_stream()
                }
                (_, TokenTree::Ident(name)) if name == "Self" => self.0.clone(),
                (_, TokenTree::Group(group)) => {
                    Group::new(group.delimiter(), self.outside(group.stream())).into_token_stream()
                }
                (_, other) => other.into_token_stream(),
            }
        };
        // A lifetime's two tokens must stay side by side in one stream.
        tokens.into_iter().flat_map(replace).collect()
    }

    fn method(&self, ImplItemFn { attrs, sig, .. }: &ImplItemFn) -> syn::Result<TokenStream> {
        let Options { name, comment, is_skipped, .. } =
            Options::read(&sig.ident, attrs, &["skip"])?;
        if is_skipped {
            return Ok(TokenStream::new());
        }
        if sig.asyncness.is_some()
            || sig.unsafety.is_some()
            || sig.generics.type_params().next().is_some()
        {
            let message = "scripts cannot call a function that is `async`, `unsafe` or generic: mark it `#[dsvm(skip)]`";
            return Err(Error::new_spanned(&sig.ident, message));
        }
        let types = sig.inputs.iter().map(|input| match input {
            FnArg::Receiver(receiver) => self.outside(receiver.ty.to_token_stream()),
            FnArg::Typed(typed) => self.outside(typed.ty.to_token_stream()),
        });
        let names: Vec<_> = (0..sig.inputs.len()).map(|at| format_ident!("argument{at}")).collect();
        let (owner, function) = (&self.0, &sig.ident);
        let mut result = quote!(<#owner>::#function(#(#names),*));
        if let ReturnType::Type(_, ty) = &sig.output {
            result = owned(result, ty);
        }
        let conditions = attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        Ok(quote_spanned! {sig.span()=>
            #(#conditions)*
            {
                description.comment(#name, #comment);
                description.method(#name, |#(#names: #types),*| #result);
            }
        })
    }

    fn operator(&self, path: &Path) -> syn::Result<TokenStream> {
        let (owner, last) = (&self.0, path.segments.last().expect("a path has a segment"));
        let other = first_argument(&last.arguments)
            .map_or(owner.clone(), |ty| self.outside(ty.to_token_stream()));
        let (name, binary) =
            (last.ident.to_string(), |name| BINARY.iter().find(|it| it.0 == name).map(|it| it.1));
        let (symbols, first, second) = match name.as_str() {
            "Neg" => {
                return Ok(
                    quote_spanned!(path.span()=> description.method("operator-", |a: #owner| -a);),
                );
            }
            "Not" => {
                return Ok(
                    quote_spanned!(path.span()=> description.method("operator!", |a: #owner| !a);),
                );
            }
            "PartialEq" => (vec!["==".to_owned()], quote!(&#owner), quote!(&#other)),
            "PartialOrd" => {
                (["<", "<=", ">", ">="].map(str::to_owned).into(), quote!(&#owner), quote!(&#other))
            }
            name if let Some(symbol) = binary(name) => {
                (vec![symbol.to_owned()], owner.clone(), other)
            }
            name if let Some(symbol) = name.strip_suffix("Assign").and_then(binary) => {
                let (name, symbol): (_, TokenStream) =
                    (format!("operator{symbol}="), format!("{symbol}=").parse()?);
                return Ok(
                    quote_spanned!(path.span()=> description.method(#name, |a: &mut #owner, b: #other| *a #symbol b);),
                );
            }
            _ => {
                let message = "expected the trait of an operator, such as `Add`, `Mul<f32>` or `PartialEq`; \
                    for another, write a method with `#[dsvm(name = \"operator[]\")]`";
                return Err(Error::new_spanned(path, message));
            }
        };
        let add = |symbol: String| {
            let (name, symbol): (_, TokenStream) = (format!("operator{symbol}"), symbol.parse()?);
            Ok(
                quote_spanned!(path.span()=> description.method(#name, |a: #first, b: #second| a #symbol b);),
            )
        };
        symbols.into_iter().map(add).collect()
    }
}

fn first_argument(arguments: &PathArguments) -> Option<&Type> {
    let PathArguments::AngleBracketed(list) = arguments else { return None };
    let GenericArgument::Type(ty) = list.args.first()? else { return None };
    Some(ty)
}

/// `value`, which is a `ty`, with a copy in place of what it borrows.
fn owned(value: TokenStream, ty: &Type) -> TokenStream {
    match ty {
        Type::Reference(it) if it.lifetime.as_ref().is_none_or(|it| it.ident != "static") => {
            quote!(::std::borrow::ToOwned::to_owned(#value))
        }
        Type::Path(it)
            if let Some(last) = it.path.segments.last()
                && (last.ident == "Option" || last.ident == "Result")
                && let Some(inner @ Type::Reference(_)) = first_argument(&last.arguments) =>
        {
            let inner = owned(quote!(value), inner);
            quote!(#value.map(|value| #inner))
        }
        _ => value,
    }
}
