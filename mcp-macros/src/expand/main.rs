//! The program's entry point.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{FnArg, ReturnType};

use super::local;
use crate::item::Function;
use crate::shape;

/// What `--version` and `bundle` say of the program, in the order that the runtime reads them.
const PACKAGE_VARIABLES: [&str; 7] = [
    "CARGO_PKG_NAME",
    "CARGO_PKG_VERSION",
    "CARGO_PKG_DESCRIPTION",
    "CARGO_PKG_AUTHORS",
    "CARGO_PKG_LICENSE",
    "CARGO_PKG_REPOSITORY",
    "CARGO_PKG_HOMEPAGE",
];

/// Nests the user's function in a real `main`. If it is not `sound`, nothing calls it.
pub(crate) fn main(function: &Function, sound: bool, runtime: &TokenStream) -> TokenStream {
    let Function {
        attrs,
        vis,
        sig,
        body,
    } = function;
    let name = &sig.ident;
    let run = if sound {
        run(function)
    } else {
        quote!(::std::process::ExitCode::FAILURE)
    };
    let docs = attrs.iter().filter(|attr| attr.path().is_ident("doc"));
    let outer = Ident::new(
        &name.to_string().replace("r#", ""),
        Span::call_site().located_at(name.span()),
    );
    quote! {
        #(#docs)*
        #vis fn #outer() -> ::std::process::ExitCode {
            use #runtime::__private as __mcp;
            #(#attrs)* #sig #body
            #run
        }
    }
}

fn run(Function { sig, .. }: &Function) -> TokenStream {
    let (name, args) = (&sig.ident, local("args"));
    let args_type = match sig.inputs.first() {
        Some(FnArg::Typed(typed)) => Some(&typed.ty),
        _ => None,
    };
    let passed = args_type.map(|_| &args);
    let built = match sig.asyncness {
        Some(_) => quote!(#name(#passed).await),
        None => quote!(__mcp::may_block(|| #name(#passed))),
    };
    let at = match &sig.output {
        ReturnType::Type(_, ty) => shape::ends(ty).0,
        ReturnType::Default => name.span(),
    };
    let server =
        quote_spanned!(at=> { let __output = #built; __mcp::IntoServer::into_server(__output) });
    let variables = PACKAGE_VARIABLES.iter();
    let package = quote!([#(::core::option_env!(#variables)),*]);
    match args_type {
        Some(ty) => quote!(__mcp::main::<#ty, _>(#package, |#args| async move #server)),
        None => quote!(__mcp::main_without_args(#package, || async move #server)),
    }
}
