//! What the commands of an MCP server do with the protocol's JSON and with clients' files.
//!
//! | Module | Serves |
//! |---|---|
//! | [`check`] | `check`: lints a [`Catalogue`], and compares it with a saved one |
//! | [`install`] | `install`: puts a server into a client's settings |
//! | `bundle` | `bundle` and `registry-entry`, with the feature of that name |
//! | [`launch`] | A bundled server: reads the settings that its host passes |
//! | [`arguments`] | `call` and `prompt`: reads `key=value` words |
//! | [`terminal`] | All of them: shows results and progress, and asks a tool's questions |

#![warn(missing_docs)]

mod alternatives;
pub mod arguments;
#[cfg(feature = "bundle")]
pub mod bundle;
mod catalogue;
pub mod check;
mod file;
mod flags;
pub mod install;
mod json;
pub mod launch;
mod package;
pub mod terminal;

pub use self::catalogue::Catalogue;
pub use self::package::Package;
