//! What the replicas of one server share. A single process has none of this.

#![allow(dead_code, reason = "which parts use it depends on the features")]

mod journal;

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;

pub(crate) use self::journal::Journal;
#[cfg(feature = "redis")]
pub(crate) use self::journal::Notice;
use crate::Error;
use crate::protocol::notification::Change;
use crate::protocol::rpc_error;
use crate::support::BoxFuture;

pub(crate) type Fields = HashMap<String, String>;

/// Gives this replica's answer to another's question, if it has one.
pub(crate) type Responder = Box<dyn Fn(Value) -> BoxFuture<'static, Option<Value>> + Send + Sync>;

pub(crate) type Attempt<'a, T> = BoxFuture<'a, Result<T, Unreachable>>;

/// The shared store cannot be reached.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unreachable;

impl From<Unreachable> for Error {
    fn from(_: Unreachable) -> Self {
        rpc_error::overloaded("the store that the replicas share is unavailable; try again shortly")
    }
}

/// A change to one field of a record.
#[derive(Clone, Debug)]
pub(crate) enum Edit {
    Set(String, String),
    SetIfAbsent(String, String),
    Remove(String),
}

/// The state of the connection to the shared store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Health {
    pub up: bool,
    /// It has been up for so long that the other replicas are back too, and have restored their records.
    pub settled: bool,
    /// Counts the connections made.
    pub connections: u64,
    /// Counts the times that the store has come back without its data.
    pub losses: u64,
}

/// Records and messages shared with the other replicas. Nothing here waits for an outage to end.
pub(crate) trait Replicas: Send + Sync {
    /// This process's own id.
    fn id(&self) -> &str;

    fn health(&self) -> watch::Receiver<Health>;

    /// Whether a replica has stopped for certain.
    fn is_gone<'a>(&'a self, replica: &'a str) -> Attempt<'a, bool>;

    /// Passes on a change that this process's listeners have been told of.
    fn announce(&self, change: &Change);

    /// The recent changes of all replicas.
    fn journal(&self) -> &Journal;

    /// A record that does not exist has no fields.
    fn read<'a>(&'a self, key: &'a str) -> Attempt<'a, Fields>;

    /// Makes all the edits or none, and keeps the record for `ttl` from now.
    fn write<'a>(&'a self, key: &'a str, edits: Vec<Edit>, ttl: Duration) -> Attempt<'a, ()>;

    /// The first answer of another replica, or `None` once each has had its turn. All of them are asked.
    fn ask(&self, topic: &'static str, question: Value) -> Attempt<'_, Option<Value>>;

    /// Answers the other replicas' questions on a topic.
    fn respond(&self, topic: &'static str, responder: Responder);

    /// Runs work in the background that shutdown waits for.
    fn spawn(&self, work: BoxFuture<'static, ()>);
}
