//! A session's `GET` stream among replicas, which reads the journal of changes.
//!
//! One stream at a time holds the session's place in the journal. A new stream takes it over, from
//! whichever replica has it, and that ends the older stream.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::Value;
use tokio::sync::mpsc;

use super::{MOMENT, Shared};
use crate::dispatch::Slot;
use crate::protocol::notification::{self, Change};
use crate::session::replicas::{Edit, Journal, Unreachable};
use crate::transport::http::sessions::Held;
use crate::transport::http::standalone::ID_PREFIX;
use crate::transport::http::{Response, Site, body};

pub(super) const TOPIC: &str = "notices";
const FIELD: &str = "after";
/// Stored while a stream is open. No notice has this id.
const OPEN: &str = "open";

#[derive(Default)]
pub(super) struct Reading {
    /// Counts the takeovers.
    stream: u64,
    /// The next notice to look at, if this replica had the latest stream.
    place: Option<usize>,
}

/// Holds the place while no replica does. The number is the record's format.
fn key(session: &str) -> String {
    format!("place1:{session}")
}

/// Ends the stream that is open here, and gives the id of the last notice that it looked at.
fn give_up(held: &Held, journal: &Journal) -> Option<String> {
    let mut place = None;
    held.copy.reading.send_modify(|reading| {
        reading.stream += 1;
        place = reading.place.take();
    });
    place.map(|place| journal.id_before(place))
}

impl Site {
    pub(super) async fn hand_over_notices(
        self: Arc<Self>,
        shared: Shared,
        session: String,
    ) -> Option<Value> {
        give_up(&*self.sessions.find(&session)?, shared.replicas.journal()).map(Value::String)
    }

    /// So that a change between a subscription and the first stream is not lost.
    pub(super) async fn mark_first_notice(
        &self,
        shared: &Shared,
        session: &str,
    ) -> Result<(), Unreachable> {
        let journal = shared.replicas.journal();
        let edit = Edit::SetIfAbsent(FIELD.to_owned(), journal.id_before(journal.end()));
        let time = self.dispatcher.settings.limits.session_idle_time;
        shared.replicas.write(&key(session), vec![edit], time).await
    }

    pub(in crate::transport::http) async fn follow_journal(
        &self,
        shared: &Shared,
        held: Arc<Held>,
        last_id: Option<&str>,
        slot: Slot,
    ) -> Response {
        let (replicas, key) = (shared.replicas.clone(), key(&held.id));
        let (journal, time) = (
            replicas.journal(),
            self.dispatcher.settings.limits.session_idle_time,
        );
        let mut left_off = give_up(&held, journal);
        let take_over = async {
            if let Some(Value::String(id)) = replicas.ask(TOPIC, held.id.as_str().into()).await? {
                left_off = Some(id);
            }
            if left_off.is_none() {
                left_off = replicas.read(&key).await?.remove(FIELD);
            }
            let open = Edit::Set(FIELD.to_owned(), OPEN.to_owned());
            replicas.write(&key, vec![open], time).await
        };
        let _ = tokio::time::timeout(4 * MOMENT, take_over).await;

        let named = [
            last_id.and_then(|id| id.strip_prefix(ID_PREFIX)),
            left_off.as_deref(),
        ];
        let place = named.iter().flatten().find_map(|id| journal.after(id));
        let lost_track = place.is_none() && named.iter().any(Option::is_some);
        let mut stream = 0;
        held.copy.reading.send_modify(|reading| {
            stream = reading.stream + 1;
            (reading.stream, reading.place) = (stream, place.or(Some(journal.end())));
        });
        self.events_from(|events| async move {
            let reader = Reader {
                journal: replicas.journal(),
                held: &held,
                stream,
                events: &events,
            };
            reader.read(lost_track).await;
            let place = reader.own_place();
            if let Some(id) = place.map(|place| reader.journal.id_before(place)) {
                let store = replicas.clone();
                replicas.spawn(Box::pin(async move {
                    let _ = store
                        .write(&key, vec![Edit::Set(FIELD.to_owned(), id)], time)
                        .await;
                }));
            }
            drop(slot);
        })
    }
}

struct Reader<'a> {
    journal: &'a Journal,
    held: &'a Held,
    stream: u64,
    events: &'a mpsc::Sender<Bytes>,
}

impl Reader<'_> {
    /// `None` once another stream has taken over.
    fn own_place(&self) -> Option<usize> {
        let reading = self.held.copy.reading.borrow();
        reading.place.filter(|_| reading.stream == self.stream)
    }

    /// Returns when the client leaves, another stream takes over, or the session or the server ends.
    async fn read(&self, lost_track: bool) -> Option<()> {
        let subscription = self.held.session.subscription.get()?;
        let (mut growth, mut takeovers) =
            (self.journal.growth(), self.held.copy.reading.subscribe());
        if lost_track {
            self.send_all(subscription.watched()).await?;
        }
        loop {
            let (place, end) = (self.own_place()?, self.journal.end());
            if place >= end {
                tokio::select! {
                    biased;
                    () = self.events.closed() => return None,
                    _ = growth.changed() => {}
                    _ = takeovers.changed() => {}
                    () = self.held.session.mailbox.stopped() => return None,
                }
            } else if let Some(notice) = self.journal.at(place) {
                let room = self.events.reserve().await.ok()?;
                self.move_to(place + 1)?;
                if let Some(change) = subscription.wants(&notice.change) {
                    room.send(event(Some(&format!("{ID_PREFIX}{}", notice.id)), &change));
                }
            } else {
                self.move_to(end)?;
                self.send_all(subscription.watched()).await?;
            }
        }
    }

    fn move_to(&self, place: usize) -> Option<()> {
        let mut moved = None;
        self.held.copy.reading.send_if_modified(|reading| {
            if reading.stream == self.stream {
                (reading.place, moved) = (Some(place), Some(()));
            }
            false
        });
        moved
    }

    /// A client that may have missed a change is told that all it watches has changed.
    async fn send_all(&self, changes: Vec<Change>) -> Option<()> {
        for change in changes {
            self.events.send(event(None, &change)).await.ok()?;
        }
        Some(())
    }
}

fn event(id: Option<&str>, change: &Change) -> Bytes {
    body::event(id, notification::changed(change, None))
}
