//! A script's calls, and what comes back from them.

use std::sync::Arc;

use mcp_runtime::testing::TestClient;
use mcp_runtime::{Image, Revision, ToolResult};
use serde_json::json;
use tokio::sync::Barrier;

use crate::{Effects, assert_fails, client, run, server, tool};

#[tokio::test]
async fn a_result_is_structured_or_text_or_blocks_in_every_revision() {
    for revision in Revision::ALL {
        let server = server(&Effects::default())
            .tool(tool("say", async |_, _| Ok("{}".into())))
            .tool(tool("draw", async |_, _| {
                Ok(Image::new(*b"x", "image/png").into())
            }));
        let code = "return [await call_tool('add', {a: '1', b: 2}), await call_tool('say'), (await call_tool('draw'))[0].data]";
        let outcome = run(&TestClient::new(server).with_revision(*revision), code).await;
        assert_eq!(outcome.unwrap(), r#"[3,"{}","eA=="]"#);
    }
}

#[tokio::test]
async fn an_error_gives_its_line_and_what_had_been_done() {
    let (client, _) = client();
    let failed = run(
        &client,
        "console.log('go');\nawait call_tool('record');\n  await call_tool('add', {a: 1});",
    )
    .await;
    let text = failed.unwrap_err();
    assert!(
        text.starts_with("go\nToolError: invalid arguments for `add`"),
        "{text}"
    );
    assert!(
        text.ends_with(
            "Signature: add(args: {a: number, b: number}): Promise<number>\n\
             at line 3: await call_tool('add', {a: 1});\nCalls that had succeeded: record (1)"
        ),
        "{text}"
    );
    for (code, expected) in [
        ("let a;\nlet b = ;", "at line 2: let b = ;"),
        ("async () => {\n  null.x\n}", "at line 2: null.x"),
        ("if (true) {", "at line 1: if (true) {"),
        ("throw null", "Uncaught null"),
        ("await call_tool('ad')", "Nearest: add(args"),
        (
            "await call_tool('run_code', {code: ''})",
            "cannot be called from a script",
        ),
        ("await call_tool('add', [1, 2])", "an object of arguments"),
        ("await call_tool('add', new Date())", "must be an object"),
        ("await call_tool('add', {a: NaN})", "\"a\" is NaN"),
        (
            "await call_tool('add', {a: call_tool('record')})",
            "await it first",
        ),
        ("call_tool('add', {}); return 'done'", "invalid arguments"),
        (
            "setTimeout(() => { throw new Error('late') })",
            "Error: late",
        ),
        ("await new Promise(() => {})", "nothing will ever settle"),
    ] {
        assert_fails(run(&client, code).await, expected);
    }
}

#[tokio::test]
async fn a_tool_error_can_be_caught_and_stays_masked() {
    let server = server(&Effects::default())
        .tool(tool("refuse", async |_, _| Ok(ToolResult::error("no"))))
        .tool(tool("leak", async |_, _| Err("password".into())))
        .mask_errors(|_| "hidden".to_owned());
    let code = "return Promise.all(['refuse', 'leak'].map(name => call_tool(name).catch(e => `${e.tool}: ${e.message}`)))";
    assert_eq!(
        run(&TestClient::new(server), code).await.unwrap(),
        r#"["refuse: no","leak: hidden"]"#
    );
}

#[tokio::test]
async fn calls_run_concurrently() {
    let barrier = Arc::new(Barrier::new(3));
    let meet = tool("meet", move |_, _| {
        let barrier = barrier.clone();
        async move { ToolResult::structured(&barrier.wait().await.is_leader()) }
    });
    let client = TestClient::new(server(&Effects::default()).tool(meet));
    let code = "return (await Promise.all([1, 2, 3].map(() => call_tool('meet')))).sort()";
    assert_eq!(run(&client, code).await.unwrap(), "[false,false,true]");
}

#[tokio::test]
async fn calls_that_nobody_awaits_are_finished() {
    let (client, effects) = client();
    let code = "[1, 2].forEach(async n => { await call_tool('record', {ms: 5}); await call_tool('record', {n}) }); return 'ok'";
    assert_eq!(run(&client, code).await.unwrap(), "ok");
    assert_eq!(effects.all().len(), 4);
    let code = "await Promise.all([call_tool('record', {ms: 50}), call_tool('add')])";
    assert_fails(
        run(&client, code).await,
        "Calls that had succeeded: record (1)",
    );
}

#[tokio::test]
async fn a_64_bit_id_passes_unchanged() {
    let (client, effects) = client();
    let code = "const first = await call_tool('record', {ids: [18446744073709551615n, -9007199254740993n, 7], ratio: 0.1});
        await call_tool('record', JSON.parse(JSON.stringify(first)));
        return [first.ids, `${first.ids[0]}`, typeof first.ids[2]]";
    assert_eq!(
        run(&client, code).await.unwrap(),
        r#"[[18446744073709551615,-9007199254740993,7],"18446744073709551615","number"]"#
    );
    let sent = json!({"ids": [u64::MAX, -9_007_199_254_740_993_i64, 7], "ratio": 0.1});
    assert_eq!(effects.all(), [sent.clone(), sent]);
    assert_fails(
        run(&client, "await call_tool('record', {id: 9007199254740993})").await,
        "write it as a BigInt",
    );
}
