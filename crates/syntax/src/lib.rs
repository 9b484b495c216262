//! The small grammars that both mcp-runtime and its macros read. Depend on `mcp-runtime` instead.

pub mod names;
mod nearest;
pub mod uri_template;

pub use self::nearest::nearest;
