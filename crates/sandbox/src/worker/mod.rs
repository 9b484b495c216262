//! The worker process, which runs one script and exits.

mod allocator;
mod confine;
mod engine;
mod report;
mod source;

use std::io::BufRead;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::{env, io, process, thread};

use self::report::{exit_with_error, send};
use crate::wire::{Event, Report, VERSION, WORKER_VARIABLE, WorkerLimits};

/// Room for the native frames that the engine does not count against its stack limit.
const STACK_MARGIN: usize = 4 << 20;

static HAS_ENTRY: AtomicBool = AtomicBool::new(false);

/// Lets this executable act as the worker process that runs scripts.
///
/// Call it on the first line of `main`. In a worker it never returns; otherwise it returns at once.
pub fn worker_entry() {
    let Some(limits) = env::var_os(WORKER_VARIABLE) else {
        HAS_ENTRY.store(true, Ordering::Relaxed);
        return;
    };
    match serde_json::from_slice(limits.as_encoded_bytes()) {
        Ok(limits) => work(limits),
        Err(error) => exit_with_error(format!(
            "{WORKER_VARIABLE} is for the server to set: {error}"
        )),
    }
}

/// Whether [`worker_entry`] has been called, so that this executable can be its own worker.
pub fn has_worker_entry() -> bool {
    HAS_ENTRY.load(Ordering::Relaxed)
}

fn work(limits: WorkerLimits) -> ! {
    // Landlock binds one thread and those that it starts, so it comes first.
    let mut unconfined = Vec::from_iter(confine::deny_files().err());
    let (sender, events) = mpsc::channel();
    let script = thread::Builder::new()
        .stack_size(limits.stack_bytes + STACK_MARGIN)
        .spawn(move || {
            let _exit = ExitOnPanic;
            let ready = || {
                unconfined.extend(confine::limit_resources(limits).err());
                unconfined.extend(confine::deny_system_calls().err());
                send(&Report::Ready {
                    version: VERSION,
                    unconfined,
                });
            };
            if let Err(error) = engine::run(limits, ready, &events) {
                exit_with_error(format!("the script engine failed: {error}"));
            }
        });
    if let Err(error) = script {
        exit_with_error(format!("the script's thread could not start: {error}"));
    }
    // This thread only listens, so it sees the parent go away, even by SIGKILL, whatever the
    // script is doing.
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        match serde_json::from_str::<Event>(&line) {
            Ok(event) => drop(sender.send(event)),
            Err(error) => exit_with_error(format!(
                "the worker cannot read the server's message: {error}"
            )),
        }
    }
    process::exit(0)
}

struct ExitOnPanic;

impl Drop for ExitOnPanic {
    fn drop(&mut self) {
        if thread::panicking() {
            process::exit(1);
        }
    }
}
