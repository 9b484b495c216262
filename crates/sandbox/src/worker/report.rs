//! Writes the worker's reports to its standard output.

use std::io::{self, Write};
use std::process;

use crate::wire::Report;

/// Exits if the parent no longer listens.
pub(super) fn send(report: &Report) {
    let sent = serde_json::to_vec(report)
        .map_err(io::Error::from)
        .and_then(|mut line| {
            line.push(b'\n');
            io::stdout().lock().write_all(&line)
        });
    if sent.is_err() {
        process::exit(1);
    }
}

pub(super) fn exit_with_error(message: String) -> ! {
    send(&Report::Failed {
        message,
        line: None,
    });
    process::exit(1)
}
