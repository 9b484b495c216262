//! Lets any replica serve any request of a session.

mod notices;
mod state;
mod streams;
mod unsent;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};

pub(super) use self::streams::store;
use self::unsent::Unsent;
use super::{Response, Site, respond};
use crate::session::replicas::Replicas;

/// The longest that a plain call waits for the shared store.
const MOMENT: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) struct Shared {
    replicas: Arc<dyn Replicas>,
    unsent: Arc<Mutex<Unsent>>,
}

/// What a replica knows about its own copy of a session.
#[derive(Default)]
pub(super) struct SessionCopy {
    /// It has been compared with the stored record.
    loaded: AtomicBool,
    /// Held while it is compared or changed, so that an old record cannot undo a new change.
    turn: tokio::sync::Mutex<()>,
    reading: watch::Sender<notices::Reading>,
}

impl Site {
    /// Does nothing in a single process.
    pub(super) fn join_replicas(self: &Arc<Self>) {
        let Some(replicas) = self.dispatcher.hub().replicas.get().cloned() else {
            return;
        };
        let shared = self.sessions.shared.get_or_init(|| Shared {
            replicas,
            unsent: Arc::default(),
        });
        self.respond_to(shared, state::TOPIC, Self::hear_errands);
        self.respond_to(shared, notices::TOPIC, Self::hand_over_notices);
        self.respond_to(shared, streams::TOPIC, Self::lend_events);
        tokio::spawn(shared.clone().recover_from_outages(Arc::downgrade(self)));
    }

    fn respond_to<Q: DeserializeOwned, F: Future<Output = Option<Value>> + Send + 'static>(
        self: &Arc<Self>,
        shared: &Shared,
        topic: &'static str,
        respond: impl Fn(Arc<Self>, Shared, Q) -> F + Send + Sync + 'static,
    ) {
        let site = Arc::downgrade(self);
        let responder = move |question| {
            let answer = site.upgrade().and_then(|site| {
                let shared = site.sessions.shared.get()?.clone();
                Some(respond(
                    site,
                    shared,
                    serde_json::from_value(question).ok()?,
                ))
            });
            Box::pin(async { answer?.await }) as _
        };
        shared.replicas.respond(topic, Box::new(responder));
    }

    /// A response whose events a task of its own produces.
    fn events_from<F>(&self, produce: impl FnOnce(mpsc::Sender<Bytes>) -> F) -> Response
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (sender, mut events) = mpsc::channel(1);
        tokio::spawn(produce(sender));
        respond::events(self.keep_alive(), move |task| events.poll_recv(task))
    }
}

impl Shared {
    /// Runs `work` to its end, but waits for it only so long.
    async fn wait_for(&self, patience: Duration, work: impl Future<Output = ()> + Send + 'static) {
        let (done, finished) = oneshot::channel::<()>();
        self.replicas.spawn(Box::pin(async move {
            work.await;
            drop(done);
        }));
        let _ = tokio::time::timeout(patience, finished).await;
    }
}
