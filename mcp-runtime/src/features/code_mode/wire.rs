//! What the server and a worker say to each other: one JSON value to a line.
//!
//! They take turns. The server sends an [`Event`]; the worker runs the script as far as it can,
//! sends [`Report`]s as it goes, and ends its turn with `Idle`, `Finished` or `Failed`. A script
//! learns nothing except through events, so the same events always make it do the same things.

use serde::{Deserialize, Serialize};

/// The variable that makes the executable a worker. It holds the [`WorkerLimits`].
pub(super) const WORKER_VARIABLE: &str = "MCP_CODE_MODE_WORKER";

/// The version of these messages. A separate worker program may be of another build.
pub(super) const VERSION: u32 = 1;

/// The limits that a worker applies to itself.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(super) struct WorkerLimits {
    pub memory_bytes: usize,
    pub stack_bytes: usize,
    pub output_bytes: usize,
    pub cpu_seconds: u64,
}

/// A reading of the script's two clocks, in microseconds.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Moment {
    /// Since the Unix epoch.
    pub unix: u64,
    /// Since the script began, without the time between rounds. Timers follow this one.
    pub elapsed: u64,
}

/// From the server to a worker.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(super) enum Event {
    Start {
        code: String,
        seed: [u32; 4],
        at: Moment,
    },
    Settled {
        call: usize,
        outcome: Outcome,
        at: Moment,
    },
    Tick {
        at: Moment,
    },
}

/// How a tool call ended, as the script sees it.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(super) enum Outcome {
    Json(String),
    Text(String),
    Error(String),
}

/// From a worker to the server, which trusts none of it.
#[derive(Debug, Deserialize, Serialize)]
pub(super) enum Report {
    /// The first message. `unconfined` says what the kernel would not enforce.
    Ready {
        version: u32,
        unconfined: Vec<String>,
    },
    Log(String),
    /// Calls are numbered from 0 in the order of these messages.
    Call {
        tool: String,
        arguments: String,
    },
    Returned(String),
    /// The script waits for a call, or for the elapsed time `wake_at`.
    Idle {
        wake_at: Option<u64>,
    },
    Finished,
    Failed {
        message: String,
        line: Option<usize>,
    },
    OutOfMemory,
}
