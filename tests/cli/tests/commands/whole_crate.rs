//! A program made by `server!()`, and what its commands tell its author.

use std::process::Command;

use serde_json::json;
use test_support::{Client, MODERN, assert_contains};

use crate::{Home, Run};

fn program(mode: &str, words: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cli-tests"));
    command.args(words).env_clear().env("MODE", mode);
    command
}

fn run(mode: &str, words: &[&str]) -> Run {
    Run::of(&mut program(mode, words))
}

#[test]
fn it_serves_its_own_crate_under_the_packages_name() {
    let listed = run("", &["list", "--json"]).json();
    let names: Vec<_> = listed["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| &tool["name"])
        .collect();
    assert_eq!(names, ["echo", "row", "fail"]);
    let client = Client::on_stdio(&mut program("", &[]), MODERN);
    let about = &client.introduction["result"]["_meta"]["io.modelcontextprotocol/serverInfo"];
    assert_eq!(
        [&about["name"], &about["description"]],
        [env!("CARGO_PKG_NAME"), env!("CARGO_PKG_DESCRIPTION")]
    );
}

#[test]
fn call_keeps_every_digit_and_follows_aliases() {
    let called = run(
        "",
        &["call", "repeat", "value=12345678901234567.8910", "title=42"],
    );
    assert_eq!(
        called.succeeded(),
        "[\n  12345678901234567.8910,\n  \"42\"\n]\n"
    );
    assert_contains(
        run("", &["call", "echo", "x=19.90", "--json"]).succeeded(),
        "    19.90,\n",
    );
}

#[test]
fn a_broken_output_schema_is_told_once_and_fails_nothing() {
    let called = run("", &["call", "row"]);
    called.succeeded();
    assert_eq!(
        called
            .stderr
            .matches("`result.id`: expected an integer")
            .count(),
        1,
        "{called:?}"
    );
    let mut client = Client::on_stdio(&mut program("", &[]), MODERN);
    client.call("row", json!({}));
    client.server.await_log("#[schemars(with");
}

#[test]
fn a_masked_error_is_logged_with_its_sources() {
    run("", &["call", "fail"]).assert_stopped(1, "the disk failed: sector 7");
}

#[test]
fn a_function_that_is_not_served_gets_a_note() {
    let checked = run("forgetful", &["check", "--strict"]);
    assert_eq!(checked.succeeded().matches("note: ").count(), 1);
    assert_contains(&checked.stdout, "`cli_tests::row` is not served");
    Client::on_stdio(&mut program("forgetful", &[]), MODERN)
        .server
        .await_log("`cli_tests::row` is not served");
    assert_contains(run("", &["list"]).succeeded(), "What it costs.");
}

#[test]
fn a_dropped_header_is_reported() {
    let checked = run("header", &["check"]);
    assert_contains(
        checked.succeeded(),
        "warning: tool `t`: x-mcp-header \"A\" was dropped",
    );
    assert_contains(&checked.stderr, "WARN");
}

#[test]
fn a_rename_that_keeps_its_alias_breaks_nothing() {
    let home = Home::new();
    let now = run("", &["list", "--json"]).json()["tools"].to_string();
    let against = |renames: &[(&str, &str)]| {
        let rename = |saved: String, (new, old): &(&str, &str)| {
            saved.replace(&format!("\"{new}\""), &format!("\"{old}\""))
        };
        home.put("old.json", renames.iter().fold(now.clone(), rename));
        run(
            "",
            &[
                "check",
                "--against",
                home.path("old.json").to_str().unwrap(),
            ],
        )
    };
    against(&[("echo", "repeat"), ("label", "title"), ("_quantity", "qty")]).succeeded();
    assert_contains(
        &against(&[("label", "caption")]).stdout,
        "argument `caption`: was removed",
    );
}
