//! Resumes a request's stream at a replica that does not run the request.
//!
//! That replica borrows the events from the one that does. A stream that ends unread is stored too,
//! as its replica may have stopped by the time the client comes back.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Shared;
use crate::session::replicas::{Edit, Replicas, Unreachable};
use crate::transport::http::replay::{FINISHED_TIME, Stream};
use crate::transport::http::{Response, Site};

pub(super) const TOPIC: &str = "stream";
const FIELD: &str = "events";
/// How long a lender waits for the next event. It is less than a question's time limit.
const LONG_POLL: Duration = Duration::from_millis(1500);

#[derive(Serialize, Deserialize)]
pub(super) struct Wanted {
    session: String,
    stream: String,
    next: usize,
    /// `None` in the first request of a client's connection.
    connection: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Events {
    frames: Vec<String>,
    /// The number of the event that follows these.
    next: usize,
    /// `None` if the client's connection ends after them.
    connection: Option<u64>,
}

/// The number is the record's format.
fn key(session: &str, stream: &str) -> String {
    format!("stream1:{session}:{stream}")
}

fn text(frame: &[u8]) -> String {
    String::from_utf8_lossy(frame).into_owned()
}

pub(in crate::transport::http) fn store(replicas: &Arc<dyn Replicas>, stream: &Stream) {
    let (frames, next) = stream.kept();
    let events = Events {
        frames: frames.iter().map(|frame| text(frame)).collect(),
        next,
        connection: None,
    };
    let edit = Edit::Set(FIELD.to_owned(), json!(events).to_string());
    let (store, key) = (replicas.clone(), key(&stream.session, &stream.id));
    replicas.spawn(Box::pin(async move {
        _ = store.write(&key, vec![edit], FINISHED_TIME).await
    }));
}

impl Site {
    pub(super) async fn lend_events(self: Arc<Self>, _: Shared, wanted: Wanted) -> Option<Value> {
        let stream = self.replays.find(&wanted.stream, &wanted.session)?;
        let connection = wanted.connection.unwrap_or_else(|| stream.connect());
        let mut events = Events {
            frames: Vec::new(),
            next: wanted.next,
            connection: Some(connection),
        };
        let some = poll_fn(|task| {
            while let Poll::Ready(frame) = stream.poll(connection, &mut events.next, task) {
                let Some(frame) = frame else {
                    events.connection = None;
                    return Poll::Ready(());
                };
                events.frames.push(text(&frame));
            }
            // The first answer goes at once, so that the response can begin.
            if events.frames.is_empty() && wanted.connection.is_some() {
                Poll::Pending
            } else {
                Poll::Ready(())
            }
        });
        let _ = tokio::time::timeout(LONG_POLL, some).await;
        Some(json!(events))
    }

    /// `None` if no replica has the stream.
    pub(in crate::transport::http) async fn resume_elsewhere(
        &self,
        shared: &Shared,
        session: &str,
        stream: &str,
        next: usize,
    ) -> Result<Option<Response>, crate::Error> {
        let (shared, slot) = (shared.clone(), self.dispatcher.subscriptions.take()?);
        let mut wanted = Wanted {
            session: session.to_owned(),
            stream: stream.to_owned(),
            next,
            connection: None,
        };
        let Some(mut events) = shared.borrow(&wanted).await? else {
            return Ok(None);
        };
        Ok(Some(self.events_from(|client| async move {
            let _slot = slot;
            loop {
                (wanted.next, wanted.connection) = (events.next, events.connection);
                let frames = events.frames.concat();
                let sent = frames.is_empty() || client.send(frames.into()).await.is_ok();
                if !sent || wanted.connection.is_none() || client.is_closed() {
                    return;
                }
                // If this fails the stream ends, and the client resumes it again.
                let Ok(Some(more)) = shared.borrow(&wanted).await else {
                    return;
                };
                events = more;
            }
        })))
    }
}

impl Shared {
    async fn borrow(&self, wanted: &Wanted) -> Result<Option<Events>, Unreachable> {
        if let Some(lent) = self.replicas.ask(TOPIC, json!(wanted)).await? {
            return Ok(serde_json::from_value(lent).ok());
        }
        let fields = self
            .replicas
            .read(&key(&wanted.session, &wanted.stream))
            .await?;
        let stored = fields
            .get(FIELD)
            .and_then(|json| serde_json::from_str(json).ok());
        Ok(stored.map(|mut events: Events| {
            let unread = events.next.saturating_sub(wanted.next);
            events
                .frames
                .drain(..events.frames.len().saturating_sub(unread));
            events
        }))
    }
}
