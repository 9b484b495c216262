//! Where features plug in. The dispatcher knows none of them by name.

use std::sync::Arc;

use indexmap::IndexSet;

use super::results::ResultStore;
use crate::catalogue::{Entry, ToolView};
use crate::context::Caller;
use crate::handler::Running;
use crate::protocol::result::ServerResult;
use crate::protocol::shared::SharedJson;
use crate::session::Mailbox;
use crate::support::BoxFuture;
use crate::{Call, Context, Error, Outcome};

#[derive(Default)]
pub(crate) struct Slots {
    pub tasks: Option<Arc<dyn TaskRunner>>,
    pub results: Option<Arc<dyn ResultStore>>,
    pub tool_view: Option<Box<dyn ToolView>>,
    pub observers: Vec<Box<dyn CallObserver>>,
    pub extensions: Vec<Box<dyn ProtocolExtension>>,
    /// Run after the last reply, the newest first.
    pub shutdown: Vec<ShutdownHook>,
}

pub(crate) type MethodFuture = BoxFuture<'static, Result<ServerResult, Error>>;

pub(crate) type ShutdownHook = Box<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>;

/// Adds methods to the protocol.
pub(crate) trait ProtocolExtension: Send + Sync {
    /// Its name among the server's capabilities.
    fn id(&self) -> &'static str;

    /// `None` if the method is not one of this extension's.
    fn serve(&self, method: &str, context: &Context) -> Option<MethodFuture>;
}

/// Sees every call, and can change none.
pub(crate) trait CallObserver: Send + Sync {
    /// Called before the call's span is entered.
    fn begin(&self, call: &Call, span: &tracing::Span) -> CallEnded;
}

/// Given the call's outcome. It is dropped unused if the call is cancelled or ends in a question.
pub(crate) type CallEnded = Box<dyn FnOnce(&Result<Outcome, Error>) + Send>;

/// Runs the calls that outlive their request.
pub(crate) trait TaskRunner: Send + Sync {
    /// Stores a task for the call, and gives the result that names the task.
    fn start(&self, call: PausedCall) -> MethodFuture;

    /// Finds the tasks that a subscription names.
    fn follow(&self, follower: Follower) -> BoxFuture<'static, Result<TaskSubscription, Error>>;

    /// Ends at the next change, from this call on, of a task that this process runs.
    fn next_change(&self, id: &str) -> BoxFuture<'static, ()>;
}

/// A call that waits in `Context::start_task`. It goes on once it has a task and is polled.
pub(crate) struct PausedCall {
    pub context: Context,
    pub tool: Arc<Entry>,
    pub running: Running,
}

/// A `subscriptions/listen` request that names tasks.
pub(crate) struct Follower {
    pub task_ids: IndexSet<String>,
    pub caller: Caller,
    pub mailbox: Arc<Mailbox>,
    pub request_id: SharedJson,
}

/// The tasks that will be followed, and the work of sending their notifications.
pub(crate) type TaskSubscription = (IndexSet<String>, BoxFuture<'static, ()>);
