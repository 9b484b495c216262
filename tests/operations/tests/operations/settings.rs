//! Settings as a whole process sees them. The formats are tested beside their code.

use crate::support::assert_contains;
use crate::support::server::{Server, initialize, run, send};

fn write(folder: &tempfile::TempDir, name: &str, text: &str) -> String {
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    path.to_str().unwrap().to_owned()
}

#[test]
fn a_file_alone_can_choose_the_name_version_and_transport() {
    let folder = tempfile::tempdir().unwrap();
    let file = write(
        &folder,
        "notes.yaml",
        "name: renamed\nversion: 2.0\ntransport: http\nhttp:\n  address: 127.0.0.1:0\n  path: /notes\n",
    );
    let server = Server::start(&["--config", &file], &[]);
    let opened = send(server.post("/notes", &initialize()));
    let identity = &opened.result()["serverInfo"];
    assert_eq!(
        (identity["name"].as_str(), identity["version"].as_str()),
        (Some("renamed"), Some("2.0"))
    );
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = write(
        &folder,
        "notes.toml",
        "name = 'file'\nversion = 'file'\ntransport = 'stdio'\nhttp.address = 'nowhere'",
    );
    let variables = [
        ("MCP_NAME", "variable"),
        ("MCP_HTTP_ADDRESS", "nowhere"),
        ("MCP_TRANSPORT", "stdio"),
    ];
    let server = Server::start(&["--config", &file, "--http", "127.0.0.1:0"], &variables);
    assert_contains(&server.log(), "variable file is listening");
}

#[test]
fn a_bad_or_missing_file_is_wrong_usage() {
    let folder = tempfile::tempdir().unwrap();
    let file = write(&folder, "notes.toml", "trasnport = 'http'");
    for (file, complaint) in [
        (
            &*file,
            "notes.toml:1: unknown key `trasnport`; did you mean `transport`?",
        ),
        ("absent.toml", "cannot read absent.toml"),
    ] {
        let ended = run(&["--config", file], &[], &[]);
        assert_eq!((ended.code, &*ended.output), (Some(2), ""));
        assert_contains(&ended.log, complaint);
    }
}

#[test]
fn unknown_variables_do_not_stop_the_server() {
    let ended = run(
        &[],
        &[("MCP_TIMEOUT", "30000"), ("MCP_LIMITS_SESIONS", "a secret")],
        &[initialize()],
    );
    assert_contains(&ended.output, "serverInfo");
    assert_contains(&ended.log, "did you mean MCP_LIMITS_SESSIONS?");
    assert!(
        !ended.log.contains("MCP_TIMEOUT") && !ended.log.contains("a secret"),
        "{}",
        ended.log
    );
}
