//! The rest of a cut result, read through other replicas.

use serde_json::json;

use crate::cluster::Cluster;

#[test]
#[ignore = "needs redis-server; run tests/external"]
fn any_replica_gives_the_next_part_even_after_the_first_has_stopped() {
    let mut cluster = Cluster::start(&[]);
    let [a, b, c] = cluster.clients();
    let mut part = a.call("numbers", json!({"count": 300_000}))["structuredContent"].take();
    let mut numbers = part["result"].as_array().unwrap().clone();
    cluster.stop(0);
    let stolen = b.as_user("other").reply(
        "tools/call",
        json!({"name": "read_more", "arguments": {"cursor": part["_more"]["cursor"]}}),
    );
    assert_eq!(stolen["result"]["isError"], true);
    for replica in [&b, &c].into_iter().cycle() {
        let Some(more) = part.get("_more") else { break };
        part = replica.call("read_more", json!({"cursor": more["cursor"]}))["structuredContent"]
            .take();
        numbers.extend(part["items"].as_array().unwrap().clone());
    }
    assert!(numbers.into_iter().eq(0..300_000));
}
