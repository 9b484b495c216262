//! How a replica connects to Redis.

use serde_json::json;
use tempfile::TempDir;
use test_support::Process;

use crate::client::{Client, updates_before};
use crate::cluster::{
    self, CONNECTED, Cluster, PASSWORD, STATE_KEY, UNAVAILABLE, free_address, server,
};

#[test]
fn redis_without_a_state_key_is_an_error_that_says_so() {
    let unused = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("redis://:{PASSWORD}@{}", unused.local_addr().unwrap());
    let mut process = Process::start(server(&[]).env_remove("MCP_STATE_KEY").args([
        "--redis",
        &url,
        "--http",
        "127.0.0.1:0",
    ]));
    assert!(!process.await_exit().success());
    process.await_log("--redis needs MCP_STATE_KEY");
    assert!(!process.log().contains(PASSWORD));
}

#[test]
#[ignore = "needs redis-server; run tests/external"]
fn tls_is_verified_and_a_password_is_never_logged() {
    let (address, folder) = (free_address(), TempDir::new().unwrap());
    for name in ["right", "wrong"] {
        let made = rcgen::generate_simple_self_signed([address.ip().to_string()]).unwrap();
        std::fs::write(folder.path().join(name), made.cert.pem()).unwrap();
        std::fs::write(
            folder.path().join(format!("{name}.key")),
            made.signing_key.serialize_pem(),
        )
        .unwrap();
    }
    let mut redis = cluster::redis_server(address, &folder);
    redis.args([
        "--port",
        "0",
        "--tls-port",
        &address.port().to_string(),
        "--tls-auth-clients",
        "no",
    ]);
    let _redis =
        Process::start(redis.args(["--tls-cert-file", "right", "--tls-key-file", "right.key"]));
    cluster::await_port(address);

    for (trusted, password, log) in [
        ("right", PASSWORD, CONNECTED),
        ("wrong", PASSWORD, "certificate"),
        ("right", "another-password", UNAVAILABLE),
    ] {
        let mut command = server(&[("MCP_STATE_KEY", STATE_KEY)]);
        command.env("MCP_REDIS", format!("rediss://:{password}@{address}"));
        let (process, address) =
            Process::listen(command.env("SSL_CERT_FILE", folder.path().join(trusted)));
        process.await_log(log);
        let reply = Client::new(address)
            .with_tasks()
            .reply("tools/call", json!({"name": "ask"}));
        assert_eq!(
            reply["result"]["taskId"].is_string(),
            log == CONNECTED,
            "{reply}"
        );
        assert!(!process.log().contains(password));
    }
}

#[test]
#[ignore = "needs redis-server; run tests/external"]
fn servers_with_different_names_share_nothing() {
    let (cluster, address) = (Cluster::start(&[]), free_address());
    let _other = cluster.replica(address, &[("MCP_NAME", "replica-server:other")]);
    let ([ours, sibling, _], theirs) = (cluster.clients(), Client::new(address));
    let (_, mut stream) =
        ours.listen(json!({"resourceSubscriptions": ["note://theirs", "note://ours"]}));
    theirs.touch("note://theirs");
    let task = theirs.with_tasks().start_task("ask", json!({}));
    assert_eq!(
        ours.with_tasks().reply("tasks/get", task)["error"]["code"],
        -32602
    );
    sibling.touch("note://ours");
    assert!(updates_before(&mut stream, "note://ours").is_empty());
}
