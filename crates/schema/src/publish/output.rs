//! Schemas that keep their exact meaning: of results, and of arguments when a server asks for that.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::derived::tidy;
use super::headers::HEADER;
use super::inline::inline_acyclic;
use super::portable::simplify;
use super::walk::{self, Keywords};

/// The schema of what a `T` serialises to.
pub fn output<T: JsonSchema + ?Sized>() -> Value {
    output_of(
        SchemaGenerator::into_root_schema_for::<T>,
        &T::schema_name(),
    )
}

/// Types that claim these hold values outside them, such as a `Url` with `[` in its query. A client that
/// enforces formats would reject the whole result.
const LOOSE_FORMATS: [&str; 4] = ["uri", "uri-reference", "email", "hostname"];

fn output_of(generate: fn(SchemaGenerator) -> Schema, type_name: &str) -> Value {
    let mut exact = generate(
        SchemaSettings::draft2020_12()
            .for_serialize()
            .into_generator(),
    );
    if exact.get("title").is_some_and(|title| title == type_name) {
        exact.remove("title");
    }
    let mut exact = exact.to_value();
    tidy(&mut exact);
    walk::each_schema(&mut exact, &mut |schema| {
        if walk::text(schema, "format").is_some_and(|format| LOOSE_FORMATS.contains(&format)) {
            schema.shift_remove("format");
        }
    });
    full(&inline_acyclic(&exact))
}

/// A derived schema in full, less what only wastes tokens or upsets validators.
pub fn full(exact: &Value) -> Value {
    let mut schema = exact.clone();
    spell_out(&mut schema);
    walk::each_schema(&mut schema, &mut |schema| {
        // A mirrored argument must have one plain type.
        if schema.contains_key(HEADER) {
            *schema = simplify(std::mem::take(schema).into());
        }
        walk::spell_markers(schema);
        schema.shift_remove("$schema");
        schema.shift_remove("title");
        if schema
            .get("$defs")
            .and_then(Value::as_object)
            .is_some_and(Keywords::is_empty)
        {
            schema.shift_remove("$defs");
        }
        walk::take_rare_format(schema);
        walk::each_subschema(schema, &mut |keyword, subschema| {
            // Here `false` is the one spelling that every client knows.
            if *subschema != false
                || !matches!(keyword, "additionalProperties" | "unevaluatedProperties")
            {
                spell_out(subschema);
            }
        });
    });
    schema
}

/// `schema` with an object in place of each property that is `true` or `false`.
pub fn without_boolean_properties(schema: &Value) -> Value {
    let mut schema = schema.clone();
    walk::each_schema(&mut schema, &mut |schema| {
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            properties.values_mut().for_each(spell_out);
        }
    });
    schema
}

/// Some clients fail on a boolean schema.
fn spell_out(schema: &mut Value) {
    match schema {
        Value::Bool(true) => *schema = json!({}),
        Value::Bool(false) => *schema = json!({ "not": {} }),
        _ => {}
    }
}

/// Whether `schema` can be an output schema as it is in revisions that demand an object.
pub fn is_object(schema: &Value) -> bool {
    schema["type"] == "object"
}

/// The schema of `{"result": …}`, where `schema` describes the result.
pub fn wrap(schema: &Value) -> Value {
    let mut result = schema.clone();
    spell_out(&mut result);
    let mut wrapper =
        json!({ "type": "object", "properties": { "result": {} }, "required": ["result"] });
    // A schema with an `$id` is its own base, so its references hold wherever it is put.
    if let (None, Value::Object(keywords)) = (schema.get("$id"), &mut result) {
        repoint(keywords);
        for keyword in ["$schema", "$defs", "definitions"] {
            if let Some(value) = keywords.shift_remove(keyword) {
                wrapper[keyword] = value;
            }
        }
    }
    wrapper["properties"]["result"] = result;
    wrapper
}

fn repoint(schema: &mut Keywords) {
    if let Some(Value::String(reference)) = schema.get_mut("$ref") {
        let hoisted = reference.starts_with("#/$defs/") || reference.starts_with("#/definitions/");
        if !hoisted && (reference == "#" || reference.starts_with("#/")) {
            reference.insert_str(1, "/properties/result");
        }
    }
    walk::each_subschema(schema, &mut |_, subschema| {
        subschema
            .as_object_mut()
            .filter(|keywords| !keywords.contains_key("$id"))
            .into_iter()
            .for_each(repoint);
    });
}
