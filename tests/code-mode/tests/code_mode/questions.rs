//! A question is never skipped or shared, and makes nothing run twice.

use std::process::Command;
use std::time::Duration;

use mcp_runtime::testing::{Answer, TestClient};
use mcp_runtime::{Revision, ToolResult, Verdict};
use serde_json::{Value, json};
use test_support::{Client, SESSIONS};

use crate::{BINARY, Effects, assert_fails, client, client_with, run, server, tool};

const BOTH_WAYS_OF_ASKING: [Revision; 2] = [Revision::V2025_11_25, Revision::V2026_07_28];

#[tokio::test]
async fn earlier_calls_run_once_whatever_the_script_depends_on() {
    let code = "const drawn = {random: Math.random(), now: Date.now(), date: new Date(), since: performance.now()};
        console.log('once');
        await call_tool('record', drawn);
        const nap = new Promise(done => setTimeout(done, 20, {timer: true}));
        const winner = await Promise.race([call_tool('record', {ms: 200}), call_tool('record', {ms: 20}), nap]);
        await call_tool('erase', {winner, random: Math.random(), now: Date.now()});
        await call_tool('erase', {drawn});
        return drawn";
    for revision in BOTH_WAYS_OF_ASKING {
        let (client, effects) = client();
        let client = client.with_revision(revision);
        client.answer(Answer::confirm()).answer(Answer::confirm());
        let text = run(&client, code).await.unwrap();
        let drawn: Value = serde_json::from_str(text.strip_prefix("once\n").unwrap()).unwrap();
        let effects = effects.all();
        assert_eq!(effects.len(), 5, "{effects:?}");
        assert_eq!((&effects[0], &effects[4]["drawn"]), (&drawn, &drawn));
        assert_eq!(client.take_questions().len(), 2);
    }
}

#[tokio::test]
async fn a_round_waits_for_calls_in_flight_and_asks_its_questions_together() {
    let (client, effects) = client();
    let code = "const chain = async () => { await call_tool('record', {ms: 100}); return call_tool('record', {n: 2}) };
        return Promise.all([call_tool('erase', {n: 1}), chain(), call_tool('erase', {n: 3})])";
    let mut call = json!({"name": "run_code", "arguments": {"code": code}});
    let first = client
        .request_once("tools/call", call.clone())
        .await
        .unwrap();
    assert_eq!(effects.all(), [json!({"ms": 100}), json!({"n": 2})]);
    let keys: Vec<_> = first["inputRequests"].as_object().unwrap().keys().collect();
    assert_eq!(keys.len(), 2);

    // One answer lets one call through, and the other is asked again.
    call["requestState"] = first["requestState"].clone();
    call["inputResponses"] = json!({keys[0]: {"action": "accept"}});
    let second = client
        .request_once("tools/call", call.clone())
        .await
        .unwrap();
    assert_eq!(
        Vec::from_iter(second["inputRequests"].as_object().unwrap().keys()),
        [keys[1]]
    );

    call["requestState"] = second["requestState"].clone();
    call["inputResponses"] = json!({keys[1]: {"action": "accept"}});
    let third = client.request_once("tools/call", call).await.unwrap();
    assert_eq!(third["content"][0]["text"], r#"[{"n":1},{"n":2},{"n":3}]"#);
    assert_eq!(
        effects.all(),
        [
            json!({"ms": 100}),
            json!({"n": 2}),
            json!({"n": 1}),
            json!({"n": 3})
        ]
    );
}

#[tokio::test]
async fn two_like_calls_share_no_confirmation_answer_or_memo() {
    for revision in BOTH_WAYS_OF_ASKING {
        let effects = Effects::default();
        let steps = effects.clone();
        let greet = tool("greet", move |context, _| {
            let steps = steps.clone();
            async move {
                context
                    .memo("step", async { steps.add(json!("step")).is_ok() })
                    .await;
                let form = json!({"type": "object", "properties": {"name": {"type": "string"}}});
                ToolResult::structured(
                    &context
                        .elicit_with_schema::<Value>("who", "Who?", form)
                        .await?["name"],
                )
            }
        });
        let client = TestClient::new(server(&effects).tool(greet)).with_revision(revision);
        client.answer(Answer::confirm()).answer(Answer::decline());
        client
            .answer(Answer::accept(json!({"name": "A"})))
            .answer(Answer::accept(json!({"name": "B"})));
        let code = "const erase = () => call_tool('erase').then(() => 'yes', () => 'no');
            return [await erase(), await erase(), await call_tool('greet'), await call_tool('greet')].join()";
        assert_eq!(run(&client, code).await.unwrap(), "yes,no,A,B");
        assert_eq!(effects.all(), [json!({}), json!("step"), json!("step")]);
    }
}

#[tokio::test]
async fn a_confirmation_is_not_skipped_for_a_client_that_cannot_ask() {
    let (client, effects) = client();
    assert_fails(
        run(&client.with_capabilities([]), "await call_tool('erase')").await,
        "elicitation",
    );
    assert!(effects.all().is_empty());
}

#[tokio::test]
async fn the_time_between_rounds_passes_for_dates_and_not_for_timers() {
    let (client, _) = client();
    let code = "const start = [Date.now(), performance.now()];
        await call_tool('erase');
        return (Date.now() - start[0]) - (performance.now() - start[1]) > 150";
    let mut call = json!({"name": "run_code", "arguments": {"code": code}});
    let first = client
        .request_once("tools/call", call.clone())
        .await
        .unwrap();
    tokio::time::sleep(Duration::from_millis(200)).await;
    let key = first["inputRequests"]
        .as_object()
        .unwrap()
        .keys()
        .next()
        .unwrap();
    call["requestState"] = first["requestState"].clone();
    call["inputResponses"] = json!({key: {"action": "accept"}});
    assert_eq!(
        client.request_once("tools/call", call).await.unwrap()["content"][0]["text"],
        "true"
    );
}

#[tokio::test]
async fn results_too_large_to_keep_stop_the_script_before_the_question() {
    let (client, effects) = client_with(|limits| limits.replay_size = 1000);
    let large = "await call_tool('record', {text: 'x'.repeat(2000)});";
    assert!(run(&client, large).await.is_ok());
    assert_fails(
        run(&client, &format!("{large} await call_tool('erase')")).await,
        "in a script of its own",
    );
    assert_eq!((effects.all().len(), client.take_questions().len()), (2, 0));
}

fn at_most_ten(amount: u32) -> Verdict {
    if amount <= 10 {
        Verdict::allow()
    } else {
        Verdict::escalate("too much")
    }
}

/// Pay out.
#[mcp_runtime::tool(guard = at_most_ten(amount), confirm = "Pay {amount}?")]
fn pay(amount: u32) -> Vec<u32> {
    vec![amount]
}

#[tokio::test]
async fn the_guard_and_confirmation_of_an_annotated_tool_apply() {
    for revision in BOTH_WAYS_OF_ASKING {
        let client = TestClient::new(server(&Effects::default()).tool(pay)).with_revision(revision);
        assert_fails(
            run(&client, "return call_tool('pay', {amount: 11})").await,
            "escalation_required",
        );
        assert_fails(
            run(&client, "return call_tool('pay')").await,
            "pay(args: {amount: number}): Promise<number[]>",
        );
        client.answer(Answer::confirm().when("Pay 10?"));
        assert_eq!(
            run(&client, "return call_tool('pay', {amount: 10})")
                .await
                .unwrap(),
            "[10]"
        );
        assert_eq!(client.take_questions().len(), 1);
    }
}

/// The in-process client answers at once, so this server is on stdio.
#[test]
fn the_time_that_the_user_takes_is_not_the_scripts() {
    let mut server = Client::on_stdio(
        Command::new(BINARY).env("MCP_CODE_MODE_SCRIPT_TIME", "2s"),
        SESSIONS,
    );
    let run = |code| json!({"code": code});
    let asking = server.begin_call("run_code", run("return call_tool('erase', {n: 1})"));
    let question = server.receive();
    assert_eq!(question["method"], "elicitation/create");
    // A script that began later has run out of time, so the first would have too.
    let later = server.call("run_code", run("await call_tool('record', {ms: 1e6})"));
    assert!(later.to_string().contains("time limit of 2s"), "{later}");
    server.send(&json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}}));
    assert_eq!(
        server.response(&asking)["result"]["content"][0]["text"],
        r#"{"n":1}"#
    );
}
