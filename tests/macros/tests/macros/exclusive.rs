//! Services that run one call at a time, and the defaults of a block.

use std::cell::Cell;
use std::sync::Arc;

use mcp_runtime::prelude::*;
use mcp_runtime::testing::{Answer, TestClient};
use mcp_runtime::{ErrorKind, Principal};
use serde_json::json;
use tokio::sync::Mutex;

use crate::{assert_contains, failure, server, text};

const WRITE: &str = "write";

/// `Send`, but not `Sync`.
#[derive(Default)]
struct Counter(Cell<u32>);

#[service(exclusive, scope = WRITE, read_only, open_world = false)]
impl Counter {
    #[tool(destructive)]
    async fn bump(&mut self) -> u32 {
        let before = self.0.get();
        tokio::task::yield_now().await;
        *self.0.get_mut() = before + 1;
        before + 1
    }

    #[tool(scope = "admin")]
    fn count(&self) -> u32 {
        self.0.get()
    }

    #[tool]
    fn crash(&mut self) {
        panic!("on purpose");
    }

    #[tool(timeout = "10ms")]
    async fn hurried(&mut self) {
        self.0.set(100);
    }

    #[tool(guard = self.is_untouched(), confirm = "Reset?")]
    async fn reset(&mut self) {}

    fn is_untouched(&self) -> Verdict {
        if self.0.get() == 0 {
            Verdict::allow()
        } else {
            Verdict::deny("it is in use")
        }
    }
}

#[service(extend, exclusive)]
impl Counter {
    #[resource("count://{base}", list = Self::bases)]
    fn read(&self, #[param(complete = Self::suggest)] base: u32) -> u32 {
        base + self.0.get()
    }

    fn bases(&self) -> [&'static str; 1] {
        ["count://0"]
    }

    async fn suggest(&mut self, _typed: &str) -> [u32; 1] {
        [self.0.get()]
    }
}

#[tokio::test]
async fn calls_take_turns_and_a_panic_poisons_nothing() {
    let client = TestClient::new(server().service(Counter::default()));
    let bump = || text(&client, "bump", json!({}));
    assert_eq!(
        <[_; 3]>::from(tokio::join!(bump(), bump(), bump())),
        ["1", "2", "3"]
    );
    failure(&client, "crash", json!({})).await;
    assert_eq!(
        client.read("count://10").await.unwrap().as_text(),
        Some("13")
    );
    assert_eq!(client.resources().await.unwrap()[0]["uri"], "count://0");
}

#[tokio::test]
async fn a_call_that_times_out_in_the_queue_never_runs() {
    let counter = Arc::new(Mutex::new(Counter::default()));
    let (client, held) = (
        TestClient::new(server().service(counter.clone())),
        counter.lock().await,
    );
    assert_contains(&failure(&client, "hurried", json!({})).await, "timed out");
    drop(held);
    assert_eq!(text(&client, "count", json!({})).await, "0");
}

#[tokio::test]
async fn others_run_while_the_user_is_asked_and_the_guard_looks_again() {
    let client = TestClient::new(server().service(Counter::default()));
    let asked = client
        .request_once("tools/call", json!({"name": "reset"}))
        .await
        .unwrap();
    assert_eq!(asked["resultType"], "input_required");
    text(&client, "bump", json!({})).await;
    client.answer(Answer::confirm());
    assert_contains(&failure(&client, "reset", json!({})).await, "it is in use");
}

#[tokio::test]
async fn a_blocks_options_are_defaults_and_its_scope_adds_up() {
    let client = TestClient::new(server().service(Counter::default()));
    let tools = client.tools().await.unwrap();
    assert_eq!(
        tools[0]["annotations"],
        json!({"destructiveHint": true, "openWorldHint": false})
    );
    assert_eq!(
        tools[1]["annotations"],
        json!({"readOnlyHint": true, "openWorldHint": false})
    );
    for (scopes, is_allowed) in [
        (&["write"][..], false),
        (&["admin"], false),
        (&["admin", "write"], true),
    ] {
        let caller = client
            .another()
            .with_principal(Principal::new("a").with_scopes(scopes.iter().copied()));
        let refusal = caller
            .call_tool("count", ())
            .await
            .err()
            .map(|error| error.kind());
        assert_eq!(
            refusal,
            (!is_allowed).then_some(ErrorKind::InsufficientScope)
        );
    }
}
