//! A program whose crate has the same name as its package's library.

use mcp_runtime::prelude::*;
use serde::{Deserialize, Serialize};

/// A price, or its name.
#[derive(Deserialize, schemars::JsonSchema)]
#[serde(untagged)]
enum Amount {
    Exact(#[schemars(with = "f64")] serde::de::IgnoredAny),
    Named { _name: String },
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Line {
    /// How many.
    #[serde(alias = "qty")]
    _quantity: u8,
}

/// Give a number back.
#[tool(alias = "repeat")]
fn echo(
    /// Any JSON.
    #[param(alias = "value")]
    x: Option<Box<serde_json::value::RawValue>>,
    /// Its name.
    #[param(alias = "title")]
    label: Option<String>,
    /// What it costs.
    _amount: Option<Amount>,
    /// What is ordered.
    _lines: Option<Vec<Line>>,
) -> (Option<Box<serde_json::value::RawValue>>, Option<String>) {
    (x, label)
}

fn as_text<S: serde::Serializer>(id: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(id)
}

#[derive(Serialize, schemars::JsonSchema)]
struct Row {
    #[serde(serialize_with = "as_text")]
    id: u64,
}

/// Break the output schema.
#[tool]
fn row() -> Row {
    Row { id: 1 }
}

#[derive(Debug, thiserror::Error)]
#[error("the disk failed")]
struct Disk(#[source] std::io::Error);

/// Fail for a private reason.
#[tool]
fn fail() -> Result<(), Disk> {
    Err(Disk(std::io::Error::other("sector 7")))
}

#[mcp_runtime::main]
fn main() -> Server {
    let server = mcp_runtime::server!().mask_errors(|_| "masked".to_owned());
    match std::env::var("MODE").as_deref() {
        Ok("forgetful") => Server::new("forgetful", "1")
            .tool(echo)
            .tool(fail)
            .tool(cli_tests::in_library),
        Ok("header") => {
            let schema = serde_json::json!({"type": "object", "properties": {"a": {"description": "A.", "x-mcp-header": "A"}}});
            server.tool(
                mcp_runtime::Tool::new("t", schema, |_, (): ()| async { Ok("") }).description("T."),
            )
        }
        _ => server,
    }
}
