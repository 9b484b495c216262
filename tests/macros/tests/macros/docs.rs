//! Doc comments, as a model reads them.

use mcp_runtime::prelude::*;
use mcp_runtime::testing::TestClient;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{first_tool, server};

/// # An entry
///
/// See [`ids`](crate::docs::ids).
///
/// ```
/// let entry = Entry { id: 1 };
/// ```
#[derive(Deserialize, JsonSchema, Serialize)]
struct Entry {
    /// From [`Ledger::balance`].
    id: u8,
}

struct Ledger;

#[service]
impl Ledger {
    /// Change an [`Entry`]. See [`balance`](Self::balance).
    ///
    /// # Arguments
    ///
    /// * `context` - The call.
    /// * `why` - The reason, which [`ids`] shows
    ///   later.
    ///
    /// # Panics
    ///
    /// Never.
    ///
    /// # Errors
    ///
    /// None.
    #[tool]
    async fn amend(
        &self,
        _context: &Context,
        entry: Entry,
        #[param(rename = "reason")] why: &str,
    ) -> Entry {
        Entry {
            id: entry.id + why.len() as u8,
        }
    }

    #[tool(name = "total", description = "Kept as [`written`].")]
    async fn balance(&self) {}
}

#[tool(name = "list_ids")]
async fn ids() {}

#[tokio::test]
async fn rustdoc_becomes_a_description() {
    let client = TestClient::new(server().nest("book", server().service(Ledger)).tool(ids));
    let tool = first_tool(&client).await;
    assert_eq!(
        tool["description"],
        "Change an `Entry`. See `book_total`.\n\n# Errors\n\nNone."
    );
    let properties = &tool["inputSchema"]["properties"];
    assert_eq!(
        properties["reason"]["description"],
        "The reason, which `list_ids` shows\nlater."
    );
    for entry in [&properties["entry"], &tool["outputSchema"]] {
        assert_eq!(entry["description"], "An entry\n\nSee `list_ids`.");
        assert_eq!(
            entry["properties"]["id"]["description"],
            "From `book_total`."
        );
    }
    assert_eq!(
        client.tools().await.unwrap()[1]["description"],
        "Kept as [`written`]."
    );
}
