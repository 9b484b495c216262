//! What the commands of an MCP server do with the protocol's JSON and with clients' files.
//!
//! | Module | Serves |
//! |---|---|
//! | [`check`] | `check`: lints a [`Catalogue`], and compares it with a saved one |
//! | [`install`] | `install`: puts a server into a client's settings |
//! | [`arguments`] | `call` and `prompt`: reads `key=value` words |
//! | [`terminal`] | All of them: shows results and progress, and asks a tool's questions |

#![warn(missing_docs)]

mod alternatives;
pub mod arguments;
mod catalogue;
pub mod check;
pub mod install;
mod json;
pub mod terminal;

pub use self::catalogue::Catalogue;
