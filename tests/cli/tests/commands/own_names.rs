//! A program's own flags, subcommands and values win over ours.

use clap::{Args, CommandFactory, Parser, Subcommand};
use mcp_runtime::Cli;
use serde_json::json;
use test_support::assert_contains;

use crate::{Home, OWN_NAMES, SETTINGS, run};

#[test]
fn version_is_the_packages() {
    let version = format!("cli-tests {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(run(&["--version"]).succeeded(), version);
    let home = Home::new();
    assert_eq!(
        home.run_program(SETTINGS, "--version", &[]).succeeded(),
        version
    );
    assert_eq!(
        home.run_program(OWN_NAMES, "--mcp-version", &[])
            .succeeded(),
        version
    );
}

#[test]
fn a_flag_is_theirs_at_every_level() {
    let home = Home::new();
    let line = "--trace --version 2 --mcp-trace log call whoami -h a --as me --mcp-scope profile";
    let called = home.run_program(OWN_NAMES, line, &[]);
    assert_contains(called.succeeded(), "Some(\"me\")");
    assert_contains(
        &called.stderr,
        "trace: true, version: Some(2), scope: Some(\"a\")",
    );
    assert_contains(&home.get("log"), "tools/call");

    let line = "install cursor --env prod --mcp-env A=1 --print";
    let entry = &home.run_program(OWN_NAMES, line, &[]).json()["mcpServers"]["cli_own_names"];
    assert_eq!(
        [&entry["args"], &entry["env"]],
        [&json!(["--env", "prod"]), &json!({"A": "1"})]
    );
}

#[test]
fn a_subcommand_is_theirs() {
    let home = Home::new();
    let served = home.run_program(OWN_NAMES, "bundle --read-only 1", &[]);
    served.assert_stopped(0, "Bundle { read_only: Some(1) }");
    home.put("program", "MZ");
    let line = "mcp-bundle --mcp-out a.mcpb --binary program";
    assert_contains(
        home.run_program(OWN_NAMES, line, &[]).succeeded(),
        "Wrote a.mcpb",
    );
}

#[test]
fn a_positional_value_is_theirs() {
    for word in ["bundle", "registry-entry"] {
        let home = Home::new();
        let served = home.run_program(SETTINGS, word, &[("API_KEY", "k")]);
        assert_eq!((served.code, &*served.stdout), (0, ""), "{served:?}");
        assert!(!served.stderr.contains("error"), "{served:?}");
    }
}

#[derive(Args, Debug, PartialEq)]
struct Theirs {
    #[arg(long, global = true)]
    trace: bool,
    #[arg(long, global = true)]
    read_only: Option<u8>,
    #[arg(long = "as", global = true, aliases = ["env", "header", "toolsets", "result-size"])]
    user: Option<String>,
}

const READ: Theirs = Theirs {
    trace: true,
    read_only: Some(1),
    user: None,
};

#[derive(Debug, PartialEq, Subcommand)]
enum Bundle {
    Bundle,
}

#[test]
fn cli_is_flattened_before_or_after_the_same_names() {
    #[derive(Parser)]
    #[command(version)]
    struct Before {
        #[command(flatten)]
        cli: Cli,
        #[command(flatten)]
        theirs: Theirs,
    }
    #[derive(Parser)]
    struct After {
        #[command(flatten)]
        theirs: Theirs,
        #[command(subcommand)]
        command: Option<Bundle>,
        #[command(flatten)]
        cli: Cli,
    }
    Before::command().debug_assert();
    After::command().debug_assert();

    let words = || "app --trace --read-only 1 --mcp-trace log".split(' ');
    let before = Before::try_parse_from(words()).unwrap();
    let after = After::try_parse_from(words().chain(["bundle"])).unwrap();
    assert_eq!(
        (before.theirs, after.theirs, after.command),
        (READ, READ, Some(Bundle::Bundle))
    );
    for cli in [before.cli, after.cli] {
        assert_contains(&format!("{cli:?}"), "trace: Some(\"log\")");
    }
}

#[test]
fn cli_is_a_subcommand_under_the_same_names() {
    #[derive(Subcommand)]
    enum Command {
        Mcp(Cli),
    }
    #[derive(Parser)]
    struct App {
        #[command(flatten)]
        theirs: Theirs,
        #[command(subcommand)]
        command: Command,
    }
    App::command().debug_assert();

    let app = App::try_parse_from("app mcp --trace call add --read-only 1 --mcp-as me".split(' '))
        .unwrap();
    let Command::Mcp(cli) = app.command;
    assert_eq!(app.theirs, READ);
    assert_contains(&format!("{cli:?}"), "subject: Some(\"me\")");
}

#[test]
fn a_value_that_looks_like_a_newer_flag_stays_a_value() {
    #[derive(Parser)]
    struct App {
        #[arg(allow_hyphen_values = true)]
        words: Vec<String>,
        #[command(flatten)]
        cli: Cli,
    }
    let app = App::try_parse_from(["app", "--config", "a.toml", "--read-only"]).unwrap();
    assert_eq!(app.words, ["--read-only"]);
}

#[test]
fn the_help_of_call_needs_none_of_the_programs_required_flags() {
    #[derive(Debug, Parser)]
    struct App {
        #[arg(long)]
        database: String,
        #[command(flatten)]
        cli: Cli,
    }
    let help = App::try_parse_from(["app", "call", "--help"]).unwrap_err();
    assert_eq!(help.exit_code(), 0);
    assert_contains(&help.to_string(), "Usage: app");
    assert_contains(&help.to_string(), "The tool's name");
}
