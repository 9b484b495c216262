//! The scripted server on stdio, and the worker of every test's scripts.

use code_mode_tests::{Effects, server};

#[mcp_runtime::main]
fn main() -> mcp_runtime::Server {
    server(&Effects::default())
}
