//! What middleware can learn about the tool that is called.

use std::sync::Arc;

use serde_json::Value;

use crate::protocol::listing::{Hints, Label};

/// The tool of a [`Call`](crate::Call). A hint that the tool does not give has the protocol's default.
#[derive(Debug)]
pub struct ToolInfo {
    pub(crate) label: Label,
    pub(crate) hints: Hints,
    pub(crate) scope: Option<String>,
    pub(crate) schema: Arc<Value>,
}

impl ToolInfo {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.label.name
    }

    /// What the model is told about it.
    pub fn description(&self) -> Option<&str> {
        self.label.description.as_deref()
    }

    /// The schema that its arguments are checked against.
    pub fn input_schema(&self) -> &Value {
        &self.schema
    }

    /// The scopes that it requires.
    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        self.scope
            .iter()
            .flat_map(|scopes| scopes.split_whitespace())
    }

    /// Whether it says that it changes nothing.
    pub fn is_read_only(&self) -> bool {
        self.hints.read_only == Some(true)
    }

    /// Whether it may delete or overwrite.
    pub fn is_destructive(&self) -> bool {
        !self.is_read_only() && self.hints.destructive != Some(false)
    }

    /// Whether repeating a call has no further effect.
    pub fn is_idempotent(&self) -> bool {
        self.is_read_only() || self.hints.idempotent == Some(true)
    }

    /// Whether it may reach outside systems.
    pub fn is_open_world(&self) -> bool {
        self.hints.open_world != Some(false)
    }
}
