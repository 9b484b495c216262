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
    }
}
