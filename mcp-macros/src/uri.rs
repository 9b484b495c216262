//! `uri!`, which fills in a URI template.

use mcp_runtime_syntax::uri_template::distinct_variables;
use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, LitStr, Token};

use crate::{runtime, shape};

pub(crate) fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let (template, mut given) = parse.parse2(input)?;
    let mistake = |message| Error::new(template.span(), message);
    let mut values = Vec::new();
    for name in distinct_variables(&template.value()).map_err(mistake)? {
        let value = match given.iter().position(|(key, _)| key.unraw() == name) {
            Some(index) => given.remove(index).1,
            None => {
                let mut variable: Ident = syn::parse_str(&name)
                    .or_else(|_| syn::parse_str(&format!("r#{name}")))
                    .map_err(|_| {
                        mistake(format!(
                            "`{name}` is not a name in Rust; rename the variable"
                        ))
                    })?;
                variable.set_span(template.span());
                syn::parse_quote!(#variable)
            }
        };
        let strings =
            quote_spanned!(shape::ends(&value).0=> __mcp::variable(__value).strings(__value));
        values.push(quote!((#name, match &#value { __value => #strings })));
    }
    if let Some((unused, _)) = given.first() {
        return Err(Error::new(
            unused.span(),
            format!("the template has no further `{{{unused}}}`; remove this value"),
        ));
    }
    let runtime = runtime::path(None);
    Ok(quote!({
        use #runtime::__private as __mcp;
        __mcp::fill_template(#template, &[#(#values),*])
    }))
}

fn parse(input: ParseStream) -> syn::Result<(LitStr, Vec<(Ident, Expr)>)> {
    let (template, mut given) = (input.parse()?, Vec::new());
    while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
        if !input.peek2(Token![=]) {
            return Err(
                input.error("name each value, as in `uri!(\"stock://{sku}\", sku = line.code)`")
            );
        }
        let name = Ident::parse_any(input)?;
        input.parse::<Token![=]>()?;
        given.push((name, input.parse()?));
    }
    Ok((template, given))
}
