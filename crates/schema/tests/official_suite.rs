//! The JSON Schema Test Suite for draft 2020-12, with repair off.

use std::collections::BTreeMap;
use std::path::Path;

use mcp_runtime_schema::json::RawJson;
use mcp_runtime_schema::{Options, Validator};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Group {
    description: String,
    schema: Value,
    tests: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    description: String,
    data: Box<RawValue>,
    valid: bool,
}

/// "passed", or which of the manual's differences from the specification explains the refusal.
fn judge(file: &str, group: &Group, case: &Case) -> &'static str {
    let place = format!("{file}: {}: {}", group.description, case.description);
    let validator = match Validator::new(&group.schema) {
        Ok(validator) => validator,
        Err(error) if error.contains("outside") => return "another document",
        Err(error) => panic!("{place}: {error}"),
    };
    let options = Options {
        repair: false,
        ..Options::default()
    };
    let outcome = validator.repair(RawJson::trusted(case.data.get()), &options);
    match (case.valid, outcome.map_err(|problems| problems.to_string())) {
        (true, Ok(_)) | (false, Err(_)) => "passed",
        // At the root, null stands for missing arguments.
        (false, Ok(repaired)) if case.data.get() == "null" && repaired == "{}" => "passed",
        (false, Ok(_)) => panic!("{place}: an invalid value was accepted"),
        (true, Err(_)) if file == "format.json" => "enforced format",
        (true, Err(_)) if file == "vocabulary.json" => "$vocabulary",
        (true, Err(problems)) if problems.contains("unknown") => "unknown name",
        (true, Err(problems)) => panic!("{place}: {problems}"),
    }
}

#[test]
#[ignore = "needs the shared JSON Schema suite; run tests/external"]
fn only_the_documented_differences_fail() {
    let shared = std::env::var("MCP_TEST_SHARED").expect("tests/external sets MCP_TEST_SHARED");
    let folder = Path::new(&shared).join("json-schema-suite/tests/draft2020-12");
    let mut counts = BTreeMap::new();
    for file in folder.read_dir().unwrap().map(Result::unwrap) {
        let groups: Vec<Group> =
            serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap();
        for group in &groups {
            for case in &group.tests {
                *counts
                    .entry(judge(file.file_name().to_str().unwrap(), group, case))
                    .or_insert(0) += 1;
            }
        }
    }
    let expected = [
        ("passed", 1232),
        ("another document", 48),
        ("enforced format", 12),
        ("unknown name", 6),
        ("$vocabulary", 1),
    ];
    assert_eq!(counts, BTreeMap::from(expected));
}
