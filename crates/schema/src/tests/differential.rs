//! Random schemas and values, judged by an independent validator.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::pick;
use crate::json::RawJson;
use crate::{Options, Validator};

const NAMES: [&str; 3] = ["a", "b", "cc"];
const TYPES: [&str; 7] = [
    "null", "boolean", "integer", "number", "string", "array", "object",
];

fn value(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 4 } else { 8 }) {
        0 => pick(rng, &[json!(null), json!(true), json!(false)]).clone(),
        1 => rng.i8(-2..5).into(),
        2 => (f64::from(rng.i8(-4..8)) / 2.0).into(),
        3 => (*pick(
            rng,
            &["", "a", "A", "cc", "é😀", "2", "true", "[1]", "{\"a\":1}"],
        ))
        .into(),
        4 | 5 => (0..rng.u8(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..4))
            .map(|_| (*pick(rng, &NAMES), value(rng, depth - 1)))
            .collect(),
    }
}

/// With `open`, every list of properties allows others, as the specification has it by default.
fn schema(rng: &mut Rng, depth: u8, open: bool) -> Value {
    if rng.u8(..12) == 0 {
        return rng.bool().into();
    }
    let mut keywords = Map::new();
    for _ in 0..rng.u8(1..4) {
        let below = |rng: &mut Rng| schema(rng, depth - 1, open);
        let (keyword, content) = match rng.u8(..if depth == 0 { 10 } else { 22 }) {
            0 | 1 => ("type", (*pick(rng, &TYPES)).into()),
            2 => (
                "type",
                json!([pick(rng, &TYPES[..3]), pick(rng, &TYPES[3..])]),
            ),
            3 => ("enum", json!([value(rng, 1), "a", 2])),
            4 => (
                *pick(
                    rng,
                    &[
                        "minimum",
                        "maximum",
                        "exclusiveMinimum",
                        "exclusiveMaximum",
                        "multipleOf",
                    ],
                ),
                (f64::from(rng.u8(1..6)) / 2.0).into(),
            ),
            5 => (
                *pick(
                    rng,
                    &[
                        "minLength",
                        "maxLength",
                        "minItems",
                        "maxItems",
                        "minProperties",
                        "maxProperties",
                        "minContains",
                        "maxContains",
                    ],
                ),
                rng.u8(..3).into(),
            ),
            6 => ("required", json!([pick(rng, &NAMES)])),
            7 => ("pattern", json!("^[a-c]")),
            8 => ("uniqueItems", json!(true)),
            9 => ("dependentRequired", json!({ "a": ["b"] })),
            10..=12 => (
                "properties",
                (0..2).map(|_| (*pick(rng, &NAMES), below(rng))).collect(),
            ),
            13..=15 => (
                *pick(rng, &["allOf", "anyOf", "oneOf", "prefixItems"]),
                json!([below(rng), below(rng)]),
            ),
            16 => ("patternProperties", json!({ "^[ac]": below(rng) })),
            17 => ("dependentSchemas", json!({ "b": below(rng) })),
            18 => {
                keywords.insert("if".to_owned(), below(rng));
                (*pick(rng, &["then", "else"]), below(rng))
            }
            19 => ("items", json!({ "$ref": "#" })),
            _ => (
                *pick(
                    rng,
                    &[
                        "not",
                        "items",
                        "contains",
                        "propertyNames",
                        "additionalProperties",
                        "unevaluatedProperties",
                        "unevaluatedItems",
                    ],
                ),
                below(rng),
            ),
        };
        keywords.insert(keyword.to_owned(), content);
    }
    if open && keywords.contains_key("properties") {
        keywords
            .entry("patternProperties")
            .or_insert(json!({ "^never$": true }));
    }
    keywords.into()
}

fn for_random_cases(
    seed: u64,
    open: bool,
    mut test: impl FnMut(&Value, &Validator, &jsonschema::Validator, Value),
) {
    let mut rng = Rng::with_seed(seed);
    for _ in 0..1000 {
        let schema = schema(&mut rng, 3, open);
        let (ours, theirs) = (
            Validator::new(&schema).unwrap(),
            jsonschema::draft202012::new(&schema).unwrap(),
        );
        // At the root, null stands for missing arguments.
        (0..20)
            .map(|_| value(&mut rng, 2))
            .filter(|value| !value.is_null())
            .for_each(|value| test(&schema, &ours, &theirs, value));
    }
}

#[test]
fn validity_agrees_and_valid_values_are_never_altered() {
    let strict = Options {
        repair: false,
        ..Options::default()
    };
    let mut verdicts = [0; 2];
    for_random_cases(1, true, |schema, ours, theirs, value| {
        let (sent, valid) = (value.to_string(), theirs.is_valid(&value));
        verdicts[usize::from(valid)] += 1;
        let explained = ours.repair(RawJson::trusted(&sent), &strict);
        assert_eq!(
            explained.is_ok(),
            valid,
            "{sent} under {schema}: {explained:?}"
        );
        assert!(
            valid || !ours.accepts(RawJson::trusted(&sent), &strict),
            "{sent} under {schema}"
        );
        if valid {
            let repaired = ours
                .repair(RawJson::trusted(&sent), &Options::default())
                .unwrap_or_else(|problems| panic!("{sent} under {schema}: {problems}"));
            assert_eq!(
                repaired.replace(".0", ""),
                sent.replace(".0", ""),
                "under {schema}"
            );
        }
    });
    assert!(verdicts.iter().all(|count| *count > 3000), "{verdicts:?}");
}

#[test]
fn what_is_repaired_is_valid_and_stays_as_it_is() {
    let mut changed = 0;
    for (seed, ignore_unknown) in [(2, false), (3, true)] {
        let options = Options {
            ignore_unknown,
            ..Options::default()
        };
        for_random_cases(seed, false, |schema, ours, theirs, value| {
            let sent = value.to_string();
            let outcome = ours.repair(RawJson::trusted(&sent), &options).ok();
            assert_eq!(
                ours.accepts(RawJson::trusted(&sent), &options),
                outcome.as_ref() == Some(&sent),
                "{sent} gave {outcome:?} under {schema}"
            );
            let Some(repaired) = outcome else { return };
            changed += usize::from(repaired != sent);
            assert!(
                theirs.is_valid(&serde_json::from_str(&repaired).unwrap()),
                "{sent} gave {repaired} under {schema}"
            );
            assert!(
                ours.accepts(RawJson::trusted(&repaired), &options),
                "{sent} gave {repaired} under {schema}"
            );
        });
    }
    assert!(changed > 300, "only {changed} repairs");
}
