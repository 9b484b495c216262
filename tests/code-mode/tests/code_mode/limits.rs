//! A script that goes too far ends alone, with a clear error.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use mcp_runtime::testing::TestClient;
use mcp_runtime::{Server, ToolResult};
use serde_json::json;
use tokio::sync::mpsc;

use crate::{Effects, assert_fails, client_with, run, server, tool};

#[tokio::test]
async fn the_limit_on_nesting_applies_to_a_scripts_calls() {
    let code = "let a = {}; for (let n = 0; n < 100; n++) a = {a}; await call_tool('record', a)";
    assert_fails(run(&client_with(|_| {}).0, code).await, "limits.nesting");
}

#[tokio::test]
async fn calls_are_limited_in_all_and_at_one_time() {
    let (client, effects) = client_with(|limits| limits.calls = 3);
    assert_fails(
        run(
            &client,
            "while (true) await call_tool('record').catch(() => {})",
        )
        .await,
        "limit of 3 tool calls",
    );
    assert_eq!(effects.all().len(), 3);

    let running = Arc::new(AtomicUsize::new(0));
    let count = tool("count", move |_, _| {
        let running = running.clone();
        async move {
            let seen = running.fetch_add(1, Ordering::SeqCst) + 1;
            tokio::time::sleep(Duration::from_millis(5)).await;
            running.fetch_sub(1, Ordering::SeqCst);
            ToolResult::structured(&seen)
        }
    });
    let server = server(&effects)
        .tool(count)
        .configure(|settings| settings.code_mode.concurrent_calls = 2);
    let code =
        "return Math.max(...await Promise.all(Array.from({length: 6}, () => call_tool('count'))))";
    assert_eq!(run(&TestClient::new(server), code).await.unwrap(), "2");
}

#[tokio::test]
async fn cancelling_a_script_cancels_its_calls_and_frees_its_worker() {
    let (started, mut starts) = mpsc::unbounded_channel();
    let hang = tool("hang", move |_, _| {
        let (alive, dropped) = tokio::sync::oneshot::channel::<()>();
        started.send(dropped).unwrap();
        async move {
            let _alive = alive;
            std::future::pending().await
        }
    });
    let server = server(&Effects::default())
        .tool(hang)
        .configure(|settings| settings.code_mode.workers = 1);
    let client = TestClient::new(server);
    let mut second = Box::pin(run(&client, "return 'second'"));
    let dropped = {
        let mut first = Box::pin(run(
            &client,
            "call_tool('hang'); await call_tool('record'); while (true);",
        ));
        let dropped = tokio::select! {
            ended = &mut first => panic!("{ended:?}"),
            dropped = starts.recv() => dropped.unwrap(),
        };
        assert_eq!(
            client
                .call_tool("add", json!({"a": 1, "b": 1}))
                .await
                .unwrap()
                .to_text(),
            "2"
        );
        assert!(
            tokio::time::timeout(Duration::from_millis(300), &mut second)
                .await
                .is_err(),
            "there is one worker"
        );
        dropped
    };
    assert!(dropped.await.is_err());
    assert_eq!(second.await.unwrap(), "second");
}

#[tokio::test]
async fn the_rate_limit_applies_to_each_call() {
    let server = server(&Effects::default())
        .configure(|settings| settings.limits.calls_per_second = Some(2));
    let code = "await Promise.all(Array.from({length: 16}, () => call_tool('record')))";
    assert_fails(
        run(&TestClient::new(server), code).await,
        "calls_per_second",
    );
}

#[test]
fn mistakes_are_start_up_errors() {
    let error = |server: Server| TestClient::try_from(server).unwrap_err().to_string();
    assert!(
        error(Server::new("own-main", "1").code_mode())
            .contains("mcp_runtime::code_mode::worker_entry();")
    );
    let wrong = server(&Effects::default())
        .keep_listed(["recod"])
        .tool(tool("run_code", async |_, _| Ok("".into())));
    let text = error(wrong.configure(|settings| settings.code_mode.stack_size = 1 << 30));
    for expected in [
        "did you mean `record`?",
        "`run_code` has the name",
        "code_mode.stack_size must be from",
    ] {
        assert!(text.contains(expected), "{text}");
    }
}

#[tokio::test]
async fn a_huge_query_or_tool_name_is_refused_or_cut() {
    let (client, _) = client_with(|_| {});
    let search = client
        .call_tool("search_tools", json!({"query": "x".repeat(400_000)}))
        .await
        .unwrap();
    assert!(search.is_error() && search.to_text().contains("8192 bytes"));
    let unknown = run(&client, "await call_tool('x'.repeat(400000))")
        .await
        .unwrap_err();
    assert!(unknown.contains("unknown tool") && unknown.len() < 1000);
}

#[tokio::test]
async fn a_caller_whose_scripts_hold_every_worker_keeps_no_other_out() {
    let (started, mut starts) = mpsc::unbounded_channel();
    let hang = tool("hang", move |_, _| {
        let _ = started.send(());
        std::future::pending::<Result<ToolResult, _>>()
    });
    let server = server(&Effects::default())
        .tool(hang)
        .configure(|settings| settings.code_mode.workers = 2);
    let client = TestClient::new(server);
    let [greedy, other] = ["greedy", "other"].map(|name| {
        client
            .another()
            .with_principal(mcp_runtime::Principal::new(name))
    });
    let hold = || run(&greedy, "await call_tool('hang')");
    tokio::select! {
        held = async { tokio::join!(hold(), hold(), hold()) } => panic!("{held:?}"),
        served = async {
            starts.recv().await.and(starts.recv().await);
            run(&other, "return 1").await
        } => assert_eq!(served.unwrap(), "1"),
    }
}
