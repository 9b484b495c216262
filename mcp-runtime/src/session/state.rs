//! What is remembered about one client: a stdio connection, or an older client's HTTP session.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::oneshot;

use super::{Mail, Mailbox, Subscription};
use crate::protocol::negotiate::Negotiated;
use crate::protocol::question::{self, Question};
use crate::protocol::text::Text;
use crate::protocol::{json, notification};
use crate::support::{self, Defer, lock};
use crate::{Error, ErrorKind, LogLevel};

#[derive(Default)]
pub(crate) struct Session {
    /// Notifications that belong to no request.
    pub mailbox: Arc<Mailbox>,
    /// What fills `mailbox`, once the handshake is done.
    pub subscription: OnceLock<Subscription>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    terms: Option<Negotiated>,
    log_level: Option<LogLevel>,
    /// The client's requests in flight, by their ids as JSON.
    requests: HashMap<Text, Arc<Mailbox>>,
    /// Our requests in flight.
    questions: HashMap<String, oneshot::Sender<Result<Value, Error>>>,
    hung_up: bool,
    /// `None` unless other replicas serve this session too.
    errands: Option<Vec<Errand>>,
}

/// Something from a client that the other replicas must hear of.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Errand {
    LogLevel(LogLevel),
    Subscribe(String),
    Unsubscribe(String),
    /// For a request that is not in flight here.
    Cancel(String),
    /// To a question that was not asked here.
    Answer(String, Result<String, String>),
    Delete,
}

impl Session {
    pub(crate) fn terms(&self) -> Option<Negotiated> {
        lock(&self.state).terms
    }

    pub(crate) fn set_terms(&self, terms: Negotiated) {
        lock(&self.state).terms = Some(terms);
    }

    pub(crate) fn log_level(&self) -> LogLevel {
        lock(&self.state).log_level.unwrap_or(LogLevel::Info)
    }

    pub(crate) fn set_log_level(&self, level: LogLevel) {
        lock(&self.state).log_level = Some(level);
        self.note(|| Errand::LogLevel(level));
    }

    /// Returns false if the session already has `limit` other URIs.
    pub(crate) fn subscribe(&self, uri: &str, limit: usize) -> bool {
        let subscription = self.subscription.get();
        let added = subscription.is_some_and(|subscription| subscription.add(uri, limit));
        if added {
            self.note(|| Errand::Subscribe(uri.to_owned()));
        }
        added
    }

    pub(crate) fn unsubscribe(&self, uri: &str) {
        if let Some(subscription) = self.subscription.get() {
            subscription.remove(uri);
        }
        self.note(|| Errand::Unsubscribe(uri.to_owned()));
    }

    fn note(&self, errand: impl FnOnce() -> Errand) {
        if let Some(errands) = &mut lock(&self.state).errands {
            errands.push(errand());
        }
    }

    /// Lets `notifications/cancelled` find a request, for as long as the result is kept.
    pub(crate) fn register(self: &Arc<Self>, id: Text, mailbox: &Arc<Mailbox>) -> Registration {
        lock(&self.state)
            .requests
            .insert(id.clone(), mailbox.clone());
        Registration {
            session: self.clone(),
            id,
        }
    }

    /// `id` is JSON.
    pub(crate) fn cancel(&self, id: &str) {
        if !self.cancel_here(id) {
            self.note(|| Errand::Cancel(id.to_owned()));
        }
    }

    fn cancel_here(&self, id: &str) -> bool {
        let mailbox = lock(&self.state).requests.remove(id);
        mailbox.map(|mailbox| mailbox.abandon()).is_some()
    }

    /// Sends a request on the stream of the call that needs it, and waits for the answer.
    pub(crate) async fn ask(&self, question: Question, mailbox: &Mailbox) -> Result<Value, Error> {
        let gone = || {
            Error::of(
                ErrorKind::Cancelled,
                "the client went away before it answered",
            )
        };
        let id = support::random_id()?;
        let (sender, answer) = oneshot::channel();
        {
            let mut state = lock(&self.state);
            if state.hung_up || mailbox.is_closed() {
                return Err(gone());
            }
            state.questions.insert(id.clone(), sender);
        }
        let _withdraw = Defer(|| {
            let unanswered = lock(&self.state).questions.remove(&id);
            if unanswered.is_some() {
                // A cancelled call has no stream left, and the client should still close its dialog.
                let mailbox = if mailbox.is_abandoned() {
                    &self.mailbox
                } else {
                    mailbox
                };
                mailbox.send(Mail::Message(notification::cancelled(&id)));
            }
        });
        mailbox.send(Mail::Message(question.into_request(&id)));
        let unreachable = async {
            self.subscription.get()?.hub.unreachable.stopped().await;
            Some(())
        };
        tokio::select! {
            Some(()) = unreachable => Err(Error::of(ErrorKind::Internal, "the server is shutting down; call again")),
            answer = answer => answer.unwrap_or_else(|_| Err(gone())),
            () = mailbox.stopped() => Err(gone()),
        }
    }

    /// `id` and both sides of `outcome` are JSON.
    pub(crate) fn answer(&self, id: &str, outcome: Result<&str, &str>) {
        if !self.answer_here(id, outcome) {
            self.note(|| {
                Errand::Answer(id.to_owned(), outcome.map(Into::into).map_err(Into::into))
            });
        }
    }

    fn answer_here(&self, id: &str, outcome: Result<&str, &str>) -> bool {
        let waiting = json::string(id).and_then(|id| lock(&self.state).questions.remove(&*id));
        let Some(waiting) = waiting else { return false };
        let _ = waiting.send(match outcome {
            Ok(result) => json::check_tree_size(result)
                .map_err(question::misshapen)
                .and_then(|()| serde_json::from_str(result).map_err(question::misshapen)),
            Err(error) => {
                let message = json::member(error, "message")
                    .and_then(json::string)
                    .unwrap_or_default();
                Err(Error::of(
                    ErrorKind::Declined,
                    format_args!("the client refused: {}", support::excerpt(&message)),
                ))
            }
        });
        true
    }

    /// The client will send nothing more, so its questions fail. Other calls go on.
    pub(crate) fn hang_up(&self) {
        let mut state = lock(&self.state);
        state.hung_up = true;
        state.questions.clear();
    }

    /// The client is gone: everything that it started is cancelled.
    pub(crate) fn end(&self) {
        self.hang_up();
        let requests = std::mem::take(&mut lock(&self.state).requests);
        requests.values().for_each(|mailbox| mailbox.abandon());
        self.mailbox.abandon();
    }
}

#[cfg(feature = "redis")]
impl Session {
    /// From now on, collects errands.
    pub(crate) fn share(&self) {
        lock(&self.state).errands.get_or_insert_default();
    }

    pub(crate) fn take_errands(&self) -> Vec<Errand> {
        let errands = &mut lock(&self.state).errands;
        errands.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Does what the client asked of another replica.
    pub(crate) fn run_errand(&self, errand: &Errand) {
        match (errand, self.subscription.get()) {
            (Errand::LogLevel(level), _) => lock(&self.state).log_level = Some(*level),
            (Errand::Subscribe(uri), Some(subscription)) => _ = subscription.add(uri, usize::MAX),
            (Errand::Unsubscribe(uri), Some(subscription)) => subscription.remove(uri),
            (Errand::Subscribe(_) | Errand::Unsubscribe(_), None) => {}
            (Errand::Cancel(id), _) => _ = self.cancel_here(id),
            (Errand::Answer(id, outcome), _) => {
                self.answer_here(id, outcome.as_deref().map_err(String::as_str));
            }
            (Errand::Delete, _) => self.end(),
        }
    }

    /// The errands that would bring a new session to this one's state.
    pub(crate) fn as_errands(&self) -> Vec<Errand> {
        let level = lock(&self.state).log_level.map(Errand::LogLevel);
        let watched = self.subscription.get().map(Subscription::watched);
        let uris = watched
            .into_iter()
            .flatten()
            .filter_map(|change| match change {
                notification::Change::Resource(uri) => Some(Errand::Subscribe(uri)),
                _ => None,
            });
        uris.chain(level).collect()
    }
}

pub(crate) struct Registration {
    session: Arc<Session>,
    id: Text,
}

impl Drop for Registration {
    fn drop(&mut self) {
        lock(&self.session.state).requests.remove(&*self.id);
    }
}
