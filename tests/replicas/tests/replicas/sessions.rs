//! An older client's session, with each request sent to a chosen replica.

use serde_json::json;

use crate::client::{Client, accept, text, updates_before};
use crate::cluster::Cluster;
use crate::flag::Flag;

pub fn logs_debug(client: &Client) -> bool {
    client.start_call("chatter", json!({})).1.expect_message()["method"] == "notifications/message"
}

#[test]
#[ignore = "needs redis-server; run tests/external"]
fn a_stream_that_moves_between_replicas_neither_repeats_nor_misses() {
    let mut cluster = Cluster::start(&[]);
    let [a, b, c] = cluster.session();
    let uris = ["note://1", "note://2", "note://end"];
    std::thread::scope(|scope| {
        for (client, uri) in [&a, &b, &c].into_iter().zip(uris) {
            scope.spawn(move || client.subscribe(&[uri]));
        }
    });
    let change = |uri| {
        c.touch("note://unwatched");
        c.touch(uri);
        c.touch("note://end");
    };

    change("note://1");
    let mut first = a.get(None);
    assert_eq!(updates_before(&mut first, "note://end"), ["note://1"]);

    // A second stream takes over.
    let mut second = b.get(None);
    change("note://2");
    assert_eq!(updates_before(&mut second, "note://end"), ["note://2"]);
    assert_eq!(first.message(), None);

    // The stream's replica stops, and the client comes back without an event id.
    cluster.stop(1);
    assert_eq!(second.message(), None);
    change("note://1");
    let mut third = a.get(None);
    assert_eq!(updates_before(&mut third, "note://end"), ["note://1"]);

    // It comes back with one, to a replica that was not running at the time.
    change("note://2");
    let last_id = third.last_id.take();
    cluster.restart(0);
    let mut fourth = a.get(last_id.as_deref());
    assert_eq!(updates_before(&mut fourth, "note://end"), ["note://2"]);
}

#[test]
#[ignore = "needs redis-server; run tests/external"]
fn a_stream_whose_place_is_unknown_is_told_that_everything_changed() {
    let mut cluster = Cluster::start(&[]);
    let [a, b, _] = cluster.session();
    a.subscribe(&["note://1"]);
    let _first = a.get(None);
    cluster.replicas[0].child.kill().unwrap();
    cluster.replicas[0].await_exit();
    let mut stream = b.get(None);
    for list in ["tools", "resources", "prompts"] {
        assert_eq!(
            stream.expect_message()["method"],
            format!("notifications/{list}/list_changed")
        );
    }
    assert!(updates_before(&mut stream, "note://1").is_empty());
}

#[test]
#[ignore = "needs redis-server; run tests/external"]
fn subscriptions_and_log_level_hold_everywhere_and_after_a_restart() {
    let mut cluster = Cluster::start(&[]);
    let [a, b, c] = cluster.session();
    assert!(!logs_debug(&b));
    a.request("logging/setLevel", json!({"level": "debug"}));
    a.subscribe(&["note://dropped", "note://kept"]);
    b.request("resources/unsubscribe", json!({"uri": "note://dropped"}));
    for _ in 0..2 {
        for client in [&a, &b, &c] {
            assert!(logs_debug(client));
            let mut stream = client.get(None);
            b.touch("note://dropped");
            b.touch("note://kept");
            assert!(updates_before(&mut stream, "note://kept").is_empty());
        }
        (0..3).for_each(|index| cluster.restart(index));
    }
}

#[test]
#[ignore = "needs redis-server; run tests/external"]
fn an_answer_reaches_the_call_even_while_its_replica_shuts_down() {
    let mut cluster = Cluster::start(&[]);
    let [a, b, _] = cluster.session();
    let (_, mut call) = a.start_call("ask", json!({}));
    let question = call.expect_message();
    cluster.replicas[0].terminate();
    b.post(json!({"id": question["id"], "result": accept("red")}));
    assert_eq!(text(&call.reply()["result"]), "red");
    assert!(cluster.replicas[0].await_exit().success());
}

#[test]
#[ignore = "needs redis-server; run tests/external"]
fn a_cancellation_reaches_the_call() {
    let (cluster, flag) = (Cluster::start(&[]), Flag::new());
    let [a, b, _] = cluster.session();
    let (id, mut call) = a.start_call("spin", flag.argument());
    call.expect_message();
    b.post(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    assert_eq!(call.message(), None);
    flag.await_raised();
}

#[test]
#[ignore = "needs redis-server; run tests/external"]
fn a_delete_ends_the_session_everywhere_for_good() {
    let (mut cluster, flag) = (Cluster::start(&[]), Flag::new());
    let [a, b, c] = cluster.session();
    let (mut stream, (_, mut call)) = (a.get(None), a.start_call("spin", flag.argument()));
    call.expect_message();
    assert_eq!(b.as_user("bob").delete(), 404);
    assert_eq!(b.delete(), 200);
    assert_eq!((stream.message(), call.message()), (None, None));
    flag.await_raised();
    cluster.restart(1);
    for client in [a, b, c] {
        assert_eq!(client.start("ping", json!({})).1.status, 404);
    }
}

#[test]
#[ignore = "needs redis-server; run tests/external"]
fn a_call_is_resumed_elsewhere_while_it_runs_and_after_its_replica_has_gone() {
    let (mut cluster, flag) = (Cluster::start(&[]), Flag::new());
    let [a, b, c] = cluster.session();
    let (_, mut call) = a.start_call("wait", json!({"file": flag.path(), "release": true}));
    assert_eq!(call.expect_message()["method"], "notifications/progress");
    assert_eq!(call.message(), None);
    let last_id = call.last_id.as_deref();

    assert_eq!(cluster.session()[1].get(last_id).status, 400);
    let mut resumed = b.get(last_id);
    flag.raise();
    assert_eq!(text(&resumed.expect_message()["result"]), "waited");
    assert_eq!(resumed.message(), None);

    cluster.stop(0);
    assert_eq!(text(&c.get(last_id).expect_message()["result"]), "waited");
}
