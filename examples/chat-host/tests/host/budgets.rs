//! A cut result can be read to its end, whether the gateway or its server cut it.

use axum::Router;
use mcp_runtime::{Server, Tool, ToolResult};
use serde_json::{Value, json};

use crate::support::{Endpoint, Host, Step, assert_says, serve};

const ROWS: u64 = 300;

fn lines() -> String {
    (0..ROWS).map(|n| format!("line {n}\n")).collect()
}

/// The entry of a server with the tools `rows` and `lines`.
async fn ledger(result_size: Option<usize>) -> Value {
    let any = json!({"type": "object"});
    let rows = Tool::new("rows", any.clone(), async |_, _: Value| {
        let rows: Value = (0..ROWS).map(|n| json!({"n": n})).collect();
        ToolResult::structured(&json!({"rows": rows}))
    });
    let schema = json!({"type": "object", "properties": {"rows": {"type": "array"}}});
    let server = Server::new("ledger", "1.0.0")
        .tool(rows.output_schema(schema).read_only(true))
        .tool(Tool::new("lines", any, async |_, _: Value| Ok(lines())).read_only(true))
        .configure(|settings| settings.limits.result_size = result_size);
    let url = serve(Router::new().fallback_service(server.into_http_service())).await;
    json!({"url": format!("{url}/mcp")})
}

/// The tool that a hint says to call.
fn named_in(hint: &str) -> String {
    let (_, rest) = hint.rsplit_once("Call ").unwrap();
    rest.split(' ').next().unwrap().to_owned()
}

/// Follows the hints, as a model would, and gives the rows' numbers and how many parts they took.
async fn read_rows(host: &Host, tool: &str) -> (Vec<u64>, usize) {
    let (mut numbers, mut parts) = (Vec::new(), 0);
    let mut calls = vec![(tool.to_owned(), json!({}))];
    while let Some((tool, arguments)) = calls.pop() {
        let result = host.call(&tool, arguments).await;
        assert_ne!(result["isError"], true, "{result}");
        parts += 1;
        // Where both have cut, the server's part is inside the gateway's.
        let outer = &result["structuredContent"];
        for part in [&outer["result"], outer] {
            let rows = part["rows"].as_array().or(part["items"].as_array());
            numbers.extend(
                rows.into_iter()
                    .flatten()
                    .map(|row| row["n"].as_u64().unwrap()),
            );
            if let Some(hint) = part["_more"]["hint"].as_str() {
                calls.push((named_in(hint), json!({"cursor": part["_more"]["cursor"]})));
            }
        }
    }
    (numbers, parts)
}

#[tokio::test]
async fn the_parts_join_up_wherever_the_budget_is() {
    for (first, second, options) in [
        (None, None, &["--result-size", "1KiB"][..]),
        (None, Some(1024), &[]),
        (Some(1024), Some(1024), &[]),
        (None, Some(1024), &["--result-size", "64KiB"]),
        (None, Some(2048), &["--result-size", "1KiB"]),
    ] {
        let servers = json!({"a": ledger(first).await, "b": ledger(second).await});
        let host = Host::start(servers, None, options).await;
        let (numbers, parts) = read_rows(&host, "b_rows").await;
        assert_eq!(numbers, Vec::from_iter(0..ROWS), "{second:?} {options:?}");
        assert!(parts > 2, "{second:?} {options:?}");
    }
}

#[tokio::test]
async fn the_model_reads_on_without_approval() {
    for (own, options, reader) in [
        (None, &["--result-size", "2KiB"][..], "read_more"),
        (Some(2048), &[], "read_more"),
        (Some(2048), &["--result-size", "8KiB"], "ledger_read_more"),
    ] {
        let model = Endpoint::start([Step::call(&[("lines", json!({}))]), Step::say("Cut.")]).await;
        let host = Host::start(json!({"ledger": ledger(own).await}), Some(&model), options).await;
        let first = host.query("Read.").await.1["tool_calls"][0]["result"].take();
        let first = first.as_str().unwrap();
        assert!(first.starts_with("line 0\n") && !first.contains("line 299"));
        assert_eq!(named_in(first), reader);
        assert!(model.offered(0).contains(&reader.to_owned()));

        let cursor = json!({"cursor": first.split('"').nth(1)});
        model.extend([Step::call(&[(reader, cursor)]), Step::say("Done.")]);
        assert_says(
            &host.query("Go on.").await.1["tool_calls"][0]["result"],
            "line 299",
        );
    }
}
