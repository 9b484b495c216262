//! How every transport stops: at a signal, and without failing a call.

use std::future::pending;
use std::time::Duration;

use crate::dispatch::Dispatcher;

/// Gives the calls in flight their grace period, and then lets the features finish.
///
/// `answered` ends when the transport has sent its last reply. `close` then releases what the
/// transport still holds, and is told whether that happened in time.
pub(super) async fn shut_down(
    dispatcher: &Dispatcher,
    answered: impl Future<Output = ()>,
    close: impl AsyncFnOnce(bool),
) {
    // Subscriptions stay open until the calls have ended, so that they hear what those change.
    let end_subscriptions = async {
        dispatcher.calls_in_flight().idle().await;
        dispatcher.notifier().close();
        pending().await
    };
    let (grace, began) = (
        dispatcher.settings().limits.shutdown_grace,
        tokio::time::Instant::now(),
    );
    let in_time = tokio::select! {
        biased;
        never = end_subscriptions => never,
        answered = tokio::time::timeout(grace, answered) => answered.is_ok(),
    };
    if !in_time {
        tracing::warn!("calls were still running after {grace:?} (limits.shutdown_grace)");
    }
    dispatcher.notifier().close();
    close(in_time).await;
    dispatcher
        .run_shutdown_hooks(grace.saturating_sub(began.elapsed()))
        .await;
}

/// For a server whose connections, if it has any, are the application's.
pub(crate) async fn finish_calls(dispatcher: &Dispatcher) {
    shut_down(
        dispatcher,
        dispatcher.calls_in_flight().idle(),
        async |_| {},
    )
    .await;
}

/// A second signal cuts the grace period short. One within half a second is ignored, since a terminal
/// and a parent process may each pass on the same Ctrl-C.
pub(crate) async fn unless_signalled_twice<T>(serving: impl Future<Output = T>) -> Option<T> {
    let signalled_twice = async {
        termination().await;
        tokio::time::sleep(Duration::from_millis(500)).await;
        termination().await;
    };
    tokio::select! {
        biased;
        () = signalled_twice => None,
        served = serving => Some(served),
    }
}

/// Ends at SIGTERM or Ctrl-C. On Unix they are caught from this call on, not from the first poll.
pub(crate) fn termination() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let (terminated, interrupted) = {
        use tokio::signal::unix::{SignalKind, signal};
        let caught = |kind| {
            let signal = signal(kind);
            async move { signal.ok()?.recv().await }
        };
        (
            caught(SignalKind::terminate()),
            caught(SignalKind::interrupt()),
        )
    };
    #[cfg(not(unix))]
    let (terminated, interrupted) = (pending::<Option<()>>(), async {
        tokio::signal::ctrl_c().await.ok()
    });
    async move {
        tokio::select! {
            Some(()) = terminated => {}
            Some(()) = interrupted => {}
            () = pending() => {}
        }
    }
}
