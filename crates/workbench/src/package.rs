//! What Cargo says about a program.

/// The `[package]` of a program's `Cargo.toml`. A field that is not set there is empty.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "the fields are Cargo's")]
pub struct Package {
    pub name: &'static str,
    pub version: &'static str,
    pub description: &'static str,
    /// Separated by colons.
    pub authors: &'static str,
    pub license: &'static str,
    pub repository: &'static str,
    pub homepage: &'static str,
}
