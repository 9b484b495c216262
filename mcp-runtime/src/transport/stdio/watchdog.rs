//! Notices when a call holds the reading thread, so that another thread can take over the reading.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(2);

/// After this many quiet ticks the watchdog parks, so an idle server costs nothing.
const TICKS_BEFORE_SLEEP: u32 = 50;

#[derive(Default)]
pub(super) struct Watchdog {
    /// Odd while the reader is in a call.
    turn: AtomicU64,
    thread: OnceLock<Thread>,
    asleep: AtomicBool,
    stopped: AtomicBool,
}

impl Watchdog {
    /// The reader enters code that may take long.
    pub(super) fn begin(&self) -> u64 {
        let turn = self.turn.fetch_add(1, SeqCst) + 1;
        if self.asleep.load(SeqCst) {
            self.wake();
        }
        turn
    }

    pub(super) fn is_current(&self, turn: u64) -> bool {
        self.turn.load(SeqCst) == turn
    }

    /// Ends a turn. Of the reader and the watchdog, only the first to try succeeds.
    pub(super) fn end(&self, turn: u64) -> bool {
        self.turn
            .compare_exchange(turn, turn + 1, SeqCst, SeqCst)
            .is_ok()
    }

    /// Blocks until one turn has lasted a whole tick, so that a new reader is needed. Returns false once
    /// the watchdog is stopped.
    pub(super) fn wait_for_stall(&self) -> bool {
        self.thread.get_or_init(thread::current);
        let (mut seen, mut quiet_ticks) = (self.turn.load(SeqCst), 0);
        while !self.stopped.load(SeqCst) {
            thread::sleep(TICK);
            let turn = self.turn.load(SeqCst);
            if turn != seen {
                (seen, quiet_ticks) = (turn, 0);
            } else if turn % 2 == 1 && self.end(turn) {
                return true;
            } else if quiet_ticks < TICKS_BEFORE_SLEEP {
                quiet_ticks += 1;
            } else {
                self.asleep.store(true, SeqCst);
                if self.turn.load(SeqCst) == seen && !self.stopped.load(SeqCst) {
                    thread::park();
                }
                self.asleep.store(false, SeqCst);
            }
        }
        false
    }

    pub(super) fn stop(&self) {
        self.stopped.store(true, SeqCst);
        self.wake();
    }

    fn wake(&self) {
        if let Some(watchdog) = self.thread.get() {
            watchdog.unpark();
        }
    }
}
