//! Keeps `x-mcp-header` only where the protocol allows it. Anywhere else, clients hide the whole tool.

use serde_json::Value;

use super::inline::inline_acyclic;
use super::portable::simplify;
use super::walk::{self, Keywords};

pub(super) const HEADER: &str = "x-mcp-header";

/// `schema` with the annotation only on properties of one plain type that `properties` alone leads to,
/// and the header names that were dropped. `None` if it has no annotation at all.
///
/// In a `derived` schema, `$ref` and `Option` are no obstacle, since publishing removes them.
pub fn drop_misplaced_headers(schema: &Value, derived: bool) -> Option<(Value, Vec<Value>)> {
    has_header(schema).then(|| {
        let mut schema = if derived {
            inline_acyclic(schema)
        } else {
            schema.clone()
        };
        let mut dropped = Vec::new();
        if let Value::Object(root) = &mut schema {
            dropped.extend(root.shift_remove(HEADER));
            below(root, true, derived, &mut dropped);
        }
        (schema, dropped)
    })
}

fn has_header(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.contains_key(HEADER) || members.values().any(has_header),
        Value::Array(items) => items.iter().any(has_header),
        _ => false,
    }
}

fn below(schema: &mut Keywords, is_reachable: bool, derived: bool, dropped: &mut Vec<Value>) {
    walk::each_subschema(schema, &mut |keyword, subschema| {
        let is_reachable = is_reachable && keyword == "properties";
        let is_plain = |it: &Keywords| walk::text(it, "type").is_some() && !it.contains_key("$ref");
        if let Value::Object(keywords) = subschema {
            if keywords.contains_key(HEADER) {
                let published = if derived {
                    simplify(keywords.clone().into())
                } else {
                    keywords.clone()
                };
                if !is_reachable || !is_plain(&published) {
                    dropped.extend(keywords.shift_remove(HEADER));
                }
            }
            below(keywords, is_reachable, derived, dropped);
        }
    });
}
