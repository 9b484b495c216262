//! Joins servers.

use std::sync::Arc;

use serde_json::Value;

use super::Server;
use crate::dispatch::ServerConfig;
use crate::handler::Inherited;
use crate::{Error, Settings};

/// The settings that a merged server takes with it, or that say nothing about its items.
const KEPT_SETTINGS: [&str; 7] = [
    "name",
    "version",
    "arguments",
    "read_only",
    "limits.call_time",
    "limits.result_size",
    "code_mode.keep_listed",
];

impl Server {
    /// Adds every item of another server. They keep that server's state, middleware and filters, and its settings
    /// `read_only`, `limits.call_time`, `limits.result_size` and `arguments`, inside this one's.
    /// Its instructions are added to this one's, and its handles go on
    /// working. Any other setting of its own is dropped, with a warning.
    #[track_caller]
    pub fn merge(self, other: Self) -> Self {
        self.merge_with_prefix(String::new(), other)
    }

    /// Like [`merge`](Self::merge), with `prefix_` before each name. URIs stay as they are. Items
    /// that are in no toolset are put in one named `prefix`.
    #[track_caller]
    pub fn nest(self, prefix: &str, other: Self) -> Self {
        self.merge_with_prefix(format!("{prefix}_"), other)
    }

    #[track_caller]
    fn merge_with_prefix(mut self, prefix: String, mut other: Self) -> Self {
        let auth = &other.config.settings.auth;
        if other.requires_tokens || auth.is_configured() || auth.require_principal {
            self.note(&Error::setup(
                "a merged server's authorization would be lost: set it on the outer server",
            ));
        }
        self.mistakes.extend(other.take_mistakes());
        let ServerConfig {
            identity,
            settings,
            handle,
            mut states,
            middleware,
            mut filters,
            extensions,
            hooks,
            ..
        } = other.config;
        self.config.hooks.background.extend(hooks.background);
        self.config.hooks.on_shutdown.extend(hooks.on_shutdown);

        let about = if prefix.is_empty() {
            String::new()
        } else {
            format!("About the names that start with `{prefix}`: ")
        };
        self.config
            .identity
            .merged_instructions
            .extend(identity.all_instructions().map(|text| about + &text));
        let listed = settings
            .code_mode
            .keep_listed
            .iter()
            .map(|name| format!("{prefix}{name}"));
        self.config.settings.code_mode.keep_listed.extend(listed);
        let changed = match changed_settings(&settings) {
            Ok(changed) => changed,
            Err(mistake) => {
                self.note(&Error::setup(mistake));
                Vec::new()
            }
        };
        for key in changed
            .iter()
            .filter(|key| !KEPT_SETTINGS.iter().any(|kept| key.starts_with(kept)))
        {
            tracing::warn!(
                "the merged server `{}` sets {key}, which applies only on the outer server",
                settings.name
            );
        }
        let is_set = |kept: &str| changed.iter().any(|key| key.starts_with(kept));

        states.insert(handle.clone());
        if settings.read_only {
            filters.push(Arc::new(|item, _| item.is_read_only()));
        }
        let inherited = Inherited {
            is_merged: true,
            filters,
            result_size: settings.limits.result_size,
            prefix,
            states: Some(Arc::new(states)),
            middleware,
            call_time: is_set("limits.call_time").then_some(settings.limits.call_time),
            arguments: is_set("arguments").then_some(settings.arguments),
        };
        for mut extension in extensions {
            // A method's name is part of its extension, so it takes no prefix.
            let unnamed = Inherited {
                prefix: String::new(),
                ..inherited.clone()
            };
            extension
                .methods
                .iter_mut()
                .for_each(|method| method.inherit(&unnamed));
            self.config.extensions.push(extension);
        }
        for mistake in handle.merge_into(&self.config.handle, inherited) {
            self.note(&mistake);
        }
        self
    }
}

/// The dotted keys that differ from the defaults.
fn changed_settings(settings: &Settings) -> Result<Vec<String>, String> {
    let defaults = Settings::default().to_json()?;
    Ok(changed_keys(&settings.to_json()?, &defaults, ""))
}

fn changed_keys(value: &Value, default: &Value, key: &str) -> Vec<String> {
    let Some(members) = value.as_object() else {
        return Vec::from_iter((value != default).then(|| key.trim_start_matches('.').to_owned()));
    };
    members
        .iter()
        .flat_map(|(name, value)| changed_keys(value, &default[name], &format!("{key}.{name}")))
        .collect()
}
