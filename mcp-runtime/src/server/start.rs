//! Checks a server's definition, and joins the optional parts to it.

use std::sync::Arc;

use super::Server;
use crate::dispatch::{Blueprint, Dispatcher};
use crate::{Error, Settings};

/// serde_json refuses more than 128 levels, and a sealed answer adds a few.
const DEEPEST_NESTING: usize = 120;

type Install = fn(&mut Blueprint) -> Result<(), Error>;

impl Server {
    /// For a transport that has no authorization.
    pub(crate) fn start(self) -> Result<Arc<Dispatcher>, Error> {
        Dispatcher::start(self.assemble()?)
    }

    pub(super) fn assemble(self) -> Result<Blueprint, Error> {
        let Self {
            mut blueprint,
            mut mistakes,
        } = self;
        mistakes.extend(settings_mistakes(&blueprint.settings));
        if !mistakes.is_empty() {
            return Err(Error::setup(mistakes.join("\n")));
        }
        let parts: &[Install] = &[
            #[cfg(feature = "otel")]
            crate::features::otel::install,
            #[cfg(feature = "redis")]
            crate::features::redis::install,
            #[cfg(feature = "tasks")]
            crate::features::tasks::install,
            #[cfg(feature = "code-mode")]
            crate::features::code_mode::install,
        ];
        parts
            .iter()
            .try_for_each(|install| install(&mut blueprint))?;
        Ok(blueprint)
    }
}

fn settings_mistakes(settings: &Settings) -> Vec<String> {
    let features = [
        (
            "auth",
            settings.auth.is_configured() && !cfg!(feature = "auth"),
        ),
        (
            "redis",
            settings.redis.is_some() && !cfg!(feature = "redis"),
        ),
        (
            "code-mode",
            settings.code_mode.enabled && !cfg!(feature = "code-mode"),
        ),
    ];
    let limits = &settings.limits;
    let zeros = [
        ("page_size", settings.page_size == 0),
        ("http.keep_alive", settings.http.keep_alive.is_zero()),
        ("limits.message_size", limits.message_size == 0),
        ("limits.nesting", limits.nesting == 0),
        ("limits.calls_in_flight", limits.calls_in_flight == 0),
        ("limits.call_time", limits.call_time.is_zero()),
        ("limits.sessions", limits.sessions == 0),
        ("limits.read_time", limits.read_time.is_zero()),
        ("limits.write_time", limits.write_time.is_zero()),
    ];
    let wrong = |&(name, wrong): &(&'static str, bool)| wrong.then_some(name);
    let features = features.iter().filter_map(wrong).map(|name| format!("the settings ask for {name}, but this server was built without mcp-runtime's `{name}` feature"));
    let zeros = zeros
        .iter()
        .filter_map(wrong)
        .map(|name| format!("{name} must be above zero"));
    let nesting = (limits.nesting > DEEPEST_NESTING)
        .then(|| format!("limits.nesting can be at most {DEEPEST_NESTING}"));
    features.chain(zeros).chain(nesting).collect()
}
