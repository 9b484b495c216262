//! Input that would exhaust a naive validator's time or stack.

use schemars::JsonSchema;
use serde_json::{Value, json};

use super::{One, argument, becomes, exact, holding, refused, repair_with};
use crate::json::RawJson;
use crate::{Options, Validator, portable};

#[derive(JsonSchema)]
#[serde(untagged)]
enum Expression {
    Add { of: Box<Expression>, add: u8 },
    Double { of: Box<Expression>, double: bool },
    Name { of: Box<Expression>, name: String },
    Number(u8),
}

fn nested(depth: usize, leaf: &str) -> String {
    format!(
        "{}{leaf}{}",
        r#"{"of":"#.repeat(depth),
        r#","name":"n"}"#.repeat(depth)
    )
}

#[test]
fn deep_unions_are_checked_and_repaired_in_polynomial_time() {
    becomes::<Expression>(&nested(100, "1"), &nested(100, "1"));
    becomes::<Expression>(&nested(40, r#""1""#), &nested(40, "1"));
    refused::<Expression>(&nested(40, "256"), "at most 255");
}

#[test]
fn nesting_hidden_in_a_string_is_bounded() {
    let deep = json!(format!("{}{}", "[".repeat(5000), "]".repeat(5000))).to_string();
    refused::<Vec<Value>>(&deep, "expected an array");
    assert!(argument::<Expression>(&json!(nested(120, "true")).to_string()).is_err());
}

#[test]
fn a_schema_with_exponentially_many_paths_is_bounded() {
    let level = |n: u32| json!({ "$ref": format!("#/$defs/{n}") });
    let mut schema = holding(level(0));
    schema["$defs"] = (0..30)
        .map(|n| {
            (
                n.to_string(),
                json!({ "anyOf": [level(n + 1), level(n + 1)] }),
            )
        })
        .collect();
    schema["$defs"]["30"] = json!({ "type": "integer" });
    assert!(repair_with(&schema, r#"{"x":1}"#, &Options::default()).is_ok());
    assert!(repair_with(&schema, r#"{"x":true}"#, &Options::default()).is_err());
    assert!(portable(&schema).to_string().len() < 1_000_000);
}

#[test]
fn large_ordinary_input_is_within_the_budget() {
    let text = json!({ "x": "line\n".repeat(400_000) }).to_string();
    assert!(
        Validator::new(&exact::<One<Option<String>>>())
            .unwrap()
            .accepts(RawJson::trusted(&text), &Options::default())
    );
    let numbers = argument::<Vec<Option<u8>>>(&json!(vec!["1"; 50_000]).to_string());
    assert!(numbers == Ok(json!(vec![1; 50_000]).to_string()));
}
