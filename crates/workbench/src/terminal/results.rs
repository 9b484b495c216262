//! The results of `call`, `read` and `prompt` as a person reads them.

use std::io;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::output::Output;
use crate::json::{array, text};

/// Shows the content, and then the structured content in place of its copy as text.
pub fn show_tool_result(result: &Value, output: &mut Output) -> io::Result<()> {
    let structured = result.get("structuredContent");
    let is_copy = |block: &&Value| {
        structured.is_some_and(|data| {
            serde_json::from_str::<Value>(text(block, "text")).is_ok_and(|copy| copy == *data)
        })
    };
    for block in array(result, "content")
        .iter()
        .filter(|block| !is_copy(block))
    {
        show_block(block, output)?;
    }
    structured.map_or(Ok(()), |data| output.json(data))
}

/// What a tool said when it failed.
pub fn error_text(result: &Value) -> String {
    let lines: Vec<&str> = array(result, "content")
        .iter()
        .filter_map(|block| block["text"].as_str())
        .collect();
    if lines.is_empty() {
        "the tool failed; --json shows its result".to_owned()
    } else {
        lines.join("\n")
    }
}

/// A pipe gets a resource's exact bytes, so `read URI > FILE` makes a copy.
pub fn show_resource(result: &Value, output: &mut Output) -> io::Result<()> {
    match array(result, "contents") {
        [only] if !output.is_terminal() => match only["blob"].as_str() {
            Some(blob) => output.bytes(&STANDARD.decode(blob).map_err(io::Error::other)?),
            None => output.text(text(only, "text")),
        },
        all => all
            .iter()
            .try_for_each(|contents| show_contents(contents, output)),
    }
}

/// Shows the messages, with their roles unless there is only one, from the user.
pub fn show_prompt(result: &Value, output: &mut Output) -> io::Result<()> {
    let messages = array(result, "messages");
    for message in messages {
        if messages.len() > 1 || message["role"] != "user" {
            output.bold(&format!("{}:", text(message, "role")))?;
            output.text("\n")?;
        }
        show_block(&message["content"], output)?;
    }
    Ok(())
}

fn show_block(block: &Value, output: &mut Output) -> io::Result<()> {
    match text(block, "type") {
        "text" => output.line(text(block, "text")),
        "resource" => show_contents(&block["resource"], output),
        "resource_link" => output.line(&format!("[link to {}]", text(block, "uri"))),
        _ => show_binary(block, text(block, "data"), output),
    }
}

fn show_contents(contents: &Value, output: &mut Output) -> io::Result<()> {
    let Some(body) = contents["text"].as_str() else {
        return show_binary(contents, text(contents, "blob"), output);
    };
    let is_compact_json = contents["mimeType"] == "application/json" && !body.contains('\n');
    match serde_json::from_str::<Value>(body) {
        Ok(json) if is_compact_json => output.json(&json),
        _ => output.line(body),
    }
}

fn show_binary(item: &Value, base64: &str, output: &mut Output) -> io::Result<()> {
    let bytes = base64.trim_end_matches('=').len() * 3 / 4;
    let kind = item["mimeType"].as_str().unwrap_or("binary data");
    output.line(&format!("[{kind}, {bytes} bytes; --json gives the data]"))
}
