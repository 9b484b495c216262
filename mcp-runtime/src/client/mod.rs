//! A client in the server's own process, for the command line and for tests.
//!
//! It speaks real JSON-RPC to the dispatcher, so a request takes the same path as one from a transport.

mod connection;
mod request;

use serde_json::Value;

pub(crate) use self::connection::{Connection, Profile};
use crate::Error;
use crate::support::BoxFuture;

/// Whoever is behind the client: a person at a terminal, or a test's script.
pub(crate) trait Host: Send + Sync {
    /// The result of a request of the server's, such as `elicitation/create`. An error fails the call that asked.
    fn answer<'a>(
        &'a self,
        method: &'a str,
        params: &'a Value,
    ) -> BoxFuture<'a, Result<Value, Error>>;

    /// A notification that came in the course of a request.
    fn notified(&self, method: &str, params: &Value);
}
