//! A server whose tools record what scripts do.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_runtime::{Context, Error, Server, Tool, ToolResult};
use serde_json::{Value, json};

/// The arguments of each call that took effect.
#[derive(Clone, Default)]
pub struct Effects(Arc<Mutex<Vec<Value>>>);

impl Effects {
    pub fn add(&self, arguments: Value) -> Result<ToolResult, Error> {
        let result = ToolResult::structured(&arguments);
        self.0.lock().unwrap().push(arguments);
        result
    }

    pub fn all(&self) -> Vec<Value> {
        self.0.lock().unwrap().clone()
    }
}

/// A tool that takes any arguments.
pub fn tool<F>(name: &str, handler: impl Fn(Context, Value) -> F + Send + Sync + 'static) -> Tool
where
    F: Future<Output = Result<ToolResult, Error>> + Send + 'static,
{
    Tool::new(
        name,
        json!({"type": "object", "additionalProperties": true}),
        handler,
    )
}

/// A server in code mode with `record`, which takes effect and then waits `ms`, `erase`, which
/// first asks for a confirmation, and the typed `add`.
pub fn server(effects: &Effects) -> Server {
    let (recorded, erased) = (effects.clone(), effects.clone());
    let record = tool("record", move |_, arguments| {
        let effects = recorded.clone();
        async move {
            let (wait, result) = (
                arguments["ms"].as_u64().unwrap_or(0),
                effects.add(arguments),
            );
            tokio::time::sleep(Duration::from_millis(wait)).await;
            result
        }
    });
    let erase = tool("erase", move |context, arguments| {
        let effects = erased.clone();
        async move {
            context.confirm("Erase it?").await?;
            effects.add(arguments)
        }
    });
    let numbers = json!({"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}, "required": ["a", "b"]});
    let add = Tool::new("add", numbers, async |_, terms: Value| {
        ToolResult::structured(&(terms["a"].as_i64().unwrap() + terms["b"].as_i64().unwrap()))
    });
    Server::new("scripted", "1.0.0")
        .tool(record)
        .tool(erase)
        .tool(add.output_schema(json!({"type": "integer"})))
        .code_mode()
}
