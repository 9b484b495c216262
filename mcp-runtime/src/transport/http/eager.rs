//! Polls a future again at once when it has woken itself.
//!
//! hyper passes each request's body through a channel within the connection's task, which so wakes
//! itself once for every request. Through the scheduler, that also rouses a sleeping worker.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::task::{Context, Poll, Wake, Waker};

const IDLE: u8 = 0;
const POLLING: u8 = 1;
const WOKEN: u8 = 2;

struct WakeRecorder {
    state: AtomicU8,
    task: Waker,
}

impl Wake for WakeRecorder {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.state.fetch_or(WOKEN, Ordering::AcqRel) & POLLING == 0 {
            self.task.wake_by_ref();
        }
    }
}

/// It must be awaited by one task from start to end.
pub(super) async fn eagerly<F: Future + Unpin>(mut future: F) -> F::Output {
    let task = poll_fn(|task| Poll::Ready(task.waker().clone())).await;
    let recorder = Arc::new(WakeRecorder {
        state: AtomicU8::new(IDLE),
        task,
    });
    let waker = Waker::from(recorder.clone());
    poll_fn(|_| {
        // Twice and no more, so that a future that yields does let others run.
        for _ in 0..2 {
            recorder.state.swap(POLLING, Ordering::AcqRel);
            let poll = Pin::new(&mut future).poll(&mut Context::from_waker(&waker));
            if recorder.state.swap(IDLE, Ordering::AcqRel) & WOKEN == 0 || poll.is_ready() {
                return poll;
            }
        }
        recorder.task.wake_by_ref();
        Poll::Pending
    })
    .await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn no_wake_is_lost_from_within_or_without() {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        let mut polls = 0;
        let restless = poll_fn(|task| {
            polls += 1;
            task.waker().wake_by_ref();
            if polls == 5 {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        });
        let both = std::pin::pin!(async {
            restless.await;
            std::thread::spawn(|| sender.send(7));
            receiver.await
        });
        assert_eq!(eagerly(both).await, Ok(7));
    }
}
