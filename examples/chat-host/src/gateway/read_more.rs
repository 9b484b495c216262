//! A result that its server cut says to call `read_more`. At the gateway that name may be another
//! server's, or the gateway's own, and neither knows the cursor.

use serde_json::Value;

pub const READ_MORE: &str = "read_more";

const HINT: &str = "Call read_more with ";
/// The hint ends a result. The same words further up are the result's own.
const HINT_IS_WITHIN: usize = 200;

/// Makes a result's hint give `name` as the tool to call.
pub fn rename_in_hint(result: &mut Value, name: &str) {
    let rename = |text: Option<&mut Value>| {
        if let Some(Value::String(text)) = text
            && let Some(at) = text.rfind(HINT)
            && text.len() - at <= HINT_IS_WITHIN
        {
            text.replace_range(at..at + HINT.len(), &HINT.replace(READ_MORE, name));
        }
    };
    rename(result.pointer_mut("/structuredContent/_more/hint"));
    for block in result["content"].as_array_mut().into_iter().flatten() {
        rename(block.get_mut("text"));
    }
}
