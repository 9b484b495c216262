//! A server with a view, written straight against the wire format so that it can also misbehave.

use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::stream;
use serde_json::{Value, json};

const VIEW: &str = include_str!("../../page/board.html");

pub struct Board {
    pub url: String,
    state: Arc<Shared>,
}

struct Shared {
    tools: Vec<Value>,
    csp: Value,
    requests: Mutex<Vec<Value>>,
}

/// A tool that answers with its arguments. `ui` is its `_meta.ui`.
pub fn tool(name: &str, read_only: bool, ui: Value) -> Value {
    json!({
        "name": name,
        "inputSchema": {"type": "object"},
        "annotations": {"readOnlyHint": read_only},
        "_meta": {"ui": ui},
    })
}

impl Board {
    /// `csp` is what its view declares.
    pub async fn start(csp: Value) -> Self {
        let tools = vec![
            tool(
                "show_board",
                true,
                json!({"resourceUri": "ui://board/text"}),
            ),
            tool("refresh", true, json!({"visibility": ["app"]})),
            tool("pin", false, json!({"visibility": ["app"]})),
            tool("summarise", true, json!({"visibility": ["model"]})),
            tool("hang_up", false, json!({})),
        ];
        Self::with(tools, csp).await
    }

    pub async fn with(tools: Vec<Value>, csp: Value) -> Self {
        let state = Arc::new(Shared {
            tools,
            csp,
            requests: Mutex::default(),
        });
        let router = Router::new().route("/mcp", post(answer));
        let url = super::serve(router.with_state(state.clone())).await;
        Self { url, state }
    }

    pub fn entry(&self) -> Value {
        json!({"type": "http", "url": format!("{}/mcp", self.url)})
    }

    /// The parameters of each request with that method.
    pub fn received(&self, method: &str) -> Vec<Value> {
        let requests = self.state.requests.lock().unwrap();
        let matching = requests.iter().filter(|sent| sent["method"] == method);
        matching.map(|sent| sent["params"].clone()).collect()
    }

    pub fn called(&self) -> Vec<Value> {
        let calls = self.received("tools/call").into_iter();
        calls.map(|mut call| call["name"].take()).collect()
    }
}

async fn answer(State(board): State<Arc<Shared>>, Json(request): Json<Value>) -> Response {
    board.requests.lock().unwrap().push(request.clone());
    let (id, params) = (&request["id"], &request["params"]);
    let result = match request["method"].as_str().unwrap_or_default() {
        _ if id.is_null() => return StatusCode::ACCEPTED.into_response(),
        "initialize" => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}, "resources": {}},
            "serverInfo": {"name": "board", "version": "1"},
        }),
        "tools/list" => json!({"tools": board.tools}),
        "tools/call" if params["name"] == "hang_up" => {
            let broken = stream::iter([Err::<String, _>("gone")]);
            return Body::from_stream(broken).into_response();
        }
        "tools/call" => json!({
            "content": [{"type": "text", "text": r#"{"price":19.90,"2":"b","1":"a"}"#}],
            "structuredContent": {"tool": params["name"], "arguments": params["arguments"]},
            "_meta": {"forView": true},
        }),
        "resources/read" => json!({"contents": [contents(&params["uri"], &board.csp)]}),
        _ => {
            let error = json!({"code": -32601, "message": "no such method"});
            return Json(json!({"jsonrpc": "2.0", "id": id, "error": error})).into_response();
        }
    };
    Json(json!({"jsonrpc": "2.0", "id": id, "result": result})).into_response()
}

fn contents(uri: &Value, csp: &Value) -> Value {
    let (mime_type, member, body) = match uri.as_str() {
        Some("ui://board/text") => ("text/html;profile=mcp-app", "text", VIEW.to_owned()),
        Some("ui://board/blob") => {
            let saved_on_windows = BASE64_STANDARD.encode("\u{feff}<!doctype html>\r\né");
            ("text/html; profile=mcp-app", "blob", saved_on_windows)
        }
        _ => ("text/plain", "text", "a note".to_owned()),
    };
    json!({"uri": uri, "mimeType": mime_type, member: body, "_meta": {"ui": {"csp": csp}}})
}
