//! Runs the end of a handler's future on the blocking pool.
//!
//! A plain `fn` may block, but what comes before it (injection, a guard, a question) waits, and what it
//! borrows lives in the future. So the whole future changes threads: it awaits [`to_blocking_pool`],
//! which asks [`drive`] to poll it for the last time over there.
//!
//! A change of thread costs more than most functions do, so one that has been quick is offered to the
//! transport instead, which has a cheaper way.

use std::cell::Cell;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use crate::Error;
use crate::limits::{abandoned, in_place};
use crate::support::{self, BoxFuture};

pub(super) type Running<T> = BoxFuture<'static, Result<T, Error>>;

const MOMENT: Duration = Duration::from_millis(100);
/// A function counts as quick once it has returned this soon, this many times in a row.
const QUICK: Duration = Duration::from_micros(100);
const QUICK_RUNS: u8 = 16;

thread_local! {
    /// Set by a poll of [`ThreadSwitch`], and taken by [`drive`] as soon as that poll returns.
    static WANTS_TO_BLOCK: Cell<bool> = const { Cell::new(false) };
}

pub struct ThreadSwitch {
    asked: bool,
}

/// What follows may block, and must not wait again.
pub fn to_blocking_pool() -> ThreadSwitch {
    ThreadSwitch { asked: false }
}

impl Future for ThreadSwitch {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        if std::mem::replace(&mut self.asked, true) {
            return Poll::Ready(());
        }
        WANTS_TO_BLOCK.set(true);
        Poll::Pending
    }
}

/// How many times in a row one function has returned within [`QUICK`].
#[derive(Default)]
pub(super) struct QuickRuns(AtomicU8);

impl QuickRuns {
    fn are_enough(&self) -> bool {
        self.0.load(Relaxed) == QUICK_RUNS
    }

    fn record(&self, took: Duration) {
        if took >= QUICK {
            return self.reset();
        }
        let one_more = |runs| (runs < QUICK_RUNS).then(|| runs + 1);
        let _ = self.0.fetch_update(Relaxed, Relaxed, one_more);
    }

    fn reset(&self) {
        self.0.store(0, Relaxed);
    }
}

/// Awaits `future`, moving it to a thread that may block if it asks. `quick_runs` belongs to its function.
pub(super) async fn drive<T: Send + 'static>(
    mut future: Running<T>,
    mut quick_runs: Option<Arc<QuickRuns>>,
) -> Result<T, Error> {
    let finished = poll_fn(|task| match future.as_mut().poll(task) {
        Poll::Pending if WANTS_TO_BLOCK.take() => {
            Poll::Ready(Err(in_place::is_wanted(task.waker())))
        }
        other => other.map(Ok),
    });
    let is_in_place = match finished.await {
        Ok(result) => return result,
        Err(is_wanted) => is_wanted && quick_runs.as_deref().is_some_and(QuickRuns::are_enough),
    };
    let (job, mut running) = last_poll(future, quick_runs.clone());
    if is_in_place {
        in_place::leave(job);
    } else {
        tokio::task::spawn_blocking(job);
    }
    let outcome = poll_fn(|task| {
        let returned = running.returned.as_mut();
        let poll = returned.map_or(Poll::Pending, |returned| Pin::new(returned).poll(task));
        // The transport has given up waiting for it, so the calls behind it had better go to the pool.
        if is_in_place
            && poll.is_pending()
            && !in_place::is_pending(task.waker())
            && let Some(runs) = quick_runs.take()
        {
            runs.reset();
        }
        poll
    })
    .await;
    running.returned = None;
    match outcome {
        Ok(Ok(Poll::Ready(result))) => result,
        Ok(Ok(Poll::Pending)) => Err(Error::internal("a handler waited on the blocking pool")),
        Ok(Err(panic)) => resume_unwind(panic),
        Err(_) => Err(Error::internal("the blocking pool has shut down")),
    }
}

/// How the last poll went, unless it panicked.
type Polled<T> = std::thread::Result<Poll<Result<T, Error>>>;

/// The job that polls `future` for the last time, and the way to hear from it.
fn last_poll<T: Send + 'static>(
    mut future: Running<T>,
    quick_runs: Option<Arc<QuickRuns>>,
) -> (in_place::Job, AbandonOnDrop<Polled<T>>) {
    let ((done, returned), span) = (oneshot::channel(), tracing::Span::current());
    let running = AbandonOnDrop {
        returned: Some(returned),
        is_awaited: Arc::new(()),
    };
    let is_awaited = Arc::downgrade(&running.is_awaited);
    let job = Box::new(move || {
        if is_awaited.strong_count() == 0 {
            return;
        }
        let (began, mut task) = (Instant::now(), Context::from_waker(Waker::noop()));
        let poll = AssertUnwindSafe(move || future.as_mut().poll(&mut task));
        let polled = span.in_scope(|| catch_unwind(poll));
        if let Some(runs) = quick_runs {
            runs.record(began.elapsed());
        }
        let _ = done.send(polled);
    });
    (job, running)
}

/// A call that is dropped while it queues for a thread never starts. One that has started is counted.
struct AbandonOnDrop<T: Send + 'static> {
    returned: Option<oneshot::Receiver<T>>,
    is_awaited: Arc<()>,
}

impl<T: Send + 'static> Drop for AbandonOnDrop<T> {
    fn drop(&mut self) {
        if let Some(mut returned) = self.returned.take()
            && tokio::runtime::Handle::try_current().is_ok()
        {
            support::spawn(async move {
                // A handler that heeds the cancellation returns within a moment.
                if tokio::time::timeout(MOMENT, &mut returned).await.is_err() {
                    abandoned::count_until(returned).await;
                }
            });
        }
    }
}
