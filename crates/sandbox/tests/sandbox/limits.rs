//! A script that goes too far ends alone, with a clear error.

use std::time::Duration;

use crate::{assert_fails, run, sandbox};

#[tokio::test]
async fn a_loop_ends_even_where_the_engine_cannot_be_interrupted() {
    let sandbox = sandbox(|limits| limits.compute_time = Duration::from_millis(300));
    for code in [
        "while (true);",
        "const a = Array(2e5).fill(1); while (true) JSON.stringify(a)",
        "new Array(4e9).join('')",
        "while (true) new Promise(() => { while (true) {} }).catch(() => {})",
    ] {
        assert_fails(
            run(&sandbox, code).await,
            "computed for over its time limit of 300ms",
        );
    }
}

#[tokio::test]
async fn waiting_counts_against_the_whole_time() {
    let sandbox = sandbox(|limits| limits.script_time = Duration::from_secs(3));
    let (call, timer) = tokio::join!(
        run(&sandbox, "await call_tool('hang')"),
        run(
            &sandbox,
            "await new Promise(done => setTimeout(done, 1e300))"
        ),
    );
    assert_fails(
        call,
        "time limit of 3s\nCalls cancelled while running: hang (1)",
    );
    assert_fails(timer, "time limit of 3s");
}

#[tokio::test]
async fn memory_and_stack_are_limited_and_the_server_goes_on() {
    let sandbox = sandbox(|limits| limits.memory_size = 8 << 20);
    for (code, expected) in [
        (
            "console.log('before'); const a = []; while (true) try { a.push('x'.repeat(1e5)) } catch {}",
            "before\nThe script ran out of memory",
        ),
        ("new ArrayBuffer(1e9)", "out of memory"),
        (
            "const text = 'x'.repeat(5e5); while (true) call_tool('record', {text})",
            "out of memory",
        ),
        (
            "const f = n => f(n + 1) + 1;\nf(0)",
            "call stack size exceeded\nat line 1",
        ),
        ("JSON.parse('['.repeat(1e6))", "stack"),
    ] {
        assert_fails(run(&sandbox, code).await, expected);
    }
    assert_eq!(
        run(
            &sandbox,
            "for (let n = 0; n < 100; n++) new ArrayBuffer(1e6); return 'freed'"
        )
        .await
        .unwrap(),
        "freed"
    );
}

#[tokio::test]
async fn output_is_cut_and_the_returned_value_comes_first() {
    let sandbox = sandbox(|limits| limits.output_size = 10);
    let cut = "… [truncated: the output limit is 10 bytes]";
    let flood = run(
        &sandbox,
        "for (let n = 0; n < 1000; n++) console.log('éé'); return 'end'",
    )
    .await;
    assert_eq!(flood.unwrap(), format!("éé\né{cut}\nend"));
    assert_eq!(
        run(&sandbox, "return 'x'.repeat(11)").await.unwrap(),
        format!("xxxxxxxxxx{cut}")
    );
    assert_eq!(
        run(&sandbox, "return 'x'.repeat(10)").await.unwrap(),
        "xxxxxxxxxx"
    );
}
