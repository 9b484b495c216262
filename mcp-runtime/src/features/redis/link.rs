//! One replica's link to the others: its state, and the records that they share.

use std::sync::{Arc, Weak};
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use redis::aio::MultiplexedConnection;
use redis::{FromRedisValue, Pipeline, RedisError};
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, watch};

use super::bus::Bus;
use crate::Error;
use crate::protocol::notification::Change;
use crate::session::Hub;
use crate::session::replicas::{
    Attempt, Edit, Fields, Health, Journal, Replicas, Responder, Unreachable,
};
use crate::support::{self, BoxFuture};

/// After this long without an answer, Redis counts as down.
pub(super) const TIMEOUT: Duration = Duration::from_secs(3);

/// In a server's name, so that no name can reach into the keys of another.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub(super) struct Link {
    pub client: redis::Client,
    pub id: String,
    pub hub: Weak<Hub>,
    pub state: watch::Sender<State>,
    pub health: watch::Sender<Health>,
    pub journal: Journal,
    pub bus: Bus,
    prefix: String,
    runtime: Handle,
    /// Each piece of background work holds a receiver.
    working: watch::Sender<()>,
}

#[derive(Clone)]
pub(super) enum State {
    /// The first attempt to connect has not ended.
    Starting,
    Up {
        commands: MultiplexedConnection,
        /// Takes the error that ends this connection.
        failed: mpsc::Sender<RedisError>,
    },
    Down,
}

impl Link {
    pub(super) fn new(
        client: redis::Client,
        name: &str,
        hub: &Arc<Hub>,
        runtime: Handle,
    ) -> Result<Self, Error> {
        let name = utf8_percent_encode(name, ESCAPED);
        Ok(Self {
            id: support::random_id()?,
            hub: Arc::downgrade(hub),
            state: watch::Sender::new(State::Starting),
            health: watch::Sender::default(),
            journal: Journal::default(),
            bus: Bus::default(),
            prefix: format!("mcp:{name}:"),
            working: watch::Sender::default(),
            client,
            runtime,
        })
    }

    pub(super) fn key(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    pub(super) fn lease(&self, replica: &str) -> String {
        self.key(&format!("replica:{replica}"))
    }

    /// Fails at once during an outage.
    pub(super) async fn run<T: FromRedisValue>(
        &self,
        pipeline: &Pipeline,
    ) -> Result<T, Unreachable> {
        let mut states = self.state.subscribe();
        let started = states.wait_for(|state| !matches!(state, State::Starting));
        let Ok(State::Up {
            mut commands,
            failed,
        }) = started.await.map(|state| state.clone())
        else {
            return Err(Unreachable);
        };
        pipeline.query_async(&mut commands).await.map_err(|error| {
            let _ = failed.try_send(error);
            Unreachable
        })
    }

    pub(super) async fn finish_work(&self) {
        let _ = tokio::time::timeout(TIMEOUT, self.working.closed()).await;
        let _ = self.send_changes().await;
    }

    pub(super) async fn give_up_lease(&self) {
        if self.health.borrow().up {
            let _ = self
                .run::<()>(redis::pipe().del(self.lease(&self.id)))
                .await;
        }
        self.disconnected();
    }

    pub(super) fn disconnected(&self) {
        self.state.send_replace(State::Down);
        self.health
            .send_modify(|health| (health.up, health.settled) = (false, false));
        self.journal_unsent_changes();
    }
}

impl Replicas for Link {
    fn id(&self) -> &str {
        &self.id
    }

    fn health(&self) -> watch::Receiver<Health> {
        self.health.subscribe()
    }

    fn is_gone<'a>(&'a self, replica: &'a str) -> Attempt<'a, bool> {
        Box::pin(async {
            // An outage lets every lease run out, so a missing one proves nothing just after it.
            let settled = self.health.borrow().settled;
            let (leased,): (bool,) = self.run(redis::pipe().exists(self.lease(replica))).await?;
            Ok(settled && !leased)
        })
    }

    fn announce(&self, change: &Change) {
        self.queue_change(change);
    }

    fn journal(&self) -> &Journal {
        &self.journal
    }

    fn read<'a>(&'a self, key: &'a str) -> Attempt<'a, Fields> {
        Box::pin(async {
            let (fields,) = self.run(redis::pipe().hgetall(self.key(key))).await?;
            Ok(fields)
        })
    }

    fn write<'a>(&'a self, key: &'a str, edits: Vec<Edit>, ttl: Duration) -> Attempt<'a, ()> {
        let (key, mut pipeline) = (self.key(key), redis::pipe());
        for edit in edits {
            match edit {
                Edit::Set(field, value) => pipeline.hset(&key, field, value),
                Edit::SetIfAbsent(field, value) => pipeline.hset_nx(&key, field, value),
                Edit::Remove(field) => pipeline.hdel(&key, field),
            };
        }
        pipeline
            .atomic()
            .pexpire(&key, ttl.as_millis().min(1 << 48) as i64);
        Box::pin(async move { self.run(&pipeline).await })
    }

    fn ask(&self, topic: &'static str, question: Value) -> Attempt<'_, Option<Value>> {
        Box::pin(self.ask_all(topic, question))
    }

    fn respond(&self, topic: &'static str, responder: Responder) {
        self.bus.respond(topic, responder);
    }

    fn spawn(&self, work: BoxFuture<'static, ()>) {
        let working = self.working.subscribe();
        self.runtime.spawn(async move {
            work.await;
            drop(working);
        });
    }
}
