//! Drives a real server process with bytes, as clients do.

mod allocations;
mod application;
mod asking;
mod changes;
mod clients;
mod content;
mod extensions;
mod harness;
mod http;
mod inspector;
mod limits;
#[cfg(target_os = "linux")]
mod load;
mod middleware;
mod mounted;
mod plain_functions;
mod results;
mod running;
mod sessions;
mod skills;
mod stdio;
mod toolsets;
mod trace;
