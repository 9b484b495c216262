//! Keeps a handler's delay or panic to its own call.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Poll, ready};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::handler::Item;
use crate::limits::in_place;
use crate::settings::Limits;
use crate::{Context, Error, ErrorKind};

/// The least that a deadline moves by while a question is open, so that its timer never spins.
const LEAST_EXTENSION: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub(super) struct Deadline {
    limit: Duration,
    /// Added to the limit, and not mentioned in the error.
    slack: Duration,
    /// Time spent waiting for the user does not count, up to this much.
    longest_wait: Duration,
}

impl Deadline {
    pub(super) fn of(item: &Item, limits: &Limits) -> Self {
        Self {
            limit: item
                .timeout
                .or(item.inherited.call_time)
                .unwrap_or(limits.call_time),
            slack: Duration::ZERO,
            longest_wait: limits.state_lifetime,
        }
    }

    /// A little later, so that middleware sees the handler time out and can finish its own work.
    pub(super) fn around_middleware(self) -> Self {
        Self {
            slack: Duration::from_secs(1),
            ..self
        }
    }

    /// Polls a user's future until it ends, panics or runs out of time.
    pub(super) fn enforce<T>(
        self,
        item: &Item,
        context: &Context,
        mut running: Pin<&mut (dyn Future<Output = Result<T, Error>> + Send)>,
    ) -> impl Future<Output = Result<T, Error>> + Send {
        let Self {
            limit,
            slack,
            longest_wait,
        } = self;
        // Most calls never wait, and so never need a timer.
        let mut timer = None;
        poll_fn(move |task| {
            match catch_unwind(AssertUnwindSafe(|| running.as_mut().poll(task))) {
                Ok(Poll::Pending) => {}
                Ok(ready) => return ready,
                Err(panic) => return Poll::Ready(Err(panicked(item.name(), &*panic))),
            }
            // A task is bounded by `tasks.ttl` instead, and a function that runs in place seldom needs a timer.
            if (item.timeout.is_none() && context.task().is_attached())
                || in_place::is_pending(task.waker())
            {
                return Poll::Pending;
            }
            let (started, alarm) =
                timer.get_or_insert_with(|| (Instant::now(), Box::pin(sleep(limit))));
            loop {
                ready!(alarm.as_mut().poll(task));
                let allowed = limit.saturating_add(slack + context.time_asking().min(longest_wait));
                match allowed.saturating_sub(started.elapsed()) {
                    Duration::ZERO => break,
                    left => alarm.set(sleep(left.max(LEAST_EXTENSION))),
                }
            }
            if !context.is_child() {
                context.mailbox().stop();
            }
            let name = item.name();
            Poll::Ready(Err(Error::of(
                ErrorKind::TimedOut,
                format_args!("`{name}` timed out after {limit:?}"),
            )))
        })
    }
}

fn panicked(name: &str, panic: &(dyn Any + Send)) -> Error {
    let detail = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or_else(|| panic.downcast_ref().copied());
    tracing::error!(name, detail, "a handler panicked");
    Error::internal(format_args!(
        "`{name}` failed with an internal error; the server's log has the detail"
    ))
}
