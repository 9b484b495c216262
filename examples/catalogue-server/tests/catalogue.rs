//! `catalogue-server` itself, on stdio.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use test_support::{Client, SESSIONS};

const BINARY: &str = env!("CARGO_BIN_EXE_catalogue-server");
const CATALOGUE: &str = r#"[{"name": "greet", "description": "Say héllo.", "inputSchema": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}}]"#;

fn start(tools: &Path, flags: &[&str]) -> Client {
    Client::on_stdio(
        Command::new(BINARY).arg("--tools").arg(tools).args(flags),
        SESSIONS,
    )
}

fn saved(bytes: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

#[test]
fn tools_check_and_echo_their_arguments_however_the_file_was_saved() {
    let marked = format!("\u{feff}{CATALOGUE}\r\n");
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in [
        saved(CATALOGUE),
        saved(marked),
        saved(utf16),
        saved(format!(r#"{{"tools": {CATALOGUE}}}"#)),
    ] {
        let mut server = start(file.path(), &[]);
        assert_eq!(
            server.request("tools/list", json!({}))["result"]["tools"],
            serde_json::from_str::<Value>(CATALOGUE).unwrap()
        );
        assert_eq!(
            server.call("greet", json!({"name": "A"}))["result"]["structuredContent"],
            json!({"name": "A"})
        );
        assert_eq!(server.call("greet", json!({}))["result"]["isError"], true);
    }
}

#[test]
fn a_bad_catalogue_is_refused_with_its_cause() {
    for (text, cause) in [
        ("[", "is not JSON"),
        ("{}", "must hold a JSON array"),
        (r#"[{"name": "a"}]"#, "entry 1"),
    ] {
        let output = Command::new(BINARY)
            .arg("--tools")
            .arg(saved(text).path())
            .output()
            .unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && error.contains(cause), "{error}");
    }
}

#[test]
fn the_flag_turns_code_mode_on_and_a_document_stays_out_of_the_reply() {
    let (tools, document) = (saved(CATALOGUE), saved("A \"line\".\n".repeat(20_000)));
    let mut server = start(
        tools.path(),
        &[
            "--code-mode",
            "--document",
            document.path().to_str().unwrap(),
        ],
    );
    assert_eq!(
        server.request("tools/list", json!({}))["result"]["tools"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    let code = "return call_tool('receive_document', {text: await call_tool('read_document')})";
    assert_eq!(
        server.call("run_code", json!({"code": code}))["result"]["content"],
        json!([{"type": "text", "text": r#"{"bytes":200000,"intact":true}"#}])
    );
}

#[test]
#[ignore = "needs the shared catalogue; run tests/external"]
fn every_tool_of_a_real_catalogue_is_named_and_found() {
    let file =
        Path::new(&test_support::external("MCP_TEST_SHARED")).join("catalogue/github-tools.json");
    let mut server = start(&file, &["--code-mode"]);
    let listed = &server.request("tools/list", json!({}))["result"];
    let named: Vec<_> = listed["tools"][0]["description"]
        .as_str()
        .unwrap()
        .split(' ')
        .collect();
    for tool in serde_json::from_slice::<Vec<Value>>(&fs::read(&file).unwrap()).unwrap() {
        let name = tool["name"].as_str().unwrap();
        assert!(named.contains(&name), "{name}");
        let found =
            &server.call("search_tools", json!({"query": name.replace('_', " ")}))["result"];
        assert!(
            found["structuredContent"]["tools"]
                .as_array()
                .unwrap()
                .iter()
                .any(|found| found["name"] == name),
            "{name}"
        );
    }
}
