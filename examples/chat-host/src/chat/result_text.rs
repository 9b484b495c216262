//! A tool's result as text, which is all that a tool message can hold.

use mcp_runtime::ToolResult;
use serde_json::{Value, json};

/// One large result must not fill the model's context.
const MAX_RESULT_BYTES: usize = 60_000;
/// The largest budget whose parts the model reads whole, with the cursor that ends each.
pub const MAX_BUDGET: usize = MAX_RESULT_BYTES - 2000;

pub fn of(result: &ToolResult) -> String {
    let blocks = result.content().iter().map(|block| match block.as_text() {
        Some(text) => text.to_owned(),
        None => describe(&json!(block)),
    });
    let mut parts: Vec<_> = blocks.collect();
    if result.to_text().is_empty() {
        let structured = result.to_structured::<Value>();
        parts.extend(structured.map(|value| value.to_string()));
    }
    if parts.is_empty() {
        return "(no content)".to_owned();
    }
    parts.join("\n")
}

pub fn shorten(text: &mut String) {
    if text.len() > MAX_RESULT_BYTES {
        let note = format!("\n[Cut short: the whole result has {} bytes.]", text.len());
        text.replace_range(text.floor_char_boundary(MAX_RESULT_BYTES).., &note);
    }
}

/// Names content that is not text.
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

    #[test]
    fn every_kind_of_result_becomes_text() {
        let read = |result| of(&serde_json::from_value(result).unwrap());
        let content = json!([
            {"type": "image", "data": "AA==", "mimeType": "image/png"},
            {"type": "resource", "resource": {"uri": "a://b", "text": "inside"}},
        ]);
        let result = json!({"content": content, "structuredContent": {"n": 1}});
        assert_eq!(read(result), "[image image/png]\ninside\n{\"n\":1}");
        assert_eq!(read(json!({"isError": true})), "(no content)");
    }

    #[test]
    fn a_long_result_is_cut_between_characters_and_says_so() {
        let mut text = format!("a{}", "é".repeat(50_000));
        shorten(&mut text);
        assert!(text.ends_with("é\n[Cut short: the whole result has 100001 bytes.]"));
        assert!(text.len() < MAX_RESULT_BYTES + 100);
    }
}
