//! One error type with both public and private variants.

use std::panic::{RefUnwindSafe, UnwindSafe};

use anyhow::Context as _;
use mcp_runtime::Error;
use mcp_runtime::prelude::*;
use mcp_runtime::testing::TestClient;
use serde_json::json;

use crate::{failure, server};

#[derive(Debug, thiserror::Error)]
enum LedgerError {
    #[error("no such entry")]
    Missing,
    #[error("the disk failed")]
    Disk(#[source] std::io::Error),
}

#[tool]
async fn direct(missing: bool) -> Result<(), LedgerError> {
    Err(if missing {
        LedgerError::Missing
    } else {
        LedgerError::Disk(std::io::Error::other("secret"))
    })
}

#[tool]
async fn wrapped(how: u8) -> anyhow::Result<()> {
    match how {
        0 => Err(LedgerError::Missing.into()),
        1 => Err(LedgerError::Missing).context("in a secret place"),
        _ => Err(Error::public("try tomorrow")).context("in a secret place"),
    }
}

#[tool]
async fn plain() -> Result<(), String> {
    Err("no such entry".to_owned())
}

#[tokio::test]
async fn a_mask_can_tell_what_was_returned() {
    let masked = server()
        .tool(direct)
        .tool(wrapped)
        .tool(plain)
        .mask_errors(|error| {
            match (
                error.downcast_ref::<LedgerError>(),
                error.downcast_ref::<std::io::Error>(),
            ) {
                (Some(error @ LedgerError::Missing), _) => error.to_string(),
                (_, Some(cause)) => cause.kind().to_string(),
                _ => "internal error".into(),
            }
        });
    let client = TestClient::new(masked);
    for (tool, arguments, shown) in [
        ("direct", json!({"missing": true}), "no such entry"),
        ("direct", json!({"missing": false}), "other error"),
        ("wrapped", json!({"how": 0}), "no such entry"),
        ("wrapped", json!({"how": 1}), "no such entry"),
        ("wrapped", json!({"how": 2}), "try tomorrow"),
        ("plain", json!({}), "internal error"),
    ] {
        assert_eq!(failure(&client, tool, arguments).await, shown);
    }
}

const fn has_every_auto_trait<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
const _: () = has_every_auto_trait::<Error>();
