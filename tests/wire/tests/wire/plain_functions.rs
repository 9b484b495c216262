//! A plain `fn` that has been quick takes a shorter way on each transport, and keeps every guarantee.

use serde_json::json;

use crate::harness::*;

#[test]
fn a_function_that_has_been_quick_may_still_block() {
    for transport in [Transport::Stdio, Transport::Http] {
        let mut client = start(transport, SESSIONS, &[APPLICATION], all_capabilities());
        let warm_up = |client: &mut Client| {
            test_support::eventually("a call in place", || {
                let threads = Vec::from_iter(
                    (0..40).map(|_| text(&client.call("mostly_quick", json!({}))).to_owned()),
                );
                (transport == Transport::Http || threads[39] == "mcp-stdio").then_some(())
            });
        };
        warm_up(&mut client);
        let answered = client.converse(
            "mostly_quick",
            json!({"then": "ask"}),
            |_| json!({"action": "accept"}),
        );
        assert_eq!(answered["result"]["isError"], false);
        warm_up(&mut client);
        assert!(
            failure(&client.call("mostly_quick", json!({"then": "panic"})))
                .contains("internal error")
        );

        warm_up(&mut client);
        let stuck = client.begin("tools/call", json!({"name": "mostly_quick", "arguments": {"then": "hang"}, "_meta": {"progressToken": 1}}));
        client.notification("progress");
        assert_eq!(text(&client.call("flood", json!({"bytes": 1}))), "x");
        assert!(failure(&client.response(&stuck)).contains("timed out"));
        if transport == Transport::Stdio {
            // The call has been answered, so the function that is left over is not waited for.
            client.input = None;
            client.assert_clean_exit();
            assert!(
                !client
                    .server
                    .whole_log()
                    .contains("calls were still running")
            );
        }
    }
}

/// Only the watchdog can free a reader that is stuck in a write, and the smallest pipe holds 4,096 bytes.
#[cfg(target_os = "linux")]
#[test]
fn stdio_is_watched_before_its_replies_could_fill_a_pipe() {
    let mut client = start(Transport::Stdio, SESSIONS, &[], json!({}));
    let threads = format!("/proc/{}/task", client.server.child.id());
    let has_watchdog = || {
        let name = |thread: std::fs::DirEntry| std::fs::read(thread.path().join("comm"));
        (std::fs::read_dir(&threads).unwrap().flatten())
            .any(|thread| name(thread).is_ok_and(|name| name == b"mcp-watchdog\n"))
    };
    let line = |reply: &serde_json::Value| reply.to_string().len() + 1;
    let mut written = line(&client.introduction);
    while written <= 4096 {
        written += line(&client.request("ping", json!({})));
    }
    test_support::eventually("the watchdog", || has_watchdog().then_some(()));
}
