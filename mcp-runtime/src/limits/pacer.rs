//! Keeps many calls of one item from making large results at the same moment.
//!
//! A result's size is known only once it exists, so the item's recent results stand in for it. The
//! number of calls that run doubles after each pause in which none ends, so slow calls are delayed only
//! briefly.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use tokio::sync::{Mutex, Notify};

use super::budget::{Account, Priority};
use crate::Error;

/// The results that one item's running calls are expected to make.
const WINDOW: usize = 32 << 20;
/// How many calls start at once before any result is known.
const FIRST_CALLS: usize = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(40);
const PAUSE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(crate) struct Pacer {
    /// Zero until the first result.
    expected: AtomicUsize,
    running: AtomicUsize,
    /// How many may run because none has ended for a while.
    widened: AtomicUsize,
    waiting: AtomicUsize,
    queue: Mutex<()>,
    ended: Notify,
}

/// A running call.
pub(crate) struct Turn<'a>(&'a Pacer);

impl Pacer {
    fn expected_size(&self) -> usize {
        self.expected.load(SeqCst)
    }

    fn has_room(&self) -> bool {
        let running = self.running.load(SeqCst);
        match self.expected_size() {
            _ if running == 0 || running < self.widened.load(SeqCst) => true,
            0 => running < FIRST_CALLS,
            size => running.saturating_mul(size) < WINDOW,
        }
    }

    fn expects_much(&self) -> bool {
        matches!(Priority::of_size(self.expected_size()), Priority::Low)
    }

    pub(crate) fn try_start(&self) -> Option<Turn<'_>> {
        (!self.expects_much() && self.waiting.load(SeqCst) == 0 && self.has_room())
            .then(|| self.start())
    }

    /// Refuses a call, before it has any effect, if its result is unlikely to find room.
    pub(crate) async fn wait(&self, account: &Account) -> Result<Turn<'_>, Error> {
        // This takes the call off stdio's reading thread, and to where unread output holds it back.
        tokio::task::yield_now().await;
        self.waiting.fetch_add(1, SeqCst);
        let _waiting = crate::support::Defer(|| _ = self.waiting.fetch_sub(1, SeqCst));
        let _first = self.queue.lock().await;
        loop {
            let ended = self.ended.notified();
            if self.has_room() {
                if self.expects_much() && !account.is_mostly_free() {
                    account.check(self.expected_size(), Priority::Low)?;
                }
                return Ok(self.start());
            }
            let pause = if self.expected_size() == 0 {
                FIRST_PAUSE
            } else {
                PAUSE
            };
            if tokio::time::timeout(pause, ended).await.is_err() {
                self.widened.store(2 * self.running.load(SeqCst), SeqCst);
            }
        }
    }

    fn start(&self) -> Turn<'_> {
        self.running.fetch_add(1, SeqCst);
        Turn(self)
    }
}

impl Turn<'_> {
    /// A large result is forgotten slowly, so that small ones in between do not hide it.
    pub(crate) fn record(&self, size: usize) {
        let Pacer {
            expected, widened, ..
        } = self.0;
        let last = expected.load(SeqCst);
        let next = (last - last / 8).max(size).max(1024);
        if next != last {
            expected.store(next, SeqCst);
        }
        if widened.load(SeqCst) > 0 {
            widened.store(0, SeqCst);
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
        if self.0.waiting.load(SeqCst) > 0 {
            self.0.ended.notify_waiters();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn large_results_narrow_the_window_and_slow_calls_widen_it() {
        let (pacer, start) = (Pacer::default(), tokio::time::Instant::now());
        let at_once = || Vec::from_iter(std::iter::from_fn(|| pacer.try_start()));
        assert_eq!(at_once().len(), FIRST_CALLS);
        pacer.start().record(WINDOW / 2);
        let account = crate::limits::Budget::new(1 << 30).account(Default::default());
        let mut running = Vec::new();
        for pauses in [0, 0, 1, 1, 2] {
            running.push(pacer.wait(&account).await.unwrap());
            assert_eq!(start.elapsed(), pauses * PAUSE);
        }
    }
}
