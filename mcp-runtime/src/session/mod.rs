//! The way back to a client: queues that handlers fill and transports drain.

mod mailbox;
mod notifier;
mod requests;
mod state;

pub(crate) use self::mailbox::{Mail, Mailbox};
pub(crate) use self::notifier::{Notifier, Subscription, watch_size};
pub(crate) use self::state::{InFlight, Session, SessionUpdate};
