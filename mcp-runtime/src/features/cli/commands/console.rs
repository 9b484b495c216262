//! The person behind a command: progress and logs go to standard error, and answers come from standard input.

use std::fs::File;
use std::io::{self, BufReader};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::oneshot;

use super::json::{plain, text};
use super::questions::Interview;
use super::terminal::{Output, neutralise, understands_escapes};
use crate::Error;
use crate::client::Host;
use crate::support::{BoxFuture, lock};

const BAR_WIDTH: usize = 20;
const ERASE_LINE: &str = "\r\x1b[K";
/// A line that wrapped could not be erased.
const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";
/// Where each report is a line of its own, they are thinned out after the first few.
const REPORTS_IN_FULL: usize = 20;
const REPORT_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Console {
    input: Arc<Mutex<BufReader<File>>>,
    status: Mutex<Status>,
}

struct Status {
    output: Output,
    /// Progress is one line, redrawn in place.
    in_place: bool,
    drawn: bool,
    reports: usize,
    last_report: Instant,
}

impl Console {
    pub fn new(input: File) -> Self {
        let output = Output::new(io::stderr());
        let in_place = output.is_terminal() && understands_escapes();
        let status = Status {
            output,
            in_place,
            drawn: false,
            reports: 0,
            last_report: Instant::now(),
        };
        Self {
            input: Arc::new(Mutex::new(BufReader::new(input))),
            status: Mutex::new(status),
        }
    }

    /// Takes the progress line away, before anything else is shown.
    pub fn clear(&self) {
        // Without a standard error, there is nothing to take away.
        let _ = lock(&self.status).clear();
    }
}

impl Status {
    fn clear(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.drawn) {
            self.output.bytes(ERASE_LINE.as_bytes())
        } else {
            Ok(())
        }
    }

    fn report(&mut self, line: &str) -> io::Result<()> {
        let line = line.replace(['\n', '\t'], " ");
        self.reports += 1;
        if self.in_place {
            self.drawn = true;
            self.output
                .bytes(format!("{ERASE_LINE}{WRAP_OFF}{}{WRAP_ON}", neutralise(&line)).as_bytes())
        } else if self.reports <= REPORTS_IN_FULL || self.last_report.elapsed() >= REPORT_INTERVAL {
            self.last_report = Instant::now();
            self.output.line(&line)
        } else {
            Ok(())
        }
    }

    fn log(&mut self, params: &Value) -> io::Result<()> {
        self.clear()?;
        self.output.line(&format!(
            "{}: {}",
            text(params, "level"),
            plain(&params["data"])
        ))
    }
}

impl Host for Console {
    /// The commands declare elicitation alone, so no other question comes.
    fn answer<'a>(
        &'a self,
        _method: &'a str,
        params: &'a Value,
    ) -> BoxFuture<'a, Result<Value, Error>> {
        self.clear();
        // So that Ctrl-C takes an unanswered prompt away too.
        let mut status = lock(&self.status);
        status.drawn = status.in_place;
        drop(status);
        let (input, params) = (self.input.clone(), params.clone());
        let (sender, answer) = oneshot::channel();
        // Not the blocking pool, which the runtime would wait for after Ctrl-C.
        std::thread::spawn(move || {
            sender.send(
                Interview {
                    input: &mut *lock(&input),
                    output: &mut Output::new(io::stderr()),
                }
                .answer(&params),
            )
        });
        Box::pin(async { answer.await.map_err(Error::internal) })
    }

    fn notified(&self, method: &str, params: &Value) {
        let mut status = lock(&self.status);
        // The call goes on even if nobody can watch it.
        let _ = match method {
            "notifications/progress" => status.report(&progress_line(params)),
            "notifications/tasks" if params["statusMessage"].is_string() => {
                status.report(text(params, "statusMessage"))
            }
            "notifications/message" => status.log(params),
            _ => Ok(()),
        };
    }
}

fn progress_line(params: &Value) -> String {
    let (done, total) = (&params["progress"], &params["total"]);
    let amount = match (done.as_f64(), total.as_f64()) {
        (Some(part), Some(whole)) if whole > 0.0 => {
            let filled = ((part / whole).clamp(0.0, 1.0) * BAR_WIDTH as f64) as usize;
            format!("[{:BAR_WIDTH$}] {done}/{total}", "#".repeat(filled))
        }
        _ => format!("[{done}]"),
    };
    format!("{amount} {}", text(params, "message"))
        .trim_end()
        .to_owned()
}
