//! Calls of the functions that `complete = path` and `list = path` name.
//!
//! The macro cannot see their signatures, so the runtime's traits work out which arguments they take,
//! and whether they are `async`.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::Expr;

use super::{Scope, local, probes};
use crate::shape;

pub(super) fn completer(path: &Expr, scope: Scope) -> TokenStream {
    hook(path, scope, "Complete", "suggestions")
}

pub(super) fn lister(path: &Expr, scope: Scope) -> TokenStream {
    hook(path, scope, "List", "instances")
}

fn hook(path: &Expr, scope: Scope, invoke: &str, meaning: &str) -> TokenStream {
    let (request, function, output, returns) = (
        local("request"),
        local("function"),
        local("output"),
        local("returns"),
    );
    let (start, at) = shape::ends(path);
    let invoke = Ident::new(invoke, start);
    let this = local("this");
    let service = if scope.0.is_some() {
        quote!(&*#this)
    } else {
        quote!(&())
    };
    let classify = probes::classify(&quote!(returned(&#output)), meaning, (start, at));
    let invoke = quote_spanned!(start=> __mcp::#invoke::call);
    let body = quote! {
        let #function = || #invoke(#path, #service, &#request);
        let #output = __mcp::asyncness(&#function).runner().run(#function).await;
        #classify
        #returns.render(#output)
    };
    scope.closure(&request, at, &body)
}
