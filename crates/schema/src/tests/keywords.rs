//! Keywords that only hand-written schemas use.

use serde_json::json;

use super::{becomes, repair_with};
use crate::{Options, Validator};

#[test]
fn conditions_are_judged_on_the_repaired_value() {
    let schema = json!({
        "properties": { "gift": { "type": "boolean" } },
        "if": { "properties": { "gift": { "const": true } } },
        "then": { "properties": { "ribbons": { "type": "integer" } }, "required": ["ribbons"] },
    });
    let repair = |sent| repair_with(&schema, sent, &Options::default());
    assert_eq!(
        repair(r#"{"gift":"true","ribbons":"2"}"#).unwrap(),
        r#"{"gift":true,"ribbons":2}"#
    );
    assert_eq!(
        repair(r#"{"gift":"true"}"#).unwrap_err(),
        "missing argument `ribbons`: expected an integer"
    );
}

#[test]
fn string_constraints_are_enforced() {
    let cases = [
        (
            json!({ "format": "uuid" }),
            "123e4567-e89b-12d3-a456-426614174000",
            "123e4567e89b12d3a45642661417400",
        ),
        (
            json!({ "format": "email" }),
            "a.b+c@example.org",
            "a b@example.org",
        ),
        (
            json!({ "format": "uri" }),
            "https://example.org/a%20b?c#d",
            "example.org/a",
        ),
        (json!({ "format": "ipv4" }), "192.0.2.1", "192.0.2.256"),
        (json!({ "format": "ipv6" }), "2001:db8::1", "2001:::1"),
        (json!({ "format": "time" }), "23:59:60Z", "12:00:00"),
        (json!({ "format": "duration" }), "P1DT1.5S", "P1H"),
        (json!({ "maxLength": 2 }), "😀\n", "abc"),
        #[cfg(feature = "ecma-patterns")]
        (json!({ "pattern": "^(?!x)\\p{Lu}" }), "École", "école"),
    ];
    for (schema, good, bad) in cases {
        let allows =
            |text| repair_with(&schema, &json!(text).to_string(), &Options::default()).is_ok();
        assert!(allows(good) && !allows(bad), "{schema}");
    }
    becomes::<char>(r#""\ud83d\ude00""#, r#""\ud83d\ude00""#);
}

#[test]
fn references_and_older_spellings_are_understood() {
    let schema = json!({
        "$id": "https://example.org/root.json",
        "properties": {
            "a": { "$ref": "#small" },
            "b": { "$ref": "root.json#/definitions/a~1b%20c" },
            "c": { "items": [{ "type": "boolean" }], "additionalItems": false },
        },
        "dependencies": { "a": ["b"] },
        "definitions": { "a/b c": { "$anchor": "small", "type": "integer", "maximum": 9 } },
    });
    let repair = |sent| repair_with(&schema, sent, &Options::default());
    assert_eq!(
        repair(r#"{"a":"1","b":"2","c":["true"]}"#).unwrap(),
        r#"{"a":1,"b":2,"c":[true]}"#
    );
    assert!(
        repair(r#"{"a":10,"c":[true,1]}"#)
            .unwrap_err()
            .starts_with("3 problems")
    );
}

#[test]
fn a_dynamic_reference_follows_the_way_that_led_to_it() {
    let list_of = |name: &str| {
        json!({
            "$id": format!("lists/{name}"),
            "$ref": "../generic",
            "$defs": { "item": { "$dynamicAnchor": "item", "type": name } },
        })
    };
    let generic = json!({ "$id": "/generic", "items": { "$dynamicRef": "#item" }, "$defs": { "any": { "$dynamicAnchor": "item" } } });
    let schema = json!({
        "$id": "https://example.org/root",
        "properties": { "a": list_of("integer"), "b": list_of("string") },
        "$defs": { "generic": generic },
    });
    assert_eq!(
        repair_with(&schema, r#"{"a":["1"],"b":["1"]}"#, &Options::default()).unwrap(),
        r#"{"a":[1],"b":["1"]}"#
    );
}

#[test]
fn a_schema_that_cannot_be_enforced_is_an_error() {
    for (schema, words) in [
        (
            json!({ "$ref": "https://example.org/other.json" }),
            "external",
        ),
        (json!({ "$ref": "#/$defs/missing" }), "points at nothing"),
        (json!({ "anyOf": [{ "$ref": "#" }] }), "refers to itself"),
        (json!({ "type": "int" }), "not a JSON Schema type"),
        (json!({ "minimum": "1" }), "`minimum` must be a number"),
        (json!({ "pattern": "(" }), "not a regular expression"),
        (json!({ "multipleOf": 0 }), "above zero"),
    ] {
        assert!(
            Validator::new(&schema).unwrap_err().contains(words),
            "{schema}"
        );
    }
}
