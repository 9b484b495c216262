//! What clients can make Redis hold is bounded.

use serde_json::json;

use crate::client::{accept, text};
use crate::cluster::Cluster;

fn statistic(cluster: &Cluster, name: &str) -> usize {
    let info = cluster.redis_cli(&["INFO"]);
    let value = info
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    value.unwrap().trim().parse().unwrap()
}

#[test]
#[ignore = "needs redis-server; run tests/external"]
fn large_session_records_push_out_only_each_other() {
    let cluster = Cluster::start(&[("MCP_LIMITS_SESSIONS", "2")]);
    let [modest, ..] = cluster.session();
    modest.subscribe(&["note://kept"]);
    for _ in 0..6 {
        let [greedy, ..] = cluster.session();
        for number in 0..250 {
            greedy.subscribe(&[&format!("note://{number}/{}", "x".repeat(4000))]);
        }
    }
    assert!(statistic(&cluster, "used_memory") < 10 << 20);
    let key = format!("mcp:replica-server:session1:{}", modest.0.session);
    assert!(cluster.redis_cli(&["HKEYS", &key]).contains("note://kept"));
}

#[test]
#[ignore = "needs redis-server; run tests/external"]
fn a_huge_answer_crosses_only_if_it_is_awaited() {
    let (cluster, colour) = (Cluster::start(&[]), "x".repeat(3_000_000));
    let [a, b, _] = cluster.session();
    b.post(json!({"id": "nobody", "result": accept(&"x".repeat(16_600_000))}));
    assert!(statistic(&cluster, "total_net_input_bytes") < 1 << 20);

    let (_, mut call) = a.start_call("ask", json!({}));
    b.post(json!({"id": call.expect_message()["id"], "result": accept(&colour)}));
    assert!(text(&call.reply()["result"]) == colour);
}
