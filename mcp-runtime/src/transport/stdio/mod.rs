//! The stdio transport: one JSON-RPC message to a line.
//!
//! One thread reads a line and polls its call once, so a call that never waits costs no task and no
//! hop between threads. A call that waits moves to the runtime. If a call holds the thread instead,
//! the [`Watchdog`] starts another reader. A quick plain `fn` runs on that thread too, between two polls.

mod input;
mod output;
mod streams;
mod watchdog;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Once};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::Notify;

use self::input::{Input, Line};
use self::output::Output;
pub(crate) use self::streams::Streams;
use self::watchdog::Watchdog;
use super::shutdown;
use crate::Error;
use crate::dispatch::{Dispatcher, Event, Exchange, Peer};
use crate::limits::{CallerId, in_place};
use crate::protocol::json::RawJson;
use crate::protocol::{envelope, rpc_error};
use crate::session::Session;
use crate::support::lock;

/// A call that computes for longer than this is worth the cost of a task on another core.
const HEAVY: Duration = Duration::from_micros(100);
const SHARED_AFTER_HEAVY: u32 = 64;

/// How long reading pauses for a free place among the calls in flight, before calls are refused.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The least time for the last replies to be read, once the grace period is over.
const LAST_WRITE: Duration = Duration::from_millis(250);

struct Connection {
    dispatcher: Arc<Dispatcher>,
    session: Arc<Session>,
    runtime: Handle,
    input: Mutex<Input>,
    output: Output,
    watchdog: Watchdog,
    /// Starts the watchdog and the writer thread, which a handshake and a short list do without.
    helpers: Once,
    /// The call whose function the reader is running, and that reader's turn.
    parked: Mutex<Option<(u64, Exchange)>>,
    closing: AtomicBool,
    /// Messages that have been read and not yet answered.
    unanswered: AtomicUsize,
    /// Calls that were given to the runtime unpolled, and so do not count as in flight yet.
    unstarted: AtomicUsize,
    most_unstarted: usize,
    /// Signals the end of input, and then the last answer.
    progress: Notify,
}

pub(crate) async fn serve(
    dispatcher: Arc<Dispatcher>,
    streams: Streams,
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    let failed = |error| Error::setup(format_args!("cannot start a thread for stdio: {error}"));
    let connection = Arc::new(Connection {
        input: Mutex::new(Input::new(
            streams.input,
            dispatcher.settings().limits.message_size,
        )),
        output: Output::new(streams.output),
        session: Session::new(dispatcher.account(CallerId::default()).charge(0)),
        runtime: Handle::current(),
        watchdog: Watchdog::default(),
        helpers: Once::new(),
        parked: Mutex::default(),
        closing: AtomicBool::new(false),
        unanswered: AtomicUsize::new(0),
        unstarted: AtomicUsize::new(0),
        most_unstarted: 2 * Handle::current().metrics().num_workers(),
        progress: Notify::new(),
        dispatcher,
    });
    connection
        .session
        .mailbox
        .traced_by(connection.dispatcher.tap(&Default::default()));
    connection.start_reader().map_err(failed)?;

    tokio::select! {
        () = stop => connection.close(),
        () = connection.progress.notified() => {}
        () = connection.send_notifications() => {}
    }
    connection.shut_down().await;
    Ok(())
}

impl Connection {
    fn start_reader(self: &Arc<Self>) -> std::io::Result<()> {
        self.start_thread("mcp-stdio", Self::read)
    }

    fn start_helpers(self: &Arc<Self>) {
        self.helpers.call_once(|| {
            let started = (self.start_thread("mcp-watchdog", Self::watch))
                .and_then(|()| self.start_thread("mcp-stdout", |it| it.output.write_on_request()));
            if let Err(error) = started {
                tracing::error!(%error, "cannot start a thread for stdio");
                self.close();
            }
        });
    }

    fn flush_soon(self: &Arc<Self>) {
        self.start_helpers();
        self.output.flush_soon();
    }

    fn start_thread(self: &Arc<Self>, name: &str, work: fn(&Arc<Self>)) -> std::io::Result<()> {
        let connection = self.clone();
        std::thread::Builder::new()
            .name(name.into())
            .spawn(move || work(&connection))
            .map(drop)
    }

    fn watch(self: &Arc<Self>) {
        while self.watchdog.wait_for_stall() {
            if let Some((_, exchange)) = { lock(&self.parked).take() } {
                self.hand_over(exchange);
            }
            self.flush_soon();
            if let Err(error) = self.start_reader() {
                tracing::error!(%error, "cannot start a thread to read standard input");
                self.close();
            }
        }
    }

    fn read(self: &Arc<Self>) {
        let _runtime = self.runtime.enter();
        let (mut to_share, mut refusing) = (0, false);
        loop {
            self.output.wait_for_room();
            let (line, more) = {
                let mut input = lock(&self.input);
                (input.next_line(), input.has_line())
            };
            self.unanswered.fetch_add(1, Ordering::SeqCst);
            let open = !self.closing.load(Ordering::SeqCst) && !self.output.is_broken();
            let Some(line) = line.filter(|_| open) else {
                self.close();
                return self.answered();
            };
            refusing = self.is_full() && (refusing || !self.wait_for_free_call());
            let exchange = self.receive(line);
            if exchange.as_ref().is_some_and(Exchange::takes_work) {
                self.start_helpers();
            }

            let turn = self.watchdog.begin();
            if let Some(exchange) = exchange {
                to_share = self.run(exchange, turn, more, to_share);
            }
            if !self.helpers.is_completed() && self.output.may_block() {
                self.start_helpers();
            }
            if !more || to_share > 0 || self.output.has_batch() {
                self.output.flush();
            }
            let replaced = !self.watchdog.end(turn);
            if replaced {
                self.flush_soon();
            }
            self.answered();
            if replaced {
                return;
            }
        }
    }

    /// After a heavy call, the next few that are already waiting go to other cores. Returns how many more.
    fn run(self: &Arc<Self>, exchange: Exchange, turn: u64, more: bool, to_share: u32) -> u32 {
        if more && to_share > 0 && self.unstarted.load(Ordering::SeqCst) < self.most_unstarted {
            self.unstarted.fetch_add(1, Ordering::SeqCst);
            self.spawn(exchange, true);
            return to_share - 1;
        }
        let started = more.then(Instant::now);
        self.run_inline(exchange, turn);
        if started.is_some_and(|started| started.elapsed() > HEAVY) {
            SHARED_AFTER_HEAVY
        } else {
            0
        }
    }

    fn is_full(&self) -> bool {
        self.unstarted.load(Ordering::SeqCst) >= self.dispatcher.calls_in_flight().available()
    }

    fn receive(&self, line: Line) -> Option<Exchange> {
        let peer = Peer {
            session: Some(self.session.clone()),
            ..Peer::default()
        };
        match line {
            Line::Message(bytes) => Some(self.dispatcher.receive(bytes, peer)),
            Line::TooLong(start) => self.refuse_long(&start, &peer),
            Line::Blank => None,
        }
    }

    /// Names the request if it can, since a client waits for an answer that has its id.
    fn refuse_long(&self, start: &[u8], peer: &Peer) -> Option<Exchange> {
        let id = envelope::id_of_truncated(start);
        // Some clients write the id last. Whatever else is sent is refused without waiting for its end.
        let end =
            (id.is_none() && start.starts_with(b"{")).then(|| lock(&self.input).end_of_long_line());
        let id = id.or_else(|| envelope::id_at_end(end.as_ref()?));
        let error = rpc_error::too_large(self.dispatcher.settings().limits.message_size);
        if let Some(id) = id
            && !envelope::starts_as_request(start)
        {
            self.session.answer(
                id,
                Err(RawJson::trusted(
                    &rpc_error::object(&error, peer.assumed_revision()).to_string(),
                )),
            );
            return None;
        }
        Some(self.dispatcher.refuse(peer, id, &error))
    }

    /// A pipelining client can send calls faster than they end, and should be slowed, not refused.
    fn wait_for_free_call(self: &Arc<Self>) -> bool {
        self.flush_soon();
        let calls = self.dispatcher.calls_in_flight();
        // A call that is just starting counts twice for a moment, so a second look could see no place.
        calls.block_while(LONGEST_PAUSE, || self.is_full())
    }

    fn run_inline(self: &Arc<Self>, mut exchange: Exchange, turn: u64) {
        let poll = |exchange: &mut Exchange, task: &mut Context<'_>| {
            if let Poll::Ready(Some(event)) = exchange.poll_next(task) {
                self.write(event);
            }
        };
        if let ((), Some(job)) = in_place::take_job(|task| poll(&mut exchange, task)) {
            self.park(exchange, turn);
            in_place::run(job);
            let Some((_, parked)) = lock(&self.parked).take_if(|(own, _)| *own == turn) else {
                // The count went with the call, and this reader's turn still ends with `answered`.
                self.unanswered.fetch_add(1, Ordering::SeqCst);
                return;
            };
            exchange = parked;
            poll(&mut exchange, &mut Context::from_waker(Waker::noop()));
        }
        if !exchange.is_over() {
            self.spawn(exchange, false);
        }
    }

    /// Leaves a call where the watchdog will find it, unless the watchdog has been here already.
    fn park(self: &Arc<Self>, exchange: Exchange, turn: u64) {
        let mut parked = lock(&self.parked);
        if self.watchdog.is_current(turn) {
            *parked = Some((turn, exchange));
        } else {
            self.hand_over(exchange);
        }
    }

    /// Takes a call from a reader that its function holds. A shutdown then waits for the call, and not for the
    /// function, which may outlast its deadline.
    fn hand_over(self: &Arc<Self>, exchange: Exchange) {
        self.spawn(exchange, false);
        self.answered();
    }

    fn spawn(self: &Arc<Self>, mut exchange: Exchange, mut unstarted: bool) {
        self.unanswered.fetch_add(1, Ordering::SeqCst);
        let connection = self.clone();
        self.runtime.spawn(async move {
            loop {
                // While the client does not read, no call goes on to make more output.
                let mut room = std::pin::pin!(connection.output.room());
                let next = std::future::poll_fn(|task| {
                    if connection.output.is_full() {
                        return room.as_mut().poll(task).map(|()| None);
                    }
                    let poll = exchange.poll_next(task);
                    if std::mem::take(&mut unstarted) {
                        connection.unstarted.fetch_sub(1, Ordering::SeqCst);
                        connection.dispatcher.calls_in_flight().wake_waiters();
                    }
                    poll.map(Some)
                });
                match next.await {
                    Some(Some(event)) => connection.write(event),
                    Some(None) => break,
                    None => continue,
                }
                connection.flush_soon();
            }
            connection.answered();
        });
    }

    fn write(&self, event: Event) {
        if let Some(message) = event.into_message() {
            self.output.push(message);
        }
    }

    async fn send_notifications(self: &Arc<Self>) {
        loop {
            let mail = std::future::poll_fn(|task| {
                self.session
                    .mailbox
                    .receive(task)
                    .map_or(Poll::Pending, Poll::Ready)
            });
            self.write(Event::Mail(mail.await));
            self.flush_soon();
            self.output.room().await;
        }
    }

    fn answered(&self) {
        if self.unanswered.fetch_sub(1, Ordering::SeqCst) == 1
            && self.closing.load(Ordering::SeqCst)
        {
            self.progress.notify_one();
        }
    }

    fn close(&self) {
        self.closing.store(true, Ordering::SeqCst);
        self.progress.notify_one();
    }

    async fn shut_down(self: &Arc<Self>) {
        self.session.hang_up();
        let began = Instant::now();
        let last_answer = async {
            while self.unanswered.load(Ordering::SeqCst) > 0 {
                self.progress.notified().await;
            }
        };
        let answered = async {
            tokio::select! {
                biased;
                () = self.send_notifications() => {}
                () = last_answer => {}
            }
        };
        let close = async |_| {
            self.session.end();
            self.watchdog.stop();
            if !self.output.is_empty() {
                self.start_helpers();
            }
            let grace = self.dispatcher.settings().limits.shutdown_grace;
            let _ = tokio::time::timeout(
                grace.saturating_sub(began.elapsed()).max(LAST_WRITE),
                self.output.close(),
            )
            .await;
        };
        shutdown::shut_down(&self.dispatcher, answered, close).await;
    }
}
