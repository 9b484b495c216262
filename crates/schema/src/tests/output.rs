//! Serialised values of many types, held to their schemas by an independent validator.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::{One, exact};
use crate::json::RawJson;
use crate::{Options, Validator, is_object, output, portable, to_json, wrap};

#[derive(Serialize, JsonSchema)]
struct Article {
    title: String,
    note: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    tags: Vec<String>,
    #[serde(rename(serialize = "qty"))]
    quantity: u64,
}

#[derive(Serialize, JsonSchema)]
struct Tree {
    children: Vec<Tree>,
    event: Option<Event>,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type")]
enum Event {
    Reset,
    Added(Article),
    Moved { to: Box<Tree> },
}

#[derive(Serialize, JsonSchema)]
enum External {
    /// Nothing.
    Unit,
    Pair(i8, char),
    Named {
        on: bool,
    },
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "t", content = "c")]
enum Adjacent {
    Unit,
    Number(f32),
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Untagged {
    Number(i128),
    List(Vec<Untagged>),
}

#[derive(Serialize, JsonSchema)]
struct Flattened {
    #[serde(flatten)]
    event: Event,
    #[serde(flatten)]
    extra: Option<Adjacent>,
    any: Value,
}

fn several<T, C: FromIterator<T>>(
    rng: &mut Rng,
    most: u8,
    mut make: impl FnMut(&mut Rng) -> T,
) -> C {
    (0..rng.u8(..=most)).map(|_| make(rng)).collect()
}

fn text(rng: &mut Rng) -> String {
    several(rng, 3, |rng| rng.char(..))
}

fn article(rng: &mut Rng) -> Article {
    Article {
        title: text(rng),
        note: rng.bool().then(|| text(rng)),
        tags: several(rng, 1, text),
        quantity: rng.u64(..),
    }
}

fn tree(rng: &mut Rng) -> Tree {
    Tree {
        children: several(rng, 1, tree),
        event: rng.bool().then(|| event(rng)),
    }
}

fn event(rng: &mut Rng) -> Event {
    match rng.u8(..3) {
        0 => Event::Reset,
        1 => Event::Added(article(rng)),
        _ => Event::Moved {
            to: Box::new(tree(rng)),
        },
    }
}

fn external(rng: &mut Rng) -> External {
    match rng.u8(..3) {
        0 => External::Unit,
        1 => External::Pair(rng.i8(..), rng.char(..)),
        _ => External::Named { on: rng.bool() },
    }
}

fn adjacent(rng: &mut Rng) -> Adjacent {
    if rng.bool() {
        Adjacent::Unit
    } else {
        Adjacent::Number(rng.f32())
    }
}

fn untagged(rng: &mut Rng) -> Untagged {
    if rng.bool() {
        Untagged::Number(rng.i64(..).into())
    } else {
        Untagged::List(several(rng, 2, untagged))
    }
}

#[track_caller]
fn conforms<T: Serialize + JsonSchema>(make: impl Fn(&mut Rng) -> T) {
    let mut rng = Rng::with_seed(1);
    let values: Vec<_> = (0..100)
        .map(|_| to_json(&make(&mut rng)).unwrap())
        .collect();
    all_conform(&output::<T>(), &values);
    is_portable(&portable(&exact::<One<T>>()));
}

#[track_caller]
fn all_conform(schema: &Value, values: &[String]) {
    let build = |schema| {
        jsonschema::options()
            .should_validate_formats(true)
            .should_ignore_unknown_formats(false)
            .build(schema)
            .unwrap()
    };
    let wrapper = wrap(schema);
    let (plain, wrapped, ours) = (
        build(schema),
        build(&wrapper),
        Validator::new(schema).unwrap(),
    );
    for text in values {
        let value: Value = serde_json::from_str(text).unwrap();
        assert!(
            plain.is_valid(&value) && ours.accepts(RawJson::trusted(text), &Options::default()),
            "{text} under {schema}"
        );
        assert!(
            wrapped.is_valid(&json!({ "result": value })),
            "{text} under {wrapper}"
        );
    }
    assert!(
        is_object(&wrapper)
            && !schema.to_string().contains("$schema")
            && !schema.to_string().contains(r#""title":""#)
    );
}

#[track_caller]
fn is_portable(schema: &Value) {
    assert!(jsonschema::meta::is_valid(schema), "{schema}");
    let text = schema.to_string();
    for banned in [
        "$ref",
        "$defs",
        "oneOf",
        "allOf",
        "\"const\"",
        "prefixItems",
        r#""type":["#,
        ":true",
        r#""format":"uint"#,
    ] {
        assert!(
            !text.replace(r#""uniqueItems":true"#, "").contains(banned),
            "{banned} in {text}"
        );
    }
}

#[test]
fn serialised_values_fit_their_schemas() {
    conforms(article);
    conforms(tree);
    conforms(event);
    conforms(external);
    conforms(adjacent);
    conforms(untagged);
    conforms(|rng| Flattened {
        event: event(rng),
        extra: rng.bool().then(|| adjacent(rng)),
        any: json!([rng.bool()]),
    });
    conforms(|rng| rng.bool().then(|| tree(rng)));
    conforms(|rng| Box::new(tree(rng)));
    conforms(|rng| several::<_, Vec<_>>(rng, 3, |rng| rng.bool().then(|| external(rng))));
    conforms(|rng| several::<_, BTreeMap<_, _>>(rng, 3, |rng| (rng.i32(..), article(rng))));
    conforms(|rng| several::<_, BTreeSet<_>>(rng, 3, text));
    conforms(|rng| (rng.u8(..), rng.f64(), (), [rng.i16(..); 2], rng.u32(..9)..9));
    conforms(|rng| {
        if rng.bool() {
            Ok(rng.usize(..))
        } else {
            Err(text(rng))
        }
    });
    conforms(|rng| json!({ text(rng): null }));
    conforms(|rng| std::time::Duration::from_nanos(rng.u64(..)));
    conforms(|rng| std::net::IpAddr::from(rng.u128(..).to_be_bytes()));
    conforms(|rng| {
        let moment = chrono::DateTime::from_timestamp_nanos(rng.i64(..));
        (
            moment,
            moment.naive_utc(),
            moment.date_naive(),
            moment.time(),
        )
    });
}

#[test]
fn an_output_schema_describes_what_is_serialised() {
    let article = json!({
        "type": "object",
        "properties": {
            "title": { "type": "string" },
            "note": { "type": ["string", "null"] },
            "tags": { "type": "array", "items": { "type": "string" } },
            "qty": { "type": "integer", "minimum": 0 },
        },
        "required": ["title", "note", "qty"],
    });
    assert_eq!(
        output::<Vec<Article>>(),
        json!({ "type": "array", "items": article })
    );
    assert_eq!(output::<Vec<Value>>()["items"], json!({}));
    assert!(
        is_object(&output::<Article>())
            && !is_object(&output::<Event>())
            && !is_object(&output::<Option<Article>>())
    );
}

#[test]
fn a_wrapped_recursive_schema_still_refers_to_the_result() {
    let wrapped = jsonschema::validator_for(&wrap(&output::<Untagged>())).unwrap();
    assert!(wrapped.is_valid(&json!({ "result": [[1]] })));
    assert!(!wrapped.is_valid(&json!({ "result": [{ "result": 1 }] })));
}

#[test]
fn numbers_that_json_lacks_are_errors_at_any_depth() {
    assert!(to_json(&f64::NAN).unwrap_err().contains("NaN"));
    assert!(
        to_json(&BTreeMap::from([(
            "a",
            vec![Some(Adjacent::Number(f32::INFINITY))]
        )]))
        .unwrap_err()
        .contains("infinity")
    );
    assert_eq!(
        to_json(&(None::<f64>, "null", u128::MAX)).unwrap(),
        format!(r#"[null,"null",{}]"#, u128::MAX)
    );
}
