//! A client in the server's own process, for the command line and for tests.
//!
//! It speaks real JSON-RPC to the dispatcher, so a request takes the same path as one from a transport.

mod connection;
mod host;
mod request;

pub(crate) use self::connection::{Connection, Profile};
pub(crate) use self::host::Host;
