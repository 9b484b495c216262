//! What the targets in `fuzz/` assert. Each function takes any bytes, and panics on a fault.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::protocol::envelope::{self, Message};
use crate::protocol::json::RawJson;
use mcp_runtime_schema::{self as schema, DateOrder, Options, Validator, iso_date};
use mcp_runtime_syntax::uri_template::{UriTemplate, normalize};

fn parsed(json: &str) -> Option<Value> {
    // serde_json gives keys that start so a private meaning.
    serde_json::from_str(json)
        .ok()
        .filter(|_| !json.contains("$serde_json"))
}

fn is_well_formed(json: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(json).is_ok()
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// A JSON-RPC message.
pub fn envelope(data: &[u8]) {
    const NESTING: usize = 8;
    assert!(envelope::id_of_truncated(data).is_none_or(|id| is_well_formed(id.as_str())));
    let text = String::from_utf8_lossy(data);
    let message = envelope::parse(&text, NESTING);
    let Some(tree) = parsed(envelope::trim(&text)) else {
        assert!(message.is_err() || is_well_formed(envelope::trim(&text)));
        return;
    };
    let is_request = tree["jsonrpc"] == "2.0"
        && tree["method"].is_string()
        && tree["id"].is_u64()
        && tree["params"].is_object();
    assert!(message.is_ok() || !is_request || text.matches(['[', '{']).count() > NESTING);
    match message {
        Ok(Message::Request(request)) => {
            assert!(tree["jsonrpc"] == "2.0" && tree["method"] == *request.method);
            assert!(tree["id"].is_string() || tree["id"].is_number());
            assert_eq!(parsed(request.id.as_str()).as_ref(), tree.get("id"));
            assert!(depth(&tree) <= NESTING);
            // Whoever reads the parameters, and however, must find the same call.
            let params = parsed(envelope::raw_params(request.whole).as_str())
                .expect("well-formed parameters");
            for (name, json) in [
                ("name", request.params.name),
                ("uri", request.params.uri),
                ("arguments", request.params.arguments),
            ] {
                assert_eq!(
                    json.map(RawJson::as_str)
                        .and_then(parsed)
                        .unwrap_or_default(),
                    tree["params"][name]
                );
                assert_eq!(params[name], tree["params"][name]);
            }
        }
        Ok(Message::Notification { method, .. }) => {
            assert!(tree.get("id").is_none() && tree["method"] == *method)
        }
        Ok(Message::Response { .. }) => assert!(tree.get("method").is_none()),
        Ok(Message::Batch(items)) => assert_eq!(
            items
                .into_iter()
                .map(RawJson::as_str)
                .filter_map(parsed)
                .collect::<Value>(),
            tree
        ),
        Err(malformed) => assert!(
            malformed
                .id
                .is_none_or(|id| parsed(id.as_str()).as_ref() == tree.get("id"))
        ),
    }
}

/// A template, a newline and a URI.
pub fn uri_template(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let (template, uri) = text
        .split_once('\n')
        .unwrap_or(("x://{+path}{?a,b*}", &text));
    let normal = normalize(uri);
    assert_eq!(normalize(&normal), normal);

    let encoded = format!("x://{}", utf8_percent_encode(uri, NON_ALPHANUMERIC));
    match UriTemplate::parse("x://{a}")
        .expect("a valid template")
        .matches(&encoded)
    {
        Ok(Some(values)) => assert_eq!(values["a"], uri),
        Ok(None) => assert!(uri.is_empty()),
        Err(_) => assert!(uri.contains("..") || uri.contains('\0')),
    }

    let Ok(template) = UriTemplate::parse(template) else {
        return;
    };
    let matched = template.matches(uri);
    assert_eq!(matched, template.matches(&normal));
    for (name, value) in matched.into_iter().flatten().flatten() {
        assert!(template.variables().any(|variable| variable == name));
        for item in value
            .as_array()
            .map_or(std::slice::from_ref(&value), Vec::as_slice)
        {
            let path = format!("/{}/", item.as_str().expect("a string").replace('\\', "/"));
            assert!(!path.contains("/../") && !path.contains('\0'));
        }
    }
}

/// A schema, a newline and arguments.
pub fn repair(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let Some((Some(schema), sent)) = text
        .split_once('\n')
        .map(|(schema, sent)| (parsed(schema), sent.trim_ascii()))
    else {
        return;
    };
    let Ok(validator) = Validator::new(&schema) else {
        return;
    };
    assert!(
        schema::is_object(&schema::wrap(&schema)) && schema::is_object(&schema::portable(&schema))
    );
    if !is_well_formed(sent) || sent.matches(['[', '{']).count() > 100 {
        return;
    }
    for (repair, ignore_unknown) in [(true, false), (true, true), (false, false)] {
        let options = Options {
            repair,
            ignore_unknown,
            date_order: None,
        };
        let outcome = validator
            .repair(sent, &options)
            .map_err(|problems| problems.to_string());
        // Null at the root stands for missing arguments.
        assert!(
            sent == "null" || validator.accepts(sent, &options) == (outcome.as_deref() == Ok(sent)),
            "{outcome:?}"
        );
        match outcome {
            Ok(repaired) => assert!(
                is_well_formed(&repaired) && validator.accepts(&repaired, &options),
                "{repaired}"
            ),
            Err(message) => assert!(!message.is_empty() && !message.starts_with("0 problems")),
        }
    }
}

/// A date as anyone might write it.
pub fn dates(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let [day_first, month_first] =
        [DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| iso_date(&text, Some(order)));
    assert_eq!(day_first.is_some(), month_first.is_some());
    assert_eq!(
        iso_date(&text, None),
        day_first.clone().filter(|_| day_first == month_first)
    );
    for iso in [day_first, month_first].into_iter().flatten() {
        assert_eq!(iso_date(&iso, None).as_ref(), Some(&iso));
        assert!(text.contains(&iso[..4]), "the year of {iso} was invented");
        let formats = ["date", "date-time", "partial-date-time"]
            .map(|format| serde_json::json!({ "format": format }));
        let validator =
            Validator::new(&serde_json::json!({ "oneOf": formats })).expect("a valid schema");
        assert!(
            validator.accepts(&format!("\"{iso}\""), &Options::default()),
            "{iso}"
        );
    }
}

/// The value of an `Accept`, `Content-Type`, `Host` or `Mcp-*` header.
#[cfg(feature = "http")]
pub fn headers(data: &[u8]) {
    use base64::Engine;
    use http::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};

    use crate::protocol::mirror;
    use crate::transport::http::headers::{Accepts, host_name, is_json};

    let read = |value: &[u8]| {
        let value = HeaderValue::from_bytes(value).ok()?;
        let headers = HeaderMap::from_iter([(ACCEPT, value.clone()), (CONTENT_TYPE, value)]);
        Some((Accepts::of(&headers), is_json(&headers)))
    };
    // A server never sees the white space around a value.
    let data = data.trim_ascii();
    let Some((accepts, json)) = read(data) else {
        return;
    };
    let text = String::from_utf8_lossy(data);
    let lower = text.to_ascii_lowercase();
    assert_eq!(read(&data.to_ascii_uppercase()), Some((accepts, json)));
    assert!(!json || lower.starts_with("application/json"));
    assert!(
        !accepts.json || lower.is_empty() || lower.contains('*') || lower.contains("application")
    );
    assert!(!accepts.events || lower.is_empty() || lower.contains('*') || lower.contains("text"));
    if !data.is_empty() && !data.contains(&b'"') {
        let reversed: Vec<_> = data.rsplit(|byte| *byte == b',').collect();
        assert_eq!(
            read(&reversed.join(&b',')).map(|(accepts, _)| accepts),
            Some(accepts)
        );
    }

    if let Some(name) = host_name(&text) {
        let port = text
            .strip_prefix(&format!("[{name}]"))
            .or_else(|| text.strip_prefix(name))
            .expect("a name at the start");
        assert!(
            port.is_empty()
                || port
                    .strip_prefix(':')
                    .is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_digit()))
        );
    }

    // Each text has one encoded spelling, or a proxy and the server could read a header differently.
    let encode = |text: &str| {
        format!(
            "=?base64?{}?=",
            base64::engine::general_purpose::STANDARD.encode(text)
        )
    };
    assert_eq!(mirror::decode(&encode(&text)), Some(text.clone()));
    assert!(
        mirror::decode(&text).is_none_or(|decoded| decoded == text || encode(&decoded) == text)
    );
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    /// Runs `check` on the target's seeds, and on mutations of them.
    fn exercise(target: &str, check: fn(&[u8])) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../fuzz/seeds")
            .join(target);
        for entry in folder.read_dir().unwrap() {
            let seed = std::fs::read(entry.unwrap().path()).unwrap();
            check(&seed);
            let mut rng = fastrand::Rng::with_seed(1);
            for _ in 0..300 {
                let mut data = seed.clone();
                let (at, from) = (rng.usize(..seed.len()), rng.usize(..seed.len()));
                let (removed, copied) = (rng.usize(..3), rng.usize(..4));
                data.splice(
                    at..seed.len().min(at + removed),
                    seed[from..].iter().take(copied).copied(),
                );
                check(&data);
            }
        }
    }

    #[test]
    fn envelope() {
        exercise("envelope", super::envelope);
    }

    #[test]
    fn uri_template() {
        exercise("uri_template", super::uri_template);
    }

    #[test]
    fn repair() {
        exercise("repair", super::repair);
    }

    #[test]
    fn dates() {
        exercise("dates", super::dates);
    }

    #[cfg(feature = "http")]
    #[test]
    fn headers() {
        exercise("headers", super::headers);
    }
}
