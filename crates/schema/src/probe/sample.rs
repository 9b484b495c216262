//! A small value that a derived schema describes.

use serde_json::{Map, Value, json};

use crate::reference::resolve_ref;

/// Most types that parse a string take one of these.
const STRINGS: [(&str, &str); 11] = [
    ("date", "2000-01-01"),
    ("date-time", "2000-01-01T00:00:00Z"),
    ("partial-date-time", "2000-01-01T00:00:00"),
    ("partial-time", "00:00:00"),
    ("duration", "PT1S"),
    ("uuid", "00000000-0000-0000-0000-000000000001"),
    ("uri", "https://example.com/"),
    ("email", "a@example.com"),
    ("ip", "127.0.0.1"),
    ("ipv4", "127.0.0.1"),
    ("ipv6", "::1"),
];

/// A value with only what `schema` requires. `None` if every such value would contain itself.
pub(super) fn sample(schema: &Value, root: &Value) -> Option<Value> {
    within(schema, root, &mut Vec::new())
}

/// Adds the members of `more` that `value` lacks. Null stands for a schema that said nothing.
pub(super) fn merge(value: &mut Value, more: Value) {
    match (value, more) {
        (Value::Object(members), Value::Object(more)) => {
            for (name, member) in more {
                members.entry(name).or_insert(member);
            }
        }
        (value @ Value::Null, more) => *value = more,
        _ => {}
    }
}

/// serde stops at its first error, so the member that is being tried goes before the others.
pub(super) fn with_first(name: &str, value: Value, others: &Value) -> Value {
    let mut object = Value::from_iter([(name, value)]);
    merge(&mut object, others.clone());
    object
}

pub(super) fn list<'a>(schema: &'a Value, keyword: &str) -> &'a [Value] {
    schema[keyword].as_array().map_or(&[], Vec::as_slice)
}

fn within<'a>(schema: &'a Value, root: &'a Value, open: &mut Vec<&'a str>) -> Option<Value> {
    let mut value = own(schema, root, open)?;
    if let Some(reference) = schema["$ref"].as_str() {
        let target = resolve_ref(root, reference).filter(|_| !open.contains(&reference))?;
        open.push(reference);
        let more = within(target, root, open);
        open.pop();
        merge(&mut value, more?);
    }
    for part in list(schema, "allOf") {
        merge(&mut value, within(part, root, open)?);
    }
    for branches in [list(schema, "oneOf"), list(schema, "anyOf")] {
        // A flattened `Option` has an empty branch, and needs nothing.
        if !branches.is_empty() && !branches.contains(&json!({})) {
            merge(
                &mut value,
                branches
                    .iter()
                    .find_map(|branch| within(branch, root, open))?,
            );
        }
    }
    Some(value)
}

fn own<'a>(schema: &'a Value, root: &'a Value, open: &mut Vec<&'a str>) -> Option<Value> {
    let given = [&schema["const"], &schema["enum"][0], &schema["examples"][0]];
    if let Some(value) = given.into_iter().find(|value| !value.is_null()) {
        return Some(value.clone());
    }
    Some(
        match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("boolean") => true.into(),
            Some("integer" | "number") => schema["minimum"].as_u64().unwrap_or(1).max(1).into(),
            Some("string") if schema.get("contentEncoding").is_some() => "".into(),
            Some("string") => {
                let formatted = STRINGS
                    .iter()
                    .find(|(format, _)| schema["format"] == *format);
                formatted.map_or("1", |(_, text)| text).into()
            }
            Some("array") => {
                let length = schema["minItems"].as_u64().unwrap_or(0).min(32) as usize;
                let item = |index| schema["prefixItems"].get(index).unwrap_or(&schema["items"]);
                let items = (0..length).map(|index| within(item(index), root, open));
                items.collect::<Option<Vec<_>>>()?.into()
            }
            Some("object") => {
                let mut members = Map::new();
                for name in list(schema, "required").iter().filter_map(Value::as_str) {
                    members.insert(
                        name.to_owned(),
                        within(&schema["properties"][name], root, open)?,
                    );
                }
                members.into()
            }
            _ => Value::Null,
        },
    )
}
