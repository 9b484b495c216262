//! `call TOOL --help`, and the flags that say who is calling.

use test_support::assert_contains;

use crate::{FIXTURE, Home, Run, SETTINGS};

fn run(line: &str) -> Run {
    Home::new().run_program(FIXTURE, line, &[])
}

#[test]
fn a_tools_help_shows_it_alone_and_calls_nothing() {
    for line in ["call add --help", "call add a=1 -h", "call --help add"] {
        let help = run(line);
        assert_contains(
            help.succeeded(),
            "Add two numbers.\n      a=<integer>    The first.",
        );
        assert!(!help.stdout.contains("order") && !help.stderr.contains("adding"));
    }
    assert_eq!(
        run("call add --help --json").json()["inputSchema"]["required"][0],
        "a"
    );
    run("call ad --help").assert_stopped(1, "did you mean `add`?");
}

#[test]
fn the_help_of_call_needs_no_server() {
    let help = Home::new().run_program(SETTINGS, "call --help", &[]);
    assert_contains(help.succeeded(), "Usage: cli-settings");
    assert_contains(&help.stdout, "--as <SUBJECT>");
    run("call").assert_stopped(2, "TOOL");
}

#[test]
fn a_caller_is_held_to_scopes() {
    let called = run("call whoami --as me --scope other --scope profile --header X-Tenant=north");
    assert_eq!(called.succeeded(), "Some(\"me\") Some(\"north\")\n");
    run("call whoami --as me").assert_stopped(1, "profile");
    assert_eq!(
        run("call whoami --header x-tenant:a=b").succeeded(),
        "None Some(\"a=b\")\n"
    );
    assert!(
        run("list --as me --scope profile")
            .succeeded()
            .contains("whoami")
    );
    assert_eq!(
        run("read note://1 --as me").succeeded().trim_end(),
        "Note 1"
    );
    assert_contains(
        run("prompt greet name=you --as me").succeeded(),
        "Greet you.",
    );
}

#[test]
fn a_claim_is_json_or_else_text() {
    let line = "call claims --as me --claim level=3 --claim team=a=b --claim roles=[\"x\"]";
    let called = Home::new().run_program(crate::OWN_NAMES, line, &[]);
    assert_eq!(called.succeeded(), "[3,\"a=b\",[\"x\"]]\n");
}

#[test]
fn a_caller_that_makes_no_sense_is_wrong_usage() {
    run("call whoami --scope profile").assert_stopped(2, "--as");
    run("call whoami --as=").assert_stopped(2, "--as");
    run("call whoami --as me --claim level").assert_stopped(2, "KEY=VALUE");
    run("call whoami --header é=1").assert_stopped(2, "not a valid HTTP header");
}
