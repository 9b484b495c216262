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
    let service = match scope.block {
        // A reborrow would tie the hook's future to the closure; this moves the reference out.
        Some(_) if scope.is_exclusive => quote!({ let #this = #this; #this }),
        Some(_) => quote!(&*#this),
        None => quote!(&()),
    };
    let lock = scope.lock();
    let classify = probes::classify(&quote!(returned(&#output)), meaning, (start, at));
    let invoke = quote_spanned!(start=> __mcp::#invoke::call);
    let body = quote! {
        #lock
        let #function = || #invoke(#path, #service, &#request);
        let #output = __mcp::asyncness(&#function).runner().run(#function).await;
        #classify
        #returns.render(#output)
    };
    scope.closure(&request, at, &body)
}
