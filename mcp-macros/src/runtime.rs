//! The name under which the user's crate knows `mcp-runtime`.

use std::path::{Path, PathBuf};

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::Expr;
use toml::de::{DeTable, DeValue};

const PACKAGE: &str = "mcp-runtime";

/// The path of the runtime: the `crate` option, or else what `Cargo.toml` calls it.
pub(crate) fn path(option: Option<&Expr>) -> TokenStream {
    if let Some(path) = option {
        return quote!(#path);
    }
    std::env::var_os("CARGO_MANIFEST_DIR")
        .and_then(|folder| dependency_name(&PathBuf::from(folder)))
        .and_then(|name| syn::parse_str::<Ident>(&name.replace('-', "_")).ok())
        .map_or_else(|| quote!(::mcp_runtime), |name| quote!(::#name))
}

fn dependency_name(folder: &Path) -> Option<String> {
    let own = dependencies(folder, |manifest| {
        let targets = entries(manifest, "target").map(|(_, target)| target);
        targets.chain([manifest]).collect()
    });
    if own.iter().any(|(name, _)| name == PACKAGE) {
        return None;
    }
    // With `name.workspace = true`, the renaming stands in the workspace's manifest.
    let inherited = folder
        .ancestors()
        .flat_map(|folder| {
            dependencies(folder, |manifest| {
                Vec::from_iter(member(manifest, "workspace"))
            })
        })
        .filter(|(shared, _)| own.iter().any(|(name, _)| name == shared));
    let mut all = own.iter().cloned().chain(inherited);
    all.find(|(_, is_runtime)| *is_runtime)
        .map(|(name, _)| name)
}

/// The name of each dependency in some sections of a manifest, and whether it renames the runtime.
fn dependencies(
    folder: &Path,
    sections: for<'a> fn(&'a DeValue<'a>) -> Vec<&'a DeValue<'a>>,
) -> Vec<(String, bool)> {
    let text = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default();
    let manifest = DeValue::Table(DeTable::parse_recoverable(&text).0.into_inner());
    sections(&manifest)
        .into_iter()
        .flat_map(|section| {
            entries(section, "dependencies").chain(entries(section, "dev-dependencies"))
        })
        .map(|(name, dependency)| {
            let package = member(dependency, "package").and_then(DeValue::as_str);
            (name.to_owned(), package == Some(PACKAGE))
        })
        .collect()
}

fn member<'a>(table: &'a DeValue<'a>, key: &str) -> Option<&'a DeValue<'a>> {
    Some(table.get(key)?.get_ref())
}

fn entries<'a>(
    table: &'a DeValue<'a>,
    key: &str,
) -> impl Iterator<Item = (&'a str, &'a DeValue<'a>)> + use<'a> {
    let entries = member(table, key)
        .and_then(DeValue::as_table)
        .into_iter()
        .flatten();
    entries.map(|(name, value)| (&**name.get_ref(), value.get_ref()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    fn name(workspace: &str, package: &str) -> Option<String> {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("member");
        fs::create_dir(&folder).unwrap();
        fs::write(root.path().join("Cargo.toml"), workspace).unwrap();
        fs::write(folder.join("Cargo.toml"), package).unwrap();
        super::dependency_name(&folder)
    }

    const SHARED: &str = "[workspace.dependencies]\nmcp = { package = 'mcp-runtime' }";

    #[test]
    fn every_spelling_of_a_renaming() {
        for manifest in [
            "[dependencies]\nmcp = {\n  features = [\n\"a\", # ]\n],\n  package = 'mcp-runtime',\n}",
            "[dependencies.mcp]\npackage = \"mcp-runtime\"\n[[bin]]\nname = \"x\"",
            "[dev-dependencies]\n\"mcp\".package = \"mcp-runtime\"",
            "[target.'cfg(unix)'.dependencies]\nmcp = { package = \"mcp-runtime\" }",
            "\u{feff}[ dependencies ] # ours\r\nmcp={package=\"mcp-runtime\"}\r\n",
        ] {
            assert_eq!(name("", manifest).as_deref(), Some("mcp"), "{manifest}");
        }
        assert_eq!(
            name(SHARED, "dependencies.mcp.workspace = true").as_deref(),
            Some("mcp")
        );
    }

    #[test]
    fn other_tables_and_unused_workspace_entries_rename_nothing() {
        for manifest in [
            "[package.metadata.dependencies]\nmcp.package = 'mcp-runtime'",
            "[dependencies]\nmcp-runtime = '1'\nold.package = 'mcp-runtime'",
        ] {
            assert_eq!(name(SHARED, manifest), None, "{manifest}");
        }
    }
}
