//! What a tool's `_meta` says under the MCP Apps extension.

use rmcp::model::Tool;
use serde_json::Value;

/// The deprecated spelling of `ui.resourceUri`, which some servers still use alone.
const FLAT_RESOURCE_URI: &str = "ui/resourceUri";

#[derive(Clone, Copy)]
pub enum Audience {
    Model,
    App,
}

pub fn is_visible(tool: &Tool, audience: Audience) -> bool {
    let name = match audience {
        Audience::Model => "model",
        Audience::App => "app",
    };
    match ui(tool, "visibility") {
        None | Some(Value::Null) => true,
        Some(Value::Array(names)) => names.iter().any(|listed| listed == name),
        Some(one) => one == name,
    }
}

pub fn resource_uri(tool: &Tool) -> Option<&str> {
    let uri = ui(tool, "resourceUri").or_else(|| tool.meta.as_ref()?.get(FLAT_RESOURCE_URI))?;
    uri.as_str().filter(|uri| uri.starts_with("ui://"))
}

/// The gateway relays no resources, so its own list must not point at a view.
pub fn strip(definition: &mut Value) {
    if let Some(Value::Object(meta)) = definition.get_mut("_meta") {
        meta.retain(|key, _| key != "ui" && key != FLAT_RESOURCE_URI);
    }
}

fn ui<'a>(tool: &'a Tool, key: &str) -> Option<&'a Value> {
    tool.meta.as_ref()?.get("ui")?.get(key)
}
