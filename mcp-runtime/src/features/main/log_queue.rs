//! Standard error for the log. While the server runs, a reader who stalls delays no call.

use std::io::{self, Write};
use std::sync::{Condvar, Mutex, Once, PoisonError};
use std::time::Duration;

use crate::support::{Defer, lock};

/// Past this many unwritten bytes, lines are dropped and counted.
const BACKLOG: usize = 4 << 20;

/// At exit, how long the reader may take over each piece of what is left.
const PATIENCE: Duration = Duration::from_secs(1);

static QUEUE: Mutex<Queue> = Mutex::new(Queue {
    is_on: false,
    is_writing: false,
    bytes: Vec::new(),
    dropped: 0,
    pieces: 0,
});
static CHANGED: Condvar = Condvar::new();

struct Queue {
    is_on: bool,
    is_writing: bool,
    bytes: Vec<u8>,
    dropped: usize,
    /// Counts the writes, to show that they go on.
    pieces: u64,
}

/// The subscriber gives it one whole line in each write.
pub(super) struct LogWriter;

impl Write for LogWriter {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        static THREAD: Once = Once::new();
        let mut queue = lock(&QUEUE);
        if !queue.is_on {
            drop(queue);
            return io::stderr().write(line);
        }
        if queue.bytes.len() < BACKLOG {
            queue.bytes.extend_from_slice(line);
        } else {
            queue.dropped += 1;
        }
        if !std::mem::replace(&mut queue.is_writing, true) {
            CHANGED.notify_all();
        }
        THREAD.call_once(|| {
            drop(
                std::thread::Builder::new()
                    .name("mcp-log".into())
                    .spawn(keep_writing),
            )
        });
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Queues lines until the result is dropped, which waits for them to be written.
pub(super) fn turn_on() -> impl Drop {
    lock(&QUEUE).is_on = true;
    Defer(|| {
        let mut queue = lock(&QUEUE);
        while queue.is_writing {
            let seen = queue.pieces;
            let waited = CHANGED.wait_timeout_while(queue, PATIENCE, |queue| {
                queue.is_writing && queue.pieces == seen
            });
            match waited.unwrap_or_else(PoisonError::into_inner) {
                (_, wait) if wait.timed_out() => return,
                (again, _) => queue = again,
            }
        }
        queue.is_on = false;
    })
}

fn keep_writing() {
    let mut queue = lock(&QUEUE);
    loop {
        queue = CHANGED
            .wait_while(queue, |queue| !queue.is_writing)
            .unwrap_or_else(PoisonError::into_inner);
        let mut bytes = std::mem::take(&mut queue.bytes);
        if let dropped @ 1.. = std::mem::take(&mut queue.dropped) {
            let _ = writeln!(
                bytes,
                "WARN {dropped} log lines were dropped, because nobody read standard error"
            );
        }
        // Line by line, so that what handlers print does not land inside one.
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            drop(queue);
            let _ = io::stderr().write_all(line);
            queue = lock(&QUEUE);
            queue.pieces += 1;
        }
        queue.is_writing = !queue.bytes.is_empty();
        CHANGED.notify_all();
    }
}
