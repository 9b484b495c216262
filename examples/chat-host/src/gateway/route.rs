//! One tool of one server, under its name at the gateway.

use std::sync::Arc;

use mcp_runtime::ToolResult;
use rmcp::model::{JsonObject, Tool};
use serde_json::{Value, json};

use super::apps::{self, Audience};
use super::{dates, read_more};
use crate::upstream::{CallError, Upstream};

pub const IN_DOUBT: &str = "The call may or may not have taken effect. Check before repeating it.";

pub struct Route {
    pub name: String,
    pub upstream: Arc<Upstream>,
    /// As its server lists it.
    pub tool: Tool,
    pub iso_dates: bool,
    /// The name at the gateway of its server's `read_more`, if that had to change.
    pub renamed_read_more: Option<String>,
}

impl Route {
    /// The protocol's default is that a tool may write.
    pub fn read_only(&self) -> bool {
        let hints = self.tool.annotations.as_ref();
        hints.is_some_and(|hints| hints.read_only_hint == Some(true))
    }

    /// The URI of the resource that draws the tool's results.
    pub fn view(&self) -> Option<&str> {
        apps::resource_uri(&self.tool)
    }

    pub fn is_visible_to(&self, audience: Audience) -> bool {
        apps::is_visible(&self.tool, audience)
    }

    /// The tool's entry in our own list.
    pub fn definition(&self) -> Value {
        let mut definition = json!(self.tool);
        definition["name"] = json!(self.name);
        apps::strip(&mut definition);
        drop_mirrored_headers(&mut definition["inputSchema"]);
        if let Some(schema) = definition.get_mut("outputSchema")
            && self.iso_dates
        {
            dates::loosen_output_schema(schema);
        }
        definition
    }

    pub async fn forward(&self, arguments: JsonObject) -> Result<ToolResult, CallError> {
        let called = self.upstream.call(&self.tool.name, arguments).await;
        let mut result = called.map_err(|error| match error {
            CallError::Unanswered(reason) if !self.read_only() => {
                CallError::Unanswered(format!("{reason}. {IN_DOUBT}"))
            }
            other => other,
        })?;
        if self.iso_dates {
            dates::rewrite_result(&mut result);
        }
        if let Some(name) = &self.renamed_read_more {
            read_more::rename_in_hint(&mut result, name);
        }
        // The tool has run, so a reply that we cannot read is no proof of failure.
        serde_json::from_value(result)
            .map_err(|error| CallError::Unanswered(format!("the result is malformed: {error}")))
    }
}

/// `x-mcp-header` is for the proxies in front of the tool's own server. Our client sets those headers.
fn drop_mirrored_headers(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    schema.shift_remove("x-mcp-header");
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().for_each(drop_mirrored_headers);
    }
}

impl PartialEq for Route {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
            && Arc::ptr_eq(&self.upstream, &other.upstream)
            && self.tool == other.tool
            && self.renamed_read_more == other.renamed_read_more
    }
}
