//! Puts right what schemars derives, before it is either enforced or published.

use serde_json::Value;

use super::walk::{self, Keywords};
use crate::docs;
use crate::markers::{NUMBER_AS_TEXT, PATCH};

/// Tidies a derived schema, and all the schemas in it.
pub fn tidy(schema: &mut Value) {
    walk::each_schema(schema, &mut |schema| {
        description(schema);
        absent_enum(schema);
        let patches: Vec<Value> = walk::properties(schema)
            .filter(|(_, it)| it[PATCH] == true)
            .map(|(name, _)| name.as_str().into())
            .collect();
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            required.retain(|name| !patches.contains(name));
        }
        // A decimal type takes a number too, but serde gives it one as an `f64`.
        let takes = |name: &str| walk::list(schema, "type").iter().any(|own| own == name);
        if takes("string") && takes("number") && schema.contains_key("pattern") {
            schema.insert(NUMBER_AS_TEXT.to_owned(), true.into());
        }
        let is_double = walk::text(schema, "format") == Some("double");
        for (keyword, value) in schema.iter_mut().filter(|_| !is_double) {
            if matches!(
                keyword.as_str(),
                "default" | "examples" | "minimum" | "maximum"
            ) {
                shorten_floats(value);
            }
        }
    });
}

/// Rewrites every description in a schema.
pub fn each_description(schema: &mut Value, rewrite: &dyn Fn(&str) -> String) {
    walk::each_schema(schema, &mut |schema| {
        if let Some(Value::String(description)) = schema.get_mut("description") {
            *description = rewrite(description);
        }
    });
}

/// For a flattened `Option` of an enum, schemars offers a variant or else anything, so that a faulty variant
/// would pass, and serde would read it as `None`. The alternative must be that no variant is named.
fn absent_enum(schema: &mut Keywords) {
    let branches = schema.get_mut("anyOf").and_then(Value::as_array_mut);
    let Some([present, Value::Object(absent)]) = branches.map(Vec::as_mut_slice) else {
        return;
    };
    let variants = present["oneOf"].as_array().filter(|_| absent.is_empty());
    let names = variants.into_iter().flatten();
    let names = names.filter_map(|variant| variant["required"][0].as_str());
    let forbidden: Keywords = names.map(|name| (name.to_owned(), false.into())).collect();
    if !forbidden.is_empty() {
        absent.insert("properties".to_owned(), forbidden.into());
    }
}

/// schemars makes a title of a doc comment's first line if it starts with `#`, and titles are not published.
fn description(schema: &mut Keywords) {
    let text = walk::text(schema, "description").unwrap_or_default();
    let prose = match walk::text(schema, "title") {
        Some(title) => docs::prose(&format!("# {title}\n\n{text}"))
            .trim_start_matches(['#', ' '])
            .to_owned(),
        None => docs::prose(text),
    };
    schema.shift_remove("title");
    if prose.is_empty() {
        schema.shift_remove("description");
    } else {
        schema.insert("description".to_owned(), prose.into());
    }
}

/// A `Value` holds `0.1_f32` as 0.10000000149011612. No `f64` that someone wrote looks like that.
fn shorten_floats(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(shorten_floats),
        Value::Object(members) => members.values_mut().for_each(shorten_floats),
        Value::Number(number) if number.is_f64() => {
            let wide = number.as_f64().unwrap_or_default();
            if f64::from(wide as f32) == wide && format!("{wide:e}").len() > 16 {
                *value = format!("{:e}", wide as f32).parse().unwrap_or_default();
            }
        }
        _ => {}
    }
}
