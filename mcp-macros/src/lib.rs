//! The attribute macros of `mcp-runtime`. Depend on that crate, which re-exports them.

mod attr;
mod check;
mod errors;
mod expand;
mod fallback;
mod item;
mod model;
mod pipeline;
mod runtime;
mod shape;
#[cfg(feature = "skills")]
mod skills;
#[cfg(test)]
mod snapshots;
mod uri;

use proc_macro::TokenStream;

use crate::attr::Kind;

#[doc = include_str!("../doc/tool.md")]
#[proc_macro_attribute]
pub fn tool(arguments: TokenStream, item: TokenStream) -> TokenStream {
    pipeline::free(Kind::Tool, arguments.into(), item.into()).into()
}

#[doc = include_str!("../doc/resource.md")]
#[proc_macro_attribute]
pub fn resource(arguments: TokenStream, item: TokenStream) -> TokenStream {
    pipeline::free(Kind::Resource, arguments.into(), item.into()).into()
}

#[doc = include_str!("../doc/prompt.md")]
#[proc_macro_attribute]
pub fn prompt(arguments: TokenStream, item: TokenStream) -> TokenStream {
    pipeline::free(Kind::Prompt, arguments.into(), item.into()).into()
}

#[doc = include_str!("../doc/service.md")]
#[proc_macro_attribute]
pub fn service(arguments: TokenStream, item: TokenStream) -> TokenStream {
    pipeline::service(arguments.into(), item.into()).into()
}

#[doc = include_str!("../doc/main.md")]
#[proc_macro_attribute]
pub fn main(arguments: TokenStream, item: TokenStream) -> TokenStream {
    pipeline::main(arguments.into(), item.into()).into()
}

#[doc = include_str!("../doc/uri.md")]
#[proc_macro]
pub fn uri(input: TokenStream) -> TokenStream {
    uri::expand(input.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Embeds a folder of [Agent Skills](https://agentskills.io), for `Server::skills`. The path starts at the package's
/// `Cargo.toml`, as in `skills!("skills")`.
///
/// Bad front matter is a compile error. Cargo rebuilds when an embedded file changes, but cannot see a new one: a
/// debug build warns of those, and `cargo::rerun-if-changed=skills` in a build script finds them.
#[cfg(feature = "skills")]
#[proc_macro]
pub fn skills(input: TokenStream) -> TokenStream {
    skills::expand(input.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
