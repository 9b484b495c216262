//! The page in a real browser. These tests start the servers; `tests/page.js` scripts the model.

use axum::Router;
use axum::routing::get;
use mcp_runtime::{Server, tool};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::external::{PACKAGE, three_languages};
use crate::support::{Board, Endpoint, Host, serve, stock_server};

const SIZES: [&str; 2] = ["desktop", "phone"];

async fn browse(run: &str, size: &str, facts: Value) {
    let mut browser = Command::new("node");
    browser.args(["tests/page.js", run, size, &facts.to_string()]);
    let outcome = browser.current_dir(PACKAGE).kill_on_drop(true).status();
    assert!(outcome.await.unwrap().success(), "{run} on a {size}");
}

#[tokio::test]
#[ignore = "needs Node, Python and Chromium; run tests/external"]
async fn the_chat_works_on_a_desktop_and_a_phone() {
    for size in SIZES {
        let folder = tempfile::tempdir().unwrap();
        let model = Endpoint::start([]).await;
        let mut servers = three_languages(folder.path());
        servers["billing"] = json!({"command": "./billing-server"});
        let host = Host::start(servers, Some(&model), &["--iso-dates"]).await;

        let facts = json!({"host": host.url, "model": model.url, "folder": folder.path()});
        browse("chat", size, facts).await;
        // Of all the attempts, only the two approved ones took effect.
        let level = host
            .call("get_stock_level", json!({"sku": "ART-001"}))
            .await;
        assert_eq!(level["structuredContent"]["quantity"], 45);
    }
}

#[tokio::test]
#[ignore = "needs Node and Chromium; run tests/external"]
async fn a_view_works_inside_its_sandbox() {
    let site = async || {
        let open_to_all = [("access-control-allow-origin", "*")];
        serve(Router::new().route("/", get((open_to_all, "reached")))).await
    };
    let (declared, undeclared) = (site().await, site().await);
    let board = Board::start(json!({"connectDomains": [declared]})).await;
    let model = Endpoint::start([]).await;
    let servers = json!({"board": board.entry(), "stock": stock_server()});
    let host = Host::start(servers, Some(&model), &[]).await;

    let facts = json!({"host": host.url, "model": model.url, "declared": declared, "undeclared": undeclared});
    browse("views", "desktop", facts).await;
    assert_eq!(board.called(), ["show_board", "refresh", "pin", "hang_up"]);
}

#[derive(schemars::JsonSchema, serde::Serialize)]
struct Row {
    name: String,
}

/// Count to forty, in several parts.
#[tool(read_only, view, result_size = "512B")]
fn count() -> Vec<Row> {
    let names = (1..=40).map(|n| format!("row number {n}"));
    names.map(|name| Row { name }).collect()
}

/// The sample file, from the repository's root, with neither Node nor a model.
#[cfg(unix)]
#[tokio::test]
#[ignore = "needs Node and Chromium; run tests/external"]
async fn a_newcomer_sees_the_stock_drawn() {
    use std::os::unix::fs::PermissionsExt;

    // The real `cargo run` would build the server again, with other features.
    let path = tempfile::tempdir().unwrap();
    let cargo = path.path().join("cargo");
    let built = &stock_server()["command"];
    let script =
        format!("#!/bin/sh\n[ \"$*\" = 'run --quiet --package stock-server' ] && exec {built}\n");
    std::fs::write(&cargo, script).unwrap();
    std::fs::set_permissions(&cargo, PermissionsExt::from_mode(0o755)).unwrap();
    let counter = Server::new("counter", "1.0.0")
        .tool(count)
        .into_http_service();
    let counter = serve(Router::new().fallback_service(counter)).await;
    let budgeted = json!({"counter": {"url": format!("{counter}/mcp")}});
    let start = async |model: Option<&Endpoint>| {
        let mut command = Host::command(model);
        command.args(["--servers", "examples/chat-host/mcp-servers.json"]);
        command
            .current_dir(format!("{PACKAGE}/../.."))
            .env("PATH", path.path());
        Host::run(&mut command).await
    };

    for size in SIZES {
        let model = Endpoint::start([]).await;
        let (bare, host) = (start(None).await, start(Some(&model)).await);
        let cut = Host::start(budgeted.clone(), None, &[]).await;
        let facts = json!({"bare": bare.url, "host": host.url, "cut": cut.url, "model": model.url});
        browse("stock", size, facts).await;
    }
}
