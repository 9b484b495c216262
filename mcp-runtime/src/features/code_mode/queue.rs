//! Shares the script workers between callers.

use tokio::sync::Mutex;

use crate::limits::{CallerId, Limiter, Permit};

/// Each caller has one script in the common line and the rest behind it, so callers take turns.
pub(super) struct Queue {
    workers: Limiter,
    own_lines: [Mutex<()>; 128],
}

impl Queue {
    pub(super) fn new(workers: usize) -> Self {
        Self {
            workers: Limiter::new(workers, "scripts running", "code_mode.workers"),
            own_lines: std::array::from_fn(|_| Mutex::default()),
        }
    }

    pub(super) async fn turn(&self, caller: CallerId) -> Permit {
        let _first = self.own_lines[caller.index(self.own_lines.len())]
            .lock()
            .await;
        self.workers.acquire(caller).await
    }
}
