//! A session's `GET` stream, which carries the notifications that belong to no request.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use http::{HeaderMap, StatusCode};

use super::headers::Accepts;
use super::respond::{self, Refusal};
use super::sessions::Held;
use super::{Response, Site, body};
use crate::context::Caller;
use crate::dispatch::Slot;
use crate::session::Mail;
use crate::support::{self, lock};

/// How many sent events are kept for a client that lost its connection.
const HISTORY: usize = 32;

pub(super) const ID_PREFIX: &str = "notice-";

#[derive(Default)]
pub(super) struct Standalone {
    /// The open streams. Only the newest gets events, as an older one may be dead without our knowing.
    readers: Vec<(u64, Waker)>,
    last_reader: u64,
    /// Sent events, with their ids.
    history: VecDeque<(String, Bytes)>,
}

struct Reader {
    held: Arc<Held>,
    number: u64,
    missed: VecDeque<Bytes>,
    _slot: Slot,
}

impl Site {
    pub(super) async fn get(
        self: &Arc<Self>,
        headers: &HeaderMap,
        caller: &Caller,
    ) -> Result<Response, Refusal> {
        let Some(held) = self.session(headers, caller).await? else {
            return Ok(respond::wrong_method("POST"));
        };
        if !Accepts::of(headers).events {
            return Err(Refusal::new(
                StatusCode::NOT_ACCEPTABLE,
                "Accept must allow text/event-stream",
            ));
        }
        let last_id = headers
            .get("last-event-id")
            .and_then(|id| id.to_str().ok())
            .filter(|id| !id.is_empty());
        if let Some(last_id) = last_id.filter(|id| !id.starts_with(ID_PREFIX)) {
            return self.resume(&held, last_id).await;
        }
        let slot = self.dispatcher.subscriptions.take()?;
        #[cfg(feature = "redis")]
        if let Some(shared) = self.sessions.shared.get() {
            return Ok(self.follow_journal(shared, held, last_id, slot).await);
        }
        Ok(self.read_mailbox(held, last_id, slot))
    }

    fn read_mailbox(&self, held: Arc<Held>, last_id: Option<&str>, slot: Slot) -> Response {
        let mut standalone = lock(&held.standalone);
        let seen = standalone
            .history
            .iter()
            .position(|(id, _)| Some(id.as_str()) == last_id);
        let first_missed = if last_id.is_some() {
            seen.map_or(0, |index| index + 1)
        } else {
            usize::MAX
        };
        let missed = standalone
            .history
            .iter()
            .skip(first_missed)
            .map(|(_, event)| event.clone())
            .collect();
        standalone.last_reader += 1;
        let number = standalone.last_reader;
        standalone.readers.push((number, Waker::noop().clone()));
        drop(standalone);
        let mut reader = Reader {
            held,
            number,
            missed,
            _slot: slot,
        };
        respond::events(self.keep_alive(), move |task| reader.poll(task))
    }
}

impl Reader {
    fn poll(&mut self, task: &Context<'_>) -> Poll<Option<Bytes>> {
        if let Some(event) = self.missed.pop_front() {
            return Poll::Ready(Some(event));
        }
        let (mailbox, mut standalone) = (&self.held.session.mailbox, lock(&self.held.standalone));
        if let Some((_, waker)) = standalone
            .readers
            .iter_mut()
            .find(|(number, _)| *number == self.number)
        {
            waker.clone_from(task.waker());
        }
        let newest = standalone
            .readers
            .last()
            .is_some_and(|(number, _)| *number == self.number);
        let Some(Mail::Message(message)) = newest.then(|| mailbox.receive(task)).flatten() else {
            return if mailbox.is_stopped() {
                Poll::Ready(None)
            } else {
                Poll::Pending
            };
        };
        // Random, so that ids stay unique in a session that outlives this process.
        let id = format!("{ID_PREFIX}{}", support::random_id().unwrap_or_default());
        let event = body::event(Some(&id), message);
        if standalone.history.len() == HISTORY {
            standalone.history.pop_front();
        }
        standalone.history.push_back((id, event.clone()));
        Poll::Ready(Some(event))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let mut standalone = lock(&self.held.standalone);
        standalone
            .readers
            .retain(|(number, _)| *number != self.number);
        if let Some((_, next)) = standalone.readers.last() {
            next.wake_by_ref();
        }
    }
}
