//! Tasks in a single process.

use serde_json::{Value, json};
use test_support::Process;
use test_support::eventually;

use crate::client::{Client, answers, text};
use crate::cluster::{Variables, server};
use crate::flag::Flag;

fn start(variables: Variables) -> (Process, Client) {
    let (process, address) = Process::listen(&mut server(variables));
    (process, Client::new(address).with_tasks())
}

fn refusal(client: &Client, tool: &str) -> Value {
    client.reply("tools/call", json!({"name": tool}))["error"].take()
}

#[test]
fn a_task_reports_progress_and_outlives_the_call_time() {
    let ((_server, client), flag) = (start(&[("MCP_LIMITS_CALL_TIME", "300ms")]), Flag::new());
    let task = client.start_task("wait", flag.argument());
    let slow = client.call("whoami", json!({"delay_ms": 600_000}));
    assert!(text(&slow).contains("timed out"), "{slow}");
    assert_eq!(
        client.await_status(&task, "working")["statusMessage"],
        "waiting (1/2)"
    );
    flag.raise();
    let done = client.await_status(&task, "completed");
    assert_eq!(text(&done["result"]), "waited");
    assert!(done["lastUpdatedAt"].as_str() > done["createdAt"].as_str());
    client.request("tasks/cancel", task.clone());
    assert_eq!(client.request("tasks/get", task), done);
}

#[test]
fn a_tool_asks_before_its_task_and_inside_it_with_fresh_keys() {
    let (_server, client) = start(&[]);
    let asking = client.call("interview", json!({}));
    let retry = json!({"name": "interview", "inputResponses": answers(&asking, "red"), "requestState": asking["requestState"]});
    let task = json!({"taskId": client.request("tools/call", retry)["taskId"]});
    assert_ne!(
        client.answer_task(&task, "green"),
        client.answer_task(&task, "blue")
    );
    assert_eq!(
        text(&client.await_status(&task, "completed")["result"]),
        "red green blue"
    );
}

#[test]
fn cancelling_reaches_a_blocking_function() {
    let ((_server, client), flag) = (start(&[]), Flag::new());
    let task = client.start_spinning(&flag);
    client.request("tasks/cancel", task.clone());
    flag.await_raised();
    assert_eq!(client.request("tasks/get", task)["status"], "cancelled");
}

#[test]
fn a_panic_fails_the_task_and_keeps_its_detail_to_the_log() {
    let (server, client) = start(&[]);
    let task = client.start_task("explode", json!({}));
    let failed = client.await_status(&task, "failed");
    assert_eq!(failed["error"]["code"], -32603);
    assert!(
        failed["result"].is_null() && !failed.to_string().contains("secret"),
        "{failed}"
    );
    server.await_log("a secret detail");
}

#[test]
fn a_result_loses_no_digits() {
    let (_server, client) = start(&[]);
    let task = client.start_task("huge_number", json!({}));
    client.await_status(&task, "completed");
    let reply = client.start("tasks/get", task).1.data().unwrap();
    assert!(reply.contains(&format!(":{}", u128::MAX)), "{reply}");
}

#[test]
fn a_task_does_not_exist_for_another_caller() {
    let (_server, client) = start(&[]);
    let (task, other) = (client.start_task("ask", json!({})), client.as_user("bob"));
    let asking = client.await_status(&task, "input_required");
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        let params = json!({"taskId": task["taskId"], "inputResponses": answers(&asking, "red")});
        assert_eq!(other.reply(method, params)["error"]["code"], -32602);
    }
    assert_eq!(
        other.listen(json!({"taskIds": [task["taskId"]]})).0,
        json!({})
    );
    assert_eq!(client.request("tasks/get", task), asking);
}

#[test]
fn tasks_are_bounded_in_number_and_size() {
    let (_server, client) = start(&[("MCP_TASKS_KEPT", "3"), ("MCP_TASKS_KEPT_PER_CALLER", "2")]);
    for (user, admitted, setting) in [
        ("ann", 2, "(tasks.kept_per_caller)"),
        ("bob", 1, "(tasks.kept)"),
    ] {
        let client = client.as_user(user);
        for _ in 0..admitted {
            client.start_task("ask", json!({}));
        }
        assert!(refusal(&client, "ask").to_string().contains(setting));
    }
    let (_server, client) = start(&[("MCP_TASKS_RESULTS_SIZE", "10")]);
    let full = || {
        refusal(&client, "built_optional")["message"]
            .as_str()
            .map(str::to_owned)
    };
    assert!(eventually("a refusal", full).contains("(tasks.results_size)"));
}

#[test]
fn an_expired_task_is_stopped_and_frees_its_place() {
    let ((_server, client), flag) = (
        start(&[("MCP_TASKS_TTL", "2s"), ("MCP_TASKS_KEPT", "1")]),
        Flag::new(),
    );
    let task = client.start_task("spin", flag.argument());
    flag.await_raised();
    let gone = || client.reply("tasks/get", task.clone())["error"]["code"].as_i64();
    assert_eq!(eventually("the task to be forgotten", gone), -32602);
    client.start_task("ask", json!({}));
}

#[test]
fn a_subscription_pushes_the_states_of_known_tasks() {
    let (_server, client) = start(&[]);
    let task = client.start_task("ask", json!({}));
    let asking = client.await_status(&task, "input_required");
    let (agreed, mut stream) = client.listen(json!({"taskIds": [task["taskId"], "unknown"]}));
    assert_eq!(agreed, json!({"taskIds": [task["taskId"]]}));
    let mut pushed = stream.expect_message();
    assert_eq!(pushed["method"], "notifications/tasks");
    assert_eq!(pushed["params"]["inputRequests"], asking["inputRequests"]);
    assert!(pushed["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"].is_u64());
    client.answer_task(&task, "red");
    while pushed["params"]["status"] != "completed" {
        pushed = stream.expect_message();
    }
    assert_eq!(text(&pushed["params"]["result"]), "red");
}

#[test]
fn a_client_without_tasks_gets_a_plain_call_or_a_refusal() {
    let (_server, address) = Process::listen(&mut server(&[]));
    let plain = Client::new(address);
    for client in [&plain, &plain.in_session()] {
        assert_eq!(text(&client.call("built_optional", json!({}))), "built");
        assert_eq!(refusal(client, "built_required")["code"], -32021);
    }
    let listen = plain.reply(
        "subscriptions/listen",
        json!({"notifications": {"taskIds": ["any"]}}),
    );
    assert_eq!(listen["error"]["code"], -32021);

    let client = plain.with_tasks();
    for tool in ["built_optional", "built_required"] {
        let task = client.start_task(tool, json!({}));
        assert_eq!(
            text(&client.await_status(&task, "completed")["result"]),
            "built"
        );
    }
    assert_eq!(text(&client.call("built_deferred", json!({}))), "built");
}
