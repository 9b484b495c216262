//! Turns `key=value` words into JSON arguments.

use serde_json::{Map, Value};

use crate::alternatives::alternatives;
use crate::json::{admits, declared_types, type_of};

/// One `key=value` word.
#[derive(Clone, Debug)]
pub struct Assignment {
    key: String,
    value: String,
}

impl std::str::FromStr for Assignment {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        match word.split_once('=') {
            Some((key, value)) if !key.is_empty() => Ok(Self {
                key: key.into(),
                value: value.into(),
            }),
            _ => Err("write each argument as key=value"),
        }
    }
}

/// A prompt's arguments, which the protocol sends as strings. A repeated key is an error.
pub fn as_strings(assignments: &[Assignment]) -> Result<Map<String, Value>, String> {
    collect(assignments, |assignment| assignment.value.as_str().into())
}

/// A tool's arguments, each of the type that `input_schema` gives it. A repeated key is an error.
pub fn typed_by(
    input_schema: &Value,
    assignments: &[Assignment],
) -> Result<Map<String, Value>, String> {
    let shapes = alternatives(input_schema, input_schema);
    collect(assignments, |Assignment { key, value }| {
        let declared = shapes
            .iter()
            .filter_map(|shape| shape["properties"].get(key));
        let mut accepted: Vec<Value> = declared
            .flat_map(|schema| alternatives(schema, input_schema))
            .collect();
        if accepted.is_empty() {
            accepted = alternatives(&input_schema["additionalProperties"], input_schema);
        }
        read_as(&accepted, value)
    })
}

/// Reads what someone typed as a value of one of the `accepted` alternatives.
/// Text that fits none stays a string, so that the server explains what it expected.
pub(crate) fn read_as(accepted: &[Value], text: &str) -> Value {
    let types: Vec<&str> = accepted.iter().flat_map(declared_types).collect();
    let only_text =
        types.contains(&"string") && types.iter().all(|name| matches!(*name, "string" | "null"));
    match serde_json::from_str::<Value>(text) {
        _ if only_text => text.into(),
        // As a string it keeps every digit, and the server parses JSON that it finds in a string.
        Ok(value) if has_rounded_integer(&value, text) => text.into(),
        Ok(value) if admits(&types, type_of(&value)) => value,
        // Not an integer, but a number all the same: the server's complaint should be about the fraction.
        Ok(value) if !types.contains(&"string") => value,
        _ => text.into(),
    }
}

/// Whether an integer in `text` was too long for `value`, which holds 64 bits.
fn has_rounded_integer(value: &Value, text: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_rounded_integer(item, text)),
        Value::Object(members) => members
            .values()
            .any(|member| has_rounded_integer(member, text)),
        number => {
            let is_long = |digits: &str| digits.len() >= 19;
            number.is_f64()
                && number.as_f64().is_some_and(|number| number.abs() >= 9e18)
                && text.split(|c: char| !c.is_ascii_digit()).any(is_long)
        }
    }
}

fn collect(
    assignments: &[Assignment],
    read: impl Fn(&Assignment) -> Value,
) -> Result<Map<String, Value>, String> {
    let mut arguments = Map::new();
    for assignment in assignments {
        if arguments
            .insert(assignment.key.clone(), read(assignment))
            .is_some()
        {
            let key = &assignment.key;
            return Err(format!(
                "`{key}` is given twice; write a list as JSON, such as {key}='[1, 2]'"
            ));
        }
    }
    Ok(arguments)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn typed(schema: &Value, text: &str) -> Value {
        let input = json!({"type": "object", "properties": {"x": schema}, "$defs": {"Code": {"type": "string"}}});
        typed_by(&input, &[format!("x={text}").parse().unwrap()])
            .unwrap()
            .remove("x")
            .unwrap()
    }

    #[test]
    fn the_schema_decides_the_type() {
        let cases = [
            (json!({"type": "string"}), "42", json!("42")),
            (json!({"type": ["string", "null"]}), "null", json!("null")),
            (json!({"$ref": "#/$defs/Code"}), "true", json!("true")),
            (json!({"enum": ["1", "2"]}), "1", json!("1")),
            (json!({"type": "integer"}), "-42", json!(-42)),
            (
                json!({"type": "integer"}),
                "18446744073709551617",
                json!("18446744073709551617"),
            ),
            (json!({"type": "number"}), "1e30", json!(1e30)),
            (json!({"type": "integer"}), "12px", json!("12px")),
            (json!({"type": "boolean"}), "true", json!(true)),
            (json!({"type": "array"}), r#"[1, "a=b"]"#, json!([1, "a=b"])),
            (
                json!({"anyOf": [{"type": "string"}, {"type": "object"}]}),
                "7",
                json!("7"),
            ),
            (
                json!({"anyOf": [{"type": "string"}, {"type": "integer"}]}),
                r#""7""#,
                json!("7"),
            ),
            (json!({"description": "Anything."}), "{}", json!({})),
            (
                json!({"description": "Anything."}),
                "plain words",
                json!("plain words"),
            ),
        ];
        for (schema, text, expected) in cases {
            assert_eq!(typed(&schema, text), expected, "{schema} {text}");
        }
    }

    #[test]
    fn any_text_reaches_a_string_parameter_unchanged() {
        let mut rng = fastrand::Rng::with_seed(8);
        let alphabet: Vec<char> = r#"01.-e="\{}[] nul,é"#.chars().collect();
        for _ in 0..2_000 {
            let text: String = (0..rng.usize(..6))
                .map(|_| alphabet[rng.usize(..alphabet.len())])
                .collect();
            assert_eq!(typed(&json!({"type": "string"}), &text), text);
        }
    }
}
