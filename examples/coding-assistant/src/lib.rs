//! An MCP server for the files and tests of one project.

mod assistant;
mod project;
mod search;
mod test_run;
mod transcript;
mod watch;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use mcp_runtime::Server;

use self::assistant::{Assistant, uri_of};
use self::project::Project;
pub use self::search::{Match, SearchResults};
pub use self::test_run::{TestCommand, TestReport};
use self::watch::Watcher;

/// Tests that reach their own time limit need a moment to report their output.
const TIME_TO_REPORT: Duration = Duration::from_secs(30);

/// The server for the project in `root`.
///
/// # Errors
/// If `root` is not a directory that can be read and watched.
pub fn server(root: &Path, tests: TestCommand) -> anyhow::Result<Server> {
    let project = Arc::new(
        Project::open(root)
            .with_context(|| format!("cannot open the project in {}", root.display()))?,
    );
    let server = Server::new("coding-assistant", env!("CARGO_PKG_VERSION"))
        .instructions(
            "Reads, searches, edits and tests one project. Paths are relative to its root.",
        )
        .configure(|settings| {
            settings.limits.call_time = tests.time_limit.saturating_add(TIME_TO_REPORT)
        });

    let clients = server.handle();
    let watcher = Watcher::start(project.clone(), move |changes| {
        for path in &changes.files {
            clients.resource_updated(uri_of(path));
        }
        if changes.list_changed {
            clients.resource_list_changed();
        }
    });
    // As state, the watcher lives as long as the server does.
    Ok(server
        .state(watcher.context("cannot watch the project")?)
        .service(Assistant {
            project,
            tests,
            test_turn: Default::default(),
        }))
}
