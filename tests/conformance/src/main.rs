//! The tools, resources and prompts that the official conformance suite calls, by the names it fixes.

mod documents;
mod media;
mod questions;
mod tasks;
mod tools;

use mcp_runtime::Server;

#[mcp_runtime::main]
fn main() -> Server {
    Server::new("conformance-server", "1.0.0")
        .service(tools::Tools)
        .service(questions::Questions)
        .service(documents::Documents)
        .skills(mcp_runtime::skills!("skills"))
        .merge(tasks::server())
}
