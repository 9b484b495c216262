//! `--iso-dates`: one date format, whichever server a result came from.

use mcp_runtime::iso_date;
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value, json};

/// Rewrites the dates in a result's structured content, and in the text that repeats it.
/// A result that is only text, such as a file's contents, is left as it is.
pub fn rewrite_result(result: &mut Value) {
    if !result.get_mut("structuredContent").is_some_and(rewrite) {
        return;
    }
    let structured = result["structuredContent"].to_string();
    let Some(content) = result["content"].as_array_mut() else {
        return;
    };
    let texts = content.iter_mut().filter_map(|block| block.get_mut("text"));
    let copies = texts.map(rewrite_copy).filter(|changed| *changed).count();
    if copies == 0 {
        // Many models read only the text.
        content.push(json!({"type": "text", "text": structured}));
    }
}

/// Drops what would make a client refuse a rewritten date.
pub fn loosen_output_schema(schema: &mut Value) {
    match schema {
        Value::Object(members) => {
            members.retain(|keyword, value| match keyword.as_str() {
                "pattern" => !value.is_string(),
                "minLength" | "maxLength" => !value.is_number(),
                _ => true,
            });
            for (keyword, value) in members {
                if keyword == "enum" || keyword == "const" {
                    rewrite(value);
                } else {
                    loosen_output_schema(value);
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(loosen_output_schema),
        _ => {}
    }
}

/// JSON text is edited in place, because parsing and printing it would turn `19.90` into `19.9`.
fn rewrite_copy(text: &mut Value) -> bool {
    let is_json = |text: &&str| serde_json::from_str::<IgnoredAny>(text).is_ok();
    let Some(mut rest) = text.as_str().filter(is_json) else {
        return rewrite(text);
    };
    let (mut copy, mut changed) = (String::new(), false);
    while let Some(start) = rest.find('"') {
        let mut values = Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let Some(Ok(mut string)) = values.next() else {
            break;
        };
        let (read, after) = rest.split_at(start + values.byte_offset());
        let is_key = after.trim_start().starts_with(':');
        if !is_key && rewrite(&mut string) {
            copy += &format!("{}{string}", &read[..start]);
            changed = true;
        } else {
            copy += read;
        }
        rest = after;
    }
    *text = (copy + rest).into();
    changed
}

/// Says whether anything changed.
fn rewrite(value: &mut Value) -> bool {
    let any = |changed, value| rewrite(value) | changed;
    match value {
        Value::String(text) => match iso_date(text, None) {
            Some(iso) if iso != *text => {
                *text = iso;
                true
            }
            _ => false,
        },
        Value::Array(items) => items.iter_mut().fold(false, any),
        Value::Object(members) => members.values_mut().fold(false, any),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts_after(structured: Option<Value>, text: &str) -> Vec<Value> {
        let mut result = json!({"content": [{"type": "text", "text": text}]});
        if let Some(structured) = structured {
            result["structuredContent"] = structured;
        }
        rewrite_result(&mut result);
        let blocks = result["content"].as_array().unwrap();
        blocks.iter().map(|block| block["text"].clone()).collect()
    }

    #[test]
    fn the_text_follows_the_structured_content() {
        let dated = || Some(json!({"result": "27 Mar 2026"}));
        assert_eq!(texts_after(dated(), "27 Mar 2026"), ["2026-03-27"]);
        assert_eq!(
            texts_after(dated(), "It comes on 27 Mar 2026."),
            ["It comes on 27 Mar 2026.", r#"{"result":"2026-03-27"}"#]
        );
        assert_eq!(texts_after(None, "27 Mar 2026"), ["27 Mar 2026"]);
    }

    #[test]
    fn only_the_dates_in_a_copy_change() {
        let mut random = fastrand::Rng::with_seed(8);
        let others = [
            "19.90",
            "1e400",
            r#""a\"\u00e9\\""#,
            r#"{"27 Mar 2026" : 0}"#,
            "[ ]",
        ];
        for _ in 0..100 {
            let mut other = || random.choice(others).unwrap();
            let (before, after) = (other(), other());
            let copy = |date| format!("[{before},\n \"{date}\", {after}]");
            let texts = texts_after(Some(json!(["27 Mar 2026"])), &copy("27 Mar 2026"));
            assert_eq!(texts, [copy("2026-03-27")]);
        }
    }

    #[test]
    fn the_output_schema_admits_rewritten_dates() {
        let mut schema = json!({"properties": {
            "pattern": {"type": "string", "pattern": "^\\d+ \\w+ \\d+$", "minLength": 11},
            "day": {"enum": ["27 Mar 2026"]},
        }});
        loosen_output_schema(&mut schema);
        let expected = json!({"pattern": {"type": "string"}, "day": {"enum": ["2026-03-27"]}});
        assert_eq!(schema["properties"], expected);
    }
}
