//! What a client says about itself in each message and request.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};

use mcp_runtime::Revision;
use serde_json::{Value, json};

use crate::socket::{Request, Response};

pub const MODERN: Revision = Revision::V2026_07_28;
pub const SESSIONS: Revision = Revision::V2025_11_25;

/// Makes messages and HTTP requests. It holds no connection, so a copy can be pointed at another server.
#[derive(Clone)]
pub struct Caller {
    pub address: SocketAddr,
    pub path: String,
    pub revision: Revision,
    pub capabilities: Value,
    /// Empty outside a session.
    pub session: String,
    /// Added to the `_meta` of each request.
    pub meta: Value,
    /// Added to each HTTP request.
    pub headers: Vec<(&'static str, String)>,
}

impl Caller {
    pub fn new(address: SocketAddr, revision: Revision, capabilities: Value) -> Self {
        Self {
            address,
            path: "/mcp".to_owned(),
            revision,
            capabilities,
            session: String::new(),
            meta: json!({}),
            headers: Vec::new(),
        }
    }

    /// A request with a new id.
    pub fn message(&self, method: &str, mut params: Value) -> Value {
        static LAST_ID: AtomicU64 = AtomicU64::new(1000);
        let mut meta = self.meta.as_object().cloned().unwrap_or_default();
        if self.revision == MODERN {
            meta.insert(
                "io.modelcontextprotocol/protocolVersion".into(),
                MODERN.as_str().into(),
            );
            meta.insert(
                "io.modelcontextprotocol/clientCapabilities".into(),
                self.capabilities.clone(),
            );
        }
        meta.extend(params["_meta"].as_object().cloned().unwrap_or_default());
        params["_meta"] = meta.into();
        json!({"jsonrpc": "2.0", "id": LAST_ID.fetch_add(1, Ordering::Relaxed), "method": method, "params": params})
    }

    /// The parameters of `initialize`.
    pub fn handshake(&self) -> Value {
        json!({"protocolVersion": self.revision.as_str(), "capabilities": self.capabilities, "clientInfo": {"name": "test", "version": "1"}})
    }

    /// A request such as `GET /mcp`, with this caller's headers.
    pub fn http(&self, line: &str) -> Request {
        let request = Request::new(self.address, line)
            .header("Mcp-Session-Id", &self.session)
            .header("MCP-Protocol-Version", self.revision);
        self.headers.iter().fold(request, |request, (name, value)| {
            request.header(name, value)
        })
    }

    /// The request that carries `message`.
    pub fn http_post(&self, message: &Value) -> Request {
        let request = self.http(&format!("POST {}", self.path)).body(message);
        if self.revision != MODERN {
            return request;
        }
        let name = ["name", "uri", "taskId"]
            .iter()
            .find_map(|key| message["params"][key].as_str());
        request
            .header("Mcp-Method", message["method"].as_str().unwrap_or_default())
            .header("Mcp-Name", name.unwrap_or_default())
    }

    /// Makes a request, and gives the HTTP response itself.
    pub fn post(&self, method: &str, params: Value, headers: &[(&str, &str)]) -> Response {
        self.http_post(&self.message(method, params))
            .headers(headers)
            .send()
    }

    pub fn get(&self, headers: &[(&str, &str)]) -> Response {
        self.http(&format!("GET {}", self.path))
            .headers(headers)
            .send()
    }
}
