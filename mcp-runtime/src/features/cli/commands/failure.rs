//! Why a command did not succeed.

use std::io;

/// A command's unhappy ending. Each variant has an exit code of its own.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Failure {
    /// The command line asks for something that makes no sense.
    Usage(String),
    /// The request failed, for this reason.
    Failed(String),
    /// The request or check failed, and the output already says how.
    Reported,
    /// Someone pressed Ctrl-C, or the process was told to end.
    Interrupted,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<crate::Error> for Failure {
    fn from(error: crate::Error) -> Self {
        Self::Failed(error.to_string())
    }
}
