//! Appends to the trace from a thread of its own, so that a slow or full disk delays and fails no call.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use crate::Error;

pub(super) struct TraceFile {
    lines: mpsc::UnboundedSender<Job>,
    /// What is left of `trace.size`. It bounds the queue too.
    room: AtomicUsize,
}

enum Job {
    Append(String),
    Flush(oneshot::Sender<()>),
}

impl TraceFile {
    pub(super) fn open(path: &Path, size: usize) -> Result<Self, Error> {
        let failed = |error| {
            Error::setup(format_args!(
                "cannot write the trace to {}: {error}",
                path.display()
            ))
        };
        let (mut file, used) = open_private(path).map_err(failed)?;
        let (lines, mut jobs) = mpsc::unbounded_channel();
        let write = move || {
            let mut has_failed = false;
            while let Some(job) = jobs.blocking_recv() {
                match job {
                    Job::Append(line) => {
                        if let Err(error) = file.write_all(line.as_bytes())
                            && !std::mem::replace(&mut has_failed, true)
                        {
                            tracing::warn!(%error, "the trace is losing lines");
                        }
                    }
                    Job::Flush(done) => drop(done),
                }
            }
        };
        std::thread::Builder::new()
            .name("mcp-trace".into())
            .spawn(write)
            .map_err(failed)?;
        Ok(Self {
            lines,
            room: AtomicUsize::new(size.saturating_sub(used).max(1)),
        })
    }

    pub(super) fn append(&self, line: String) {
        let take = |room: usize| Some(room.saturating_sub(line.len()));
        match self.room.fetch_update(Relaxed, Relaxed, take) {
            Ok(room) if room > line.len() => drop(self.lines.send(Job::Append(line))),
            Ok(1..) => tracing::warn!("the trace is full, and records no more (trace.size)"),
            _ => {}
        }
    }

    pub(super) async fn flush(&self) {
        let (done, written) = oneshot::channel();
        let _ = self.lines.send(Job::Flush(done));
        let _ = tokio::time::timeout(Duration::from_secs(2), written).await;
    }
}

/// Also gives the file's size.
fn open_private(path: &Path) -> io::Result<(File, usize)> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.create(true).append(true).open(path)?;
    let metadata = file.metadata()?;
    #[cfg(unix)]
    if metadata.is_file() {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    Ok((file, metadata.len().try_into().unwrap_or(usize::MAX)))
}
