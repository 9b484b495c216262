//! Replicas that die, and a Redis that goes away.

use serde_json::json;
use test_support::eventually;

use crate::client::{accept, text, updates_before};
use crate::cluster::{CONNECTED, Cluster, UNAVAILABLE, free_address};
use crate::flag::Flag;
use crate::sessions::logs_debug;

#[test]
#[ignore = "needs redis-server and nginx; run tests/external"]
fn the_tasks_of_a_killed_replica_fail_and_the_others_go_on() {
    let mut cluster = Cluster::start(&[]);
    let (front, [a, b, _]) = (
        cluster.proxy(&[]).with_tasks(),
        cluster.clients().map(|client| client.with_tasks()),
    );
    let finished = a.start_task("built_optional", json!({}));
    b.await_status(&finished, "completed");
    let (lost, alive) = (
        a.start_task("ask", json!({})),
        b.start_task("ask", json!({})),
    );
    let (_, mut stream) = b.listen(json!({"taskIds": [lost["taskId"]]}));
    cluster.replicas[0].child.kill().unwrap();
    cluster.replicas[0].await_exit();

    let failed = front.await_status(&lost, "failed");
    assert_eq!(
        failed["error"]["message"],
        "the replica that ran this task has stopped"
    );
    while stream.expect_message()["params"]["status"] != "failed" {}
    front.await_status(&finished, "completed");
    front.answer_task(&alive, "red");
    front.await_status(&alive, "completed");
}

#[test]
#[ignore = "needs redis-server; run tests/external"]
fn a_replica_that_was_given_up_for_dead_agrees_when_it_returns() {
    let (cluster, flag) = (Cluster::start(&[]), Flag::new());
    let [a, b, _] = cluster.clients().map(|client| client.with_tasks());
    let task = a.start_spinning(&flag);
    cluster.replicas[0].signal("STOP");
    let failed = b.await_status(&task, "failed");
    cluster.replicas[0].signal("CONT");
    flag.await_raised();
    assert_eq!(a.request("tasks/get", task), failed);
}

#[test]
#[ignore = "needs redis-server and nginx; run tests/external"]
fn calls_go_on_without_redis_and_the_rest_recovers_when_it_returns_empty() {
    let (mut cluster, flag) = (Cluster::start(&[]), Flag::new());
    let front = cluster.proxy(&[]);
    let ([a, b, c], [deleted, ..]) = (cluster.session(), cluster.session());
    let [runner, poller, _] = cluster.clients().map(|client| client.with_tasks());
    a.request("logging/setLevel", json!({"level": "debug"}));
    a.subscribe(&[
        "note://here",
        "note://there",
        "note://dropped",
        "note://end",
    ]);
    deleted.delete();
    let mut stream = c.get(None);
    let (_, mut listener) =
        poller.listen(json!({"resourceSubscriptions": ["note://there", "note://end"]}));
    let (ending, asking) = (
        runner.start_task("wait", flag.argument()),
        runner.start_task("ask", json!({})),
    );
    let (_, mut call) = a.start_call("ask", json!({}));
    let question = call.expect_message();

    cluster.redis = None;
    cluster.await_logs(UNAVAILABLE, 1);
    let late_address = free_address();
    let late = cluster.replica(late_address, &[]);
    for client in [&front, &front.in_session(), &a.at(late_address)] {
        for _ in 0..6 {
            assert!(text(&client.call("whoami", json!({}))).starts_with("ann "));
        }
    }
    c.touch("note://here");
    assert!(updates_before(&mut stream, "note://here").is_empty());
    a.touch("note://there");
    b.subscribe(&["note://added"]);
    b.request("resources/unsubscribe", json!({"uri": "note://dropped"}));
    b.post(json!({"id": question["id"], "result": accept("red")}));
    flag.raise();
    runner.await_status(&ending, "completed");
    assert_eq!(poller.start("tasks/get", asking.clone()).1.status, 429);
    assert_eq!(poller.start_call("ask", json!({})).1.status, 429);

    cluster.start_redis();
    cluster.await_logs(CONNECTED, 2);
    late.await_log(CONNECTED);
    // The answer was the last thing to wait at its replica, so the subscriptions have been sent too.
    assert_eq!(text(&call.reply()["result"]), "red");
    for uri in ["note://dropped", "note://added", "note://end"] {
        a.touch(uri);
    }
    assert_eq!(
        updates_before(&mut stream, "note://end"),
        ["note://there", "note://added"]
    );
    assert_eq!(
        updates_before(&mut listener, "note://end"),
        ["note://there"]
    );
    poller.await_status(&ending, "completed");
    poller.answer_task(&asking, "blue");
    assert_eq!(
        text(&poller.await_status(&asking, "completed")["result"]),
        "blue"
    );
    let newcomer = a.at(late_address);
    eventually("the log level", || logs_debug(&newcomer).then_some(()));
    assert_eq!(
        deleted.at(late_address).start("ping", json!({})).1.status,
        404
    );
}

#[test]
#[ignore = "needs redis-server; run tests/external"]
fn calls_go_on_while_redis_hangs_and_no_task_is_taken_for_lost() {
    let cluster = Cluster::start(&[]);
    let [runner, poller, _] = cluster.clients().map(|client| client.with_tasks());
    let task = runner.start_task("ask", json!({}));
    let redis = cluster.redis.as_ref().unwrap();
    redis.signal("STOP");
    for client in cluster.session().iter().chain(&cluster.clients()) {
        client.touch("note://1");
    }
    cluster.await_logs(UNAVAILABLE, 1);
    // A long hang lets every lease run out. Deleting them while the replicas are stopped does the same at once.
    cluster
        .replicas
        .iter()
        .for_each(|replica| replica.signal("STOP"));
    redis.signal("CONT");
    let leases = cluster.redis_cli(&["KEYS", "mcp:replica-server:replica:*"]);
    let delete: Vec<_> = ["DEL"].into_iter().chain(leases.lines()).collect();
    assert_eq!(cluster.redis_cli(&delete).trim(), "3");
    cluster.replicas[1..]
        .iter()
        .for_each(|replica| replica.signal("CONT"));
    poller.await_status(&task, "input_required");
    cluster.replicas[0].signal("CONT");
    cluster.await_logs(CONNECTED, 2);
    poller.answer_task(&task, "red");
    poller.await_status(&task, "completed");
}
