//! Code mode, with this package's binary as the worker.

mod discovery;
mod limits;
mod questions;
mod scripts;
#[cfg(target_os = "linux")]
mod workers;

use std::time::Duration;

use code_mode_tests::{Effects, tool};
use mcp_runtime::Server;
use mcp_runtime::settings::CodeMode;
use mcp_runtime::testing::TestClient;
use serde_json::json;

const BINARY: &str = env!("CARGO_BIN_EXE_scripted-server");

/// The scripted server in this process, with the binary as its worker.
fn server(effects: &Effects) -> Server {
    code_mode_tests::server(effects).configure(|settings| {
        let settings = &mut settings.code_mode;
        settings.worker_program = Some(BINARY.into());
        settings.standby_workers = 0;
        // So that a loaded machine fails no test that is not about time.
        (settings.script_time, settings.compute_time) =
            (Duration::from_secs(120), Duration::from_secs(120));
    })
}

fn client_with(change: impl FnOnce(&mut CodeMode)) -> (TestClient, Effects) {
    let effects = Effects::default();
    (
        TestClient::new(server(&effects).configure(|settings| change(&mut settings.code_mode))),
        effects,
    )
}

fn client() -> (TestClient, Effects) {
    client_with(|_| {})
}

/// The text of a script's success or failure.
async fn run(client: &TestClient, code: &str) -> Result<String, String> {
    let result = client
        .call_tool("run_code", json!({"code": code}))
        .await
        .unwrap();
    if result.is_error() {
        Err(result.to_text())
    } else {
        Ok(result.to_text())
    }
}

#[track_caller]
fn assert_fails(outcome: Result<String, String>, expected: &str) {
    assert!(
        outcome.as_ref().is_err_and(|text| text.contains(expected)),
        "expected {expected:?} in {outcome:?}"
    );
}
