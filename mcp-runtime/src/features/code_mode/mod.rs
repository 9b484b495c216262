//! Tool search and scripts: two tools in place of a long list.
//!
//! With [`Server::code_mode`] or `--code-mode`, a client sees `search_tools`, which finds tools and
//! gives their signatures, and `run_code`, which runs the model's JavaScript in a sandboxed worker
//! process. A script calls tools as the same caller, and only what it logs or returns goes back.
//! The limits are in [`settings::CodeMode`](crate::settings::CodeMode).

mod host;
mod queue;
mod search;
mod setup;
mod tools;

use self::search::AnyRanker;
pub use self::search::{Candidate, KeywordRanker, Ranker};
pub(crate) use self::setup::install;
use crate::Server;

/// Lets this executable act as the worker process that runs scripts.
///
/// `#[mcp_runtime::main]` calls it for you. A program with a `main` of its own calls it on the
/// first line. In a worker it never returns; otherwise it returns at once.
///
/// ```
/// # #[allow(clippy::needless_doctest_main)]
/// fn main() {
///     mcp_runtime::code_mode::worker_entry();
///     // The rest of the program.
/// }
/// ```
pub fn worker_entry() {
    mcp_runtime_sandbox::worker_entry();
}

/// What [`Server::ranker`] was given.
struct ChosenRanker(Box<dyn AnyRanker>);

impl Server {
    /// Offers `search_tools` and `run_code` in place of the tools, as `--code-mode` does.
    ///
    /// A program that does not use `#[mcp_runtime::main]` must also call [`worker_entry`].
    pub fn code_mode(self) -> Self {
        self.configure(|settings| settings.code_mode.enabled = true)
    }

    /// Keeps these tools listed beside `search_tools` and `run_code`, whenever code mode is on.
    pub fn keep_listed(self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.configure(|settings| {
            settings
                .code_mode
                .keep_listed
                .extend(tools.into_iter().map(Into::into))
        })
    }

    /// Replaces the [`KeywordRanker`] of `search_tools`, whenever code mode is on.
    pub fn ranker(mut self, ranker: impl Ranker) -> Self {
        self.options.insert(ChosenRanker(Box::new(ranker)));
        self
    }
}
