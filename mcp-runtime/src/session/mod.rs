//! The way back to a client: queues that handlers fill and transports drain.

mod hub;
mod mailbox;
#[cfg(any(feature = "redis", feature = "tasks"))]
pub(crate) mod replicas;
mod state;

pub(crate) use self::hub::{Hub, Subscription};
pub(crate) use self::mailbox::{Mail, Mailbox};
#[cfg(feature = "redis")]
pub(crate) use self::state::Errand;
pub(crate) use self::state::{Registration, Session};
