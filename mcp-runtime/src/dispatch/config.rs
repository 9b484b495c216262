//! What a dispatcher is made from.

use super::application::Hooks;
use super::extension::Extension;
use super::slots::Slots;
use crate::context::TypeMap;
use crate::handler::{Filter, Middleware};
use crate::protocol::listing::Label;
use crate::{ServerHandle, Settings};

/// The builder fills this in, and features add to it just before the server starts.
pub(crate) struct ServerConfig {
    pub identity: Identity,
    pub settings: Settings,
    pub handle: ServerHandle,
    pub states: TypeMap,
    /// Outermost first.
    pub middleware: Vec<Middleware>,
    pub filters: Vec<Filter>,
    pub extensions: Vec<Extension>,
    pub hooks: Hooks,
    pub slots: Slots,
}

/// What a server says about itself, besides the name and version in its settings.
#[derive(Default)]
pub(crate) struct Identity {
    pub label: Label,
    pub website: Option<String>,
    pub instructions: Option<String>,
    pub merged_instructions: Vec<String>,
}

impl Identity {
    pub(crate) fn all_instructions(&self) -> Option<String> {
        let all = Vec::from_iter(
            self.instructions
                .iter()
                .chain(&self.merged_instructions)
                .map(String::as_str),
        );
        (!all.is_empty()).then(|| all.join("\n\n"))
    }
}
