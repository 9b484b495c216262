//! Narrowing what is served.

use mcp_runtime::prelude::*;
use mcp_runtime::testing::TestClient;
use mcp_runtime::{ErrorKind, Principal};
use serde_json::{Value, json};
use test_support::Process;

use crate::harness::{APPLICATION, MODERN, Transport, assert_has, command, listen, socket, start};

/// Which of four tools a list has: one of each toolset, and one in none that is not read-only.
fn seen(response: &Value) -> String {
    let tools = response["result"]["tools"]
        .as_array()
        .unwrap_or_else(|| panic!("{response}"));
    let names = ["report", "client", "admin_wipe", "flood"]
        .into_iter()
        .filter(|name| tools.iter().any(|tool| tool["name"] == *name));
    Vec::from_iter(names).join(" ")
}

#[test]
fn a_request_narrows_and_never_widens() {
    let mut client = start(
        Transport::Http,
        MODERN,
        &[
            APPLICATION,
            ("MCP_TOOLSETS", "reports,admin"),
            ("MCP_LIST_TTL", "5s"),
        ],
        json!({}),
    );
    for (query, headers, expected, ttl) in [
        ("", &[][..], "report admin_wipe flood", 5000),
        (
            "?toolsets=all&read_only=false",
            &[],
            "report admin_wipe flood",
            5000,
        ),
        ("?toolsets=about%2Cadmin", &[], "admin_wipe flood", 5000),
        (
            "?read_only=true",
            &[("X-MCP-Readonly", "false")],
            "report",
            5000,
        ),
        (
            "",
            &[("X-MCP-Toolsets", "reports, about")],
            "report flood",
            0,
        ),
        (
            "?toolsets=admin",
            &[("X-MCP-Toolsets", "reports")],
            "flood",
            0,
        ),
        ("", &[("X-MCP-Readonly", "1")], "report", 0),
    ] {
        client.path = format!("/mcp{query}");
        let list = client.post("tools/list", json!({}), headers).json();
        assert_eq!(
            (
                &*seen(&list),
                &list["result"]["ttlMs"],
                &list["result"]["cacheScope"]
            ),
            (expected, &json!(ttl), &json!("private")),
            "{query} {headers:?}"
        );
    }
    client.path = "/mcp?read_only=true".to_owned();
    for name in ["admin_wipe", "admin_erase", "admin_wip", "client"] {
        assert_eq!(
            client.call(name, json!({}))["error"]["message"],
            format!("unknown tool `{name}`")
        );
    }
    assert_ne!(
        client.request("prompts/list", json!({}))["result"]["prompts"],
        json!([])
    );
    assert_has(
        &client.request("tools/list", json!({})).to_string(),
        &["\"read_more\""],
    );
    for (query, complaint) in [
        (
            "toolsets=report",
            "unknown toolset `report`; choose from reports, admin, all",
        ),
        ("read_only=maybe", "write true or false"),
    ] {
        client.path = format!("/mcp?{query}");
        let refusal = client.post("tools/list", json!({}), &[]);
        assert_eq!(refusal.status, 400);
        assert_has(&refusal.text(), &[complaint]);
    }
}

#[test]
fn the_legacy_stream_s_choice_holds_for_its_session() {
    let (_server, address) = listen(&[APPLICATION]);
    assert_eq!(
        socket::send(address, "GET /sse?toolsets=none", &[], "").status,
        400
    );
    let mut stream = socket::send(address, "GET /sse?toolsets=about", &[], "");
    let line = format!("POST /{}&toolsets=all", stream.event().unwrap().data);
    socket::send(
        address,
        &line,
        &[],
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#,
    );
    assert_eq!(seen(&stream.reply()), "client flood");
}

#[test]
fn an_unknown_toolset_stops_only_a_server_that_has_some() {
    let mut wrong = Process::start(command(&[APPLICATION]).args(["--toolsets", "reprots"]));
    assert!(!wrong.await_exit().success());
    assert_has(&wrong.whole_log(), &["choose from reports, about, admin"]);

    let mut client = start(Transport::Http, MODERN, &[], json!({}));
    let list = client
        .post("tools/list", json!({}), &[("X-MCP-Toolsets", "any")])
        .json();
    assert_eq!(
        (&*seen(&list), &list["result"]["cacheScope"]),
        ("flood", &json!("public"))
    );
}

/// A plan.
#[resource("plan://{year}", toolset = "beta", public, list = plans)]
fn plan(#[param(complete = years)] year: &str) -> String {
    year.to_owned()
}

fn plans() -> Vec<ResourceLink> {
    vec![ResourceLink::new("plan://2030", "2030")]
}

fn years(_typed: &str) -> Vec<String> {
    vec!["2030".to_owned()]
}

/// Reviews the plan.
#[prompt(toolset = "beta")]
fn review() -> &'static str {
    "Review."
}

#[tokio::test]
async fn a_filter_hides_an_item_from_every_method() {
    let inner = Server::new("inner", "1")
        .resource(plan)
        .prompt(review)
        .filter(|item, caller| {
            assert!(!caller.headers().contains_key("x-panic"));
            item.toolset() != Some("beta")
                || caller
                    .principal()
                    .is_some_and(|user| user.subject() == "tester")
        });
    let other = TestClient::new(Server::new("outer", "1").merge(inner));
    let tester = other.another().with_principal(Principal::new("tester"));
    let panicking = tester.another().with_header("x-panic", "1");
    for (client, count) in [(&tester, 1), (&other, 0), (&panicking, 0)] {
        let lists = [
            client.resources().await,
            client.resource_templates().await,
            client.prompts().await,
        ];
        assert_eq!(lists.map(|list| list.unwrap().len()), [count; 3]);
        let completion = json!({"ref": {"type": "ref/resource", "uri": "plan://{year}"}, "argument": {"name": "year", "value": ""}});
        let uses = [
            client.read("plan://2030").await.is_ok(),
            client.prompt("review", ()).await.is_ok(),
            client
                .request("completion/complete", completion)
                .await
                .is_ok(),
        ];
        assert_eq!(uses, [count == 1; 3]);
    }
    assert_eq!(
        other.read("plan://2030").await.unwrap_err().kind(),
        ErrorKind::NotFound
    );
    assert_eq!(
        tester
            .request("resources/read", json!({"uri": "plan://1"}))
            .await
            .unwrap()["cacheScope"],
        "private"
    );
}

#[test]
fn the_commands_show_each_toolset_s_cost_and_get_whole_results() {
    let list = test_support::succeed(command(&[APPLICATION]).args([
        "list",
        "--toolsets",
        "reports,admin",
    ]));
    let toolsets = list.split_once("\nToolsets\n").unwrap().1;
    assert_has(
        toolsets,
        &[
            "(always served)",
            "reports          3 tools, roughly",
            "admin            1 tool, roughly",
        ],
    );
    assert!(!toolsets.contains("about"));
    let rows = test_support::succeed(command(&[APPLICATION]).args([
        "call",
        "rows",
        "total=500",
        "--result-size",
        "1KiB",
    ]));
    assert!(
        rows.contains("row 499") && !rows.contains("_more"),
        "{rows}"
    );
}
