//! Drives a real server process with bytes, as clients do.

mod allocations;
mod asking;
mod changes;
mod clients;
mod content;
mod harness;
mod http;
mod limits;
#[cfg(target_os = "linux")]
mod load;
mod middleware;
mod mounted;
mod running;
mod sessions;
mod stdio;
