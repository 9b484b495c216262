//! The model's way to the tools: a mirror of the gateway that no socket leads to.
//!
//! Approval sits in that mirror's handlers, so it holds for a script's calls as for the model's own.

use std::sync::Arc;

use anyhow::{Result, bail};

use mcp_runtime::{Context, Error, LocalClient, ToolResult};
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::allowed::Allowed;
use super::turn::{Event, Turn};
use crate::gateway::{Gateway, Route};

/// One large result must not fill the model's context.
const MAX_RESULT_BYTES: usize = 60_000;

pub struct Toolbox {
    client: LocalClient,
}

/// A call that the model made. It reaches the handlers as an extension of the request.
#[derive(Clone)]
struct ModelCall {
    turn: Arc<Turn>,
    number: u64,
    tool: String,
}

impl Toolbox {
    pub fn new(gateway: &mut Gateway, allowed: Vec<Allowed>) -> Result<Self> {
        let server = gateway.mirror(relay).state(allowed).configure(|settings| {
            // A script's clock runs on while the user considers one of its calls.
            settings.code_mode.script_time = settings.limits.call_time;
        });
        Ok(Self {
            client: server.into_client()?,
        })
    }

    pub async fn definitions(&self) -> Result<Vec<Value>> {
        Ok(self.client.tools().await?)
    }

    /// Runs a call, and gives what the model should read. A failure is such text too.
    pub async fn call(&self, tool: &str, arguments: &str, turn: &Arc<Turn>) -> String {
        let parsed = match arguments.trim() {
            "" | "null" => Ok(JsonObject::new()),
            text => serde_json::from_str(text),
        };
        let shown = parsed
            .as_ref()
            .map_or_else(|_| json!(arguments), |parsed| json!(parsed));
        let call = ModelCall {
            turn: turn.clone(),
            number: turn.begin_call(None, tool, shown),
            tool: tool.to_owned(),
        };
        let outcome = async {
            let arguments = match parsed {
                Ok(arguments) => arguments,
                Err(error) => bail!("The arguments are not a JSON object: {error}"),
            };
            let client = self.client.clone().with_extension(call.clone());
            Ok(client.call_tool(tool, arguments).await?)
        };
        end_call(turn, call.number, &outcome.await.map_err(Error::new))
    }
}

async fn relay(
    context: Context,
    route: Arc<Route>,
    arguments: JsonObject,
) -> Result<ToolResult, Error> {
    let call = context.extension::<ModelCall>();
    let ModelCall { turn, number, tool } = call.ok_or("the call belongs to no conversation")?;
    let allowed = context.state::<Vec<Allowed>>()?;
    let (server, own_name) = (&route.upstream.name, &route.tool.name);
    let needs_approval =
        !route.read_only() && !allowed.iter().any(|rule| rule.covers(server, own_name));
    let run = async |number| {
        if needs_approval {
            let approval = turn.approve(number, server, own_name, json!(arguments));
            approval.await.map_err(Error::denied)?;
        }
        route.forward(arguments.clone()).await
    };
    if *tool == route.name {
        return run(*number).await;
    }
    let inner = turn.begin_call(Some(*number), &route.name, json!(arguments));
    let outcome = run(inner).await;
    end_call(turn, inner, &outcome);
    outcome
}

fn end_call(turn: &Turn, call: u64, outcome: &Result<ToolResult, Error>) -> String {
    let (mut text, is_error) = match outcome {
        Ok(result) => (text_of(result), result.is_error()),
        Err(error) => (error.to_string(), true),
    };
    if text.len() > MAX_RESULT_BYTES {
        let note = format!("\n[Cut short: the whole result has {} bytes.]", text.len());
        text.replace_range(text.floor_char_boundary(MAX_RESULT_BYTES).., &note);
    }
    turn.emit(Event::Result {
        call,
        text: text.clone(),
        is_error,
    });
    // The chat completions API has no flag for a failed call.
    if is_error {
        format!("Error: {text}")
    } else {
        text
    }
}

fn text_of(result: &ToolResult) -> String {
    let blocks = result.content().iter().map(|block| match block.as_text() {
        Some(text) => text.to_owned(),
        None => describe(&json!(block)),
    });
    let mut parts: Vec<_> = blocks.collect();
    if result.to_text().is_empty() {
        parts.extend(
            result
                .to_structured::<Value>()
                .map(|value| value.to_string()),
        );
    }
    if parts.is_empty() {
        return "(no content)".to_owned();
    }
    parts.join("\n")
}

/// A tool message holds only text, so other content is named instead.
fn describe(block: &Value) -> String {
    let inner = block.get("resource").unwrap_or(block);
    if let Some(text) = inner["text"].as_str() {
        return text.to_owned();
    }
    let facts = [&block["type"], &inner["mimeType"], &inner["uri"]];
    let facts: Vec<_> = facts.into_iter().filter_map(Value::as_str).collect();
    format!("[{}]", facts.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(result: Value) -> String {
        end_call(
            &Turn::new(None).0,
            0,
            &Ok(serde_json::from_value(result).unwrap()),
        )
    }

    #[test]
    fn every_kind_of_result_becomes_text() {
        let content = json!([
            {"type": "image", "data": "AA==", "mimeType": "image/png"},
            {"type": "resource", "resource": {"uri": "a://b", "text": "inside"}},
        ]);
        let result = json!({"content": content, "structuredContent": {"n": 1}});
        assert_eq!(read(result), "[image image/png]\ninside\n{\"n\":1}");
        assert_eq!(read(json!({"isError": true})), "Error: (no content)");
    }

    #[test]
    fn a_long_result_is_cut_between_characters_and_says_so() {
        let text = read(json!(ToolResult::text(format!("a{}", "é".repeat(50_000)))));
        assert!(text.ends_with("é\n[Cut short: the whole result has 100001 bytes.]"));
        assert!(text.len() < MAX_RESULT_BYTES + 100);
    }
}
