//! `server!`, and what a merged server keeps.

use std::time::Duration;

use mcp_runtime::prelude::*;
use mcp_runtime::testing::TestClient;
use serde_json::json;

use crate::{assert_contains, assert_does_not_start, failure, server, text};

mod shop {
    use mcp_runtime::prelude::*;

    #[tool]
    pub async fn search() {}

    #[tool]
    async fn list() {}

    pub mod admin {
        use mcp_runtime::prelude::*;

        #[tool]
        pub async fn wipe() {}

        #[tool]
        async fn list() {}

        pub fn server() -> Server {
            mcp_runtime::server!(self)
                .middleware(|_, _| async { Err(mcp_runtime::Error::denied("guarded")) })
        }
    }

    pub fn server() -> Server {
        mcp_runtime::server!(self)
    }
}

mod shopping {
    pub fn server() -> mcp_runtime::Server {
        mcp_runtime::server!(self)
    }
}

async fn names(server: Server) -> String {
    let tools = TestClient::new(server).tools().await.unwrap();
    Vec::from_iter(tools.iter().map(|tool| tool["name"].as_str().unwrap())).join(" ")
}

#[tokio::test]
async fn a_function_that_is_also_nested_is_served_only_that_way() {
    use shop::{admin, search};
    for joined in [
        shop::server().nest("admin", admin::server()),
        shop::server()
            .tool(admin::wipe)
            .nest("admin", admin::server())
            .tool(search)
            .tool(admin::wipe),
    ] {
        assert_eq!(names(joined).await, "search list admin_wipe admin_list");
    }
    let merged = shop::server().nest("admin", admin::server());
    let client = TestClient::new(server().merge(merged).tool(search));
    assert_eq!(failure(&client, "admin_wipe", json!({})).await, "guarded");
    assert!(client.call_tool("wipe", ()).await.is_err());
}

#[test]
fn mistakes_are_reported_at_the_start() {
    assert_does_not_start(shop::server(), "scanning.rs:");
    assert_does_not_start(shop::server(), "the tool `list` is defined twice");
    assert_does_not_start(
        shopping::server(),
        "found nothing to serve in `macros::scanning::shopping`",
    );
    assert!(TestClient::try_from(shopping::server().tool(shop::search)).is_ok());
}

#[tokio::test]
async fn a_merged_server_keeps_its_instructions_and_its_limits() {
    #[tool]
    async fn hang() {
        std::future::pending().await
    }
    let inner = server()
        .tool(hang)
        .instructions("Be quick.")
        .configure(|settings| {
            (settings.limits.call_time, settings.arguments.ignore_unknown) =
                (Duration::from_millis(1), true);
        });
    let client = TestClient::new(
        server()
            .nest("slow", inner)
            .instructions("Be kind.")
            .tool(shop::search),
    );
    let discovered = client.request("server/discover", json!({})).await.unwrap();
    assert_eq!(
        discovered["instructions"],
        "Be kind.\n\nAbout the names that start with `slow_`: Be quick."
    );
    assert_contains(
        &failure(&client, "slow_hang", json!({"extra": 1})).await,
        "timed out after 1ms",
    );
    text(&client, "search", json!({})).await;
}

#[tokio::test]
async fn all_missing_state_is_reported_with_its_line() {
    const LINE: u32 = line!();
    #[tool]
    async fn first(_a: State<u8>) {}
    #[tool]
    async fn second(_b: State<u16>) {}
    let error = TestClient::try_from(server().tool(first).tool(second))
        .unwrap_err()
        .to_string();
    let lines: Vec<_> = error.lines().collect();
    assert_contains(lines[0], &format!("scanning.rs:{}:", LINE + 2));
    assert_contains(lines[1], &format!("scanning.rs:{}:", LINE + 4));

    let running = server().state(1_u8);
    let (handle, _client) = (running.handle(), TestClient::new(running));
    handle.add_tool(first).unwrap();
    assert_contains(
        &handle.add_tool(second).unwrap_err().to_string(),
        "`State<u16>`",
    );
}
