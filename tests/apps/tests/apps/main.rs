//! Views, as hosts with and without MCP Apps see them.

mod browser;
mod wire;

const SERVER: &str = env!("CARGO_BIN_EXE_views-server");
