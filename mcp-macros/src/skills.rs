//! `skills!`, which checks a folder of skills and embeds it.

use std::path::PathBuf;

use mcp_runtime_syntax::skills;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, LitStr};

use crate::runtime;

pub(crate) fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let written: LitStr = syn::parse2(input)?;
    let mistake = |message: String| Error::new(written.span(), message);
    let folder = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default())
        .join(written.value());
    let mut embedded = Vec::new();
    for skills::File { path, location } in skills::files(&folder).map_err(mistake)? {
        if skills::folder_of(&path).is_some() {
            let bytes = std::fs::read(&location)
                .map_err(|error| mistake(format!("cannot read {path}: {error}")))?;
            skills::front_matter(&path, &bytes).map_err(mistake)?;
        }
        let location = location.to_string_lossy();
        embedded.push(quote!((#path, ::core::include_bytes!(#location))));
    }
    let (runtime, folder) = (runtime::path(None), folder.to_string_lossy());
    // A release build holds no path of its author's machine.
    Ok(
        quote!(#runtime::__private::embedded_skills(&[#(#embedded),*], if ::core::cfg!(debug_assertions) { #folder } else { "" })),
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn bad_front_matter_is_an_error_that_names_its_file() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("count")).unwrap();
        std::fs::write(
            folder.path().join("count/SKILL.md"),
            "---\nname: count\n---\n",
        )
        .unwrap();
        let path = folder.path().to_str().unwrap();
        let error = super::expand(quote::quote!(#path)).unwrap_err().to_string();
        assert!(
            error.starts_with("count/SKILL.md: its front matter needs `description`"),
            "{error}"
        );
    }
}
