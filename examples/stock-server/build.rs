//! Rebuilds when a file is added to a skill, which `skills!` cannot see by itself.

fn main() {
    println!("cargo::rerun-if-changed=skills");
}
