//! A program that is only a worker. This crate's tests run their scripts in it.

fn main() {
    mcp_runtime_sandbox::worker_entry();
}
