//! The official clients.

use std::path::Path;
use std::process::Command;

use rmcp::model::*;
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, NotificationContext, RequestContext, RunningService,
};
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use test_support::{PATIENCE, Process, external, succeed};
use tokio::sync::mpsc;

use crate::harness;

/// Runs a script with both servers named in its environment, as commands and as URLs.
fn drive(script: &mut Command) -> String {
    let wire = Path::new(env!("CARGO_BIN_EXE_wire-server"));
    let stock = wire.with_file_name(format!("stock-server{}", std::env::consts::EXE_SUFFIX));
    let _servers = [("WIRE", wire), ("STOCK", &stock)].map(|(name, program)| {
        let (process, address) =
            Process::listen(Command::new(program).envs([harness::APPLICATION]));
        script
            .env(format!("{name}_COMMAND"), program)
            .env(format!("{name}_URL"), format!("http://{address}"));
        process
    });
    succeed(script.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("clients")))
}

#[test]
#[ignore = "needs Node; run tests/external"]
fn typescript() {
    let report = drive(Command::new("node").args(["--test-reporter=tap", "typescript.test.js"]));
    assert!(report.contains("# pass 14\n"), "{report}");
}

#[test]
#[ignore = "needs Python with the package mcp; run tests/external"]
fn python() {
    let report = drive(Command::new(external("MCP_TEST_PYTHON")).arg("python_client.py"));
    assert_eq!(report.matches("passed").count(), 8);
}

/// Passes on what it is told, as JSON.
struct Listener(mpsc::UnboundedSender<Value>);

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.capabilities.elicitation =
            Some(ElicitationCapability::new().with_form(FormElicitationCapability::new()));
        config
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        Ok(ElicitResult::new(ElicitationAction::Accept)
            .with_content(json!({"name": json!(request)["message"]})))
    }

    async fn on_progress(
        &self,
        params: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let _ = self.0.send(json!(params));
    }

    async fn on_resource_updated(
        &self,
        params: ResourceUpdatedNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let _ = self.0.send(json!(params));
    }
}

fn from_json<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

#[allow(deprecated, reason = "older revisions have only resources/subscribe")]
async fn converse(
    client: RunningService<RoleClient, Listener>,
    mut heard: mpsc::UnboundedReceiver<Value>,
    modern: bool,
) {
    let call = async |name: &str, arguments: Value| {
        json!(
            client
                .call_tool(from_json(json!({"name": name, "arguments": arguments})))
                .await
                .unwrap()
        )
    };
    assert_eq!(
        call("two_rounds", json!({})).await["content"][0]["text"],
        "First? Second?"
    );

    let touch = || call("touch", json!({"uri": "x://a"}));
    if modern {
        let mut changes = client
            .listen(from_json(json!({"resourceSubscriptions": ["x://a"]})))
            .await
            .unwrap();
        touch().await;
        assert_eq!(
            json!(changes.next().await.unwrap())["params"]["uri"],
            "x://a"
        );
    } else {
        client
            .subscribe(from_json(json!({"uri": "x://a"})))
            .await
            .unwrap();
        touch().await;
        assert_eq!(heard.recv().await.unwrap()["uri"], "x://a");
    }

    call("steps", json!({})).await;
    while heard.recv().await.unwrap()["progress"] != 3.0 {}
}

#[tokio::test]
#[allow(
    deprecated,
    reason = "rmcp's HTTP client needs some provider, though it makes no TLS connection here"
)]
async fn rust() {
    let _ = rustls::crypto::ring::default_provider().install_default();
    for (modern, stdio) in [(true, true), (true, false), (false, true), (false, false)] {
        let (tell, heard) = mpsc::unbounded_channel();
        let preferred_versions = vec![from_json(json!(harness::MODERN.as_str()))];
        let lifecycle = if modern {
            ClientLifecycleMode::Discover { preferred_versions }
        } else {
            ClientLifecycleMode::Initialize
        };
        let (_server, address) = harness::listen(&[]);
        let client = if stdio {
            let child =
                TokioChildProcess::new(tokio::process::Command::from(harness::command(&[])));
            Listener(tell)
                .serve_with_lifecycle(child.unwrap(), lifecycle)
                .await
        } else {
            let transport =
                StreamableHttpClientTransport::from_uri(format!("http://{address}/mcp"));
            Listener(tell)
                .serve_with_lifecycle(transport, lifecycle)
                .await
        };
        tokio::time::timeout(PATIENCE, converse(client.unwrap(), heard, modern))
            .await
            .unwrap();
    }
}
