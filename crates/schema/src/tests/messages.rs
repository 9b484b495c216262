//! The words that a model reads.

use schemars::JsonSchema;
use serde_json::json;

use super::{argument, repair, repair_with};
use crate::Options;

#[derive(JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Zone {
    Ssb,
    Cob,
}

#[derive(JsonSchema)]
struct Line {
    #[schemars(length(min = 1))]
    sku: String,
    zone: Option<Zone>,
    #[schemars(range(min = 1))]
    quantity: u32,
}

#[test]
fn every_problem_is_listed_with_its_path_and_near_miss() {
    let sent = r#"[{"sku":"","zone":"COBB","quantity":0},{"zon":"COB","quantity":"many"}]"#;
    let expected = r#"6 problems:
- `x[0].sku`: expected at least 1 character, got 0
- `x[0].zone`: expected one of "SSB", "COB", got "COBB"; did you mean "COB"?
- `x[0].quantity`: expected at least 1, got 0
- `x[1].quantity`: expected an integer, got "many"
- unknown field `x[1].zon`, did you mean `zone`? Valid fields: `sku`, `zone`, `quantity`.
- missing field `x[1].sku`: expected a string of at least 1 character"#;
    assert_eq!(argument::<Vec<Line>>(sent).unwrap_err(), expected);
}

#[test]
fn an_unknown_argument_lists_the_valid_ones() {
    #[derive(JsonSchema)]
    struct Search {
        limit: Option<u32>,
    }
    assert_eq!(
        repair::<Search>(r#"{"maxResults": 5}"#).unwrap_err(),
        "unknown argument `maxResults`. Valid arguments: `limit`."
    );
    let none = repair_with(
        &json!({ "properties": {} }),
        r#"{"a":1}"#,
        &Options::default(),
    );
    assert_eq!(
        none.unwrap_err(),
        "unknown argument `a`. No arguments are expected."
    );
}

#[test]
fn a_bad_tag_lists_the_variants() {
    #[derive(JsonSchema)]
    #[serde(tag = "op")]
    enum Change {
        Add { n: u8 },
        Clear,
    }
    assert_eq!(
        argument::<Change>("{}").unwrap_err(),
        r#"missing field `x.op`: expected one of "Add", "Clear""#
    );
    assert_eq!(
        argument::<Change>(r#"{"op":"Clean"}"#).unwrap_err(),
        r#"`x.op`: expected one of "Add", "Clear", got "Clean"; did you mean "Clear"?"#
    );
}

#[test]
fn a_bad_tag_hides_no_problem_beside_it() {
    #[derive(JsonSchema)]
    #[serde(tag = "op")]
    enum Action {
        Start { at: u8 },
        Stop,
    }
    #[derive(JsonSchema)]
    struct Order {
        id: u8,
        #[serde(flatten)]
        action: Action,
    }
    let expected = r#"2 problems:
- `id`: expected an integer, got true
- missing argument `op`: expected one of "Start", "Stop""#;
    assert_eq!(
        repair::<Order>(r#"{"id":true,"at":1}"#).unwrap_err(),
        expected
    );
}

#[test]
fn a_message_stays_short_whatever_was_sent() {
    let long = "é".repeat(2000);
    let message = argument::<Vec<Line>>(
        &json!(vec![json!({ &long: 1, "sku": "a", "quantity": long }); 100]).to_string(),
    )
    .unwrap_err();
    assert!(
        message.starts_with("more than 20 problems:")
            && message.lines().count() == 21
            && message.len() < 5000,
        "{message}"
    );
}
