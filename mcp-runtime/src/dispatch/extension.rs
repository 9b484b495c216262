//! Where optional parts join the dispatcher, which knows none of them by name.

use indexmap::IndexSet;
use std::sync::Arc;

use super::Dispatcher;
use super::catalogue::Entry;
use crate::context::Caller;
use crate::protocol::answer::Answer;
use crate::session::Mailbox;
use crate::support::BoxFuture;
use crate::{Call, Context, Error, Outcome, Tool};

/// Told how a call ended. It is dropped untold if the call is cancelled or ends in a question.
pub(crate) type Observer = Box<dyn FnOnce(&Result<Outcome, Error>) + Send>;

/// A tool call that has asked to become a task. It goes on once `Request::task` is set and it is polled.
#[allow(dead_code, reason = "only the tasks feature reads it")]
pub(crate) struct Detaching {
    pub context: Context,
    pub tool: Arc<Entry<Tool>>,
    pub running: BoxFuture<'static, Result<Outcome, Error>>,
}

/// A `subscriptions/listen` request that names tasks.
#[allow(dead_code, reason = "only the tasks feature reads it")]
pub(crate) struct Follower {
    pub task_ids: IndexSet<String>,
    pub caller: Caller,
    pub mailbox: Arc<Mailbox>,
    /// The request's id, as JSON.
    pub subscription: String,
}

/// The tasks that will be followed, and the work of sending their notifications.
pub(crate) type Following = (IndexSet<String>, BoxFuture<'static, ()>);

pub(crate) trait Extension: Send + Sync + 'static {
    /// Keep only a `Weak` of the dispatcher, which owns the extension.
    fn start(&self, _dispatcher: &Arc<Dispatcher>) {}

    /// The protocol extension that this implements.
    fn id(&self) -> Option<&'static str> {
        None
    }

    /// Serves a method that the core protocol does not have.
    fn request(
        &self,
        _method: &str,
        _context: &Context,
    ) -> Option<BoxFuture<'static, Result<Answer, Error>>> {
        None
    }

    /// Changes which tools a caller sees, given those that they would see.
    fn list_tools(&self, _tools: &mut Vec<Arc<Entry<Tool>>>, _caller: &Caller) {}

    /// A tool of the extension's own, outside the catalogue.
    fn tool(&self, _name: &str) -> Option<Arc<Entry<Tool>>> {
        None
    }

    /// Sees a call begin, before its span is entered.
    fn observe(&self, _call: &Call, _span: &tracing::Span) -> Option<Observer> {
        None
    }

    /// Takes over a call that becomes a task. Only the extension whose id is that of tasks is asked.
    fn detach(&self, _call: Detaching) -> BoxFuture<'static, Result<Answer, Error>> {
        Box::pin(async { Err(Error::internal("this server does not run tasks")) })
    }

    /// Finds the tasks that a subscription names. Only the extension whose id is that of tasks is asked.
    fn follow(&self, _follower: Follower) -> BoxFuture<'static, Result<Following, Error>> {
        Box::pin(async { Err(Error::internal("this server does not run tasks")) })
    }

    /// Finishes its work at shutdown.
    fn finish(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}
