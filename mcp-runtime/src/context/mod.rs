//! What a handler knows about its call, and what it can say back.

mod ask;
mod caller;
#[cfg(feature = "code-mode")]
mod child;
mod inject;
mod rounds;

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use http::HeaderMap;
use serde::Serialize;
use serde_json::Value;

pub(crate) use self::caller::Caller;
#[cfg(any(feature = "http", feature = "testing"))]
pub(crate) use self::caller::HttpRequest;
pub use self::caller::Principal;
#[cfg(feature = "code-mode")]
pub(crate) use self::child::RoundHold;
pub(crate) use self::inject::States;
pub use self::inject::{FromContext, Requirement, State};
pub(crate) use self::rounds::{Kept, Rounds};
use crate::protocol::negotiate::Negotiated;
use crate::protocol::question::Question;
use crate::protocol::text::Text;
use crate::protocol::{envelope, json, notification};
use crate::session::{Mail, Mailbox, Session};
use crate::support::{BoxFuture, lock};
use crate::{Capability, Error, LogLevel, Revision};

/// The call that a handler is serving. Take it as a `&Context` parameter.
///
/// It tells who is calling, reports progress, and asks the user or the client's model. It is cheap to
/// clone. Only the questions and [`cancelled`](Self::cancelled) are `async`, so a blocking `fn` can
/// use the rest.
#[derive(Clone)]
pub struct Context {
    pub(crate) request: Arc<Request>,
    /// Set for a call made from within another.
    inner: Option<Arc<Child>>,
    /// The state of the merged server that the handler came from.
    states: Option<Arc<States>>,
}

#[cfg_attr(
    not(feature = "code-mode"),
    allow(dead_code, reason = "only scripts make calls within calls")
)]
struct Child {
    /// Keeps the keys of its questions and memos apart from those of its siblings.
    key: String,
    open_questions: AtomicUsize,
}

pub(crate) struct Request {
    /// The whole JSON-RPC message.
    pub message: Text,
    pub terms: Negotiated,
    pub caller: Caller,
    pub session: Option<Arc<Session>>,
    pub mailbox: Arc<Mailbox>,
    pub states: Arc<States>,
    /// As JSON.
    pub progress_token: Option<Text>,
    pub log_level: Option<LogLevel>,
    pub last_progress: Mutex<Option<f64>>,
    /// Made by the first question or memo, or by a retry that brings answers.
    pub rounds: OnceLock<Box<Mutex<Rounds>>>,
    /// Whether [`Context::start_task`] may detach this call, and whether it has asked to.
    pub may_detach: AtomicBool,
    pub wants_to_detach: AtomicBool,
    pub task: OnceLock<Arc<dyn Detached>>,
}

/// The way back to the client for a call that has outlived its request.
pub(crate) trait Detached: Send + Sync {
    fn ask(&self, key: String, question: Question) -> BoxFuture<'static, Result<Value, Error>>;
    fn report(&self, done: f64, total: Option<f64>, message: Option<&str>);
}

impl Context {
    pub(crate) fn new(request: Request) -> Self {
        Self {
            request: Arc::new(request),
            inner: None,
            states: None,
        }
    }

    pub(crate) fn with_states(mut self, states: Option<Arc<States>>) -> Self {
        self.states = states;
        self
    }

    pub(crate) fn is_child(&self) -> bool {
        self.inner.is_some()
    }

    fn full_key(&self, key: &str) -> String {
        self.inner
            .as_ref()
            .map_or_else(|| key.to_owned(), |child| format!("{}.{key}", child.key))
    }

    /// The revision that the client speaks.
    pub fn revision(&self) -> Revision {
        self.request.terms.revision
    }

    /// Whether the client can do this, so that a handler can fall back when it cannot.
    pub fn supports(&self, capability: Capability) -> bool {
        self.request.terms.capabilities.has(capability)
    }

    /// Who is calling, when authorization is on.
    pub fn principal(&self) -> Option<&Principal> {
        self.request.caller.principal.as_deref()
    }

    /// The HTTP request's headers, or none on stdio. When authorization is on, `Authorization` has
    /// been removed, so that the token cannot be passed on by mistake.
    pub fn headers(&self) -> &HeaderMap {
        static NONE: LazyLock<HeaderMap> = LazyLock::new(HeaderMap::new);
        self.request
            .caller
            .http
            .as_ref()
            .map_or(&NONE, |http| &http.headers)
    }

    /// A value that the surrounding application put in the HTTP request's extensions.
    pub fn extension<T: Send + Sync + 'static>(&self) -> Option<&T> {
        self.request.caller.http.as_ref()?.extensions.get()
    }

    /// A member of the request's `_meta`.
    pub fn meta(&self, key: &str) -> Option<Value> {
        serde_json::from_str(self.param(&["_meta", key])?).ok()
    }

    /// While suggesting values for one argument, what the user has entered for another.
    pub fn argument(&self, name: &str) -> Option<String> {
        json::string(self.param(&["context", "arguments", name])?).map(Into::into)
    }

    fn param(&self, path: &[&str]) -> Option<&str> {
        path.iter().try_fold(
            envelope::raw_params(&self.request.message),
            |object, key| json::member(object, key),
        )
    }

    /// Reports progress, if the client asked for it. A report that does not advance is dropped.
    pub fn progress(&self, done: f64, total: impl Into<Option<f64>>) {
        self.report(done, total.into(), None);
    }

    /// Reports progress, with a message for the user.
    pub fn progress_with_message(
        &self,
        done: f64,
        total: impl Into<Option<f64>>,
        message: impl AsRef<str>,
    ) {
        self.report(done, total.into(), Some(message.as_ref()));
    }

    fn report(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        let request = &self.request;
        let mut last = lock(&request.last_progress);
        if !done.is_finite() || last.is_some_and(|last| done <= last) {
            return;
        }
        *last = Some(done);
        if let Some(task) = request.task.get() {
            task.report(done, total, message);
        } else if let Some(token) = &request.progress_token {
            request.mailbox.send_unless_full(notification::progress(
                token,
                done,
                total,
                message,
                self.revision(),
            ));
        }
    }

    /// Sends text or any JSON to the client's log, if the client wants this level. For the server's
    /// own log, use `tracing`.
    pub fn log(&self, level: LogLevel, data: impl Serialize) {
        let wanted = match &self.request.session {
            Some(session) if !self.revision().is_stateless() => Some(session.log_level()),
            _ => self.request.log_level,
        };
        if wanted.is_some_and(|wanted| level >= wanted) {
            let data = serde_json::to_value(data).unwrap_or_else(|error| error.to_string().into());
            self.request
                .mailbox
                .send_unless_full(notification::log(level, &data));
        }
    }

    /// Whether the call was cancelled or has run out of time.
    ///
    /// An `async fn` is simply dropped then. A blocking `fn` cannot be, so a long one should ask.
    pub fn is_cancelled(&self) -> bool {
        self.request.mailbox.is_stopped()
    }

    /// Waits until [`is_cancelled`](Self::is_cancelled), for work that the handler has spawned.
    pub async fn cancelled(&self) {
        self.request.mailbox.stopped().await;
    }

    /// Frees the HTTP connection during a long call. The client fetches the rest on a new one.
    ///
    /// Only revision 2025-11-25 has this. Elsewhere it does nothing.
    pub fn release_connection(&self) {
        self.request.mailbox.send(Mail::Release);
    }

    /// Turns this call into a task, in a tool marked `#[tool(task, deferred)]`. Questions before this
    /// point are asked by the request, and later ones by the task.
    ///
    /// For a client without tasks it does nothing, and the call goes on as a plain one.
    ///
    /// # Errors
    /// If the call is cancelled before its task is stored.
    pub async fn start_task(&self) -> Result<(), Error> {
        let request = &self.request;
        if self.is_child() || !request.may_detach.load(Ordering::SeqCst) {
            return Ok(());
        }
        // The dispatcher sees the flag, stores the task, and then polls the call again.
        std::future::poll_fn(|_| {
            if request.task.get().is_some() {
                return std::task::Poll::Ready(Ok(()));
            }
            if self.is_cancelled() {
                return std::task::Poll::Ready(Err(ask::cancelled()));
            }
            request.wants_to_detach.store(true, Ordering::SeqCst);
            std::task::Poll::Pending
        })
        .await
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Context")
            .field("revision", &self.revision())
            .finish_non_exhaustive()
    }
}
