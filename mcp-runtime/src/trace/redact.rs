//! Copies a message without its secrets.

use crate::protocol::json::RawJson;

const REDACTED: &str = "\"[redacted]\"";
const DEEPEST: usize = 32;

/// Members whose values are left out at any depth, in lower case and without `_` or `-`.
const SECRETS: [&str; 11] = [
    "requeststate",
    "inputresponses",
    "authorization",
    "token",
    "accesstoken",
    "refreshtoken",
    "idtoken",
    "apikey",
    "password",
    "sessionid",
    "mcpsessionid",
];

/// The `result` of an incoming message is the answer to a question.
pub(crate) fn copy(json: RawJson<'_>, is_incoming: bool) -> String {
    let mut out = String::new();
    write(&mut out, json, is_incoming, 0);
    out
}

fn write(out: &mut String, json: RawJson<'_>, is_incoming: bool, depth: usize) {
    let text = json.as_str();
    let end = match text.bytes().next() {
        Some(b'{') => '}',
        Some(b'[') => ']',
        _ => return out.push_str(text),
    };
    if depth == DEEPEST {
        return out.push_str(REDACTED);
    }
    out.push_str(&text[..1]);
    if json.is_object() {
        for member in json.members() {
            out.extend([member.key.as_str(), ":"]);
            let name = member.name.replace(['_', '-'], "").to_ascii_lowercase();
            let is_secret = SECRETS.contains(&name.rsplit('/').next().unwrap_or_default());
            if is_secret || (is_incoming && name == "result") {
                out.push_str(REDACTED);
            } else {
                write(out, member.value, false, depth + 1);
            }
            out.push(',');
        }
    } else {
        for item in json.items() {
            write(out, item, is_incoming, depth + 1);
            out.push(',');
        }
    }
    out.truncate(out.trim_end_matches(',').len());
    out.push(end);
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_secret_is_left_out_wherever_it_lies_and_nothing_else_changes() {
        let mut random = fastrand::Rng::with_seed(15);
        for _ in 0..500 {
            let name = ["requestState", "Access-Token", "com.example/api_key"][random.usize(..3)];
            let mut pair = [
                json!({name: {"a": ["secret"]}}),
                json!({name: "[redacted]"}),
            ];
            for _ in 0..random.usize(..6) {
                let is_list = random.bool();
                pair = pair.map(|inner| {
                    if is_list {
                        json!([{}, inner, ","])
                    } else {
                        json!({"a\"": inner, "b": []})
                    }
                });
            }
            let copied = copy(RawJson::trusted(&format!("{:#}", pair[0])), true);
            assert_eq!(serde_json::from_str::<Value>(&copied).unwrap(), pair[1]);
        }
    }
}
