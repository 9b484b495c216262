//! The messages that wait to go out on one stream, and the signal to stop the work behind it.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering};
use std::task::{Context, Waker};

use tokio::sync::Notify;

use crate::support::lock;

/// Progress and log messages past this many unsent bytes are dropped, so that a client that does not
/// read cannot fill the server's memory.
const BACKLOG: usize = 4 << 20;

const STOPPED: u8 = 1;
const ABANDONED: u8 = 2;
const CLOSED: u8 = 4;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Mail {
    Message(Vec<u8>),
    /// The handler asks that the connection be closed, and the rest fetched on a new one.
    Release,
}

#[derive(Default)]
pub(crate) struct Mailbox {
    flags: AtomicU8,
    queue: Mutex<Queue>,
    stopped: Notify,
}

#[derive(Default)]
struct Queue {
    mail: VecDeque<Mail>,
    bytes: usize,
    overflowed: bool,
    reader: Option<Waker>,
}

impl Mailbox {
    pub(crate) fn send(&self, mail: Mail) {
        self.send_if(mail, |_, _| true);
    }

    /// Sends a message that the client can do without.
    pub(crate) fn send_unless_full(&self, message: Vec<u8>) {
        let mut first_drop = false;
        self.send_if(Mail::Message(message), |queue, _| {
            let full = queue.bytes >= BACKLOG;
            first_drop = full && !std::mem::replace(&mut queue.overflowed, true);
            !full
        });
        if first_drop {
            tracing::warn!("a client reads too slowly: dropping progress and log messages");
        }
    }

    /// Sends a message unless an equal one is still waiting.
    pub(crate) fn send_once(&self, message: Vec<u8>) {
        self.send_if(Mail::Message(message), |queue, mail| {
            queue.bytes < BACKLOG && !queue.mail.contains(mail)
        });
    }

    fn send_if(&self, mail: Mail, admit: impl FnOnce(&mut Queue, &Mail) -> bool) {
        let mut queue = lock(&self.queue);
        if self.has(CLOSED | ABANDONED) || !admit(&mut queue, &mail) {
            return;
        }
        queue.bytes += mail.len();
        queue.mail.push_back(mail);
        drop(queue);
        self.wake();
    }

    /// The next mail. If there is none, the task is woken when that or anything else changes.
    pub(crate) fn receive(&self, task: &Context<'_>) -> Option<Mail> {
        let mut queue = lock(&self.queue);
        let mail = queue.mail.pop_front();
        match (&mail, &mut queue.reader) {
            (None, Some(reader)) => reader.clone_from(task.waker()),
            (None, reader) => *reader = Some(task.waker().clone()),
            (Some(mail), _) => queue.bytes -= mail.len(),
        }
        mail
    }

    pub(crate) fn wake(&self) {
        let reader = lock(&self.queue).reader.take();
        if let Some(reader) = reader {
            reader.wake();
        }
    }

    /// Asks the handler to give up. A reply may still follow.
    pub(crate) fn stop(&self) {
        self.raise(STOPPED);
    }

    /// The client wants nothing more, not even a reply.
    pub(crate) fn abandon(&self) {
        self.raise(STOPPED | ABANDONED);
    }

    /// Refuses further mail.
    pub(crate) fn close(&self) {
        self.flags.fetch_or(CLOSED, Ordering::SeqCst);
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.has(STOPPED)
    }

    pub(crate) fn is_abandoned(&self) -> bool {
        self.has(ABANDONED)
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.has(CLOSED)
    }

    pub(crate) async fn stopped(&self) {
        let signal = self.stopped.notified();
        if !self.is_stopped() {
            signal.await;
        }
    }

    fn has(&self, flags: u8) -> bool {
        self.flags.load(Ordering::SeqCst) & flags != 0
    }

    fn raise(&self, flags: u8) {
        self.flags.fetch_or(flags, Ordering::SeqCst);
        self.stopped.notify_waiters();
        self.wake();
    }
}

impl Mail {
    fn len(&self) -> usize {
        match self {
            Self::Message(message) => message.len(),
            Self::Release => 0,
        }
    }
}
