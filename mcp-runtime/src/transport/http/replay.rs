//! A request's stream in a session, which the client can resume with `Last-Event-ID`.
//!
//! The call runs in a task of its own and writes to a log, which connections read from.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::StatusCode;

use super::respond::{self, Refusal};
use super::sessions::Held;
use super::{Response, Site, body};
use crate::dispatch::{Event, Exchange};
use crate::session::Mail;
#[cfg(feature = "redis")]
use crate::session::replicas::Replicas;
use crate::support::{self, lock};

/// What one stream keeps, besides its newest event.
const STREAM_BYTES: usize = 4 << 20;
/// What all finished streams keep, and for how long.
const FINISHED_BYTES: usize = 64 << 20;
pub(super) const FINISHED_TIME: Duration = Duration::from_secs(300);
/// How soon a client whose connection was released should come back.
const RETRY_MILLISECONDS: u32 = 500;

pub(super) struct Replays {
    most_finished: usize,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    streams: HashMap<String, Arc<Stream>>,
    /// Each one's id, end and size, oldest first.
    finished: VecDeque<(String, Instant, usize)>,
    finished_bytes: usize,
}

pub(super) struct Stream {
    pub id: String,
    pub session: String,
    log: Mutex<Log>,
    #[cfg(feature = "redis")]
    replicas: Option<Arc<dyn Replicas>>,
}

/// A client's connection to this process.
struct Connection {
    stream: Arc<Stream>,
    number: u64,
    next: usize,
}

#[derive(Default)]
struct Log {
    events: VecDeque<Logged>,
    /// The number of the first event that is still kept.
    first: usize,
    bytes: usize,
    finished: bool,
    /// Counts the connections. Only the newest reads.
    connection: u64,
    reader: Option<Waker>,
    /// The connections to this process that are open.
    open: usize,
    /// The number of the next event for the newest connection, and the call that waits for it to rise.
    read_to: usize,
    writer: Option<Waker>,
    /// The events before this one have gone to a client, or to the shared store.
    #[cfg(feature = "redis")]
    handed_on: usize,
}

struct Logged {
    frame: Bytes,
    /// The connection ends after this event.
    releases: bool,
}

impl Site {
    pub(super) fn resumable_stream(
        &self,
        held: &Held,
        first: Option<Mail>,
        mut exchange: Exchange,
    ) -> Result<Response, Refusal> {
        let stream = Arc::new(Stream {
            id: support::random_id()?,
            session: held.id.clone(),
            log: Mutex::default(),
            #[cfg(feature = "redis")]
            replicas: self.dispatcher.hub().replicas.get().cloned(),
        });
        let polling = exchange.revision.has_stream_polling();
        if polling {
            stream.append(false, empty_event);
        }
        lock(&self.replays.table)
            .streams
            .insert(stream.id.clone(), stream.clone());
        let (writer, replays) = (stream.clone(), self.replays.clone());
        let response = self.read(stream, 0);
        let writing = async move {
            let mut first = first.map(Event::Mail);
            while let Some(event) = if first.is_some() {
                first.take()
            } else {
                exchange.next().await
            } {
                std::future::poll_fn(|task| lock(&writer.log).poll_room(task)).await;
                match event.into_message() {
                    Some(message) => writer.append(false, |id| body::event(Some(id), message)),
                    None if polling => writer.append(true, empty_event),
                    None => {}
                }
            }
            replays.finish(&writer);
        };
        #[cfg(feature = "redis")]
        if let Some(replicas) = self.dispatcher.hub().replicas.get() {
            // So that shutdown waits until a stream that ends unread is stored.
            replicas.spawn(Box::pin(writing));
            return Ok(response);
        }
        tokio::spawn(writing);
        Ok(response)
    }

    pub(super) async fn resume(&self, held: &Held, last_id: &str) -> Result<Response, Refusal> {
        // Not 404, which would end the session.
        let gone = || {
            Refusal::new(
                StatusCode::BAD_REQUEST,
                "the stream of this Last-Event-ID is no longer kept: send the request again",
            )
        };
        let (id, next) = last_id
            .split_once('.')
            .and_then(|(id, number)| Some((id, number.parse::<usize>().ok()?.checked_add(1)?)))
            .ok_or_else(gone)?;
        if let Some(stream) = self.replays.find(id, &held.id) {
            let (end, finished) = {
                let log = lock(&stream.log);
                (log.first + log.events.len(), log.finished)
            };
            // An empty stream would have the client come back again and again.
            return if next > end || (next == end && finished) {
                Err(gone())
            } else {
                Ok(self.read(stream, next))
            };
        }
        #[cfg(feature = "redis")]
        if let Some(shared) = self.sessions.shared.get() {
            let response = self.resume_elsewhere(shared, &held.id, id, next).await?;
            return response.ok_or_else(gone);
        }
        Err(gone())
    }

    fn read(&self, stream: Arc<Stream>, next: usize) -> Response {
        lock(&stream.log).open += 1;
        let mut connection = Connection {
            number: stream.connect(),
            stream,
            next,
        };
        respond::events(self.keep_alive(), move |task| connection.poll(task))
    }
}

impl Connection {
    fn poll(&mut self, task: &Context<'_>) -> Poll<Option<Bytes>> {
        self.stream.poll(self.number, &mut self.next, task)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let mut log = lock(&self.stream.log);
        log.open -= 1;
        log.wake_writer();
        #[cfg(feature = "redis")]
        {
            log.handed_on = log.handed_on.max(self.next);
            drop(log);
            self.stream.store_if_unread();
        }
    }
}

/// Gives the client an id to resume from.
fn empty_event(id: &str) -> Bytes {
    format!("id: {id}\nretry: {RETRY_MILLISECONDS}\ndata:\n\n").into()
}

impl Stream {
    /// Ends the connection that was reading, and numbers a new one.
    pub(super) fn connect(&self) -> u64 {
        self.change(|log| {
            log.connection += 1;
            log.connection
        })
    }

    pub(super) fn poll(
        &self,
        connection: u64,
        next: &mut usize,
        task: &Context<'_>,
    ) -> Poll<Option<Bytes>> {
        lock(&self.log).poll(connection, next, task)
    }

    /// The events that are kept, and the number that follows the last.
    #[cfg(feature = "redis")]
    pub(super) fn kept(&self) -> (Vec<Bytes>, usize) {
        let log = lock(&self.log);
        let frames = log.events.iter().map(|event| event.frame.clone());
        (frames.collect(), log.first + log.events.len())
    }

    #[cfg(feature = "redis")]
    fn store_if_unread(&self) {
        let Some(store) = &self.replicas else { return };
        let mut log = lock(&self.log);
        let end = log.first + log.events.len();
        if log.finished && log.open == 0 && log.handed_on < end {
            log.handed_on = end;
            drop(log);
            super::replicas::store(store, self);
        }
    }

    fn append(&self, releases: bool, frame: impl FnOnce(&str) -> Bytes) {
        self.change(|log| {
            let frame = frame(&format!("{}.{}", self.id, log.first + log.events.len()));
            log.bytes += frame.len();
            log.events.push_back(Logged { frame, releases });
        });
    }

    fn change<T>(&self, change: impl FnOnce(&mut Log) -> T) -> T {
        let mut log = lock(&self.log);
        if let Some(reader) = log.reader.take() {
            reader.wake();
        }
        change(&mut log)
    }
}

impl Log {
    /// Drops the oldest events, but waits for a client that is connected to read them first.
    fn poll_room(&mut self, task: &Context<'_>) -> Poll<()> {
        while self.bytes > STREAM_BYTES {
            if self.open > 0 && self.first >= self.read_to {
                self.writer = Some(task.waker().clone());
                return Poll::Pending;
            }
            let Some(oldest) = self.events.pop_front() else {
                break;
            };
            self.bytes -= oldest.frame.len();
            self.first += 1;
        }
        Poll::Ready(())
    }

    fn wake_writer(&mut self) {
        if let Some(writer) = self.writer.take() {
            writer.wake();
        }
    }

    fn poll(
        &mut self,
        connection: u64,
        next: &mut usize,
        task: &Context<'_>,
    ) -> Poll<Option<Bytes>> {
        if connection != self.connection {
            return Poll::Ready(None);
        }
        *next = self.first.max(*next);
        let Some(event) = self.events.get_mut(*next - self.first) else {
            self.reader = Some(task.waker().clone());
            return if self.finished {
                Poll::Ready(None)
            } else {
                Poll::Pending
            };
        };
        *next += 1;
        // Only once, so that a client that resumes from an earlier id gets past it.
        self.connection += u64::from(std::mem::take(&mut event.releases));
        let frame = event.frame.clone();
        self.read_to = *next;
        self.wake_writer();
        Poll::Ready(Some(frame))
    }
}

impl Replays {
    pub(super) fn new(most_finished: usize) -> Self {
        Self {
            most_finished,
            table: Mutex::default(),
        }
    }

    pub(super) fn find(&self, id: &str, session: &str) -> Option<Arc<Stream>> {
        let mut table = lock(&self.table);
        table.prune(self.most_finished);
        table
            .streams
            .get(id)
            .filter(|stream| stream.session == session)
            .cloned()
    }

    fn finish(&self, stream: &Stream) {
        let bytes = stream.change(|log| {
            log.finished = true;
            log.bytes
        });
        #[cfg(feature = "redis")]
        stream.store_if_unread();
        let mut table = lock(&self.table);
        table
            .finished
            .push_back((stream.id.clone(), Instant::now(), bytes));
        table.finished_bytes += bytes;
        table.prune(self.most_finished);
    }
}

impl Table {
    fn prune(&mut self, most_finished: usize) {
        while let Some((id, ended, bytes)) = self.finished.front() {
            if self.finished.len() <= most_finished
                && self.finished_bytes <= FINISHED_BYTES
                && ended.elapsed() < FINISHED_TIME
            {
                return;
            }
            self.streams.remove(id);
            self.finished_bytes -= bytes;
            self.finished.pop_front();
        }
    }
}
