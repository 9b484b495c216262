//! Runs the end of a handler's future on the blocking pool.
//!
//! A plain `fn` may block, but what comes before it (injection, a guard, a question) waits, and what it
//! borrows lives in the future. So the whole future changes threads: it awaits [`to_blocking_pool`],
//! which asks [`drive`] to poll it for the last time over there.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use crate::Error;
use crate::limits::abandoned;
use crate::support::{self, BoxFuture};

pub(super) type Running<T> = BoxFuture<'static, Result<T, Error>>;

const MOMENT: std::time::Duration = std::time::Duration::from_millis(100);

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

/// Awaits `future`, moving it to the blocking pool if it asks.
pub(super) async fn drive<T: Send + 'static>(mut future: Running<T>) -> Result<T, Error> {
    let finished = poll_fn(|context| match future.as_mut().poll(context) {
        Poll::Pending if WANTS_TO_BLOCK.take() => Poll::Ready(None),
        other => other.map(Some),
    });
    if let Some(result) = finished.await {
        return result;
    }

    let span = tracing::Span::current();
    let running = tokio::task::spawn_blocking(move || {
        span.in_scope(|| {
            future
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop()))
        })
    });
    let mut running = AbandonOnDrop(Some(running));
    match poll_fn(|task| {
        running
            .0
            .as_mut()
            .map_or(Poll::Pending, |running| Pin::new(running).poll(task))
    })
    .await
    .map_err(tokio::task::JoinError::try_into_panic)
    {
        Ok(Poll::Ready(result)) => result,
        Ok(Poll::Pending) => Err(Error::internal("a handler waited on the blocking pool")),
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(stopped)) => Err(Error::internal(stopped)),
    }
}

/// A call that is dropped while it queues for a thread never starts. One that has started is counted.
struct AbandonOnDrop<T: Send + 'static>(Option<tokio::task::JoinHandle<T>>);

impl<T: Send + 'static> Drop for AbandonOnDrop<T> {
    fn drop(&mut self) {
        if let Some(mut running) = self.0.take_if(|running| !running.is_finished())
            && tokio::runtime::Handle::try_current().is_ok()
        {
            running.abort();
            support::spawn(async move {
                // A handler that heeds the cancellation returns within a moment.
                if tokio::time::timeout(MOMENT, &mut running).await.is_err() {
                    abandoned::count_until(running).await;
                }
            });
        }
    }
}
