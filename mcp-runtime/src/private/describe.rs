//! Shares a function's doc comment out between the item and its parameters.

use mcp_runtime_schema::docs;
use serde_json::Value;

use super::field::Field;

/// The description in a doc comment. What it says under `# Arguments` goes into `schema`, if that is ours
/// to change.
pub(super) fn from_docs(
    comment: &str,
    fields: &[Field],
    schema: Option<&mut Value>,
) -> Option<String> {
    let mut description = docs::prose(comment);
    if let Some(schema) = schema.filter(|_| description.contains('#')) {
        description = docs::take_arguments(&description, &mut |name, text| {
            let field = fields.iter().find(|field| {
                !field.flatten
                    && [name, name.trim_start_matches('_')]
                        .contains(&field.binding.unwrap_or(field.name))
            });
            match schema["properties"].get_mut(field.map_or(name, |field| field.name)) {
                Some(Value::Object(property)) => {
                    let own = property
                        .get("description")
                        .and_then(Value::as_str)
                        .filter(|own| *own != text);
                    let text = own.map_or(text.clone(), |own| format!("{own}\n{text}"));
                    property.insert("description".to_owned(), text.into());
                    true
                }
                // An injected parameter is nothing to a client.
                _ => field.is_some(),
            }
        });
    }
    Some(description).filter(|description| !description.is_empty())
}

/// Whether any text in a schema may be a link.
pub(super) fn has_brackets(value: &Value) -> bool {
    match value {
        Value::Object(members) => members
            .iter()
            .any(|(key, value)| key != "pattern" && has_brackets(value)),
        Value::Array(items) => items.iter().any(has_brackets),
        _ => value.as_str().is_some_and(|text| text.contains('[')),
    }
}
