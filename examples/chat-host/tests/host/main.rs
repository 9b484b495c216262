//! Runs the real program, between a scripted model and real MCP servers.

mod approval;
mod browser;
mod budgets;
mod code_mode;
mod external;
mod gateway;
mod guards;
mod providers;
mod query;
mod support;
mod views;
