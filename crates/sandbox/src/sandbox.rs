//! Finds a worker for each script, and runs the script in it.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::time::timeout_at;

use crate::error::Error;
use crate::host::Host;
use crate::limits::Limits;
use crate::pool::Pool;
use crate::script::{self, Ending, TimeBudget};

/// Runs scripts, each in a worker process of its own.
pub struct Sandbox {
    pool: Arc<Pool>,
    limits: Limits,
}

impl Sandbox {
    /// Starts no process yet. The workers are copies of `program`, or else of this executable, whose
    /// `main` must begin with [`worker_entry`](crate::worker_entry).
    pub fn new(program: Option<PathBuf>, limits: Limits) -> Self {
        Self {
            pool: Pool::new(program, &limits),
            limits,
        }
    }

    /// Starts the standby workers in the background. Outside a tokio runtime it does nothing.
    pub fn warm_up(&self) {
        self.pool.refill();
    }

    /// Runs `code`, which is the body of an async function or a whole one. Dropping the future kills
    /// the worker and cancels the script's calls.
    ///
    /// # Errors
    /// If the script could not be started. One that throws or exceeds a limit is [`Ending::Failed`].
    pub async fn run(&self, code: &str, host: &mut dyn Host) -> Result<Ending, Error> {
        let start_by = TimeBudget::paused(self.limits.script_time).run();
        let Ok(Some(slot)) = timeout_at(start_by, self.pool.slot()).await else {
            let workers = self.limits.workers;
            return Ok(Ending::Failed(format!(
                "The script did not start: all {workers} workers are busy. Try again later."
            )));
        };
        let lease = timeout_at(start_by, self.pool.lease(slot))
            .await
            .unwrap_or_else(|late| Err(late.into()))
            .map_err(Error::Worker)?;
        script::run(code, lease, &self.limits, host).await
    }
}
